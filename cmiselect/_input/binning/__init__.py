"""The splitter's bins in the user's terms: options in; codes, tables, SQL and lazy frames out."""
