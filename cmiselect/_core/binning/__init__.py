"""Exact entropy-based threshold search."""
