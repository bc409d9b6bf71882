"""A study's fit, kept so that the same runs are never fitted twice: in memory, and beside the stored runs."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from surrogate.answers.decisions import Decisions
from surrogate.assessment.assessment import Assessment, assess
from surrogate.errors import InputError
from surrogate.methods.archive.files import read, save
from surrogate.methods.default.components import MOST_APART, telling_outputs
from surrogate.methods.estimator import Estimator, estimator_of
from surrogate.methods.registry import METHODS, as_estimator
from surrogate.results.deriving import completed
from surrogate.runs.runs import Runs
from surrogate.sensitivity.sampler import PickFreeze, variances
from surrogate.simulators.fingerprint import stamp

_PREFIX = ".fit-"
_LEADING, _LEAST_LEADING, _LEADING_ROWS = 3, 0.05, 64


class Fits:
    def __init__(self, method: Any, seed: int, directory: Path | None, extended: Callable[[Runs], Runs]) -> None:
        """extended: adds the derived outputs. They are fitted afterwards, so that an edit of them spares the rest."""
        self.method, self.seed, self._options, self._extended = method, seed, method, extended
        if isinstance(method, Estimator):
            self._options = options = {"method": method.name, **method.get_params(deep=False)}
            # Options may hold functions, and a subclass may do anything, which no digest can vouch for.
            plain = all(isinstance(each, str | int | float | None) for each in options.values())
            if not plain or METHODS.get(method.name) is not type(method):
                self._options = directory = None
        self._folder = directory
        self._last: tuple[str, Decisions] | None = None
        self._completed: Decisions | None = None  # the last fit, with its derived outputs
        self._stored: str | None = None  # the key of the file that is known to be sound

    def _of_model(self, runs: Runs) -> Decisions:
        key = self._key(runs)
        if self._last is None or self._last[0] != key:
            self._last = self._completed = None  # first, as a large field's runs take much memory
            found = self._load(key, runs) or assess(as_estimator(self.method, runs.inputs, self.seed).fit_runs(runs))
            self._last = key, Decisions(found)
        return self._last[1]

    def decisions(self, runs: Runs) -> Decisions:
        own = self._of_model(runs)
        self._completed = self._completed or completed(own, self._extended)
        return self._completed

    def for_choosing(self, runs: Runs, needed: Sequence[str]) -> Decisions:
        """Of many outputs, only the needed ones are fitted, or else a few that stand for all.

        Derived outputs stand for their sources, and get a direct fit. One through those would cost far more each time.
        """
        extended = self._extended(runs)
        derived = [k for formula, columns in extended.derived if len(formula.sources) for k in columns.tolist()]
        if not derived and len(runs.output_names) <= MOST_APART:
            return self.decisions(runs)
        if needed:
            return self._of_model(extended.outputs(np.unique([extended.output_names.index(name) for name in needed])))
        return self._of_model(telling_outputs(extended.outputs(np.array(derived)) if derived else runs))

    def leading(self) -> list[str]:
        """The inputs that matter most in the last fit, roughly and at once."""
        if self._last is None or (fit := (self._completed or self._last[1]).fit).outputs > MOST_APART:
            return []
        whole, _, totals = variances(fit.mean, PickFreeze(fit.basis.independent, _LEADING_ROWS, 0))
        shares = np.mean(totals / (whole + 1e-300), axis=(1, 2))
        return [list(fit.basis.groups)[g] for g in np.argsort(-shares)[:_LEADING] if shares[g] >= _LEAST_LEADING]

    def keep(self) -> None:
        """Store the last fit in place of any other. It only saves time, so a folder that refuses is no fault."""
        if self._folder is None or self._last is None or self._stored == self._last[0]:
            return
        key, decisions = self._last
        with suppress(OSError, InputError):
            for old in self._folder.glob(f"{_PREFIX}*"):
                old.unlink()
            fitted = estimator_of(decisions.assessment)
            # With derived outputs, it is another fit that has been assessed.
            fitted = fitted if self._completed is decisions else fitted.holding(decisions.fit)
            save(fitted, self._folder / f"{key}.npz", with_held_out=True)
            self._stored = key

    def _load(self, key: str, runs: Runs) -> Assessment | None:
        if self._folder is None:
            return None
        with suppress(InputError):
            found, self._stored = read(self._folder / f"{key}.npz", METHODS, runs=runs), key
            return found.assessment_ or assess(found.fit_)
        return None

    def _key(self, runs: Runs) -> str:
        facts = [runs.inputs.to_json(), runs.output_names, runs.several, str(runs.failures), _release()]
        digest = hashlib.sha256(json.dumps([*facts, self.seed, self._options or "auto"]).encode())
        for array in (runs.x, runs.y, runs.numbers, runs.adaptive, runs.foreign):
            digest.update(np.ascontiguousarray(array).data)
        return _PREFIX + digest.hexdigest()[:32]


@cache
def _release() -> list[Any]:
    """Another installation may fit otherwise, whatever its version number."""
    return [stamp(path) for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
