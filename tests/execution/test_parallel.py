import os
import subprocess
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from scipy import stats

import surrogate
from surrogate import InputError, StudyError

INPUTS = {"a": stats.uniform(), "b": stats.uniform()}


def assert_same(one, other):
    for name in ("x", "y", "first_order", "total_order", "total_order_interval"):
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name))


def curved(a, b):
    time.sleep(0.01 * b)  # so that runs end out of order
    return np.exp(a * b) + abs(a - b)  # with a kink, as an exact fit chooses no runs


@pytest.fixture(scope="module")
def serial():
    result = surrogate.analyze(curved, INPUTS, runs=40)
    assert result.chosen.any()
    return result


def test_a_lambda_on_two_workers_gives_the_serial_result(serial):
    assert_same(surrogate.analyze(lambda a, b: curved(a, b), INPUTS, runs=40, workers=2), serial)


def test_an_executor_gives_the_serial_result_and_stays_open(serial):
    with ThreadPoolExecutor(7) as executor:
        assert_same(surrogate.analyze(curved, INPUTS, runs=40, executor=executor), serial)
        assert executor.submit(abs, -1).result() == 1


def test_idle_workers_are_pointed_out():
    with (
        ThreadPoolExecutor(40) as executor,
        pytest.warns(UserWarning, match="many of 40 workers are often idle.*batch_size"),
    ):
        surrogate.analyze(curved, INPUTS, runs=34, executor=executor)


@pytest.mark.parametrize("borrowed", [False, True])
def test_a_dead_workers_run_is_tried_once_more_by_itself(do_runs, tmp_path, in_notebook, borrowed):
    log = tmp_path / "log"

    @in_notebook
    def model(a, b):
        with open(log, "a") as file:
            file.write(f"{a!r}\n")
        if a > 0.75 or (a < 0.25 and not borrowed and log.read_text().split().count(repr(a)) == 1):
            os._exit(1)
        return a

    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        runs = do_runs(model, 4, **({"executor": executor} if borrowed else {"workers": 2}))
    tries = log.read_text().split()
    assert [run.outcome.cause for run in runs] == ["its worker process died" * (run.x[0] > 0.75) for run in runs]
    assert max(map(tries.count, tries)) == 2
    if not borrowed:
        assert [tries.count(repr(run.x[0])) for run in runs] == [1 if 0.25 < run.x[0] < 0.75 else 2 for run in runs]


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
@pytest.mark.parametrize("borrowed", [False, True])
def test_a_timeout_ends_a_python_model_and_its_children(do_runs, tmp_path, wait_until, is_gone, in_notebook, borrowed):
    @in_notebook
    def model(a, b):
        if a > 0.5:
            child = subprocess.Popen(["sleep", "600"])
            (tmp_path / "pids").write_text(f"{os.getpid()} {child.pid}")
            child.wait()
        return a

    with ThreadPoolExecutor(1) as executor:
        runs = do_runs(model, 2, timeout=1, executor=executor if borrowed else None)
    assert sorted(run.outcome.cause for run in runs) == ["", "timed out after 1 s"]
    wait_until(lambda: all(map(is_gone, (tmp_path / "pids").read_text().split())))


def test_quick_crashes_do_not_stop_a_study_whose_good_runs_are_slow(do_runs):
    crashes, enough = [], threading.Event()

    def model(a, b):
        if a > 0.125:
            crashes.append(a)
            if len(crashes) > 14:
                enough.set()
            raise ValueError("at once")
        enough.wait(60)
        time.sleep(0.1)
        return a

    with ThreadPoolExecutor(8) as executor:
        assert sum(run.usable for run in do_runs(model, 32, executor=executor)) == 4


def test_a_model_that_cannot_be_sent_is_refused(do_runs):
    lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be sent to another process"):
        do_runs(lambda a, b: lock.locked(), workers=2)


def test_a_closed_executor_fails_no_run(do_runs):
    executor = ThreadPoolExecutor(1)
    executor.shutdown()
    with pytest.raises(StudyError, match="takes no more runs") as raised:
        do_runs(curved, executor=executor)
    assert raised.value.runs.empty


@pytest.mark.usefixtures("blank_pictures")
def test_dask_gives_the_serial_result_and_survives_the_loss_of_a_worker(serial, tmp_path):
    distributed = pytest.importorskip("distributed")
    from surrogate.cli.main import main

    def fragile(a, b):
        if a == doomed and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return curved(a, b)

    doomed = serial.x[10, 0]
    where = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path, "silence_logs": 50}
    where["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **where) as cluster:
        with distributed.Client(cluster) as client:
            assert_same(surrogate.analyze(fragile, INPUTS, runs=40, executor=client), serial)
        assert (tmp_path / "died").exists()

        # The same workers serve one version of a study file's helper module after another.
        (tmp_path / "model.py").write_text("from slope import K\ndef f(a): return K * a")
        (tmp_path / "study.toml").write_text(
            '[model]\npython = "model.py:f"\n[inputs]\na = { distribution = "uniform", low = 0, high = 1 }'
        )
        for slope in (2, 3):
            (tmp_path / "slope.py").write_text(f"K = {slope}")
            flags = ["--runs", "16", "--scheduler", cluster.scheduler_address, "--directory", f"{tmp_path}/{slope}"]
            assert main(["run", str(tmp_path / "study.toml"), *flags]) == 0
            runs = surrogate.Study(tmp_path / str(slope)).to_frame()
            assert (runs.y == slope * runs.a).all()
