"""Cheap looks at every column and every pair, to decide which few are worth a cross-fit."""
