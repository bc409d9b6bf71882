"""The text of a file that a user names, or that a program wrote."""

from math import inf
from pathlib import Path
from typing import TextIO

import charset_normalizer

from surrogate.errors import InputError

# What editors and spreadsheets save. Among all encodings, a short header with accents is misread.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLE_BYTES = 2**20


def read_text(path: Path) -> str:
    """Every line ends in a line feed alone."""
    try:
        text = _decoded(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if text is None or "\0" in str(text):
        raise InputError(f"{path} is no text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 ('CSV UTF-8').")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")


def open_text(path: Path) -> TextIO:
    """As `read_text`, but as a stream, for a log that may be larger than the memory or hold stray bytes."""
    text = _decoded(_sample(path))
    encoding = "utf_8_sig" if text is None or text.encoding == "utf_8" else text.encoding
    return open(path, encoding=encoding, errors="replace")


def _decoded(data: bytes) -> charset_normalizer.CharsetMatch | None:
    # Judged by how much it looks like prose, the UTF-8 header Δp is read as Î”p. So judge next to nothing: the
    # first encoding that fits every byte then wins.
    return charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, steps=1, chunk_size=1, threshold=inf).best()


def _sample(path: Path) -> bytes:
    """The first stretch of a file in which the encodings differ, ending with a whole character."""
    with open(path, "rb") as stream:
        while sample := stream.read(_SAMPLE_BYTES):
            if not sample.isascii():
                while not sample[-2:].isascii() and (more := stream.read(2)) and len(sample) < 2 * _SAMPLE_BYTES:
                    sample += more
                break
    return sample
