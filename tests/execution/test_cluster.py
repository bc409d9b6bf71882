import os
import pickle
import threading

import numpy as np
import pytest
from scipy import stats

import surrogate
from surrogate import Command, StudyError

INPUTS = {"a": stats.uniform(), "b": stats.uniform()}
pytestmark = pytest.mark.filterwarnings("ignore::surrogate.UnreliableResultWarning")
# Of the first 32 runs, exactly one has a > 31/32.
ONE_BAD_ROW = "def model(a, b):\n if (a > 31 / 32).any(): raise ValueError('too far')\n return a + b"
CRASH = "def model(a, b):\n if a > 31 / 32: os.abort()\n return a + b"


def defined(source):
    exec(source, names := {"__name__": "__main__", "os": os})
    return names["model"]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX programs")
def test_one_bad_run_costs_one_run_and_two_workers_at_most(dask_client, tmp_path):
    def failures(model, name, **options):
        surrogate.analyze(model, INPUTS, runs=32, method="elm", executor=client, directory=tmp_path / name, **options)
        runs = surrogate.Study(tmp_path / name).to_frame()
        return (runs.a[runs.y.isna()] > 31 / 32).tolist()

    with dask_client(n_workers=1, threads_per_worker=1) as client:
        workers = client.run(os.getpid)
        assert failures(defined(ONE_BAD_ROW), "vectorized", vectorized=True) == [True]
        assert failures(defined(CRASH.replace("abort()", "_exit(1)")), "crash") == [True]
        assert client.run(os.getpid) == workers

        log = tmp_path / "killed"
        kill = f'if awk "BEGIN {{ exit $0 <= 31 / 32 }}"; then echo >> {log}; kill -9 $PPID; sleep 600; fi; echo $0'
        assert failures(Command(["sh", "-c", kill, "{{ a }}", "{{ b }}"]), "killer") == [True]
        assert log.read_text() == "\n\n"


def test_a_study_stops_when_no_worker_can_come(dask_client, tmp_path, wait_until, monkeypatch):
    monkeypatch.setattr("surrogate.execution.cluster.LOOK_EVERY", 0.05)
    monkeypatch.setattr("surrogate.execution.fleet._QUIET", 0)
    monkeypatch.setattr("surrogate.execution.fleet._RESTART", 0.5)
    count = tmp_path / "count"
    count.touch()
    model = defined(
        f"def model(a, b):\n import time\n open({str(count)!r}, 'a').write('.')\n"
        f" time.sleep(600 * (os.path.getsize({str(count)!r}) > 4))\n return a"
    )
    with dask_client(n_workers=1, threads_per_worker=1) as client:
        leave = threading.Thread(target=lambda: (wait_until(lambda: count.stat().st_size > 4), client.cluster.scale(0)))
        leave.start()
        with pytest.warns(UserWarning, match="no workers"), pytest.raises(StudyError, match="none came") as raised:
            surrogate.analyze(model, INPUTS, runs=16, executor=client, directory=tmp_path / "study")
        leave.join()
    assert len(raised.value.runs) == 4


def test_a_large_model_is_sent_once_and_is_not_left_on_the_cluster(dask_client, monkeypatch, in_notebook):
    table = np.random.default_rng(0).random(1_500_000)  # 12 MB
    tcp, received = pytest.importorskip("distributed.comm.tcp"), []  # by the scheduler, which is in this process
    read = tcp.read_bytes_rw
    monkeypatch.setattr(tcp, "read_bytes_rw", lambda stream, count: received.append(count) or read(stream, count))
    model = in_notebook(lambda a, b: a + table[7] * b)
    with dask_client(n_workers=1, threads_per_worker=1) as client:
        result = surrogate.analyze(model, INPUTS, runs=16, method="elm", executor=client)
        # One message holds the model.
        assert max(received) > table.nbytes and sum(received) - max(received) < table.nbytes / 2
        assert len(pickle.dumps(client.cluster.scheduler.task_metadata)) < 10_000
    np.testing.assert_allclose(result.y, result.x @ [1, table[7]])
