"""Plain functions over the store, each safe to run twice."""
