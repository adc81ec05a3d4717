"""Canvas: its API, turned into Threads."""
