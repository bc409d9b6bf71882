"""One column of a table that a program wrote, perhaps in the middle of a long log."""
