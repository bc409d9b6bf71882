"""A model gives the same values in a worker as it does here, or is refused."""

import importlib
import multiprocessing
import os
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import surrogate
from surrogate import InputError
from surrogate.cli.main import main

INPUTS = {"a": stats.uniform(), "b": stats.uniform()}
LEGACY = """
import dataclasses, functools, sqlite3, threading, time
import numpy as np

RATE = SCALE = 1.0
LOCK = threading.Lock()
SETTINGS = {"lock": LOCK, "offset": 0.0}
STATE = np.zeros(3)
FRONT = STATE[:2]
DATABASE = None
UNSET = object()

@dataclasses.dataclass
class Solver:
    steps: list = dataclasses.field(default_factory=list)
    gain = 1.0

def run(load, rate=UNSET):
    time.sleep(0.002)
    with LOCK:
        return load + 3 * (RATE if rate is UNSET else rate)

@functools.cache
def scaled(x):
    return SCALE * x

def query():
    return DATABASE.execute("select 1").fetchone()[0]

def pair():
    held = 0
    def put(x):
        nonlocal held
        held = x
    return put, lambda: held

put, get = pair()
"""


@pytest.fixture
def legacy(tmp_path):
    """A module that was found by `sys.path.insert`, and that a worker cannot find by itself."""
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/legacy.py").write_text(LEGACY)
    sys.path.insert(0, str(tmp_path / "lib"))
    yield importlib.import_module("legacy"), sys.path.pop(0)
    del sys.modules["legacy"]


def notebook(source, **names):
    """The model of a notebook's cell. One defined here would have each worker import this file."""
    exec(textwrap.dedent(source), names := {"__name__": "__main__", **names})
    return names["model"]


def sets_a_global(module):
    return notebook("def model(a, b):\n legacy.RATE = b\n return legacy.run(a)", legacy=module)


def assert_serial(model, **options):
    result = surrogate.analyze(model, INPUTS, runs=16, **options)
    expected = [model(*row) for row in result.x.tolist()]
    assert result.y.tolist() == expected
    assert len({str(value) for value in expected}) == 16


@pytest.mark.parametrize("options", [{"workers": 2}, {"timeout": 60}])
def test_a_model_that_sets_a_modules_global(legacy, options):
    assert_serial(sets_a_global(legacy[0]), **options)


def test_a_model_that_sets_a_global_is_kept_apart_from_other_threads(legacy):
    with ThreadPoolExecutor(2) as executor:
        assert_serial(sets_a_global(legacy[0]), executor=executor)


def test_dask_threads_that_cannot_import_the_module(legacy, tmp_path, dask_client):
    with dask_client(n_workers=1, threads_per_worker=2) as client:
        assert_serial(sets_a_global(legacy[0]), executor=client)


def test_a_module_arrives_as_it_is_in_memory(legacy, tmp_path):
    module = legacy[0]
    module.SCALE, module.SETTINGS["offset"], module.Solver.gain = 5.0, 7.0, 11.0
    del module.query
    module.DATABASE = threading.Lock()  # cannot be sent, and is not used
    (tmp_path / "lib/legacy.py").write_text(LEGACY.replace("3 *", "4 *").replace("SCALE * x", "0"))
    source = """
        def model(a, b):
            import legacy
            legacy.FRONT[:] = a, b
            legacy.put(b)
            state = legacy.STATE.sum(), legacy.get(), legacy.scaled(a), legacy.run(a, b)
            return [*state, a * hasattr(legacy, "query"), a * legacy.SETTINGS["offset"], b * legacy.Solver().gain]
    """
    assert_serial(notebook(source), timeout=60)


def test_a_global_that_cannot_be_sent_is_refused_when_it_is_used(legacy):
    module = legacy[0]
    module.DATABASE = module.sqlite3.connect(":memory:")
    source = "def model(a, b):\n try: return a + legacy.query()\n except Exception: return a"
    with pytest.raises(InputError, match=r"legacy.DATABASE \(Connection\)"):
        surrogate.analyze(notebook(source, legacy=module), INPUTS, runs=16, timeout=60)
    module.DATABASE.close()


def test_a_library_and_the_process_are_set_up_as_they_are_here(legacy, tmp_path, monkeypatch):
    (tmp_path / "site-packages/installed").mkdir(parents=True)
    (tmp_path / "site-packages/installed/__init__.py").write_text("")
    (tmp_path / "site-packages/installed/laws.py").write_text("RATE, TABLE, UNSET = object(), None, object()")
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    source = """
        import numpy as np, installed.laws
        installed.laws.RATE, installed.laws.TABLE = 2, {"k": 3}
        def model(a, b, given=installed.laws.UNSET):
            with lock:
                legacy.put(a)
                modes = given is installed.laws.UNSET, np.geterr()["over"] == "ignore"
            return [a * installed.laws.RATE, b * installed.laws.TABLE["k"], a * sum(modes)]
    """
    with np.errstate(over="ignore"):
        assert_serial(notebook(source, lock=legacy[0].LOCK, legacy=legacy[0]), timeout=60)


def test_a_normal_variable_keeps_its_parameters():
    model = notebook("def model(a, b): return a + noise.icdf(b)", noise=stats.Normal(mu=0, sigma=3))
    assert_serial(model, timeout=60)


@pytest.mark.filterwarnings("ignore::surrogate.UnreliableResultWarning")
def test_a_model_that_joblib_caches_is_sent(tmp_path):
    memory = pytest.importorskip("joblib").Memory(tmp_path, verbose=0)
    model = notebook("def model(a, b): return a + cached(b)", cached=memory.cache(stats.norm.cdf))
    result = surrogate.analyze(model, INPUTS, runs=8, method="elm", timeout=60)
    np.testing.assert_allclose(result.y, result.x[:, 0] + stats.norm.cdf(result.x[:, 1]))


@pytest.mark.parametrize(
    "thing",
    [
        "class Thing(np.ndarray): gain = 1\nthing = np.ones(2).view(Thing)",
        "class Thing:\n gain = 1\n def __reduce__(self): return Thing, ()\nthing = Thing()",
    ],
)
def test_an_object_whose_copy_differs_is_refused(thing):
    model = notebook(f"{thing}\nthing.gain = 9\ndef model(a, b): return a + thing.gain * b", np=np)
    with pytest.raises(InputError, match="copy of its Thing has another gain"):
        surrogate.analyze(model, INPUTS, runs=16, timeout=60)


@pytest.mark.skipif(multiprocessing.get_all_start_methods()[0] != "fork", reason="the script has no guard")
@pytest.mark.parametrize("start", [["study.py"], ["-c", "import study"]])
def test_a_script_that_sets_its_own_globals_is_not_run_again(tmp_path, start):
    (tmp_path / "study.py").write_text(
        textwrap.dedent("""
        import multiprocessing, sys, numpy as np, surrogate
        from scipy import stats
        print("started", flush=True)
        RATE, OFFSET = 1, 2
        class Solver:
            def run(self, load): return load + 3 * RATE + eval("OFFSET")
        def model(a, b):
            sys.modules[__name__].RATE = b
            with multiprocessing.Pool(1) as pool:
                return Solver().run(a) + pool.apply(zero)
        def zero(): return 0
        result = surrogate.analyze(model, {"a": stats.uniform(), "b": stats.uniform()}, runs=16, workers=2)
        print(np.allclose(result.y, result.x @ [1, 3] + 2))
        """)
    )
    assert subprocess.check_output([sys.executable, *start], cwd=tmp_path, text=True).split() == ["started", "True"]


@pytest.mark.usefixtures("blank_pictures")
def test_a_study_files_model_that_sets_a_modules_global(legacy, tmp_path):
    (tmp_path / "model.py").write_text(
        f"import sys\nsys.path.insert(0, {legacy[1]!r})\nimport legacy\n"
        "def f(a, b):\n legacy.RATE = b\n return legacy.run(a)"
    )
    uniform = '{ distribution = "uniform", low = 0, high = 1 }'
    (tmp_path / "study.toml").write_text(f'[model]\npython = "model.py:f"\n[inputs]\na = {uniform}\nb = {uniform}')
    assert main(["run", str(tmp_path / "study.toml"), "--runs", "16", "--workers", "2"]) == 0
    runs = surrogate.Study(tmp_path / "study.results").to_frame()
    assert (runs.y == runs.a + 3 * runs.b).all()


ARITHMETIC = """
import numpy as np
_rate, _table, _started = 1.0, None, False
WEIGHTS = np.ones(2)

class Context:
    def __init__(self):
        self._digits = [2]
        self.Number = type("Number", (), {"context": self, "of": classmethod(lambda kind, x: round(x, *self._digits))})
    digits = property(None, lambda self, digits: self._digits.__setitem__(0, digits))

class Options:
    law = "linear"

other, context = Context(), Context()
other.twin = context
Number = context.Number

def friction(x):
    return 0

def set_rate(rate):
    global _rate
    _rate = rate

def run(x):
    global _table, _started
    if not _started:
        _table, _started = {"linear": 1, "square": 2}, True
    return _rate * WEIGHTS[1] * x ** _table[Options.law] + friction(x)
"""


def test_settings_deep_inside_a_library_arrive_but_not_what_it_has_started(tmp_path, monkeypatch):
    (tmp_path / "site-packages/arithmetic").mkdir(parents=True)
    (tmp_path / "site-packages/arithmetic/__init__.py").write_text("from arithmetic._core import *")
    (tmp_path / "site-packages/arithmetic/_core.py").write_text(ARITHMETIC)
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    source = """
        import arithmetic
        from arithmetic import Number, context
        context.digits, arithmetic.Options.law, arithmetic.WEIGHTS[1] = 12, "square", 5
        arithmetic.set_rate(3.0)
        DRAG = [7]
        arithmetic._core.friction = lambda x: DRAG[0] * x
        arithmetic.run(1)
        def model(a, b):
            return [arithmetic.run(a), Number.of(b), a * (Number.context is context is arithmetic.context)]
    """
    assert_serial(notebook(source), timeout=60)


def test_an_executor_that_was_started_earlier_gets_our_folder_and_variables(tmp_path, monkeypatch):
    model = notebook("def model(a, b): return a * float(os.getenv('GAIN', 1)) + b * os.path.exists('flag')", os=os)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        executor.submit(int).result()
        monkeypatch.setenv("GAIN", "3")
        monkeypatch.chdir(tmp_path)
        (tmp_path / "flag").touch()
        assert_serial(model, executor=executor)


@pytest.mark.parametrize(
    "source",
    [
        "def model(a, b):\n P.update(a=a)\n sleep(0.003)\n return P['a'] + b",
        "def model(a, b):\n p = P\n p['a'] = a\n sleep(0.003)\n return p['a'] + b",
        "def model(a, b):\n setattr(S, 'a', a)\n sleep(0.003)\n return S.a + b",
        "def make(p):\n def f(a, b):\n  p['a'] = a\n  sleep(0.003)\n  return p['a'] + b\n return f\nmodel = make({})",
        "class M:\n def __call__(self, a, b):\n  self.a = a\n  sleep(0.003)\n  return self.a + b\nmodel = M()",
    ],
    ids=["update", "alias", "setattr", "closure", "self"],
)
def test_a_model_that_keeps_its_inputs_in_an_object_is_kept_apart_from_other_threads(source):
    with ThreadPoolExecutor(2) as threads:
        assert_serial(notebook(source, P={}, S=SimpleNamespace(), sleep=time.sleep), executor=threads)


@pytest.mark.filterwarnings("ignore")
def test_workers_that_write_to_one_file_are_pointed_out(tmp_path):
    source = "def model(a, b):\n for name in (a, 'deck'): (place / str(name)).write_text('')\n sleep(0.02)\n return a"
    model = notebook(source, place=tmp_path, sleep=time.sleep)
    (warning,) = surrogate.analyze(model, INPUTS, runs=16, workers=2).warnings
    assert str(tmp_path / "deck") in warning


def test_a_script_may_hold_named_tuples(tmp_path):
    script = """
        from collections import namedtuple
        from scipy import stats
        import surrogate

        Gain = namedtuple("Gain", "value")
        FIRST = Gain(3)

        def model(a, b, second=Gain(1)):
            return FIRST.value * a + second.value * b

        print(surrogate.analyze(model, dict.fromkeys("ab", stats.uniform()), runs=8, workers=2).total_order.round(3))
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    assert subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True).strip() == "[0.9 0.1]"
