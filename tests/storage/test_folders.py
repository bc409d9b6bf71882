"""`surrogate tell --folders`, while jobs are running and afterwards."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import surrogate
from surrogate.cli.main import main

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the programs here are POSIX ones")
# It prints a first iterate, and converges once its standard input closes.
SOLVER = "echo T = 99; cat; echo T = {{ a }}; test ! -e crash"


@pytest.fixture
def tell(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("solver.sh").write_text(SOLVER)
    Path("study.toml").write_text(
        '[model]\ncommand = [["true"], ["sh", "solver.sh"]]\ntemplates = ["solver.sh"]\n'
        "[outputs]\nT = { pattern = 'T = (\\S+)' }\n"
        '[inputs]\na = { distribution = "uniform", low = 0, high = 1 }'
    )
    assert main(["sample", "study.toml", "--runs", "4", "--folders", "jobs"]) == 0

    def call(root="jobs", status=0):
        capfd.readouterr()
        assert main(["tell", "study.toml", "--folders", root]) == status
        runs = surrogate.Study("study.results").to_frame()
        return runs["T"].dropna().tolist() if "T" in runs else [], capfd.readouterr().err

    return call


def card(number):
    return json.loads(Path(f"jobs/{number}/run.json").read_text())


def start(number):
    first, second = card(number)["command"]
    subprocess.run(first, cwd=f"jobs/{number}", check=True)
    with open(f"jobs/{number}/stdout.txt", "w") as log:
        return subprocess.Popen(second, cwd=f"jobs/{number}", stdin=subprocess.PIPE, stdout=log)


def as_released(number):
    Path(f"jobs/{number}/run.json").write_text(
        json.dumps({**card(number), "format": 1, "command": [["true"], ["sh", "solver.sh"]]})
    )


@pytest.mark.parametrize("released", [False, True])
def test_only_finished_jobs_are_taken(tell, wait_until, monkeypatch, released):
    monkeypatch.setattr("surrogate.simulators.job_state._QUIET", 0.2)
    if released:
        as_released(1), as_released(2)
    start(1).communicate()
    with start(2):
        wait_until(lambda: Path("jobs/2/stdout.txt").read_text())
        values, said = tell()
        assert values == [card(1)["inputs"]["a"]]
        assert "1 jobs have not finished" in said
    assert tell()[0] == [card(number)["inputs"]["a"] for number in (1, 2)]


def test_a_job_that_was_killed_or_that_failed_gives_no_value(tell, wait_until):
    with start(1) as job:
        wait_until(lambda: Path("jobs/1/stdout.txt").read_text())
        job.kill()
    Path("jobs/2/crash").touch()
    start(2).communicate()
    assert tell()[0] == []
    start(1).communicate()
    assert tell()[0] == [card(1)["inputs"]["a"]]


def test_only_the_same_folder_may_change_a_value(tell):
    def prints(folder, text):
        Path(folder, "stdout.txt").write_text(text)
        os.utime(Path(folder, "stdout.txt"), (0, 0))

    prints("jobs/1", "T = 99")
    assert tell()[0] == [99]
    shutil.copytree("jobs", "copy")
    prints("jobs/1", "T = 99\nT = 5")
    values, said = tell()
    assert (values, "run 1, T from 99 to 5" in said) == ([5], True)
    assert tell("copy", status=2)[0] == [5]
    prints("jobs/1", "")
    assert tell()[0] == [5]
    prints("jobs/1", "T = 99\nT = 5\nT = nan")
    assert tell()[0] == []
