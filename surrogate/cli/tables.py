from surrogate.runs.tables import read_table, write_table  # noqa: F401
