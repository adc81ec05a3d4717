"""The tick that claims due jobs, and the two ways to run them."""
