"""The table, its folds and the dependence among its rows: all that is fixed during a search."""
