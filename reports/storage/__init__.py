"""The files of a run: their schema, and how they are read and written."""
