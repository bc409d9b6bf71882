"""Tables of runs, read as people save them and written so that they come back the same."""

from surrogate.runs.tables.reading import read_table
from surrogate.runs.tables.writing import write_table

__all__ = ["read_table", "write_table"]
