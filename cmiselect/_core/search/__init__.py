"""Greedy selection: start at ``greedy``, which is the algorithm."""
