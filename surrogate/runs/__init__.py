"""Runs of a model, and the files in which users keep them."""
