import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from surrogate import InputError, StudyError
from surrogate.storage.store import open_store


def model(a, b):
    return a + b


def newer(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")


def foreign(path):
    path.unlink()
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE runs (x)")


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (newer, "format version 99"),
        (foreign, "damaged"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_bytes(b"run,a,b\n" * 100), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4096]), "damaged"),
    ],
)
def test_a_newer_or_damaged_file_is_refused_and_left_untouched(do_runs, tmp_path, harm, message):
    do_runs(model, 16)
    path = tmp_path / "study/runs.sqlite"
    harm(path)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        do_runs(model, 32, keep_runs=True)
    assert path.read_bytes() == before


def test_a_second_writer_is_turned_away_but_a_reader_is_not(do_runs, tmp_path):
    runs = do_runs(model)
    hold = "import sys, pathlib; from surrogate.storage.store import open_store\n"
    hold += "with open_store(pathlib.Path(sys.argv[1]), write=True): print(flush=True); input()"
    arguments = [sys.executable, "-c", hold, tmp_path / "study"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(StudyError, match="in use by another process"):
            do_runs(model)
        with open_store(tmp_path / "study", write=False) as store:
            assert store.runs() == runs
        holder.kill()
    assert do_runs(model) == runs


def test_a_write_torn_by_a_kill_is_rolled_back(do_runs, tmp_path):
    runs = do_runs(model)
    path = tmp_path / "study/runs.sqlite"
    size = path.stat().st_size
    tear = "import os, sys, pathlib; from surrogate.storage.store import open_store\n"
    tear += "with open_store(pathlib.Path(sys.argv[1]), write=True) as store, store.transaction():\n"
    tear += "    store.plan('main', [[0.1] * 2000] * 600, [False] * 600); os._exit(9)"
    assert subprocess.run([sys.executable, "-c", tear, path.parent]).returncode == 9
    assert path.stat().st_size > size  # part of the batch did reach the file
    assert do_runs(model) == runs


def test_each_run_is_on_disk_before_the_next_begins(do_runs, tmp_path):
    def count_stored(a, b):
        with open_store(tmp_path / "study", write=False) as store:
            runs = store.runs()
        return [len(runs), sum(run.usable for run in runs)]

    assert [list(run.outcome.values.values()) for run in do_runs(count_stored)] == [[4, 0], [4, 1], [4, 2], [4, 3]]
