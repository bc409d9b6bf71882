"""A study: its stored runs, the loop that adds to them, and its result."""
