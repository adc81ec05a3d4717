"""Four narrative systems: relationship descriptors, personas, event chains and story continuation."""
