"""No run is lost to a kill, a limit, a bad sector or the file system."""

import errno
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing

import numpy as np
import pytest
from scipy import stats

from surrogate import Categorical, InputError, Study, StudyError, analyze

INPUTS = {"a": stats.uniform(), "b": stats.uniform()}
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and locks")


def line(a, b):
    return a + 2 * b


KILLED = """
import os, signal, time
from scipy import stats
import surrogate

clock = [0]
time.monotonic = lambda: clock[0]

def model(a, b):
    clock[0] += 60
    if clock[0] > 300:
        os.kill(os.getpid(), signal.SIGKILL)
    return a + b

surrogate.analyze(model, {"a": stats.uniform(), "b": stats.uniform()})
"""


@posix_only
def test_a_study_that_lasts_has_said_where_its_runs_are_when_it_is_killed(tmp_path):
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    killed = subprocess.run([sys.executable, "-c", KILLED], env=environment, capture_output=True, text=True)
    (directory,) = re.findall(r"are kept in (\S+)\.", killed.stderr)
    assert Study(directory).status().done == 5


@pytest.mark.parametrize(("outputs", "runs"), [(1_000_001, 128), (2_000, 100_000)])
def test_a_limit_is_met_at_the_first_run_which_is_kept(tmp_path, outputs, runs):
    calls = []
    for _ in range(2):
        with pytest.raises(InputError, match="over the limit"):
            analyze(lambda a, b: calls.append(a) or np.full(outputs, a), INPUTS, runs=runs, directory=tmp_path)
    assert len(calls) == Study(tmp_path).status().done == 1


@pytest.mark.parametrize(
    "harm",
    ["outputs = '{\"y\": 7.0}'", "outputs = CAST(x'7bff00' AS TEXT)", "x = '[0.3, 1'", "x = '[0.5, 7.0]'", "x = x'ff'"],
)
def test_a_damaged_run_is_named_and_left_out_until_it_is_done_again(tmp_path, harm):
    def run(**options):
        inputs = {"a": stats.uniform(), "b": Categorical([0, 1])}
        return analyze(line, inputs, runs=24, directory=tmp_path, **options)

    whole = run()
    with closing(sqlite3.connect(tmp_path / "runs.sqlite")) as connection, connection:
        connection.execute(f"UPDATE runs SET {harm} WHERE number = 5")
    for result in (run(), Study(tmp_path).result()):
        assert (result.failed, list(result.failures)) == (1, [5])
        assert "damaged" in str(result)
        np.testing.assert_allclose(result.total_order, whole.total_order, atol=1e-3)
    mended = run(retry_failed=True)
    assert mended.failed == 0
    np.testing.assert_array_equal(mended.y, line(*mended.x.T))


@posix_only
@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS])
def test_a_file_system_without_locks_is_named_and_can_still_be_read(tmp_path, monkeypatch, code):
    def refuse(*arguments):
        raise OSError(code, os.strerror(code))

    analyze(line, INPUTS, runs=8, directory=tmp_path)
    monkeypatch.setattr("fcntl.lockf", refuse)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(StudyError, match="no file locks.*local disk"):
        analyze(line, INPUTS, runs=8, directory=tmp_path)
    assert Study(tmp_path).result().runs == analyze(line, INPUTS, runs=8).runs == 8
