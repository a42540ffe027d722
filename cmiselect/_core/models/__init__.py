"""Models of the label given some columns. Each fits all the folds at once."""
