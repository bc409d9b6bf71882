"""The text of a file that a user names."""

from math import inf
from pathlib import Path

import charset_normalizer

from surrogate.errors import InputError

# What editors and spreadsheets save. Among all encodings, a short header with accents is misread.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: Path) -> str:
    """Every line ends in a line feed alone."""
    try:
        # Judged by how much it looks like prose, the UTF-8 header Δp is read as Î”p. So judge next to nothing: the
        # first encoding that fits every byte then wins.
        text = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, steps=1, chunk_size=1, threshold=inf).best()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if text is None or "\0" in str(text):
        raise InputError(f"{path} is no text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 ('CSV UTF-8').")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")
