from types import SimpleNamespace

from surrogate.execution.runner import run_all
from surrogate.execution.workers import InProcess
from surrogate.simulators.outcome import Outcome


def test_waiting_runs_start_while_others_are_being_chosen(tmp_path):
    kept, looks = {}, []

    def take(idle, hungry, parallel):
        looks.append(len(kept))
        feed.choosing = len(kept) < 3 and len(looks) < 100
        return [], []

    feed = SimpleNamespace(choosing=True, take=take)
    pool = InProcess(SimpleNamespace(run=lambda numbers, rows: [Outcome({"y": 1})]), str(tmp_path))
    try:
        run_all(pool, [1, 2, 3], [[0], [0], [0]], False, kept.update, feed)
    finally:
        pool.close()
    assert looks == [0, 1, 2, 3]
