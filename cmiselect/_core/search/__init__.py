"""Greedy selection: ``greedy`` is the algorithm, and ``candidates`` says whom it considers."""
