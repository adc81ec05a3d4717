"""Whether a wish comes true (section 6.6 of the dissertation)."""
