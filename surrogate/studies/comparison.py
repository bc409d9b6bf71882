"""Our indices beside those of SALib's own estimator, on the same model."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from surrogate.arrays import FloatArray
from surrogate.checks import check_count
from surrogate.display.summary import notable_names
from surrogate.display.tables import comparison_text
from surrogate.errors import InputError
from surrogate.inputs import Inputs, Role, as_inputs
from surrogate.inputs.limits import check_size
from surrogate.inputs.special import LARGEST_SEED
from surrogate.results.result import Result, announce
from surrogate.runs.failure_codes import without_failure_codes
from surrogate.simulators.fingerprint import text_digest
from surrogate.simulators.function_model import as_model
from surrogate.storage.store import SOBOL
from surrogate.studies.loop import Loop, open_loop
from surrogate.studies.options import Options
from surrogate.studies.reporter import Reporter

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SALIB_SERIES = "salib"
_FEWEST_BLOCKS = 2  # for a bootstrap
_KEYS = {"first_order": "S1", "total_order": "ST"}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    result: Result
    salib: Any  # SALib's own result; with several outputs, a dict of those by name
    salib_runs: int
    salib_failed: int = 0
    salib_reused: int = 0

    def to_frame(self) -> pd.DataFrame:
        """A row for each input (and output): both indices with their 95% intervals, ours and then SALib's."""
        result = self.result
        theirs = [self.salib[name] for name in result.output_names] if result.several else [self.salib]
        columns: dict[str, FloatArray] = {}
        for index, key in _KEYS.items():
            value, half = (np.array([one[name] for one in theirs]) for name in (key, f"{key}_conf"))
            ends = {"": value, "_low": value - half, "_high": value + half}
            columns |= {f"salib_{index}{end}": values.ravel() for end, values in ends.items()}
        return result.to_frame().drop(columns=["shapley", "label", "unit"], errors="ignore").assign(**columns)

    def plot(self) -> "Figure":
        from surrogate.display.plots import comparison_plot

        return comparison_plot(self.to_frame(), notable_names(self.result))

    def __repr__(self) -> str:
        return comparison_text(self.to_frame(), self.result.runs, self.salib_runs, notable_names(self.result))


def compare(model: Callable[..., Any], inputs: Any, *, salib_runs: int, **analyze_options: Any) -> Comparison:
    """Run `analyze`, and SALib's Sobol estimator on runs of its own, which never train the surrogate.

    salib_runs: SALib gets the largest power of two N whose N(d + 2) runs this pays for, with d inputs or groups.
    """
    options = Options(**{"seed": 0, **analyze_options})
    space = as_inputs(inputs, options.groups)
    blocks = count_blocks(space, salib_runs)
    with open_loop(as_model(model), space, options, Reporter()) as loop:
        comparison = compare_on(loop, blocks)
        announce(comparison.result)
    return comparison


def count_blocks(inputs: Inputs, salib_runs: int) -> int:
    """SALib's N. Each block is the d + 2 runs around one base point."""
    if inputs.copulas:
        raise InputError("SALib's estimator needs independent inputs; use analyze (surrogate run) for dependent ones")
    size = len(inputs.groups) + 2
    check_count("salib_runs", salib_runs, _FEWEST_BLOCKS * size)
    check_size(salib_runs, len(inputs))
    if len(inputs.groups) == 1 < len(inputs):
        raise InputError("all inputs are in one group, whose index is 1; SALib needs two groups or more")
    return 1 << (int(salib_runs) // size).bit_length() - 1


def compare_on(loop: Loop, blocks: int, **provenance: str) -> Comparison:
    loop.finish()
    problem = _unit_problem(loop.inputs)
    unit = _saltelli_sample(problem, blocks, loop.study.seed)
    # A larger N only extends the sample, so its first block names it. Other groups give another series.
    series = f"{SALIB_SERIES} {text_digest(unit[: len(unit) // blocks].tobytes())[:8]} {_distributions(loop.inputs)}"
    seeds = np.ceil(unit * LARGEST_SEED).clip(1)
    x = np.where(loop.inputs.having(Role.SEED), seeds, loop.inputs.from_unit(unit)).tolist()
    # The sample says where a run lies even if its record is damaged.
    stored = [replace(run, x=row) for run, row in zip(loop.store.runs(series), x, strict=False)]
    loop.check(stored)
    planned = [*stored, *loop.store.plan(series, x[len(stored) :], [SOBOL] * (len(x) - len(stored)))]
    reused = loop.resume(planned, len(unit), "SALib runs")

    # Beside our own runs, so that both answers take the outputs to have the same names and shapes.
    own = loop.store.runs()[: loop.budget]
    table = without_failure_codes(loop.study.as_runs([*own, *loop.store.runs(series)[: len(unit)]]), loop.store.missing)
    # Between its two base points a block has a run for each group. These go in the order of the result.
    order = [0, *(1 + list(loop.inputs.groups).index(group) for group in loop.study.listed.groups), -1]
    y = table.y[len(own) :].reshape(blocks, len(order), -1)[:, order].reshape(len(unit), -1)
    problem = _unit_problem(loop.study.listed)
    incomplete = (np.isnan(y) & np.isfinite(y).any(axis=0)).any(axis=1) | np.isnan(y).all(axis=1)
    warnings = []
    if incomplete.any():
        spoilt = int(incomplete.reshape(blocks, -1).any(axis=1).sum())
        warnings.append(
            f"{incomplete.sum()} of SALib's runs lack a value, so up to {spoilt} of its {blocks} blocks were left out. "
            "Its answer is biased if the failures depend on the inputs."
        )
    result, columns = loop.result(warnings, **provenance), dict(zip(table.output_names, y.T, strict=True))
    nothing = np.full(len(y), np.nan)
    answers = {name: _analyze(problem, columns.get(name, nothing), blocks, result.seed) for name in result.output_names}
    salib = answers if result.several else answers[result.output_names[0]]
    return Comparison(result, salib, len(unit), int(incomplete.sum()), reused)


def _distributions(inputs: Inputs) -> str:
    """Runs kept across a change of distributions may train a surrogate, but are no sample for SALib."""
    quantiles = inputs.from_unit(np.tile(np.linspace(0.013, 0.991, 31)[:, None], len(inputs)))
    return text_digest(" ".join(f"{value:.9g}" for value in quantiles.ravel()))[:8]


def _unit_problem(inputs: Inputs) -> dict[str, Any]:
    """SALib samples the unit cube and we map it, since SALib knows few of the distributions."""
    problem: dict[str, Any] = {"num_vars": len(inputs), "names": list(inputs.names), "bounds": [[0, 1]] * len(inputs)}
    if tuple(inputs.groups) != inputs.names:
        group_of = {j: group for group, members in inputs.groups.items() for j in members}
        problem["groups"] = [group_of[j] for j in range(len(inputs))]
    return problem


def _saltelli_sample(problem: dict[str, Any], blocks: int, seed: int) -> FloatArray:
    from SALib.sample import sobol

    return sobol.sample(problem, blocks, calc_second_order=False, seed=seed)


def _analyze(problem: dict[str, Any], y: FloatArray, blocks: int, seed: int) -> Any:
    """SALib turns one NaN into all zeros, so it gets whole blocks only, and what is undefined is set to NaN."""
    from SALib.analyze import sobol

    whole = y.reshape(blocks, -1)
    whole = whole[np.isfinite(whole).all(axis=1)]
    defined = len(whole) >= _FEWEST_BLOCKS and np.ptp(whole) > 32 * np.spacing(np.abs(whole).max())
    values = whole.ravel() if defined else np.arange(len(y), dtype=float)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        answer = sobol.analyze(problem, values, calc_second_order=False, seed=seed + 1)  # it takes 0 for no seed
    if not defined:
        for indices in answer.values():
            indices[:] = np.nan
    return answer
