"""Large logs, solvers that leave their process group, few file descriptors, and Windows."""

import json
import ntpath
import os
import shutil
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path
from unittest.mock import Mock

import psutil
import pytest
from scipy import stats

import surrogate
from surrogate import Command

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the programs here are GNU ones")
INPUTS = {"a": stats.uniform()}
STUDY = '[model]\n{}\n[inputs]\na = {{ distribution = "uniform", low = 0, high = 1 }}'


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [(None, 7), ({"early": r"T = (\S+)", "late": {"file": "stdout.txt"}}, {"early": 7, "late": 7})],
)
def test_a_large_log_is_read_in_bounded_memory(outputs, expected):
    noise = "yes iterating | head -c 160000000"
    solver = Command(["sh", "-c", f"echo T = 1; {noise}; echo T = $0; {noise}; echo $0", "{{ a }}"], outputs=outputs)
    tracemalloc.start()
    try:
        assert solver(a=7) == expected
        assert tracemalloc.get_traced_memory()[1] < 80e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("edge", [2**23, 2**23 + 2**20, 2**24])
def test_a_value_is_whole_wherever_it_lies_in_a_large_log(edge):
    text = f"yes | head -c {edge - 8}; echo T = $0; yes | head -c 9000000; echo not T = 1"
    assert Command(["sh", "-c", text, "{{ a }}"], outputs={"T": r"^T = (\S+)"})(a=12345678) == {"T": 12345678}


def test_a_run_that_was_not_stored_keeps_its_folder(tmp_path):
    Path("solver").write_text('#!/bin/sh\necho "# rebuilt" >> "$0"; echo finished > result; echo "$1"')
    Path("solver").chmod(0o755)
    with pytest.raises(surrogate.StudyError, match="changed while the study ran"):
        surrogate.analyze(Command(["./solver", "{{ a }}"]), INPUTS, runs=16, directory="study")
    assert Path("study/run-folders/1/result").read_text() == "finished\n"


def solvers(tmp_path):
    """A script that starts three solvers outside its process group, and the file of their numbers."""
    pids = tmp_path / "pids"
    pids.touch()
    solver = f"sh -c 'echo $$ >> {pids}; exec sleep 600'"
    return f"timeout 600 {solver} & (setsid {solver} &); env -i setsid {solver}; wait", pids


@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL", "with its guards", "from Python"])
def test_a_solver_outside_the_process_group_ends_with_the_study(tmp_path, wait_until, is_gone, interruptible, how):
    script, pids = solvers(tmp_path)
    command = ["sh", "-c", f"if mkdir {tmp_path}/first; then {script}; fi; echo $0", "{{ a }}"]
    Path("study.toml").write_text(STUDY.format(f"command = {json.dumps(command)}"))
    start = [sys.executable, "-m", "surrogate", "run", "study.toml", "--runs", "16"]
    if how == "from Python":
        start[1:] = [
            "-c",
            f"import os, surrogate, scipy.stats as s; surrogate.analyze(lambda x: os.system({script!r}), [s.norm()])",
        ]
    with subprocess.Popen(["sleep", "600"]) as stranger, interruptible(start) as study:
        try:
            wait_until(lambda: len(pids.read_text().split()) == 3)
            if how == "with its guards":
                for child in psutil.Process(study.pid).children():
                    if "guard" in child.cmdline():
                        child.kill()
            study.send_signal(signal.SIGINT if how == "SIGINT" else signal.SIGKILL)
            study.wait(60)
            if how == "with its guards":
                assert not any(map(is_gone, pids.read_text().split()))
                subprocess.run(start, check=True)
            wait_until(lambda: all(map(is_gone, pids.read_text().split())))
            assert stranger.poll() is None
        finally:
            stranger.kill()


@pytest.mark.filterwarnings("ignore::surrogate.UnreliableResultWarning")
@pytest.mark.parametrize("kind", ["command", "function"])
def test_a_timeout_ends_a_solver_outside_the_process_group(tmp_path, wait_until, is_gone, kind):
    script, pids = solvers(tmp_path)
    script = f"if mkdir {tmp_path}/first 2> /dev/null; then {script}; fi; echo 1"
    model = eval(f"lambda a: a + os.system({script!r})", {"os": os})
    surrogate.analyze(
        model if kind == "function" else Command(["sh", "-c", f"{script}; echo $0", "{{ a }}"]),
        INPUTS,
        runs=20,
        method="elm",
        timeout=1,
    )
    assert len(pids.read_text().split()) == 3
    wait_until(lambda: all(map(is_gone, pids.read_text().split())))


@pytest.mark.parametrize(("limit", "status"), [("-Sn 40", 0), ("-n 40", 2)])
def test_more_workers_than_open_files(limit, status):
    Path("study.toml").write_text(STUDY.format('command = ["echo", "{{ a }}"]'))
    line = f"ulimit {limit}; exec {sys.executable} -m surrogate run study.toml --runs 16 --workers 6"
    ended = subprocess.run(["sh", "-c", line], capture_output=True, text=True)
    assert (ended.returncode, "`ulimit -n` allows 40" in ended.stderr) == (status, status != 0)


def test_windows_runs_the_filled_copy_of_a_script(monkeypatch):
    Path("bin").mkdir()
    Path("bin/run.bat").write_text("#!/bin/sh\necho {{ a }}")
    Path("bin/run.bat").chmod(0o755)
    solver, normpath = Command(["bin/run.bat"], templates=["bin/run.bat"]), os.path.normpath
    monkeypatch.setattr("os.path.normpath", lambda path: (normpath if os.path.isabs(path) else ntpath.normpath)(path))
    assert solver(a=3) == 3


def test_windows_starts_the_file_that_was_found(monkeypatch, tmp_path):
    Path("solver.bat").write_text("#!/bin/sh\necho $1")
    Path("solver.bat").chmod(0o755)
    monkeypatch.setattr(shutil, "which", lambda name: str(tmp_path / "solver.bat"))
    assert Command(["solver", "{{ a }}"])(a=3) == 3


def test_windows_takes_no_log_for_a_program(monkeypatch, tmp_path):
    log = tmp_path / "solver.log"
    log.touch(0o755)
    solver = Command(["sh", "-c", 'echo ran >> "$1"; echo $0', "{{ a }}", log])
    surrogate.analyze(lambda a: a, INPUTS, runs=16, method="elm")  # so that no library is imported under the false name
    monkeypatch.setattr(shutil, "which", {"sh": "/bin/sh"}.get)
    monkeypatch.setattr("sys.platform", "win32")
    monkeypatch.setitem(sys.modules, "msvcrt", Mock())  # for the study's lock
    assert surrogate.analyze(solver, INPUTS, runs=16, method="elm").runs == 16


def test_windows_removes_read_only_copies(monkeypatch, tmp_path):
    def unlink(path, *, dir_fd=None, unlink=os.unlink):
        if not os.stat(path, dir_fd=dir_fd).st_mode & 0o200:
            raise PermissionError(path)
        unlink(path, dir_fd=dir_fd)

    Path("mesh").touch(0o444)
    monkeypatch.setattr(os, "unlink", unlink)
    assert Command(["echo", "{{ a }}"], files=["mesh"])(a=3) == 3
    assert os.listdir(tmp_path) == ["mesh"]
