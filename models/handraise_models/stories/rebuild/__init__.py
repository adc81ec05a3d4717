"""Rebuilds the shipped weights from public data. Nothing here runs when a story is analysed."""
