"""An invented course, served by a small local forum."""
