"""Piazza: its files, turned into Threads. It has no official API."""
