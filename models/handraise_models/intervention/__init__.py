"""Which posts need an instructor: labels, features, rankers and their evaluation."""
