"""Which runs come next, and when to stop."""
