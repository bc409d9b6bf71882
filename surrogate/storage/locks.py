"""What a study's file system allows, and the lock that keeps a second writer out."""

import errno
import os
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from surrogate.errors import InputError, StudyError

_LOCK_FILE = "runs.lock"
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


def is_writable(*paths: Path) -> bool:
    """Whether all of those that exist are."""
    effective = os.access in os.supports_effective_ids
    return all(os.access(path, os.W_OK, effective_ids=effective) for path in paths if path.exists())


def why_no_locks(directory: Path) -> str:
    """Empty if files can be locked there. SQLite would take their lack for a busy file or a bad disk."""
    if sys.platform == "win32":
        return ""
    import fcntl

    try:
        with tempfile.TemporaryFile(dir=directory) as probe:
            fcntl.lockf(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return os.strerror(error.errno) if error.errno in _NO_LOCKS else ""
    return ""


@contextmanager
def locked(directory: Path) -> Iterator[None]:
    """SQLite's own lock on an empty file: it is portable, and the system frees it however its holder dies."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        lock = sqlite3.connect(directory / _LOCK_FILE, timeout=1, isolation_level=None)
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"cannot keep a study in {directory}: {error}. Choose another directory") from None
    with closing(lock):
        if cause := why_no_locks(directory):
            raise StudyError(
                f"the file system of {directory} has no file locks ({cause}), so two processes could spoil the study. "
                "Choose a directory on a local disk (--directory, or directory= in Python), or have locks turned on: "
                "the mount option flock on Lustre, the lock service on NFS"
            )
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            if error.sqlite_errorname != "SQLITE_BUSY":
                raise StudyError(f"cannot lock the study in {directory}: {error}") from None
            raise StudyError(
                f"the study in {directory} is in use by another process. Wait for it to end, or use another "
                "directory; `surrogate status` works meanwhile"
            ) from None
        yield
