import sys
import time
from contextlib import contextmanager
from pathlib import Path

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
