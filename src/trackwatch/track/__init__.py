"""Monthly monitoring of a line."""
