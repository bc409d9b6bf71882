"""Before stored runs are reused, some are repeated: no fingerprint sees a data file, a library or a wrapped solver."""

from collections.abc import Sequence
from typing import Any

from surrogate.errors import InputError, StudyError
from surrogate.storage.compatibility import KEEP_RUNS, note_kept, stale_runs
from surrogate.storage.store import MAIN, Run, RunStore
from surrogate.studies.nudges import EXACT, NUDGES, Repeater, can_be_nudged
from surrogate.studies.repeats import Mismatch, Predict, Repeats
from surrogate.studies.simulator import Simulator

_WAYS_ON = f"`surrogate report` (Study.result in Python) shows the stored result, and {KEEP_RUNS} goes on unchecked"
_CLEAR_CACHE = "the model seems to keep a cache that holds the old values, so clear that first"
_MAY_BE_CACHED = (
    "The repeat returned far sooner than the stored runs did, and {}. If the model keeps a cache, an edit went unseen."
)


def recheck(simulator: Simulator, runs: Sequence[Run], predict: Predict) -> list[str]:
    """Refuse these runs of one series if the model no longer gives them. Returns notes for the result."""
    store, series = simulator.store, runs[0].series
    state = _state(store, series)
    # Runs that were kept on request need not match the model any more; those done since must.
    later = [run for run in store.runs(series)[state["kept"] :] if run.usable]
    witnesses = later or [run for run in runs if run.usable]
    try:
        # With no later run, all that is known of the model since an accepted edit is the repeat that showed it.
        accepted = None if later else state["accepted"]
        check = _Check(simulator, series, predict, state["turn"])
        if accepted and check.mismatch({accepted["run"]}, _expected(accepted)) is None:
            mismatch = None
        else:
            mismatch = check.mismatch({run.number for run in witnesses})
        if mismatch is not None and mismatch.change is None:
            raise StudyError(_no_value(mismatch))
    except (InputError, StudyError) as error:
        if all(run.handed_out for run in witnesses):  # the model may well run nowhere but there
            return [f"The runs were done elsewhere, and none could be repeated here: {str(error).splitlines()[0]}"]
        raise type(error)(
            f"the runs in {store.directory} cannot be checked against the model: {error}\n"
            f"Mend that and start again. Meanwhile {_WAYS_ON}"
        ) from error
    if mismatch is not None:
        # The turn stays, so that asking again meets the same run, and not one that the edit left alone.
        _save(store, series, {**state, "refused": _evidence(mismatch)})
        raise stale_runs(store, [_describe(mismatch), *[_CLEAR_CACHE] * check.nudged])
    _save(store, series, {**state, "turn": state["turn"] + 1, "refused": None})
    kept = min(state["kept"], len(runs))
    if later and kept:
        return [f"Runs 1 to {kept} were kept on request, so only later ones are checked.", *check.notes]
    return check.notes


class _Check:
    """Repeats runs of one series: exactly, and then nudged for as long as the answers may come from a cache."""

    def __init__(self, simulator: Simulator, series: str, predict: Predict, turn: int) -> None:
        self._simulator, self._predict, self._turn = simulator, predict, turn
        self._runs = [run for run in simulator.store.runs(series) if run.outcome is not None]
        self._durations = simulator.store.durations(series)
        self.nudged = False  # whether the last repeats were
        self.notes: list[str] = []

    def mismatch(self, numbers: set[int], expected: dict[str, float] | None = None) -> Mismatch | None:
        """Of some of these runs. expected: what they should give in place of their stored values."""
        simulator, self.notes = self._simulator, []
        candidates = [k for k, run in enumerate(self._runs) if run.number in numbers]
        rows = dict.fromkeys(candidates, expected) if expected else {}
        for nudge in (EXACT, *NUDGES):
            self.nudged = nudge is not EXACT
            repeat = Repeater(simulator, self._durations, nudge)
            repeats = Repeats(self._runs, repeat, self._predict, nudge.rounding, simulator.vectorized, rows)
            mismatch = repeats.mismatch(candidates, self._turn)
            if mismatch and self.nudged and not mismatch.repeat.usable:  # the model may take only certain inputs
                self.notes = [_MAY_BE_CACHED.format(f"failed with its inputs nudged ({mismatch.repeat.cause})")]
                return None
            # A cache holds what is stored, so it can explain a difference only from something else.
            if not repeat.may_be_cached or (mismatch and not expected):
                break
            if not can_be_nudged(simulator):
                self.notes = [_MAY_BE_CACHED.format("no input is continuous, so none could be nudged")]
                break
        return mismatch


def keep_unchecked(store: RunStore) -> None:
    """Take the user's word for the stored runs, and for the edit that the last check found, if any."""
    runs = store.runs(None)
    for series in {run.series for run in runs if run.usable}:
        state = _state(store, series)
        kept = max(run.number for run in runs if run.series == series and run.usable)
        if state["refused"]:
            note_kept(store, [state["refused"]["change"]])
        accepted = state["refused"] or (state["accepted"] if kept == state["kept"] else None)
        _save(store, series, {**state, "kept": kept, "accepted": accepted, "refused": None})


def _state(store: RunStore, series: str) -> dict[str, Any]:
    return store.setting("checks", {}).get(series, {"turn": 0, "kept": 0, "accepted": None, "refused": None})


def _save(store: RunStore, series: str, state: dict[str, Any]) -> None:
    store.set(checks={**store.setting("checks", {}), series: state})


def _evidence(mismatch: Mismatch) -> dict[str, Any]:
    values = {name: repr(value) for name, value in mismatch.row.items()}  # JSON has no NaN
    return {"run": mismatch.run.number, "values": values, "change": _describe(mismatch)}


def _expected(evidence: dict[str, Any]) -> dict[str, float]:
    return {name: float(value) for name, value in evidence["values"].items()}


def _name(run: Run) -> str:
    return f"run {run.number}" if run.series == MAIN else f"SALib's run {run.number}"


def _describe(mismatch: Mismatch) -> str:
    return f"the model changed in what it gives: {_name(mismatch.run)} {mismatch.change}"


def _no_value(mismatch: Mismatch) -> str:
    cause = mismatch.repeat.cause or "its outputs have other names or lengths"
    story = f"several repeats gave no value for {mismatch.output}, the last of {_name(mismatch.run)}: {cause}"
    return f"{story}\n{mismatch.repeat.detail}".rstrip()
