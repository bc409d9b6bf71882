from surrogate.runs.text_file import read_text  # noqa: F401
