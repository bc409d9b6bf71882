"""Before stored runs are reused, some are repeated: no fingerprint sees a data file, a library or a wrapped solver."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from surrogate.errors import InputError, StudyError
from surrogate.simulators.outcome import Outcome
from surrogate.simulators.values import Values
from surrogate.storage.compatibility import KEEP_RUNS, note_kept, stale_runs
from surrogate.storage.store import MAIN, Run, RunStore
from surrogate.studies.repeats import Mismatch, Predict, Repeats
from surrogate.studies.simulator import Simulator

_WAYS_ON = f"`surrogate report` (Study.result in Python) shows the stored result, and {KEEP_RUNS} goes on unchecked"


def recheck(simulator: Simulator, runs: Sequence[Run], predict: Predict) -> list[str]:
    """Refuse these runs of one series if the model no longer gives them. Returns notes for the result."""
    store, series = simulator.store, runs[0].series
    state = _state(store, series)
    # Runs that were kept on request need not match the model any more; those done since must.
    later = [run for run in store.runs(series)[state["kept"] :] if run.usable]
    witnesses = later or [run for run in runs if run.usable]
    ended = {run.number: run for run in store.runs(series) if run.outcome is not None}

    def compared(stored: dict[int, Run], numbers: set[int]) -> Mismatch | None:
        repeats = Repeats(list(stored.values()), simulator.repeat, predict, simulator.vectorized)
        return repeats.mismatch([k for k, number in enumerate(stored) if number in numbers], state["turn"])

    try:
        # With no later run, all that is known of the model since an accepted edit is the repeat that showed it.
        shown = None if later or not state["accepted"] else _as_run(state["accepted"], ended)
        if shown and compared({**ended, shown.number: shown}, {shown.number}) is None:
            mismatch = None
        else:
            mismatch = compared(ended, {run.number for run in witnesses})
        if mismatch is not None and math.isnan(mismatch.now):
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
        raise stale_runs(store, [_describe(mismatch)])
    _save(store, series, {**state, "turn": state["turn"] + 1, "refused": None})
    kept = min(state["kept"], len(runs))
    return [f"Runs 1 to {kept} were kept on request, so only later ones are checked."] if later and kept else []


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
    repeat = mismatch.repeat
    values = {name: repr(value) for name, value in mismatch.row.items()}  # JSON has no NaN
    return {"run": mismatch.run.number, "values": values, "several": repeat.several, "change": _describe(mismatch)}


def _as_run(evidence: dict[str, Any], stored: dict[int, Run]) -> Run:
    values = {name: float(value) for name, value in evidence["values"].items()}
    return replace(stored[evidence["run"]], outcome=Outcome(Values(values), evidence["several"]))


def _name(run: Run) -> str:
    return f"run {run.number}" if run.series == MAIN else f"SALib's run {run.number}"


def _describe(mismatch: Mismatch) -> str:
    return (
        f"the model changed in what it gives: {_name(mismatch.run)} gave {mismatch.output} = {mismatch.stored:.10g}, "
        f"and now gives {mismatch.now:.10g}"
    )


def _no_value(mismatch: Mismatch) -> str:
    cause = mismatch.repeat.cause or "its outputs have other names or lengths"
    story = f"several repeats gave no value for {mismatch.output}, the last of {_name(mismatch.run)}: {cause}"
    return f"{story}\n{mismatch.repeat.detail}".rstrip()
