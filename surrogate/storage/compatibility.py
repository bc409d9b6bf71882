"""Whether the runs in a store may serve these inputs, this seed and this model."""

from dataclasses import replace

import numpy as np

from surrogate.checks import listed
from surrogate.errors import InputError
from surrogate.inputs import Inputs, Role
from surrogate.simulators.command import OUTPUTS_PART
from surrogate.simulators.fingerprint import Fingerprint
from surrogate.storage.store import KEPT, MAIN, Run, RunStore

_NEW_DIRECTORY = "a new directory (--directory, or directory= in Python)"
KEEP_RUNS = "--keep-runs (keep_runs=True in Python)"


def stored_inputs(store: RunStore) -> Inputs:
    if (stored := store.setting("inputs")) is None:
        raise InputError(f"there is no study in {store.directory} yet")
    return Inputs.from_json(stored)


def check_compatible(
    store: RunStore, inputs: Inputs, seed: int | None, model: Fingerprint | None, keep_runs: bool
) -> int:
    """Record what the study is about, or refuse a change and alter nothing. Returns the seed.

    seed: None takes the stored one. model: None where the runs are done elsewhere, by a model unknown here.
    """
    runs = store.runs(None)
    old_seed = store.setting("seed", 0)
    seed = old_seed if seed is None else int(seed)
    input_changes = stored_inputs(store).differences(inputs) if runs else []
    model_changes = _model_changes(store, runs, model)
    with store.transaction():
        if not any(run.usable or run.handed_out for run in runs):
            # Nothing of value is stored, so a user who mends a broken model just goes on.
            if input_changes or model_changes or seed != old_seed:
                store.forget_runs()
                store.set(model_state=[])
        elif seed != old_seed:
            raise InputError(
                f"the runs in {store.directory} were drawn with seed {old_seed}, not {seed}. "
                f"Go on with seed {old_seed}, or use {_NEW_DIRECTORY}"
            )
        elif input_changes or model_changes:
            _accept_changes(store, inputs, runs, input_changes, model_changes, keep_runs)
        store.set(seed=seed, inputs=inputs.to_json(), missing=store.missing)
        if model is not None:
            old = store.setting("model")
            # A machine that lacks the program must not erase what is known of it.
            unseen = old["parts"] if old and not model_changes else {}
            parts, code = {**unseen, **model.parts}, {**store.setting("model_code", {}), **model.code}
            code = {digest: code[digest] for digest in parts.values() if digest in code}
            store.set(model={"kind": model.kind, "parts": parts}, model_code=code)
    return seed


def note_model_state(store: RunStore, before: Fingerprint, after: Fingerprint) -> None:
    """What a model changes by running, such as a call counter or a cache, is its state and not its definition."""
    store.set(model_state=sorted({*store.setting("model_state", []), *after.changes(before)}))


def _model_changes(store: RunStore, runs: list[Run], model: Fingerprint | None) -> list[str]:
    stored = store.setting("model")
    if model is None or stored is None:
        return []
    before = Fingerprint(**stored, code=store.setting("model_code", {}))
    changes = model.changes(before, ignore=store.setting("model_state", []))
    # Mending a pattern costs nothing while no output has been read with the old one.
    if changes == [OUTPUTS_PART] and any(run.handed_out for run in runs) and not any(run.usable for run in runs):
        return []
    return changes


def _accept_changes(
    store: RunStore,
    inputs: Inputs,
    runs: list[Run],
    input_changes: list[str],
    model_changes: list[str],
    keep_runs: bool,
) -> None:
    """Runs belong to the model, so only an edit of that needs the user's word."""
    edit = [f"the model changed in: {listed(model_changes)}"] if model_changes else []
    old = stored_inputs(store)
    obstacle = _obstacle(old, inputs) if input_changes else ""
    if obstacle or (edit and not keep_runs):
        raise stale_runs(store, [*input_changes[:5], *edit], obstacle)
    if edit:
        note_kept(store, edit)
    if input_changes:
        _mark_for(store, old, inputs)
        waiting = [run for run in runs if run.series == MAIN and run.outcome is None and not run.handed_out]
        store.record((replace(run, x=_moved(run.x, old, inputs)), None) for run in waiting)
        remark = (
            f"Runs 1 to {len(store.runs())} were drawn before an edit, and are kept: {listed(input_changes, 5, '; ')}."
        )
        store.set(remarks=[*store.setting("remarks", []), remark])


def _mark_for(store: RunStore, old: Inputs, new: Inputs) -> None:
    """The runs are no sample of the new inputs, but for those of an earlier time in which the study had these."""
    runs, earlier = store.runs(), store.setting("earlier_inputs", [])
    own = {run.number: run.design for run in runs if run.design != KEPT and (run.outcome or run.handed_out)}
    same = [each for each in earlier if not Inputs.from_json(each["inputs"]).differences(new)]
    restored = {int(number): design for each in same for number, design in each["designs"].items()}
    # A space-filling run that was never started moves to the new inputs, and is as fair there.
    stale = (run.number for run in runs if run.outcome or run.handed_out or run.adaptive)
    store.mark(dict.fromkeys(stale, KEPT) | restored)
    left = [{"inputs": old.to_json(), "designs": own}] if own else []
    store.set(earlier_inputs=[each for each in earlier if each not in same] + left)


def _moved(x: list[float], old: Inputs, new: Inputs) -> list[float]:
    """A run that was never started, at the same quantiles of the new distributions."""
    pairs = zip(old.marginals, new.marginals, np.array(x)[:, None], strict=True)
    moved = [value if was.same_distribution(now) else now.from_score(was.score(value)) for was, now, value in pairs]
    return new.nearest_allowed(np.transpose(moved))[0].tolist()


def stale_runs(store: RunStore, changes: list[str], obstacle: str = "") -> InputError:
    """obstacle: why the runs cannot be kept even on request."""
    keeping = f", or, if the edit leaves the outputs of those runs alone, {KEEP_RUNS}"
    return InputError(
        f"the {len(store.runs())} runs in {store.directory} belong to an earlier version of this study: "
        f"{'; '.join(changes)}. Use {_NEW_DIRECTORY}"
        f"{f'; {KEEP_RUNS} cannot help, as {obstacle}' if obstacle else keeping}. Nothing was deleted"
    )


def note_kept(store: RunStore, changes: list[str]) -> None:
    remark = f"Runs 1 to {len(store.runs())} were kept, on request, across an edit: {'; '.join(changes)}."
    store.set(remarks=[*store.setting("remarks", []), remark])


def _obstacle(old: Inputs, new: Inputs) -> str:
    """Why the stored runs cannot be read as points of the new inputs, if they cannot."""
    if not old.lines_up_with(new):
        return "the stored runs have other inputs"
    if (old.having(Role.SEED) != new.having(Role.SEED)).any():
        return "the stored runs have another seed among their inputs"
    for name, before, now in zip(new.names, old.marginals, new.marginals, strict=True):
        if before.labels != now.labels[: len(before.labels)] or bool(before.labels) != bool(now.labels):
            return f"the labels of {name!r} changed; add new ones at the end, and drop one by a probability of 0"
    return ""


def in_stored_order(store: RunStore, inputs: Inputs) -> Inputs:
    """Inputs that the model takes by name may be listed in any order. A study keeps the order that it began with."""
    stored = store.setting("inputs")
    if not (stored and stored["by_name"] and inputs.by_name and sorted(stored["names"]) == sorted(inputs.names)):
        return inputs
    return inputs.reordered([inputs.names.index(name) for name in stored["names"]])
