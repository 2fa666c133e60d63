"""The sections of the HTML report. They follow the specs that a run stores, and the tables that it has."""
