import time
from contextlib import contextmanager

import psutil
import pytest
from scipy import stats

from surrogate import records
from surrogate.driver import open_driver
from surrogate.inputs import as_inputs
from surrogate.options import Options
from surrogate.simulation.reporter import Reporter


@pytest.fixture
def do_runs(tmp_path):
    """Bring a study to `count` runs without fitting anything, and return them as stored."""

    def do(model, count=4, inputs=None, **options):
        space = as_inputs(inputs or {"a": stats.uniform(), "b": stats.uniform()})
        with open_driver(model, space, Options(**{"directory": tmp_path / "study", **options}), Reporter()) as driver:
            if more := count - len(driver.ledger.runs()):
                records.plan(driver.ledger, space, more, seed=driver.seed, batch_size=count, method="elm")
            driver.resume(driver.ledger.runs(), count, "runs")
            return driver.ledger.runs()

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
