import importlib
import os
import subprocess
import sys
import threading

import pytest
from scipy import stats

from surrogate import Categorical, InputError
from surrogate.simulators.function_fingerprint import fingerprint_function
from surrogate.simulators.source_model import SourceModel

NOTEBOOK = """
import dataclasses, enum, functools, types
import numpy as np, pandas as pd
from scipy import interpolate, stats

scale = 101
table = np.array([102.0, 1.0])
settings = {"depth": {"k": 103}, "names": {"u", "v", "w", 104}}
frame = pd.DataFrame({"u": [105.0], "v": ["text"]})
law = stats.norm(106, 1)
curve = interpolate.interp1d([0, 1], [0, 107])
space = types.SimpleNamespace(k=117)
result = 900  # shares its name with an attribute below, and is not referred to

class Mode(enum.Enum):
    FAST = 118

class Base:
    def inherited(self): return 108

@dataclasses.dataclass
class Solver(Base):
    steps: int
    shared = 109
    @property
    def result(self): return 110

solver = Solver(111)

@functools.lru_cache
def cached(x): return 112

def helper(x, default=113): return x and helper(0) + sum(114 * k for k in range(2))
steps = [functools.partial(helper, default=115), np.vectorize(lambda x: 119)]

def make(captured):
    def model(a, b):
        return (scale, table, settings, frame, law, curve, solver.result, cached, helper, steps, captured, space, Mode,
                np.sin(a) * 120)
    return model

model = make(116)
"""


def defined(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return namespace["model"]


def changes(old, new):
    return fingerprint_function(defined(new)).changes(fingerprint_function(defined(old)))


@pytest.mark.parametrize("number", range(101, 121))
def test_a_change_in_anything_that_the_model_refers_to_is_seen(number):
    assert changes(NOTEBOOK, NOTEBOOK.replace(str(number), "777"))


def test_a_change_is_named():
    assert changes(NOTEBOOK, NOTEBOOK.replace("101", "777")) == ["scale in model"]
    assert changes(NOTEBOOK, NOTEBOOK.replace("np.sin", "np.cos")) == ["model"]


def test_comments_line_numbers_and_unrelated_variables_are_no_change():
    assert changes(NOTEBOOK, "# a new cell\n\n" + NOTEBOOK.replace("900", "901")) == []


def test_the_fingerprint_is_the_same_in_another_process():
    report = "from surrogate.simulators.function_fingerprint import *; print(fingerprint_function(model).digest)"
    environment = {**os.environ, "PYTHONHASHSEED": "4"}
    elsewhere = subprocess.check_output([sys.executable, "-c", NOTEBOOK + report], env=environment, text=True)
    here = fingerprint_function(defined(NOTEBOOK))
    assert (here.digest, here.opaque) == (elsewhere.strip(), [])


def test_what_cannot_be_fingerprinted_is_named(do_runs, caplog):
    connection = threading.Lock()
    do_runs(lambda a, b: a + connection.locked())
    assert "cannot be fingerprinted" in caplog.text
    assert "connection in model (lock)" in caplog.text


def test_a_counter_is_no_change_but_the_parameter_beside_it_is(do_runs, caplog):
    state = {"calls": 0, "slope": 2, "cache": {}}

    def model(a, b):
        state["calls"] += 1
        return state["cache"].setdefault(a, state["slope"] * a)

    do_runs(model, 4)
    do_runs(model, 6)
    assert state["calls"] == 6
    assert "state in model['calls']" in caplog.text
    state["slope"] = 3
    with pytest.raises(InputError, match=r"changed in: state in model\['slope'\]\."):
        do_runs(model, 8)


def test_a_users_module_counts_as_it_is_in_memory_in_workers_too(do_runs, tmp_path, monkeypatch):
    (tmp_path / "users_physics.py").write_text("SLOPE = 1\ndef line(a): return SLOPE * a")
    monkeypatch.syspath_prepend(tmp_path)
    physics = importlib.import_module("users_physics")
    physics.SLOPE = 2

    def model(a, b):
        return physics.line(a)

    assert all(run.outcome.values["y"] == 2 * run.x[0] for run in do_runs(model, timeout=60))
    physics.SLOPE = 3
    with pytest.raises(InputError, match="SLOPE"):
        do_runs(model)


def test_a_module_imported_inside_the_function_counts(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    model = defined("def model(a):\n    from users_late import line\n    return line(a)")
    (tmp_path / "users_late.py").write_text("def line(a): return a")
    before = fingerprint_function(model)
    (tmp_path / "users_late.py").write_text("def line(a): return -a")
    assert fingerprint_function(model).changes(before) == ["the module users_late"]


@pytest.fixture
def project(tmp_path):
    (tmp_path / "physics/laws").mkdir(parents=True)
    (tmp_path / "model.py").write_text(
        "import json, numpy\ndef f(a, b):\n    import physics\n    return physics.K * a\n"
    )
    (tmp_path / "physics/__init__.py").write_text("from .laws.constants import K\n")
    (tmp_path / "physics/laws/constants.py").write_text("K = 2\n")
    (tmp_path / "plots.py").write_text("")
    (tmp_path / "data.csv").write_text("1")
    return lambda: SourceModel("model.py:f", tmp_path, ["data.csv"])


@pytest.mark.parametrize(
    ("edited", "named"),
    [
        ("model.py", ["model.py"]),
        ("physics/laws/constants.py", ["the module physics.laws.constants"]),
        ("data.csv", ["data.csv"]),
        ("plots.py", []),
    ],
)
def test_a_file_model_covers_the_modules_it_imports(project, tmp_path, edited, named):
    before = project().fingerprint()
    with open(tmp_path / edited, "a") as file:
        file.write("\nEDITED = 1")
    assert project().fingerprint().changes(before) == named


def test_workers_run_the_text_that_was_fingerprinted(project, do_runs, tmp_path):
    model = project()
    (tmp_path / "physics/laws/constants.py").write_text("K = 3\n")
    assert all(run.outcome.values["y"] == 2 * run.x[0] for run in do_runs(model))


def test_a_changed_model_keeps_its_runs_only_on_request(do_runs):
    old = do_runs(lambda a, b: a + b)
    with pytest.raises(InputError, match="new directory.*--keep-runs"):
        do_runs(lambda a, b: b + a)
    assert do_runs(lambda a, b: a + b) == old
    assert do_runs(lambda a, b: b + a, keep_runs=True) == old
    assert do_runs(lambda a, b: b + a) == old


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"a": stats.uniform(), "b": Categorical(["q", "p"])}, "labels of 'b' changed"),
        ({"a": stats.uniform(), "b": Categorical(["p", "q"]), "c": 1}, "other inputs"),
    ],
)
def test_runs_that_are_no_points_of_the_new_inputs_are_never_kept(do_runs, inputs, message):
    do_runs(lambda **x: x["a"], inputs={"a": stats.uniform(), "b": Categorical(["p", "q"])})
    with pytest.raises(InputError, match=message):
        do_runs(lambda **x: x["a"], inputs=inputs, keep_runs=True)


def test_runs_kept_under_other_laws_are_no_longer_a_sample(do_runs):
    old, wider = do_runs(lambda a, b: a), {"a": stats.uniform(0, 2), "b": stats.uniform()}
    kept = do_runs(lambda a, b: a, inputs=wider)
    assert [(run.x, run.outcome, run.adaptive) for run in kept] == [(run.x, run.outcome, True) for run in old]
    assert do_runs(lambda a, b: a) == old


def test_another_seed_is_refused(do_runs):
    old = do_runs(lambda a, b: a, seed=3)
    with pytest.raises(InputError, match="seed 3, not 0"):
        do_runs(lambda a, b: a, seed=0, keep_runs=True)
    assert do_runs(lambda a, b: a) == old
