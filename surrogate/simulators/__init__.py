"""The user's model, as a function, a file or an outside program."""
