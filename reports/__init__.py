"""Run folders and what is shown from them."""
