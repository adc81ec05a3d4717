"""Each platform's API and export, turned into threads."""
