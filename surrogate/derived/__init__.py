"""Outputs that the user computes from other outputs and from inputs, as a text or a function."""
