"""How far figures would move on other test recordings: a seeded bootstrap of stored counts."""
