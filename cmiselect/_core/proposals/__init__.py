"""Cheap opinions of all columns, which name the few that a step cross-fits."""
