"""Cross-validation, intervals and the verdict."""
