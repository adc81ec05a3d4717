"""Open edX: its API and its files, turned into Threads."""
