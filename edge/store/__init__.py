"""People, their faces and the event log, in one SQLite file."""
