"""A study's fit, kept so that the same runs are never fitted twice: in memory, and beside the stored runs."""

import hashlib
import json
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from surrogate.assessment.assess import assess
from surrogate.errors import InputError
from surrogate.methods.default.components import telling_outputs
from surrogate.methods.estimator import Estimator
from surrogate.methods.registry import METHODS, as_estimator, load
from surrogate.results.decisions import Decisions
from surrogate.runs.runs import Runs
from surrogate.simulators.fingerprint import stamp

_PREFIX = ".fit-"
_LEADING, _LEAST_LEADING = 3, 0.05


class Fits:
    def __init__(self, method: Any, seed: int, directory: Path | None) -> None:
        self.method, self.seed, self._options = method, seed, method
        if isinstance(method, Estimator):
            self._options = options = {"method": method.name, **method.get_params(deep=False)}
            # Options may hold functions, and a subclass may do anything, which no digest can vouch for.
            plain = all(isinstance(each, str | int | float | None) for each in options.values())
            if not plain or METHODS.get(method.name) is not type(method):
                self._options = directory = None
        self._folder = directory
        self._last: tuple[str, Estimator] | None = None
        self._decisions: Decisions | None = None
        self._stored: str | None = None  # the key of the files that are known to be sound

    def fitted(self, runs: Runs, rough: bool = False) -> Estimator:
        """rough: it only serves to choose runs, for which a few of a series' points stand for all."""
        runs = telling_outputs(runs) if rough else runs
        key = self._key(runs)
        if self._last is None or self._last[0] != key:
            self._last = self._decisions = None  # first, as a large field's runs take much memory
            self._last = key, self._load(key, runs) or as_estimator(self.method, runs.inputs, self.seed).fit_runs(runs)
        return self._last[1]

    def assessed(self, runs: Runs, rough: bool = False) -> Decisions:
        fitted = self.fitted(runs, rough)
        if rough and fitted.inputs_.copulas:  # choosing needs the errors and the noise, and no costly Shapley effects
            apart = copy(fitted)
            apart.inputs_ = apart.basis_ = fitted.basis_.independent
            apart.runs_ = replace(fitted.runs_, inputs=apart.basis_)
            return Decisions(fitted, fitted.inputs_, assess(apart, apart.inputs_))
        if self._decisions is None or self._decisions.original is not fitted:
            fitted.assessment_ = fitted.assessment_ or assess(fitted, fitted.inputs_)
            self._decisions = Decisions(fitted, fitted.inputs_, fitted.assessment_)
        return self._decisions

    def leading(self) -> list[str]:
        """The inputs that matter most in the last fit, roughly and at once; none for a method with no such way."""
        if self._last is None or not (fitted := self._last[1]).chooses_runs or self._last[0] == self._stored:
            return []
        inputs = fitted.basis_.independent
        shares = [np.nan_to_num(each.decompose(inputs).indices().total).mean(axis=0) for _, each in fitted.stand_ins_]
        totals = np.mean(shares, axis=0) if shares else np.zeros(0)
        return [list(inputs.groups)[g] for g in np.argsort(-totals)[:_LEADING] if totals[g] >= _LEAST_LEADING]

    def keep(self) -> None:
        """Store the last fit in place of any other. It only saves time, so a folder that refuses is no fault."""
        if self._folder is None or self._last is None:
            return
        path, fitted = self._folder / f"{self._last[0]}.npz", self._last[1]
        with suppress(OSError, InputError):
            if self._stored != self._last[0] and fitted.assessment_ and hasattr(fitted, "runs_"):
                for old in self._folder.glob(f"{_PREFIX}*"):
                    old.unlink()
                held_out = fitted.parts_held_out_ or [fitted.held_out()]
                np.savez(path.with_suffix(".held-out.npz"), *held_out)  # a zip has a checksum
                fitted.save(path)
                self._stored = self._last[0]

    def _load(self, key: str, runs: Runs) -> Estimator | None:
        with suppress(Exception):  # a damaged zip file raises errors of many kinds
            if self._folder is not None and (fitted := load(self._folder / f"{key}.npz")).assessment_:
                fitted.runs_ = replace(runs, inputs=fitted.basis_)
                with np.load(self._folder / f"{key}.held-out.npz") as held_out:
                    arrays = list(held_out.values())
                fitted.parts_held_out_, fitted.held_out_ = (arrays, None) if fitted.reduced else ([], arrays[0])
                self._stored = key
                return fitted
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
