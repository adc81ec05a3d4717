"""Any table of posts, as CSV, TSV or xlsx."""
