"""The evidence on every feature, once a selection is made."""
