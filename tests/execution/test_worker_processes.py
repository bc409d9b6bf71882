"""When a worker is replaced, and what it inherits from an MPI launcher."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from scipy import stats

from surrogate import Command, StudyError, analyze

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.UnreliableResultWarning")
INPUTS = {"a": stats.uniform()}
# It takes longer to import than a run may, and keeps 350 MB from its first run and again from its fifth.
HEAVY = """
import os, time
if os.getpid() != {study}:
    time.sleep(2.6)
kept, calls = [], []

def model(a):
    calls.append(a)
    if len(calls) in (1, 5):
        kept.append(b"x" * 350_000_000)
    time.sleep(1.1 * (len(calls) == 2 and not os.path.exists({log!r})))  # loky looks at memory once a second
    if len(calls) == 5:
        open({log!r}, "w").close()
    return {{"y": a, "call": len(calls)}}
"""
MPICH = {"PMI_FD": "9", "PMI_RANK": "1", "PMI_SIZE": "2", "MPI_LOCALRANKID": "1"}
OPEN_MPI = {"PMIX_RANK": "1", "PMIX_NAMESPACE": "job", "OMPI_COMM_WORLD_RANK": "1", "OMPI_MCA_ess": "pmi"}
TUNING = {"OMPI_MCA_btl": "self", "PMIX_MCA_gds": "hash", "SLURM_JOB_ID": "7"}


def test_a_worker_keeps_what_its_first_run_loads_and_is_replaced_outside_the_timeout_if_it_leaks(tmp_path, monkeypatch):
    (tmp_path / "heavy_model.py").write_text(HEAVY.format(study=os.getpid(), log=str(tmp_path / "log")))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "heavy_model", raising=False)
    result = analyze(__import__("heavy_model").model, INPUTS, runs=8, method="elm", timeout=2.5)
    assert result.failed == 0
    assert result.y[:, 1].tolist() == [1, 2, 3, 4, 5, 1, 2, 3]


def test_a_worker_that_dies_before_it_has_read_a_large_model_fails_its_run(do_runs, tmp_path, monkeypatch):
    # Only workers carry a group's mark, so loky's own helpers live.
    dies = "import os\nif any(name.startswith('SURROGATE_GROUP_') for name in os.environ): os._exit(1)"
    (tmp_path / "sitecustomize.py").write_text(dies)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    more_than_a_pipe_holds = bytes(2_000_000)
    with pytest.raises(StudyError, match="its worker process died"):
        do_runs(lambda a, b: a + more_than_a_pipe_holds[0], 2, workers=2)


@pytest.mark.skipif(os.name != "posix", reason="needs sh")
@pytest.mark.parametrize("where", ["executor", "worker", "program"])
def test_the_child_of_an_mpi_rank_does_not_take_itself_for_that_rank(monkeypatch, in_notebook, where):
    launcher = MPICH | OPEN_MPI
    for name, value in (launcher | TUNING).items():
        monkeypatch.setenv(name, value)
    found = " ".join(f"${name}" for name in launcher | TUNING)
    script = f'[ "$(echo {found})" = "{" ".join(TUNING.values())}" ]'

    @in_notebook
    def model(a):
        return a if os.system(script) == 0 else None

    solver = Command(["sh", "-c", f"{script} && echo $0", "{{ a }}"]) if where == "program" else model
    with ThreadPoolExecutor(1) as rank:
        result = analyze(solver, INPUTS, runs=8, method="elm", timeout=60, executor=None if where == "worker" else rank)
    assert result.failed == 0
    assert os.environ["PMI_FD"] == "9"
