"""The eight published methods."""
