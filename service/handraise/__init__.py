"""What people touch: the dashboard, the command line and the demo."""
