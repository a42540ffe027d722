"""One class for each family of labels: its loss, its derivatives and its null distribution."""
