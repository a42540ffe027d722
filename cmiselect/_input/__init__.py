"""Input handling: users' data and parameters in, checked arrays for the core out."""
