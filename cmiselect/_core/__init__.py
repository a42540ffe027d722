"""The numeric core. It sees only arrays, and imports nothing from the other two layers."""
