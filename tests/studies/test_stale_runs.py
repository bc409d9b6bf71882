"""Stored runs are reused only while the model still gives them."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from surrogate import Categorical, Command, InputError, Study, StudyError, analyze, compare

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.UnreliableResultWarning")
INPUTS = {"a": stats.uniform(), "b": stats.uniform()}
STALE = r"run \d+ gave .* and now gives.*--keep-runs"
NOISE = np.random.default_rng(0)


class Hidden:
    """Runs studies of a model that lies where no fingerprint looks."""

    def __init__(self, directory, monkeypatch):
        self.directory, self.calls, self.behaviour = directory, [], lambda a, b: a + 0.1 * b
        monkeypatch.setattr(sys, "hidden_model", self, raising=False)

    def analyze(self, behaviour=None, through=analyze, **options):
        def model(a, b):
            sys.hidden_model.calls.append(a)
            return sys.hidden_model.behaviour(a, b)

        self.calls, self.behaviour = [], behaviour or self.behaviour
        return through(model, INPUTS, **{"runs": 16, "directory": self.directory, **options})


@pytest.fixture
def hidden(tmp_path, monkeypatch):
    return Hidden(tmp_path / "study", monkeypatch)


def edited(a, b):
    return a + 10 * b


def defined(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return namespace["model"]


@pytest.mark.parametrize("where", ["here", "vectorized", "threads"])
def test_an_unseen_edit_costs_two_repeats_and_an_unchanged_model_one(hidden, where):
    with ThreadPoolExecutor(2) as threads:
        options = {"here": {}, "vectorized": {"vectorized": True}, "threads": {"executor": threads}}[where]
        first = hidden.analyze(**options)
        original = hidden.behaviour
        with pytest.raises(InputError, match=STALE):
            hidden.analyze(edited, runs=24, **options)
        assert len(hidden.calls) == 2
        again = hidden.analyze(original, **options)
    assert (first.checks, again.checks, again.reused, len(hidden.calls)) == (0, 1, 16, 1)
    np.testing.assert_array_equal(again.total_order_interval, first.total_order_interval)


@pytest.mark.parametrize(
    "source",
    [
        "import json\ndef model(a, b): return a + b * json.loads(Path('slope.json').read_text())",
        "import os\ndef model(a, b): return a + b * float(os.environ['SLOPE'])",
        "P = [0, 0, {slope}]\ndef model(a, b):\n    P[:2] = a, b\n    return P[0] + P[2] * P[1]",
        "K = {slope}\ndef model(a, b): return a + b * eval('K')",
        "import scipy\ndef model(a, b): return a + b * scipy.slope",
    ],
)
def test_edits_that_no_fingerprint_sees(source, tmp_path, monkeypatch):
    def run(slope):
        (tmp_path / "slope.json").write_text(json.dumps(slope))
        monkeypatch.setenv("SLOPE", str(slope))
        monkeypatch.setattr("scipy.slope", slope, raising=False)
        return analyze(
            defined("from pathlib import Path\n" + source.format(slope=slope)), INPUTS, runs=8, directory="s"
        )

    monkeypatch.chdir(tmp_path)
    run(0.1)
    with pytest.raises(InputError, match=STALE):
        run(10)


@pytest.mark.skipif(sys.platform == "win32", reason="needs sh and awk")
@pytest.mark.parametrize("way", ["wrapper", "include", "subprocess"])
def test_an_edited_solver_behind_the_model(tmp_path, way):
    solver, deck = tmp_path / "solver", tmp_path / "deck"
    deck.write_text(f"set -- {{{{ a }}}} {{{{ b }}}}; . {solver}")
    model = {
        "wrapper": Command(["sh", "-c", f"sh {solver} {{{{ a }}}} {{{{ b }}}}"]),
        "include": Command(["sh", "deck"], templates=[deck]),
        "subprocess": lambda a, b: float(subprocess.check_output(["sh", solver, str(a), str(b)])),
    }[way]
    solver.write_text('awk "BEGIN { print $1 + 0.1 * $2 }"')
    analyze(model, INPUTS, runs=8, directory=tmp_path / "study")
    solver.write_text('awk "BEGIN { print $1 + 10 * $2 }"')
    with pytest.raises(InputError, match=STALE):
        analyze(model, INPUTS, runs=8, directory=tmp_path / "study")


def test_a_commands_script_may_be_tidied_but_a_module_beside_it_may_not_change(tmp_path):
    script = tmp_path / "run.py"
    script.write_text("import sys, law\nprint(float(sys.argv[1]) + law.K * float(sys.argv[2]))")
    (tmp_path / "law.py").write_text("K = 0.1")
    command = Command([sys.executable, "-SB", script, "{{ a }}", "{{ b }}"], keep=True)
    analyze(command, INPUTS, runs=8, directory=tmp_path / "study")
    logs = {path: path.read_text() for path in tmp_path.glob("study/run-folders/*/stdout.txt")}
    script.write_text(f'"""A line."""\n\n{script.read_text()}  # tidied')
    assert analyze(command, INPUTS, runs=8, directory=tmp_path / "study").checks == 1
    (tmp_path / "law.py").write_text("K = 10")
    with pytest.raises(InputError, match=STALE):
        analyze(command, INPUTS, runs=8, directory=tmp_path / "study")
    assert len(logs) == 8 and all(path.read_text() == text for path, text in logs.items())


PLAIN = """
def helper(x):
    class Law:
        k = 2
    try:
        if x > 2 and x < 3: return None
    except TypeError: pass
    return Law.k * x
def model(a, b):
    return a + helper(b)
"""
TIDIED = '''
def helper(x):
    """Twice x."""

    class Law:
        """Linear."""

        k = 2

    try:
        if (
            x > 2  # never
            and x < 3
        ):
            return None
    except TypeError:
        pass
    return Law.k * x


def model(a, b):
    """The sum."""
    return (
        a
        + helper(b)
    )
'''


def test_prose_and_layout_are_no_edit_of_a_function_but_a_branch_that_no_run_takes_is(tmp_path):
    analyze(defined(PLAIN), INPUTS, runs=8, directory=tmp_path)
    assert analyze(defined(TIDIED), INPUTS, runs=8, directory=tmp_path).reused == 8
    with pytest.raises(InputError, match="changed in: helper"):
        analyze(defined(TIDIED.replace("x < 3", "x <= 3")), INPUTS, runs=8, directory=tmp_path)


def test_the_order_of_the_inputs_is_no_edit_and_the_result_follows_it(tmp_path):
    def model(a, b, c):
        return a + 3 * b + 2 * (c == "q")

    inputs = {**INPUTS, "c": Categorical(["p", "q"])}
    turned = {name: inputs[name] for name in "bca"}
    compare(model, inputs, salib_runs=40, runs=16, vectorized=True, directory=tmp_path)
    resumed = compare(model, turned, salib_runs=80, runs=24, vectorized=True, directory=tmp_path)
    whole = compare(model, inputs, salib_runs=80, runs=24, vectorized=True)
    assert (resumed.result.names, resumed.result.reused, resumed.salib_reused) == (list("bca"), 16, 40)
    np.testing.assert_array_equal(resumed.result.x, whole.result.x[:, [1, 2, 0]])
    np.testing.assert_allclose(resumed.salib["ST"], whole.salib["ST"][[1, 2, 0]])
    for result in (resumed.result, Study(tmp_path, turned).result()):
        np.testing.assert_allclose(result.total_order, np.array([9, 12, 1]) / 22, atol=0.01)


def test_the_order_counts_for_a_model_that_takes_a_row(tmp_path):
    problem = {"num_vars": 2, "names": ["a", "b"], "bounds": [[0, 1], [0, 1]]}
    analyze(np.sum, problem, runs=8, directory=tmp_path)
    with pytest.raises(InputError, match="are now b, a"):
        analyze(np.sum, {**problem, "names": ["b", "a"]}, runs=8, directory=tmp_path)


NOISES = {
    "normal": lambda mean, rng: mean + 0.05 * rng.normal(),
    "skewed": lambda mean, rng: mean + 0.01 * rng.lognormal(0, 1.5),
    "counts": lambda mean, rng: rng.poisson(8 * mean),
    "coin": lambda mean, rng: mean + rng.integers(2),
    "several": lambda mean, rng: {"y": mean, "seconds": rng.exponential(), "steps": rng.poisson(2)},
    "series": lambda mean, rng: mean + 0.1 * rng.normal(size=12),
    "flaky": lambda mean, rng: np.nan if rng.random() < 0.2 else mean + 0.05 * rng.normal(),
}


@pytest.mark.parametrize("noise", NOISES.values(), ids=NOISES)
def test_a_noisy_model_resumes_and_a_clear_edit_of_it_does_not(hidden, noise):
    rng, options = np.random.default_rng(0), {"runs": 24, "method": "elm"}
    first = hidden.analyze(lambda a, b: noise(a + 0.1 * b, rng), **options)
    for _ in range(6):
        again = hidden.analyze(**options)
        assert again.checks == len(hidden.calls) > 0
    np.testing.assert_array_equal(again.y, first.y)
    with pytest.raises(InputError, match=STALE):
        hidden.analyze(lambda a, b: noise(edited(a, b), rng), **options)


@pytest.mark.parametrize("size", [1e-170, 1e170])
def test_noise_is_judged_alike_in_any_units(hidden, size):
    rng = np.random.default_rng(0)
    hidden.analyze(lambda a, b: size * (a + 0.1 * b + 0.05 * rng.normal()), method="elm")
    assert hidden.analyze(method="elm").reused == 16
    with pytest.raises(InputError, match=STALE):
        hidden.analyze(lambda a, b: size * (a + 0.1 * b + 1 + 0.05 * rng.normal()), method="elm")


def test_a_vectorized_model_that_seeds_its_noise_in_each_call_resumes(hidden):
    options = {"vectorized": True, "method": "elm"}
    hidden.analyze(lambda a, b: a + b + 0.1 * np.random.default_rng(0).normal(size=len(a)), **options)
    assert all(hidden.analyze(**options).reused == 16 for _ in range(6))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (lambda a, b: 1e9 + a + 0.1 * b, lambda a, b: 1e9 + a + 0.2 * b),
        (lambda a, b: 1e-30 * (a + 0.1 * b), lambda a, b: 1e-30 * edited(a, b)),
        (lambda a, b: max(0.4 - a, 0) * b, lambda a, b: max(0.4 - a, 0) * b**2),
        (lambda a, b: a + 0.1 * b > 0.6, lambda a, b: edited(a, b) > 0.6),
        (lambda a, b: np.sin(40 * a * b), lambda a, b: np.sin(40 * a * b) + 0.2 * b),
        (lambda a, b: {"y": a, "z": b}, lambda a, b: {"y": a, "z": a}),
        (lambda a, b: [a, NOISE.normal()], lambda a, b: [a + 0.3 * b, NOISE.normal()]),
        (lambda a, b: [a] * 9 + [b], lambda a, b: [a] * 9 + [a]),
        (lambda a, b: [a, *NOISE.normal(size=15)], lambda a, b: [edited(a, b), *NOISE.normal(size=15)]),
    ],
    ids=[
        "offset",
        "tiny",
        "mostly zero",
        "yes or no",
        "rough",
        "one output",
        "beside noise",
        "one entry",
        "among noise",
    ],
)
def test_an_edit_is_caught_whatever_the_outputs_look_like(hidden, before, after):
    hidden.analyze(before, method="elm")
    with pytest.raises(InputError, match=STALE):
        hidden.analyze(after, method="elm")


def test_an_edit_of_one_region_is_met_in_a_few_resumes(hidden):
    hidden.analyze()
    with pytest.raises(InputError, match=STALE):
        for _ in range(6):
            hidden.analyze(lambda a, b: a + 0.1 * b + (b < 0.25))


def test_rounding_is_no_edit(hidden):
    hidden.analyze()
    assert hidden.analyze(lambda a, b: np.float32(a + 0.1 * b)).checks == 1


def test_each_resume_repeats_another_run_but_a_refusal_stands(hidden):
    hidden.analyze()
    repeated = set()
    for _ in range(3):
        hidden.analyze()
        repeated.update(hidden.calls)
    assert len(repeated) == 3
    for _ in range(2):
        with pytest.raises(InputError, match=STALE):
            hidden.analyze(edited)
        repeated.update(hidden.calls)
    assert len(repeated) == 4


@pytest.mark.parametrize(("after", "cause"), [(lambda a, b: 1 / 0, "ZeroDivision"), (lambda a, b: [a, b], "lengths")])
def test_repeats_that_give_no_value_stop_the_study_and_cost_no_stored_run(hidden, after, cause):
    first, original = hidden.analyze(), hidden.behaviour
    with pytest.raises(StudyError, match=f"(?s)cannot be checked.*{cause}.*surrogate report"):
        hidden.analyze(after)
    assert len(hidden.calls) == 3
    again = hidden.analyze(lambda a, b: original(a, b) / (len(hidden.calls) > 1 or None))  # it fails once more
    assert again.checks == 2
    np.testing.assert_array_equal(again.y, first.y)


@pytest.mark.parametrize("runs", [16, 20])
def test_an_edit_that_was_accepted_stops_nothing_later_but_the_next_edit_does(hidden, runs):
    def refined(a, b):
        return a + 0.101 * b

    hidden.analyze()
    with pytest.raises(InputError, match=STALE):
        hidden.analyze(refined)
    assert hidden.analyze(runs=runs, keep_runs=True).checks == 0
    assert len(hidden.calls) == runs - 16
    later = hidden.analyze(runs=runs)
    assert later.checks == 1
    assert "kept, on request, across an edit" in " ".join(later.notes)
    with pytest.raises(InputError, match=STALE):
        hidden.analyze(edited, runs=runs)


def test_skipping_the_check_once_does_not_end_it(hidden):
    hidden.analyze()
    hidden.analyze(keep_runs=True)
    with pytest.raises(InputError, match=STALE):
        hidden.analyze(edited)


def test_salibs_runs_are_checked_too(hidden):
    own = set(hidden.analyze(through=compare, salib_runs=16).result.x[:, 0])
    with pytest.raises(InputError, match=f"SALib's {STALE}"):
        hidden.analyze(lambda a, b: a + 0.1 * b + (a not in own), through=compare, salib_runs=16)


def test_told_runs_are_checked_as_far_as_their_digits_go_and_the_model_runs_here(hidden):
    study = Study(hidden.directory, INPUTS)
    runs = study.ask(16)
    study.tell(runs.assign(stress=(runs.a + 0.1 * runs.b).round(3)))
    assert hidden.analyze().checks == 1
    assert "none could be repeated here" in " ".join(hidden.analyze(lambda a, b: 1 / 0).notes)
    with pytest.raises(InputError, match=STALE):
        hidden.analyze(edited)


def decay(end, start=0):
    """At whole times however long it lasts, so that the points which two such series share agree."""
    return lambda a, b: pd.Series(b * np.exp(-a * (t := np.arange(start, end(a) + 0.01))), t)


@pytest.mark.parametrize(
    ("before", "after", "named"),
    [
        (decay(lambda a: 2), decay(lambda a: 10), "gave y up to 2, and now gives it up to 10"),
        (decay(lambda a: 2), decay(lambda a: 1), "gave y up to 2, and now gives it up to 1"),
        (decay(lambda a: 1), decay(lambda a: 1, start=-2), "gave y from 0, and now gives it from -2"),
        (decay(lambda a: 1 + 2 * a), decay(lambda a: 10 + 5 * a), "now gives it up to 1"),
        (lambda a, b: {"y": a + b}, lambda a, b: {"y": a + b, "z": a}, "gave y, and now gives the new output z"),
        (lambda a, b: a + b, lambda a, b: {"y": a + b, "z": [a, b]}, "gave y, and now gives the new output z"),
        (lambda a, b: {"y": a + NOISE.normal()}, lambda a, b: {"y": a + NOISE.normal(), "z": a}, "new output z"),
    ],
    ids=["longer", "shorter", "earlier", "own ends", "an output", "beside a bare number", "beside noise"],
)
def test_another_length_or_a_new_output_is_an_edit_that_can_be_accepted(hidden, before, after, named):
    options = {"method": "elm", "runs": 12}
    hidden.analyze(before, **options)
    with pytest.raises(InputError, match=f"{named}.*--keep-runs"):
        hidden.analyze(after, **options)
    assert len(hidden.calls) <= 4
    hidden.analyze(keep_runs=True, **options)
    assert hidden.analyze(**options).reused == 12


def test_a_series_that_ends_by_chance_is_no_edit(hidden):
    rng = np.random.default_rng(0)
    hidden.analyze(decay(lambda a: rng.uniform(1, 4)), method="elm")
    assert all(hidden.analyze(method="elm").reused == 16 for _ in range(3))


class Slow:
    """A solver that takes a minute by the clock that times runs, and a cache of its answers."""

    def __init__(self, monkeypatch, key=repr):
        self.key, self.answers, self.solved = key, {}, 0
        clock = time.perf_counter
        monkeypatch.setattr(time, "perf_counter", lambda: clock() + 60 * self.solved)

    def cached(self, solver):
        def behaviour(a, b):
            if (key := (self.key(a), self.key(b))) not in self.answers:
                self.solved += 1
                self.answers[key] = solver(a, b)
            return self.answers[key]

        return behaviour


@pytest.mark.parametrize("key", [repr, "{:.6g}".format], ids=["exact", "rounded"])
def test_an_edit_is_seen_behind_a_cache(hidden, monkeypatch, key):
    slow = Slow(monkeypatch, key)
    hidden.analyze(slow.cached(lambda a, b: a + 0.1 * b), method="elm")
    assert (hidden.analyze(method="elm").reused, slow.solved) == (16, 17)
    for _ in range(2):
        with pytest.raises(InputError, match="now gives.*keep a cache"):
            hidden.analyze(slow.cached(edited), method="elm")
    hidden.analyze(keep_runs=True, method="elm")
    assert hidden.analyze(method="elm").reused == 16


@pytest.mark.parametrize(
    "solver",
    [
        lambda a, b: a + 0.2 * np.sin(1e13 * b),
        lambda a, b: a + 0.2 * np.sin(1e5 * b),
        lambda a, b: round(a + b, 3),
    ],
    ids=["chaotic", "steep", "rounded"],
)
def test_a_sensitive_model_behind_a_cache_is_no_edit(hidden, monkeypatch, solver):
    default_rng, seeds = np.random.default_rng, iter(range(100))
    monkeypatch.setattr(np.random, "default_rng", lambda seed=None: default_rng(next(seeds) if seed is None else seed))
    hidden.analyze(Slow(monkeypatch).cached(solver), method="elm")
    assert all(hidden.analyze(method="elm").checks > 1 for _ in range(4))


def test_a_model_that_has_warmed_up_is_no_edit(hidden, monkeypatch):
    slow = Slow(monkeypatch)
    hidden.analyze(slow.cached(edited), method="elm")
    assert hidden.analyze(edited, method="elm").checks == 3
    slow.answers.clear()
    assert hidden.analyze(slow.cached(edited), method="elm").checks == 1


def test_a_model_that_refuses_nudged_inputs_goes_on_with_a_note(hidden, monkeypatch):
    slow = Slow(monkeypatch)
    hidden.analyze(slow.cached(edited), method="elm")
    result = hidden.analyze(slow.cached(lambda a, b: {}[a]), method="elm")
    assert result.reused == 16 and "failed with its inputs nudged (KeyError" in " ".join(result.notes)


@pytest.mark.skipif(sys.platform == "win32", reason="needs sh and awk")
def test_an_edit_is_seen_behind_the_cache_of_a_program(tmp_path):
    solve = f'sleep 0.3; awk "BEGIN {{ print $0 + $(cat {tmp_path}/slope) * $1 }}"'
    script = f"kept={tmp_path}/$0-$1; [ -e $kept ] || ({solve}) > $kept; cat $kept"
    model, options = Command(["sh", "-c", script, "{{ a }}", "{{ b }}"]), {"runs": 8, "method": "elm"}
    (tmp_path / "slope").write_text("0.1")
    with ThreadPoolExecutor(8) as threads:
        analyze(model, INPUTS, directory=tmp_path / "study", executor=threads, **options)
    (tmp_path / "slope").write_text("10")
    with pytest.raises(InputError, match=STALE):
        analyze(model, INPUTS, directory=tmp_path / "study", **options)
