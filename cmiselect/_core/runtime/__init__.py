"""Where work runs, and where it is saved: threads, clusters and checkpoints."""
