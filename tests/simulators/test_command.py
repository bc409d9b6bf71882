import json
import os
import signal
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from scipy import stats

from surrogate import Categorical, Command, InputError, StudyError, analyze

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the programs here are POSIX ones")


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def script(tmp_path, text, name="solve.sh"):
    (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
    (tmp_path / name).chmod(0o755)
    return f"./{name}"


@pytest.mark.parametrize(
    ("printed", "outputs", "expected"),
    [
        ("job 4711\n2.5\n\n", None, 2.5),
        ("1.5D+03\r\n", None, 1500),
        ('banner\n{"u": 1, "v": [2, 3]}', None, {"u": 1, "v[0]": 2, "v[1]": 3}),
        ('{\n "u": 1\n}', None, {"u": 1}),
        ("gain = 1\r\ngain = 2\r\ndone", {"gain": {"pattern": r"^gain = (.*)$"}}, {"gain": 2}),
        ("u 1 v 2", {"u": r"u (\S+)", "v": r"v (\S+)"}, {"u": 1, "v": 2}),
        ("T = 1.5e-05", {"T": r"T = ([\d.]+)"}, {"T": 1.5e-5}),
        ("T = 1.5e-05", {"T": r"T = (-?\d+(?:\.\d+)?)", "U": r"[\d.]+"}, {"T": 1.5e-5, "U": 1.5e-5}),
        ("T = 0.1500-100", {"T": r"T = ([\d.]+)", "U": r"T = (\S+)"}, {"T": 1.5e-101, "U": 1.5e-101}),
        ("T = 12.75", {"T": r"T = (\d+)", "U": r"T.*([0-9.]+)"}, {"T": 12.75, "U": 12.75}),
        ("T is -1.5e-05 K", {"T": r"([\d.]+) K", "U": r"T\D*([\d.]+)"}, {"T": -1.5e-5, "U": -1.5e-5}),
        ("T = 3.5\nT = -4.5", {"T": r"T = (\d+\.\d+)", "U": r"T = -([\d.]+)"}, {"T": -4.5, "U": 4.5}),
        ("T (zone 2) 3.5, case-7.5.", {"T": r"T.*?(\d+\.\d+)", "U": r"(\d+\.\d+)"}, {"T": 3.5, "U": 7.5}),
    ],
)
def test_reading_standard_output(printed, outputs, expected):
    assert Command(["printf", "%s%.0s", printed, "{{ a }}"], outputs=outputs)(a=1) == expected


@pytest.mark.parametrize("last", ["NaN", "-Infinity", "*******"])
def test_a_run_that_diverges_does_not_give_an_earlier_iteration(last):
    with pytest.raises(StudyError, match="no value for T"):
        Command(["printf", "T = {{ a }}\\nT = %s", last], outputs={"T": r"T = ([-+\d.e]+)"})(a=1)


def test_an_output_that_is_never_read_stops_the_study_early_and_once():
    command = Command(["echo", "T = {{ a }}"], outputs={"T": r"T = (\S+)", "U": r"V = (\S+)"})
    options = {"inputs": {"a": stats.uniform()}, "runs": 16, "directory": "study", "method": "krr"}
    with pytest.raises(StudyError, match="first 8 runs.*no value for U") as stop:
        analyze(command, **options)
    assert len(stop.value.runs) == 8
    with pytest.warns(Warning):
        assert analyze(command, **options).reused == 8


def test_a_failure_code_keeps_its_folder(tmp_path):
    command = Command([script(tmp_path, "case $1 in 0.9*) echo -9999;; *) echo $1;; esac"), "{{ a }}"])
    with warnings.catch_warnings(action="ignore"):
        result = analyze(command, {"a": stats.uniform()}, runs=16, directory="study", method="krr", missing=[-9999])
    assert {int(name) for name in os.listdir("study/run-folders")} == set(result.failures) != set()


def test_a_case_folder_keeps_its_paths_and_modes_and_templates_win(do_runs, tmp_path):
    (tmp_path / "case/system").mkdir(parents=True)
    (tmp_path / "case/empty").mkdir()
    (tmp_path / "case/system/input").write_text("{{ a }}")
    (tmp_path / "case/mesh").write_text("{{ untouched }}")
    script(tmp_path, "test -d case/empty && cp case/system/input raw", "case/solve")
    steps = [["case/solve"], ["cp", "raw", "out"], ["echo", "b is {{ b }}"]]
    outputs = {"a": {"file": "out"}, "b": {"pattern": r"b is (\S+)"}}
    runs = do_runs(Command(steps, files=["case"], templates=["case/system/input"], outputs=outputs, keep=True))
    assert [list(run.outcome.values.values()) for run in runs] == [run.x for run in runs]
    assert (tmp_path / "study/run-folders/4/case/mesh").read_text() == "{{ untouched }}"
    assert not (tmp_path / "study/in-flight").exists()


def test_labels_and_integers_arrive_as_typed_and_no_shell_sees_them(do_runs, tmp_path):
    label = "two words; touch $HOME `x` > y"
    command = Command([script(tmp_path, 'printf %s "$1" > label; echo "$2"'), "{{ c }}", "{{ n }}"], keep=True)
    for run in do_runs(command, inputs={"c": Categorical([label]), "n": stats.randint(4, 9)}):
        folder = tmp_path / f"study/run-folders/{run.number}"
        assert (folder / "label").read_text() == label
        assert (folder / "stdout.txt").read_text() == f"{int(run.x[1])}\n"


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ("echo 1; echo diverged >&2; exit 3", "solve.sh exited with status 3"),
        ("echo nan", "gave NaN"),
        ("echo diverged", "'diverged' is neither a number nor JSON"),
        ("kill -SEGV $$", "ended by SIGSEGV"),
        ("true", "stdout.txt is empty"),
    ],
)
def test_a_failure_keeps_its_folder_and_spares_the_rest(do_runs, tmp_path, trouble, cause):
    program = script(tmp_path, f'case "$1" in 0.[5-9]*) {trouble};; *) echo "$2";; esac')
    runs = do_runs(Command([program, "{{ a }}", "{{ b }}"]))
    failed = [run for run in runs if run.x[0] >= 0.5]
    assert [run for run in runs if not run.usable] == failed
    assert all(cause in run.outcome.cause and "run-folders" in run.outcome.detail for run in failed)
    assert sorted(os.listdir("study/run-folders")) == [str(run.number) for run in failed]


def test_a_missing_value_costs_that_output_alone(do_runs, tmp_path):
    program = script(tmp_path, 'echo "u $2"; case "$1" in 0.[0-4]*) echo "v $1";; esac')
    for run in do_runs(Command([program, "{{ a }}", "{{ b }}"], outputs={"u": r"u (\S+)", "v": r"v (\S+)"})):
        assert run.outcome.known == ({"u": run.x[1], "v": run.x[0]} if run.x[0] < 0.5 else {"u": run.x[1]})
        assert ("no value for v" in run.outcome.cause) == (run.x[0] >= 0.5)


def test_an_old_result_in_the_case_folder_is_not_read_as_new(tmp_path):
    (tmp_path / "case").mkdir()
    (tmp_path / "case/result").write_text("42")
    with pytest.raises(StudyError, match="case/result was not written"):
        Command(["true", "{{ a }}"], files=["case"], outputs={"y": {"file": "case/result"}})(a=1)


def test_a_program_killed_from_outside_is_tried_once_more(do_runs, tmp_path):
    program = script(tmp_path, f'if mkdir {tmp_path}/once; then kill -KILL $$; fi; echo "$1"')
    assert all(run.usable for run in do_runs(Command([program, "{{ a }}", "{{ b }}"])))


def test_a_template_edited_during_a_study_does_not_reach_its_runs(do_runs, tmp_path):
    (tmp_path / "input").write_text("{{ b }}\n{{ a }}")
    program = script(tmp_path, f"cat input; echo 99 > {tmp_path}/input")
    assert all(run.outcome.values == {"y": run.x[0]} for run in do_runs(Command([program], templates=["input"])))


def test_a_program_rebuilt_during_a_study_stops_it(do_runs, tmp_path):
    with pytest.raises(StudyError, match="solve.sh changed while the study ran"):
        do_runs(Command([script(tmp_path, 'echo "# rebuilt" >> "$0"; echo "$1"'), "{{ a }}", "{{ b }}"]))


@pytest.mark.parametrize("edited", ["input", "library/part", "library/new", "solve.sh", "post.py"])
def test_an_edit_to_any_file_is_noticed(do_runs, tmp_path, edited):
    (tmp_path / "library").mkdir()
    (tmp_path / "library/part").write_text("x")
    (tmp_path / "post.py").write_text("x")
    (tmp_path / "input").write_text("{{ a }}\n{{ b }}\n")
    command = Command([script(tmp_path, "cat input"), tmp_path / "post.py"], templates=["input"], files=["library"])
    assert do_runs(command) == do_runs(command)
    with open(edited, "a") as file:
        file.write("\nx" if edited == "post.py" else "\n")  # the layout of Python is no edit
    with pytest.raises(InputError, match="list of files" if edited == "library/new" else edited):
        do_runs(command)


def test_the_results_inside_a_case_folder_are_no_part_of_the_model(do_runs):
    command = Command(["printf", "%s%.0s", "{{ a }}", "{{ b }}"], files=["."])
    assert do_runs(command, 4) == do_runs(command, 6)[:4]


@pytest.mark.parametrize("threads", [False, True])
def test_a_timeout_ends_the_whole_process_group(do_runs, tmp_path, wait_until, is_gone, threads):
    program = script(
        tmp_path, f'case "$1" in 0.[5-9]*) (sleep 600 & echo $! >> {tmp_path}/pids); sleep 600;; esac; echo 1'
    )
    with ThreadPoolExecutor(2) as executor:
        runs = do_runs(Command([program, "{{ a }}", "{{ b }}"]), 2, timeout=1, executor=executor if threads else None)
    assert sorted(run.outcome.cause for run in runs) == ["", "timed out after 1 s"]
    (orphan,) = (tmp_path / "pids").read_text().split()
    wait_until(lambda: is_gone(orphan))


@pytest.mark.parametrize(("sent", "workers"), [(signal.SIGINT, 1), (signal.SIGTERM, 2), (signal.SIGKILL, 2)])
def test_no_program_outlives_the_study(tmp_path, wait_until, is_gone, interruptible, sent, workers):
    pids = tmp_path / "pids"
    pids.touch()
    program = script(tmp_path, f"sleep 600 & echo $$ $! $PPID >> {pids}; wait")
    (tmp_path / "study.toml").write_text(
        f"[model]\ncommand = {json.dumps([program, '{{ a }}'])}\n"
        '[inputs]\na = { distribution = "uniform", low = 0, high = 1 }'
    )
    with interruptible(
        [sys.executable, "-m", "surrogate", "run", "study.toml", "--workers", str(workers)],
        stderr=subprocess.PIPE,
        text=True,
    ) as study:
        wait_until(lambda: len(pids.read_text().split()) == 3 * workers)
        study.send_signal(sent)
        said = study.communicate(timeout=60)[1]
    wait_until(lambda: all(map(is_gone, pids.read_text().split())))
    if sent != signal.SIGKILL:
        assert (study.returncode, said.startswith("Interrupted."), "Traceback" in said) == (1, True, False)


def test_the_first_values_and_unused_inputs_are_told(do_runs, caplog):
    do_runs(Command(["printf", "4711%.0s", "{{ a }}"]))
    assert caplog.messages == ["The program never sees b: no template or argument takes it.", "Run 1 gave y = 4711."]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"command": "ngspice -b x"}, r"\['ngspice', '-b', 'x'\]"),
        ({"command": []}, "list of a program"),
        ({"command": ["no-such-solver", "{{ a }}"]}, "apt-get install no-such-solver"),
        ({"command": ["echo", "1"]}, "no input reaches the program"),
        ({"command": ["echo", "{{ c }}"]}, "is not an input"),
        ({"command": ["echo"], "templates": ["absent"]}, "absent does not exist"),
        ({"command": ["echo"], "outputs": {"y": "("}}, "no regular expression"),
        ({"command": ["echo"], "outputs": {"y": "(a)(b)"}}, "2 groups"),
        ({"command": ["echo"], "outputs": {"y": {"file": "../shared.txt"}}}, "every run would share"),
    ],
)
def test_mistakes_are_refused_before_any_run(do_runs, arguments, message):
    with pytest.raises(InputError, match=message):
        do_runs(Command(**arguments))
