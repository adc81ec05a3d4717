"""What runs on its own: forum connectors, jobs, their runners and mail."""
