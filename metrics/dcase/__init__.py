"""The metrics of the DCASE SELD editions, as their official scripts compute them and with corrections."""
