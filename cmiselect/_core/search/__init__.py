"""Greedy selection: start at ``forward``, which is the algorithm."""
