"""One writer at a time, whatever the model does with the study's files or with processes."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from scipy import stats

from surrogate import Study, StudyError, analyze

pytestmark = [
    pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and locks"),
    pytest.mark.filterwarnings("ignore::surrogate.UnreliableResultWarning"),
]
INPUTS = {"a": stats.uniform()}
# How releases up to 0.2.0 take the lock.
OLD_WRITER = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN EXCLUSIVE')"
FORKS_AND_IS_KILLED = """
import os, signal, sys, time
from scipy import stats
import surrogate

def model(a):
    if child := os.fork():
        print(child, flush=True)
        while os.getsid(child) != child:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGKILL)
    os.closerange(1, 3)
    os.setsid()
    time.sleep(600)

surrogate.analyze(model, {"a": stats.uniform()}, directory=sys.argv[1])
"""


def test_the_lock_holds_when_the_model_copies_the_study(tmp_path):
    case, answers = tmp_path / "case", []

    def model(a):
        if not answers:
            shutil.copytree(case, tmp_path / "copy")
            old = subprocess.run([sys.executable, "-c", OLD_WRITER, case / "study/runs.lock"], capture_output=True)
            answers.append(old.stderr.decode())
            with pytest.raises(StudyError, match="in use by another process"):
                Study(case / "study").ask(1)
        return a

    assert analyze(model, INPUTS, runs=8, method="elm", directory=case / "study").failed == 0
    assert "database is locked" in answers[0]
    assert len(Study(case / "study").ask(1)) == len(Study(tmp_path / "copy/study").ask(1)) == 1


def test_a_writer_of_an_earlier_release_keeps_us_out(tmp_path):
    study = Study(tmp_path, INPUTS)
    with closing(sqlite3.connect(tmp_path / "runs.lock")) as old:
        old.execute("BEGIN EXCLUSIVE")
        with pytest.raises(StudyError, match="in use by another process"):
            study.ask(1)


def test_a_forked_solver_that_outlives_the_study_does_not_keep_its_lock(tmp_path, is_gone):
    killed = subprocess.run([sys.executable, "-c", FORKS_AND_IS_KILLED, tmp_path], stdout=subprocess.PIPE)
    solver = int(killed.stdout)
    try:
        assert len(Study(tmp_path).ask(1)) == 1
        assert not is_gone(solver)
    finally:
        os.kill(solver, signal.SIGKILL)
