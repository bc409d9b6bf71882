"""Whether the runs in a ledger may serve these inputs, this seed and this model."""

import numpy as np

from surrogate.errors import InputError
from surrogate.inputs import Inputs
from surrogate.simulation.command import OUTPUTS_PART
from surrogate.simulation.fingerprint import Fingerprint
from surrogate.simulation.ledger import MAIN, Ledger, Run
from surrogate.simulation.table import listed

_NEW_DIRECTORY = "a new directory (--directory, or directory= in Python)"
KEEP_RUNS = "--keep-runs (keep_runs=True in Python)"


def stored_inputs(ledger: Ledger) -> Inputs:
    if (stored := ledger.setting("inputs")) is None:
        raise InputError(f"there is no study in {ledger.directory} yet")
    return Inputs.from_json(stored)


def admit(ledger: Ledger, inputs: Inputs, seed: int | None, model: Fingerprint | None, keep_runs: bool) -> int:
    """Record what the study is about, or refuse a change and alter nothing. Returns the seed.

    seed: None takes the stored one. model: None where the runs are done elsewhere, by a model unknown here.
    """
    runs = ledger.runs(None)
    old_seed = ledger.setting("seed", 0)
    seed = old_seed if seed is None else int(seed)
    input_changes = stored_inputs(ledger).differences(inputs) if runs else []
    model_changes = _model_changes(ledger, runs, model)
    with ledger.transaction():
        if not any(run.usable or run.handed_out for run in runs):
            # Nothing of value is stored, so a user who mends a broken model just goes on.
            if input_changes or model_changes or seed != old_seed:
                ledger.forget_runs()
                ledger.set(model_state=[])
        elif seed != old_seed:
            raise InputError(
                f"the runs in {ledger.directory} were drawn with seed {old_seed}, not {seed}. "
                f"Go on with seed {old_seed}, or use {_NEW_DIRECTORY}"
            )
        elif input_changes or model_changes:
            _accept_changes(ledger, inputs, runs, input_changes, model_changes, keep_runs)
        ledger.set(seed=seed, inputs=inputs.to_json())
        if model is not None:
            old = ledger.setting("model")
            # A machine that lacks the program must not erase what is known of it.
            unseen = old["parts"] if old and not model_changes else {}
            parts, code = {**unseen, **model.parts}, {**ledger.setting("model_code", {}), **model.code}
            code = {digest: code[digest] for digest in parts.values() if digest in code}
            ledger.set(model={"kind": model.kind, "parts": parts}, model_code=code)
    return seed


def note_model_state(ledger: Ledger, before: Fingerprint, after: Fingerprint) -> None:
    """What a model changes by running, such as a call counter or a cache, is its state and not its definition."""
    ledger.set(model_state=sorted({*ledger.setting("model_state", []), *after.changes(before)}))


def _model_changes(ledger: Ledger, runs: list[Run], model: Fingerprint | None) -> list[str]:
    stored = ledger.setting("model")
    if model is None or stored is None:
        return []
    before = Fingerprint(**stored, code=ledger.setting("model_code", {}))
    changes = model.changes(before, ignore=ledger.setting("model_state", []))
    # Mending a pattern costs nothing while no output has been read with the old one.
    if changes == [OUTPUTS_PART] and any(run.handed_out for run in runs) and not any(run.usable for run in runs):
        return []
    return changes


def _accept_changes(
    ledger: Ledger, inputs: Inputs, runs: list[Run], input_changes: list[str], model_changes: list[str], keep_runs: bool
) -> None:
    what = [*input_changes[:5], *([f"the model changed in: {listed(model_changes)}"] if model_changes else [])]
    own = [run for run in runs if run.series == MAIN]
    obstacle = _obstacle(stored_inputs(ledger), inputs, own) if input_changes else ""
    if obstacle or not keep_runs:
        raise stale_runs(ledger, what, obstacle)
    if input_changes:
        ledger.mark_kept()
    note_kept(ledger, what)


def stale_runs(ledger: Ledger, changes: list[str], obstacle: str = "") -> InputError:
    """obstacle: why the runs cannot be kept even on request."""
    keeping = f", or, if the edit leaves the outputs of those runs alone, {KEEP_RUNS}"
    return InputError(
        f"the {len(ledger.runs())} runs in {ledger.directory} belong to an earlier version of this study: "
        f"{'; '.join(changes)}. Use {_NEW_DIRECTORY}"
        f"{f'; {KEEP_RUNS} cannot help, as {obstacle}' if obstacle else keeping}. Nothing was deleted"
    )


def note_kept(ledger: Ledger, changes: list[str]) -> None:
    remark = f"Runs 1 to {len(ledger.runs())} were kept, on request, across an edit: {'; '.join(changes)}."
    ledger.set(remarks=[*ledger.setting("remarks", []), remark])


def _obstacle(old: Inputs, new: Inputs, runs: list[Run]) -> str:
    """Why the stored runs are no points of the new inputs, if they are not."""
    if old.names != new.names:
        return "the stored runs have other inputs"
    x = np.array([run.x for run in runs]).reshape(len(runs), len(new))
    for name, before, law, column in zip(new.names, old.marginals, new.marginals, x.T, strict=True):
        if before.labels != law.labels[: len(before.labels)] or bool(before.labels) != bool(law.labels):
            return f"the labels of {name!r} changed"
        possible = np.isin(column, law.nodes) if law.enumerated else (law.low <= column) & (column <= law.high)
        if not possible.all() or (law.kind == "integer" and (column % 1).any()):
            return f"some stored values of {name!r} can no longer occur"
    return ""
