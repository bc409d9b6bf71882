import gc
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import FunctionType

import psutil
import pytest
from hypothesis import settings
from scipy import stats

from surrogate.inputs import as_inputs
from surrogate.simulators.function_model import as_model
from surrogate.studies.loop import open_loop
from surrogate.studies.options import Options
from surrogate.studies.reporter import Reporter

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    # Through its folder's package, a test's model would take every collected test module along to each worker.
    for name, module in list(sys.modules.items()):
        if name.startswith("tests.") and hasattr(module, "__path__"):
            del sys.modules[name]
    gc.freeze()  # or the garbage collector walks through every imported library again and again


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture
def outside():
    """A file of data that is not ours to ship. The test skips without it."""

    def find(name):
        path = Path(__file__).parents[2] / "shared" / name
        return path if path.exists() else pytest.skip(f"{name} is not here")

    return find


@pytest.fixture
def do_runs(tmp_path):
    """Bring a study to `count` runs without fitting anything, and return them as stored."""

    def do(model, count=4, inputs=None, **options):
        space = as_inputs(inputs or {"a": stats.uniform(), "b": stats.uniform()})
        with open_loop(
            as_model(model),
            space,
            Options(**{"method": "elm", "batch_size": count, "directory": tmp_path / "study", **options}),
            Reporter(),
        ) as loop:
            if more := count - len(loop.store.runs()):
                loop.study.plan.extend(more)
            loop.resume(loop.store.runs(), count, "runs")
            return loop.store.runs()

    return do


@pytest.fixture
def in_notebook():
    """A function as if a notebook had defined it, so that a worker need not import the test's module and SciPy."""
    return lambda function: FunctionType(
        function.__code__, function.__globals__ | {"__name__": "__main__"}, closure=function.__closure__
    )


@pytest.fixture
def blank_pictures(monkeypatch):
    """For tests that write results again and again, and look at no picture. Rendering takes most of their time."""

    def save(figure, target, **options):
        if isinstance(target, str | Path):
            Path(target).touch()

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", save)


@pytest.fixture
def interruptible():
    """Start a program that heeds SIGINT, which a background job ignores, and kill it if the test leaves it running."""
    # A `preexec_fn` would run Python in a fork of this process, which has threads, and may deadlock there.
    launch = "import os, signal, sys; signal.signal(signal.SIGINT, signal.SIG_DFL); os.execv(sys.argv[1], sys.argv[1:])"

    @contextmanager
    def start(arguments, **options):
        with subprocess.Popen([sys.executable, "-Sc", launch, *arguments], **options) as process:
            try:
                yield process
            finally:
                process.kill()

    return start


@pytest.fixture
def wait_until():
    def wait(condition):
        for _ in range(3000):
            if condition():
                return
            time.sleep(0.02)
        pytest.fail("the condition never came true")

    return wait


@pytest.fixture
def is_gone():
    def gone(pid):
        try:
            return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return gone


@pytest.fixture
def dask_client(tmp_path):
    distributed = pytest.importorskip("distributed")

    @contextmanager
    def connect(**options):
        where = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path, "silence_logs": 50}
        where["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        with distributed.LocalCluster(**where, **options) as cluster, distributed.Client(cluster) as client:
            yield client

    return connect
