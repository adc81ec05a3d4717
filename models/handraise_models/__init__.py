"""The shared model library. It has no database, web or network code."""
