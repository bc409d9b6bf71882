"""Dask workers in batch jobs, which are ended here as Slurm ends them."""

import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import psutil
import pytest
from scipy import stats

import surrogate
from surrogate import Command, StudyError
from surrogate.execution import cluster as pools
from surrogate.execution import fleet
from surrogate.simulators.job_state import ending, with_status
from surrogate.simulators.outcome import Outcome
from surrogate.storage.store import open_store

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
pytestmark = [
    pytest.mark.skipif(os.name != "posix", reason="needs POSIX programs"),
    pytest.mark.filterwarnings("ignore:The Dask cluster has no workers"),
    pytest.mark.filterwarnings("ignore::surrogate.UnreliableResultWarning"),
]
INPUTS = {"a": stats.uniform()}
# For as long as the file `hold` exists, a run whose input is above `limit` stays at its first iterate.
SOLVER = """
trap 'exit {status}' TERM
echo 99
echo "$1" >> {home}/calls
if [ -e {home}/hold ] && awk "BEGIN {{ exit $1 <= {limit} }}"; then sleep 600 & echo $$ > {home}/held; wait; fi
echo "$1"
"""
# Its pause after a failure is long, so that no verdict depends on how busy this machine is.
WORKER = """
from distributed.cli.dask_worker import main
from surrogate.execution import cluster
cluster._LEAST_PAUSE = cluster._LONGEST_PAUSE = 60
main()
"""


class BatchJob(distributed.deploy.ProcessInterface):
    """As one of dask-jobqueue's: it counts as running whatever becomes of its processes."""

    def __init__(self, scheduler, name, home):
        super().__init__()
        self.command = [sys.executable, "-c", WORKER, scheduler, "--name", f"{name}-0"]
        self.command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        self.command += ["--nthreads", "1", "--no-nanny", "--local-directory", str(home)]

    async def start(self):
        self.process = psutil.Popen(self.command, stderr=subprocess.DEVNULL)
        await super().start()

    async def close(self):
        with suppress(psutil.NoSuchProcess):
            self.process.kill()
        self.process.wait()
        await super().close()


@pytest.fixture
def batch(tmp_path, monkeypatch, wait_until, is_gone):
    monkeypatch.setattr(fleet, "_SILENT_JOB", 0)
    monkeypatch.setattr(fleet, "_RESTART", 0)
    monkeypatch.setattr(pools, "LOOK_EVERY", 0.05)
    (tmp_path / "hold").touch()

    @contextmanager
    def start(adapt):
        scheduler = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
        with (
            distributed.SpecCluster(
                scheduler={"cls": distributed.Scheduler, "options": scheduler},
                worker={"cls": BatchJob, "options": {"home": tmp_path}, "group": ["-0"]},
                silence_logs=50,
            ) as cluster,
            distributed.Client(cluster) as client,
        ):
            cluster.adapt(minimum=1, maximum=1, interval="50ms") if adapt else cluster.scale(1)
            yield client

    def cut_off(client, hold):
        """The solver hears of the job's end first, and has left before its worker does."""
        held = tmp_path / "held"
        wait_until(lambda: held.exists() and held.read_text())
        solver = psutil.Process(int(held.read_text()))
        held.unlink()
        if not hold:
            (tmp_path / "hold").unlink()
        (job,) = client.cluster.workers.values()
        solver.terminate()
        wait_until(lambda: is_gone(solver.pid))
        time.sleep(0.2)  # in which a worker that did not pause would report the failure
        job.process.kill()

    def study(client, cuts, limit=7 / 8):
        (tmp_path / "solver.sh").write_text(SOLVER.format(status=3, home=tmp_path, limit=limit))
        model = Command(["sh", str(tmp_path / "solver.sh"), "{{ a }}"])
        with ThreadPoolExecutor(1) as slurm:
            ends = [slurm.submit(cut_off, client, k < cuts - 1) for k in range(cuts)]
            try:
                surrogate.analyze(model, INPUTS, runs=8, method="elm", executor=client, directory=tmp_path / "study")
            finally:
                for end in ends:
                    end.result()

    return SimpleNamespace(start=start, study=study)


def stored(tmp_path):
    """How many runs gave their true value, and how many anything else."""
    with open_store(tmp_path / "study", write=False) as store:
        ended = [run for run in store.runs() if run.outcome is not None]
    good = sum(list(run.outcome.known.values()) == list(run.x) for run in ended)
    return good, len(ended) - good


def look_only_between_jobs(monkeypatch):
    look = pools.DaskPool._look
    monkeypatch.setattr(pools.DaskPool, "_look", lambda pool: [] if pool._client.nthreads() else look(pool))


@pytest.mark.parametrize("seen", [True, False], ids=["seen", "gone between two looks"])
def test_a_run_that_is_cut_off_twice_is_done_on_a_third_job(batch, tmp_path, monkeypatch, seen):
    if not seen:
        look_only_between_jobs(monkeypatch)
    with batch.start(adapt=True) as client, pytest.warns(UserWarning, match="was cut off"):
        batch.study(client, cuts=2)
    assert stored(tmp_path) == (8, 0)
    assert len((tmp_path / "calls").read_text().split()) == 8 + 2


def test_a_study_stops_when_its_jobs_have_ended(batch, tmp_path):
    told = pytest.warns(UserWarning, match="was cut off")  # though no worker is left to hand its task to
    with batch.start(adapt=False) as client, told, pytest.raises(StudyError, match="jobs have all ended"):
        batch.study(client, cuts=1)
    assert stored(tmp_path) == (len((tmp_path / "calls").read_text().split()) - 1, 0)


@pytest.mark.filterwarnings("ignore:Run . was cut off")
def test_a_run_that_fits_no_job_stops_the_study_and_does_not_fail(batch, tmp_path, monkeypatch):
    monkeypatch.setattr(pools, "_MOST_CUTS", 2)
    with batch.start(adapt=True) as client, pytest.raises(StudyError, match="longer walltime"):
        batch.study(client, cuts=2, limit=0)
    assert stored(tmp_path) == (0, 0)


def test_a_task_that_only_waited_at_a_worker_that_left_is_not_blamed(batch, tmp_path):
    impatient = dask.config.set({"distributed.scheduler.allowed-failures": 0})
    with impatient, batch.start(adapt=True) as client, pytest.warns(UserWarning, match="was cut off"):
        batch.study(client, cuts=1, limit=0)
    assert stored(tmp_path) == (8, 0)


def test_an_unseen_job_is_replaced_when_dask_gives_up_on_its_run(batch, tmp_path, monkeypatch):
    look_only_between_jobs(monkeypatch)
    monkeypatch.setattr(pools.DaskPool, "_withdraw_stranded", lambda pool: None)  # so that Dask is the first to tell
    impatient = dask.config.set({"distributed.scheduler.allowed-failures": 0})
    with impatient, batch.start(adapt=True) as client, pytest.warns(UserWarning, match="was cut off"):
        batch.study(client, cuts=1, limit=0)
    assert stored(tmp_path) == (8, 0)


def test_an_ended_job_is_replaced_though_dask_asks_for_its_name_again_before_closing_it(monkeypatch):
    monkeypatch.setattr(fleet, "_SILENT_JOB", -1)
    ended, new = (SimpleNamespace(status=distributed.Status.running) for _ in range(2))
    after_scaling_down = [ended, new]
    cluster = SimpleNamespace(workers={0: ended}, worker_spec={0: {}}, scale_down=None)
    cluster.sync = lambda *replace: cluster.workers.update({0: after_scaling_down.pop(0)})
    cluster._adaptive = SimpleNamespace(periodic_callback=True)
    watch = fleet.Fleet(SimpleNamespace(cluster=cluster))
    watch.glimpse(fleet.Seat("address", "0", None))
    for _ in range(4):
        watch.mind(1)
    assert cluster.workers[0] is new


def test_the_last_iterate_of_a_long_run_is_held_back_too():
    assert pools._pause([Outcome({"y": 99})], 3600) >= 1
    assert pools._pause([Outcome({"y": 99})], 0.01) < 0.001


@pytest.mark.parametrize(("adapts", "submitted"), [(False, 1), (True, 3)])
def test_slurm_is_asked_about_jobs_that_never_gave_a_worker(tmp_path, monkeypatch, adapts, submitted):
    (tmp_path / "squeue").write_text(f"#!/bin/sh\ncat {tmp_path}/queue")
    (tmp_path / "squeue").chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(fleet, "_ASK_EVERY", 0)
    monkeypatch.setattr(fleet, "_RESTART", -1)
    jobs = [SimpleNamespace(submit_command="sbatch", job_id="7")]
    cluster = SimpleNamespace(workers={0: jobs[0]}, worker_spec={0: {}}, scale_down=None)
    cluster.sync = lambda *replace: jobs.append(jobs[0])
    cluster._adaptive = SimpleNamespace(periodic_callback=adapts or None)
    watch = fleet.Fleet(SimpleNamespace(cluster=cluster))
    watch.mind(1)  # Slurm does not answer
    (tmp_path / "queue").write_text("7\n")
    watch.mind(1)
    (tmp_path / "queue").write_text("8\n")
    with pytest.raises(StudyError, match="See their logs"):
        for _ in range(10):
            watch.mind(1)
    assert len(jobs) == submitted


@pytest.mark.parametrize(
    ("command", "directives", "variable"),
    [
        ("sbatch", "#SBATCH -J dask\n#SBATCH --clusters=far", None),
        ("sbatch", "#SBATCH -p short -M far  # not -M near\nmpirun -M near", None),
        ("sbatch", "#SBATCH --cluster near,far\n#SBATCH --cluster-constraint=near", None),
        ("sbatch", "#SBATCH -M near", "far"),
        ("/usr/bin/sbatch -Mfar", "", "near"),
    ],
)
def test_a_job_is_looked_for_on_the_cluster_that_it_was_sent_to(tmp_path, monkeypatch, command, directives, variable):
    squeue = f'#!/bin/sh\ncase "$*" in *"-M "*far) echo "CLUSTER: far"; cat {tmp_path}/queue;; esac'
    (tmp_path / "squeue").write_text(squeue)
    (tmp_path / "squeue").chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("SBATCH_CLUSTERS", variable or "")
    monkeypatch.setattr(fleet, "_ASK_EVERY", 0)
    monkeypatch.setattr(fleet, "_RESTART", -1)
    job = SimpleNamespace(submit_command=command, job_id="7", job_script=lambda: f"#!/bin/sh\n{directives}\n")
    watch = fleet.Fleet(SimpleNamespace(cluster=SimpleNamespace(workers={0: job}, worker_spec={0: {}})))
    (tmp_path / "queue").write_text("7\n")
    watch.mind(1)
    (tmp_path / "queue").write_text("")
    with pytest.raises(StudyError, match="See their logs"):
        watch.mind(1)


@pytest.mark.parametrize("status", [0, 3])
def test_a_handed_out_job_that_is_cut_off_has_not_ended(tmp_path, wait_until, status):
    (tmp_path / "hold").touch()
    (tmp_path / "solver.sh").write_text(SOLVER.format(status=status, home=tmp_path, limit=0))
    # The signal reaches the wrapper as it pauses.
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/sleep").write_text(f"#!/bin/sh\n[ $1 = 600 ] && exec {shutil.which('sleep')} 600\nkill $PPID")
    (tmp_path / "bin/sleep").chmod(0o700)
    (step,) = with_status(tmp_path, [["sh", "solver.sh", "1"]])
    environment = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    with subprocess.Popen(step, cwd=tmp_path, env=environment, stdout=subprocess.DEVNULL):
        wait_until(lambda: (tmp_path / "held").exists() and (tmp_path / "held").read_text())
        solver = psutil.Process(int((tmp_path / "held").read_text()))
        for process in [solver, *solver.children()]:
            process.terminate()
    assert ending(tmp_path, 1) is None


@pytest.mark.parametrize(
    ("name", "nanny", "retired", "crashed"),
    [
        ("job-1", "a", False, True),
        ("job-1", "a", True, False),
        ("job-1", "b", False, False),
        ("job-2", "a", False, False),
    ],
)
def test_only_a_worker_that_its_nanny_had_to_bring_back_has_crashed(monkeypatch, name, nanny, retired, crashed):
    monkeypatch.setattr(fleet, "_SLOW_RESTART", 0)
    client = SimpleNamespace(
        scheduler=SimpleNamespace(identity={"workers": {"new": {"name": name, "nanny": nanny}}}),
        sync=lambda answer: answer,
        get_events=lambda address: [(0, {"action": "remove-worker", "expected": retired})],
    )
    watch = fleet.Fleet(client)
    watch.take_roll(anew=True)
    assert watch.crashed(fleet.Seat("old", "job-1", "a")) is crashed
