import inspect
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surrogate
from surrogate.cli.arguments import build_parser
from surrogate.cli.main import main

INPUTS = """
[inputs]
a = { distribution = "uniform", low = 0, high = 1 }
b = { distribution = "uniform", low = 0, high = 1 }
"""
PYTHON = '[model]\npython = "model.py:f"\n'
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX programs and signals")


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def call(line, status=0):
        returned = main(line.split())
        out, err = capfd.readouterr()
        assert returned == status, err
        return json.loads(out) if "--json" in line and not status else out, err

    return call


def write_study(model="def f(a, b): return a + 2 * b", head=PYTHON):
    Path("model.py").write_text(model)
    Path("study.toml").write_text(f"runs = 16\n{head}{INPUTS}")


def test_init_writes_a_study_that_runs_and_never_overwrites(cli):
    cli("init demo")
    out, err = cli("run demo/study.toml --runs 32")
    assert "length" in out
    assert "Run 1 gave y = " in err
    assert {"indices.csv", "indices.json", "runs.csv", "report.html"} <= set(os.listdir("demo/study.results"))
    assert "exists already" in cli("init demo", 2)[1]


def test_help_and_version_load_nothing_heavy(cli):
    assert cli("--version")[0] == f"surrogate {surrogate.__version__}\n"
    probe = "import sys; from surrogate.cli.main import main; main(['--help']); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode == 0


def test_every_option_of_analyze_has_a_flag():
    flags = vars(build_parser().parse_args(["run", "study.toml"]))
    options = set(inspect.signature(surrogate.analyze).parameters) - {"model", "inputs", "labels", "units"}
    renamed = {"groups": "group", "executor": "scheduler", "limits": "above", "derived": "derive"}
    assert {renamed.get(name, name) for name in options} <= flags.keys()


@pytest.mark.usefixtures("blank_pictures")
def test_a_noisy_model_cannot_spoil_the_json_and_an_edit_is_noticed(cli):
    write_study(
        "import os\nprint('loading')\ndef f(a, b):\n    os.write(1, b'chatter'); os.chdir('/'); return a + 2 * b\n"
    )
    result, err = cli("run study.toml --json")
    np.testing.assert_allclose(result["total_order"], [0.2, 0.8], atol=1e-3)
    assert "loading" in err
    assert err.count("chatter") == 16
    Path("model.py").write_text(Path("model.py").read_text().replace("a + 2 * b", "2 * b + a"))
    assert "--keep-runs" in cli("run study.toml", 2)[1]
    result, err = cli("run study.toml --runs 20 --keep-runs --group all=a,b --json")
    assert (result["runs"], result["names"], err.count("chatter")) == (20, ["all"], 4)
    assert "Reused 16 stored runs" in err


def test_compare_shows_both_answers_and_status_counts_both(cli):
    write_study()
    out, _ = cli("compare study.toml --salib-runs 300 --vectorized")
    assert all(text in out for text in ("SALib", "256", "16"))
    assert Path("study.results/comparison.csv").exists()
    facts, _ = cli("status study.toml --json")
    assert (facts["done"], facts["salib"]["done"]) == (16, 256)


def test_a_broken_model_shows_its_own_traceback_and_status_shows_the_cause(cli):
    write_study("def f(a, b):\n    raise ValueError('mesh \\x1b[2J tangled')")
    out, err = cli("run study.toml --json", 1)
    assert out == ""
    assert 'model.py", line 2, in f' in err
    assert "\x1b" not in err
    out, _ = cli("status study.toml")
    assert "0 done, 8 failed, 8 pending" in out
    assert "tangled (runs 1, 2" in out


@pytest.mark.parametrize(
    ("model", "line", "message"),
    [
        ("def f(a, b) return a", "run study.toml", "model.py, line 1"),
        ("import no_such_library", "run study.toml", "No module named 'no_such_library'"),
        ("def g(a, b): return a", "run study.toml", "defines no function 'f'"),
        ("def f(a, c): return a", "run study.toml", "cannot be called"),
        ("", "run absent.toml", "absent.toml"),
        ("", "run study.toml --runs 0", "runs must be"),
        ("", "run study.toml --method magic", "magic"),
        ("", "run study.toml --group a,b", "--group takes"),
        ("", "run study.toml --directory model.py", "model.py"),
        ("", "compare study.toml --salib-runs 3", "salib_runs"),
        ("", "sample study.toml", "--to"),
        ("", "tell study.toml runs.csv", "no study"),
        ("", "frobnicate", "invalid choice"),
    ],
)
def test_a_mistake_gets_a_sentence_and_status_2(cli, model, line, message):
    write_study(model)
    out, err = cli(line, 2)
    assert (out, message in err, "Traceback" in err) == ("", True, False), err


@pytest.mark.usefixtures("blank_pictures")
def test_runs_done_elsewhere_come_back_through_a_spreadsheet_in_parts(cli):
    write_study(head="")
    assert "surrogate sample" in cli("run study.toml", 2)[1]
    cli("sample study.toml --runs 32 --to runs.csv")
    runs = pd.read_csv("runs.csv")
    assert list(runs) == ["run", "a", "b"]
    assert "handed out before" in cli("sample study.toml --runs 32 --to runs.csv")[1]
    assert pd.read_csv("runs.csv").equals(runs)

    done = runs.assign(stress=runs.a + 2 * runs.b).sample(frac=1, random_state=0).round(4)
    done[:20].to_csv("runs.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    assert "tell` it first" in cli("sample study.toml --to runs.csv", 2)[1]
    assert cli("tell study.toml runs.csv --json")[0]["pending"] == 12
    result, _ = cli("run study.toml --json")
    np.testing.assert_allclose(result["total_order"], [0.2, 0.8], atol=2e-3)
    assert pd.read_csv("study.results/runs.csv").run.tolist() == sorted(done.run[:20])

    done[20:].to_excel("rest.xlsx", index=False)
    cli("tell study.toml rest.xlsx")
    cli("sample study.toml --runs 36 --to runs.csv")
    more = pd.read_csv("runs.csv")
    assert more.run.tolist() == [33, 34, 35, 36]
    more.assign(stress=more.a + 2 * more.b).to_csv("runs.csv", index=False)
    assert cli("tell study.toml runs.csv --json")[0]["done"] == 36


@posix_only
@pytest.mark.usefixtures("blank_pictures")
def test_runs_done_elsewhere_in_folders(cli):
    write_study(head='[model]\ncommand = ["cat", "input"]\ntemplates = ["input"]\n')
    Path("input").write_text("{{ b }}\n{{ a }}\n")
    cli("sample study.toml --runs 6 --folders jobs")
    for folder in map(Path, ("jobs/1", "jobs/2", "jobs/3", "jobs/5")):
        (step,) = json.loads((folder / "run.json").read_text())["command"]
        (folder / "stdout.txt").write_bytes(subprocess.check_output(step, cwd=folder))
    Path("jobs/6/stdout.txt").write_text("Segmentation fault")
    cli("sample study.toml --runs 6 --folders jobs")
    facts, _ = cli("tell study.toml --folders jobs --json")
    assert (facts["done"], facts["failed"], facts["pending"]) == (4, 1, 1)
    stored = surrogate.Study("study.results").to_frame().dropna()
    assert stored.y.tolist() == stored.a.tolist()

    # A new directory plans the same inputs, which must not let the old folders in.
    Path("input").write_text("{{ a }}\n{{ b }}\n")
    assert "another folder" in cli("sample study.toml --runs 6 --folders jobs --directory new", 2)[1]
    assert "earlier version" in cli("tell study.toml --folders jobs --directory new", 2)[1]


LAUNCH = "import os; from surrogate.cli.main import main; os.environ['STUDY'] = str(os.getpid()); main()"
# Call number k of the model kills the study: mid-batch, on a batch's last run, and on a chosen run.
SELF_DESTRUCTING = """
import math, os, pathlib, signal, time

def f(a, b):
    with open("calls", "a") as log:
        log.write(f"{a!r}\\n")
    if len(pathlib.Path("calls").read_text().split()) >= int(os.environ.get("FATAL_CALL", 10**6)):
        os.kill(int(os.environ["STUDY"]), signal.SIGKILL)
        time.sleep(600)
    return math.exp(a * b) + a
"""


@posix_only
@pytest.mark.usefixtures("blank_pictures")
def test_a_study_killed_at_several_moments_ends_as_if_it_never_was(cli):
    write_study(SELF_DESTRUCTING)
    expected, _ = cli("run study.toml --runs 40 --directory whole --json")
    Path("calls").unlink()
    in_flight = 0
    for fatal_call, workers in ((5, 1), (34, 1), (40, 2)):
        line = [sys.executable, "-c", LAUNCH, "run", "study.toml", "--runs", "40", "--workers", str(workers)]
        # Reading the pipes to their end also shows that no worker is left holding them.
        killed = subprocess.run(
            line, env={**os.environ, "FATAL_CALL": str(fatal_call)}, capture_output=True, timeout=120
        )
        assert killed.returncode == -signal.SIGKILL
        in_flight += workers
    result, _ = cli("run study.toml --runs 40 --json")
    for key in ("first_order", "total_order", "total_order_interval", "error", "runs", "failed"):
        assert result[key] == expected[key]
    assert Path("study.results/runs.csv").read_text() == Path("whole/runs.csv").read_text()
    calls = Path("calls").read_text().split()
    assert len(set(calls)) == 40
    assert len(calls) <= 40 + in_flight + 3  # each resume repeats a run


@pytest.mark.usefixtures("blank_pictures")
def test_comments_docstrings_and_the_order_of_the_inputs_are_no_edit(cli):
    Path("law.py").write_text("K = 2")
    write_study("import law\ndef f(a, b): return a + law.K * b")
    first, _ = cli("run study.toml --json")
    Path("law.py").write_text('"""Constants."""\nK = 2  # slope')
    Path("model.py").write_text('import law\n\n\ndef f(a, b):\n    """A line."""\n    return a + (law.K * b)\n')
    *head, a, b = Path("study.toml").read_text().splitlines()
    Path("study.toml").write_text("\n".join([*head, b, a]))
    again, _ = cli("run study.toml --json")
    assert (again["reused"], again["checks"]) == (16, 1)
    assert again["names"][::-1] == first["names"] and again["total_order"][::-1] == pytest.approx(first["total_order"])


@pytest.mark.usefixtures("blank_pictures")
def test_a_module_found_through_sys_path_and_a_repeat_that_hangs(cli):
    Path("lib").mkdir()
    Path("lib/law.py").write_text("def line(a, b): return a + 0.1 * b")
    write_study("import sys\nsys.path.insert(0, 'lib')\nfrom law import line as f")
    cli("run study.toml")
    Path("lib/law.py").write_text("def line(a, b): return a + 10 * b")
    assert "earlier version" in cli("run study.toml", 2)[1]
    Path("lib/law.py").write_text("import time\ndef line(a, b): time.sleep(600)")
    assert "timed out" in cli("run study.toml --timeout 0.1", 1)[1]


@pytest.mark.usefixtures("blank_pictures")
def test_report_needs_no_model_and_changes_no_run(cli):
    write_study()
    assert "no study" in cli("report study.toml", 2)[1]
    ran, _ = cli("run study.toml --runs 20 --directory kept --json")
    Path("model.py").unlink()
    Path("kept/report.html").unlink()
    stored = Path("kept/runs.sqlite").read_bytes()
    shown, _ = cli("report study.toml --directory kept --json")
    assert (shown["total_order"], shown["runs"], shown["checks"]) == (ran["total_order"], 20, 0)
    assert Path("kept/report.html").exists()
    Path("study.toml").write_text(Path("study.toml").read_text().replace("high = 1", "high = 2"))
    shown, _ = cli("report study.toml --directory kept --runs 18 --method elm --group all=a,b --json")
    assert (shown["names"], shown["method"], shown["runs"]) == (["all"], "elm", 18)
    assert "for the stored inputs" in " ".join(shown["notes"])
    assert Path("kept/runs.sqlite").read_bytes() == stored


@pytest.mark.usefixtures("blank_pictures")
def test_a_finished_study_in_a_read_only_folder_is_checked_and_printed(cli, monkeypatch):
    Path("slope").write_text("2")
    write_study("def f(a, b): return a + float(open('slope').read()) * b")
    first, _ = cli("run study.toml --json")
    files = {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in Path("study.results").iterdir()}
    access = os.access
    monkeypatch.setattr(os, "access", lambda path, *how, **more: "results" not in str(path) and access(path, *how))
    for command in ("run", "report"):
        again, err = cli(f"{command} study.toml --json")
        assert again["total_order"] == first["total_order"]
        assert "read-only" in err
    assert "can take no more runs" in cli("run study.toml --runs 20", 2)[1]
    Path("slope").write_text("3")
    assert "earlier version" in cli("run study.toml", 2)[1]
    assert files == {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in Path("study.results").iterdir()}


@pytest.mark.usefixtures("blank_pictures")
def test_a_result_that_is_open_in_excel_is_written_beside_it(cli, monkeypatch):
    def replace(source, target, real=os.replace):
        if Path(target).name == "runs.csv":
            raise PermissionError(13, "Access is denied")
        real(source, target)

    write_study()
    cli("run study.toml")
    monkeypatch.setattr(os, "replace", replace)
    result, err = cli("run study.toml --runs 20 --json")
    assert "runs.csv is out of date" in err
    assert len(pd.read_csv("study.results/runs.new.csv")) == result["runs"] == 20
    assert json.loads(Path("study.results/indices.json").read_text())["runs"] == 20


def test_status_imports_nothing_heavy(tmp_path):
    (tmp_path / "study.toml").touch()
    study = surrogate.Study(tmp_path / "study.results", {"a": stats.uniform()})
    study.tell(study.ask(3).assign(y=[1.0, 2.0, None]))
    probe = "import sys; from surrogate.cli.main import main; main(['status', 'study.toml']); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", probe], cwd=tmp_path, capture_output=True, text=True).stdout
    assert "2 done, 1 failed" in printed
    assert not {"numpy", "scipy", "pandas", "sklearn"} & set(printed.split())


def test_tell_replaces_a_failure_code_once_it_is_named(cli):
    write_study(head="")
    cli("sample study.toml --to todo.csv")
    Path("first.csv").write_text("run,y\n1,-9999\n2,3.5\n")
    Path("again.csv").write_text("run,y\n1,2.5\n2,3.5\n")
    cli("tell study.toml first.csv")
    assert "--missing" in cli("tell study.toml again.csv", 2)[1]
    assert cli("tell study.toml again.csv --missing -9999 --json")[0]["stored"] == 1
