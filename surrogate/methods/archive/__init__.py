"""Saved surrogates. docs/saved-surrogates.md describes the format."""
