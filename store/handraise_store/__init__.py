"""Tables and queries, one module per subject. All SQL lives here."""
