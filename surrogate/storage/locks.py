"""What a study's file system allows, and the lock that keeps a second writer out."""

import errno
import io
import os
import struct
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from weakref import WeakSet

from surrogate.errors import InputError, StudyError

_LOCK_FILE = "runs.lock"
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
_LONGEST_WAIT, _TRY_EVERY = 1, 0.02  # seconds; a writer that only stores a few runs is done by then
_SQLITE_LOCK_BYTE = 2**30  # past the file's end, since Windows lets nobody copy a locked byte

_open_files: WeakSet[io.FileIO] = WeakSet()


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
    """Hold the lock on an empty file. The system frees it however its holder dies."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        file = io.FileIO(directory / _LOCK_FILE, "a")
    except OSError as error:
        raise InputError(f"cannot keep a study in {directory}: {error}. Choose another directory") from None
    _open_files.add(file)
    with file:
        if cause := why_no_locks(directory):
            raise StudyError(
                f"the file system of {directory} has no file locks ({cause}), so two processes could spoil the study. "
                "Choose a directory on a local disk (--directory, or directory= in Python), or have locks turned on: "
                "the mount option flock on Lustre, the lock service on NFS"
            )
        _acquire(file, directory)
        try:
            yield
        finally:
            if not file.closed:  # as it is in a forked child
                with suppress(OSError):
                    _set_lock(file, held=False)  # closing is not enough if compiled code has forked


def _acquire(file: io.FileIO, directory: Path) -> None:
    deadline = time.monotonic() + _LONGEST_WAIT
    while True:
        try:
            return _set_lock(file, held=True)
        except (BlockingIOError, PermissionError):
            if time.monotonic() > deadline:
                raise StudyError(
                    f"the study in {directory} is in use by another process. Wait for it to end, or use another "
                    "directory; `surrogate status` works meanwhile"
                ) from None
            time.sleep(_TRY_EVERY)
        except OSError as error:
            raise StudyError(f"cannot lock the study in {directory}: {error}") from None


def _set_lock(file: io.FileIO, held: bool) -> None:
    """Take or free a lock that belongs to this open file, without waiting.

    A classic POSIX lock belongs to the process, which loses it on closing any descriptor of the file, as a model does
    that copies the study's folder. Releases up to 0.2.0 take such a lock through SQLite. It conflicts with an open file
    description lock on Linux, and with `flock` on macOS and the BSDs.
    """
    if sys.platform == "win32":
        import msvcrt

        file.seek(_SQLITE_LOCK_BYTE)
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK if held else msvcrt.LK_UNLCK, 1)
        return
    import fcntl

    if sys.platform == "linux" and hasattr(fcntl, "F_OFD_SETLK"):
        # A `struct flock` begins with the kind of lock, and zeros after that mean the whole file.
        request = struct.pack("h62x", fcntl.F_WRLCK if held else fcntl.F_UNLCK)
        fcntl.fcntl(file, fcntl.F_OFD_SETLK, request)
    else:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB if held else fcntl.LOCK_UN)


def _close_inherited_files() -> None:
    """A forked child shares its parent's lock, and would keep it alive after the parent was killed."""
    for file in _open_files:
        file.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_inherited_files)
