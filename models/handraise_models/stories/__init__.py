"""Relationship and narrative models over plain text."""
