"""The run store, and whether its runs may be reused."""
