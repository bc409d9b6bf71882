"""Indices, as pure functions of a fitted expansion."""
