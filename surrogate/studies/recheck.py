"""Before stored runs are reused, some are repeated: no fingerprint sees a data file, a library or a wrapped solver."""

from collections.abc import Sequence
from functools import partial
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
    checkable = later or [run for run in runs if run.usable]
    check = partial(_find_mismatch, simulator, series, predict, state["turn"])
    try:
        # With no later run, all that is known of the model since an accepted edit is the repeat that showed it.
        if accepted := None if later else state["accepted"]:
            mismatch, notes = check({accepted["run"]}, _expected(accepted))
        if not accepted or mismatch is not None:
            mismatch, notes = check({run.number for run in checkable}, {})
        if mismatch is not None and mismatch.change is None:
            raise StudyError(_no_value(mismatch))
    except (InputError, StudyError) as error:
        if all(run.handed_out for run in checkable):  # the model may well run nowhere but there
            return [f"The runs were done elsewhere, and none could be repeated here: {str(error).splitlines()[0]}"]
        raise type(error)(
            f"the runs in {store.directory} cannot be checked against the model: {error}\n"
            f"Mend that and start again. Meanwhile {_WAYS_ON}"
        ) from error
    if mismatch is not None:
        # The turn stays, so that asking again meets the same run, and not one that the edit left alone.
        _save(store, series, {**state, "refused": _evidence(mismatch)})
        raise stale_runs(store, [_describe(mismatch), *notes])
    _save(store, series, {**state, "turn": state["turn"] + 1, "refused": None})
    kept = min(state["kept"], len(runs))
    if later and kept:
        return [f"Runs 1 to {kept} were kept on request, so only later ones are checked.", *notes]
    return notes


def _find_mismatch(
    simulator: Simulator, series: str, predict: Predict, turn: int, numbers: set[int], expected: dict[str, float]
) -> tuple[Mismatch | None, list[str]]:
    """Repeat some of these runs: exactly, and then nudged for as long as the answers may come from a cache.

    expected: any values that they should give in place of the stored ones. Also returns any remark about a cache.
    """
    runs = [run for run in simulator.store.runs(series) if run.outcome is not None]
    candidates = [k for k, run in enumerate(runs) if run.number in numbers]
    rows = dict.fromkeys(candidates, expected) if expected else {}
    for nudge in (EXACT, *NUDGES):
        repeat = Repeater(simulator, runs, nudge)
        mismatch = Repeats(runs, repeat, predict, nudge.rounding, simulator.vectorized, rows).mismatch(candidates, turn)
        if mismatch and nudge.size and not mismatch.repeat.usable:  # the model may take only certain inputs
            return None, [_MAY_BE_CACHED.format(f"failed with its inputs nudged ({mismatch.repeat.cause})")]
        # A cache returns the stored values, so it cannot explain a repeat that differs from those.
        if not repeat.may_be_cached or (mismatch and not expected):
            break
        if not can_be_nudged(simulator):
            return mismatch, [_MAY_BE_CACHED.format("no input is continuous, so none could be nudged")]
    return mismatch, [_CLEAR_CACHE] if mismatch and nudge.size else []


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
