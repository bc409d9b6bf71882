"""Fit derived outputs. Held-out runs weigh the formula of the fitted sources against a direct fit of its values.

The formula wins where the sources are smooth and the kink lies in what follows, and loses where a peak travels.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from surrogate.arrays import FloatArray, IntArray, known_mean
from surrogate.checks import listed
from surrogate.derived.formula import Formula
from surrogate.derived.recognition import EXTREMES, REDUCTIONS, formula_among, recognised, reduction
from surrogate.errors import InputError
from surrogate.features.base import row_blocks
from surrogate.features.structure import Structure
from surrogate.fit import Fit
from surrogate.inputs.design import sobol_points, sobol_scores
from surrogate.methods.default.components import MOST_APART
from surrogate.methods.default.joining import EXACT_ENOUGH, MOST_INPUTS, projection_candidates, row_weights
from surrogate.methods.process.learning import dictionary_for
from surrogate.methods.task import Task
from surrogate.posterior.held_out import HeldOut
from surrogate.posterior.joined import JoinedPosterior, mixed
from surrogate.posterior.mapped import MappedPosterior
from surrogate.posterior.protocol import Posterior
from surrogate.posterior.stacked import Part, renumbered
from surrogate.runs.runs import Runs

MOST_SOURCES = 5000  # indices read about a million draws of each
_SEARCHED_POINTS, _WIDENING = 1024, 1.8  # at which a large field's extremes are looked for, with a limit's in mind
_BORROWED_RESIDUALS = 16
_EXAMPLE_POINTS = 16
_OUT_OF_REACH = 3.0  # times the formula's error: other members have never gained so much on the Gaussian process
_LEAST_WEIGHT = 0.15  # a smaller one is lost in the chance of the folds


class _Mapped(NamedTuple):
    posterior: MappedPosterior
    held_out: FloatArray  # (2, n, k)


def with_derived_fits(fit: Fit, runs: Runs, recognises: bool = True) -> Fit:
    """runs: the fit's own, perhaps with further derived outputs. Those that the model itself derives are found too."""
    found = recognised(runs) if recognises and not (runs.stochastic or fit.mapped or fit.runs.derived) else []
    new = runs.derived[len(fit.runs.derived) :]
    # A place between the points of a derived series is an output with no formula.
    places = np.setdiff1d(np.arange(fit.outputs, len(runs.output_names)), [k for _, own in new for k in own]).astype(
        int
    )
    if not (found or new or len(places)):
        return fit
    task = Task.of(fit.method, fit.seed, replace(runs, inputs=fit.inputs))
    known = {"settings": fit.settings, "mapped": fit.mapped, "cross_predict": partial(list, fit.held_out_parts)}
    fit = task.fit(fit.posterior.parts, noise=fit.noise and task.stacked(fit.noise.parts), **known)
    if len(places):
        fit = _with_direct(fit, places, fit.method.fit_runs(replace(runs.outputs(places), inputs=fit.inputs)))
    for formula, column in found:
        fit = _weighed(fit, formula, np.array([column]), fit.only(np.array([column])))
        if formula.name in fit.mapped:
            what = f"{REDUCTIONS[str(formula.definition.rule)]} {_sources(formula, runs)}"
            note = f"{formula.name!r} is {what} in every run, so it is treated as a derived output."
            fit = replace(fit, mapped={**fit.mapped, formula.name: note})
    for formula, columns in new:
        fit = _weighed(fit, formula, columns, None)
    return fit


def _weighed(fit: Fit, formula: Formula, columns: IntArray, direct: Fit | None) -> Fit:
    """With these outputs. direct: their own fit, if `fit` has them already; it stays as it is if that wins."""
    runs, is_fitted = replace(fit.runs.outputs(columns), inputs=fit.inputs), direct is not None
    y = fit.scaling.columns(columns).standardise(runs.y)
    if (mapped := _mapped(fit, formula, columns)) is None:
        return fit if is_fitted else _with_direct(fit, columns, fit.method.fit_runs(runs))
    error = _error(y, mapped.held_out[0])
    # A close fit needs no rival, and the formula also knows of the maxima that no run has shown.
    is_close = error < EXACT_ENOUGH
    if direct is None and not is_close and _products_error(fit, runs) < _OUT_OF_REACH * error:
        direct = fit.method.fit_runs(runs)
    weight = _weight_of_direct(y, mapped.held_out, direct.held_out) if direct and not is_close else 0.0
    if direct and (weight == 1 or (weight > 0.5 and len(columns) > MOST_APART)):
        return fit if is_fitted else _with_direct(fit, columns, direct)
    parts: list[Part] = [(columns, mapped.posterior)]
    sources = f"the fit of {_sources(formula, fit.runs)}" if len(formula.sources) else "the inputs"
    held_out, note = mapped.held_out, f"{formula.name!r} is computed from {sources}."
    if len(columns) <= MOST_APART:
        parts = list(_joined(fit, columns, mapped.posterior, direct, weight, 1.0 if formula.serves_a_limit else error))
    if direct and weight and len(columns) <= MOST_APART:
        both = np.array([mapped.held_out, direct.held_out]).swapaxes(0, 1)
        held_out = np.array(mixed(np.array([1 - weight, weight]), *both))
        note = f"{note[:-1]}, and {weight:.0%} of it from a fit of its own values."
    fit = fit.with_parts(parts, [(columns, HeldOut(held_out))])
    return replace(fit, mapped={**fit.mapped, formula.name: note})


def _joined(
    fit: Fit, columns: IntArray, mapped: MappedPosterior, direct: Fit | None, weight: float, error: float
) -> Iterator[Part]:
    """One for each output, whose indices are then those of a projection."""
    dictionary = dictionary_for(fit.basis)
    for k in np.flatnonzero(fit.scaling.scale[columns] > 0)[:, None]:
        components: tuple[Posterior, ...] = (mapped.only(k),)
        if direct and weight:
            components += (direct.posterior.only(k).parts[0][1],)
        weights = np.array([1 - weight, weight])[: len(components)]
        candidates = projection_candidates(dictionary, Structure(), components[int(weights.argmax())], fit.runs.x)
        noise = float(weights @ [each.traits.noise.item() for each in components])
        yield columns[k], JoinedPosterior(components, weights, candidates, noise, error=error)


def _with_direct(fit: Fit, columns: IntArray, direct: Fit) -> Fit:
    if direct.noise and fit.noise:
        fit = replace(fit, noise=replace(fit.noise, parts=[*fit.noise.parts, *renumbered(direct.noise.parts, columns)]))
    return fit.with_parts(renumbered(direct.posterior.parts, columns), renumbered(direct.held_out_parts, columns))


def _mapped(fit: Fit, formula: Formula, columns: IntArray) -> _Mapped | None:
    """None where the formula cannot serve. With noise, the mean of a maximum is not the maximum of the means."""
    varies, present = fit.scaling.scale[columns] > 0, fit.runs.present[:, columns]
    if fit.runs.stochastic or not varies.any() or len(fit.basis.varying) > MOST_INPUTS:
        return None
    if len(formula.sources) > MOST_SOURCES and (formula := _at_extremes(fit, formula, columns)) is None:  # type: ignore[assignment]
        return None
    sources, rows = fit.only(formula.sources), np.flatnonzero(present.any(axis=1))
    usual = np.array([np.fmin.reduce(sources.runs.y[rows]), np.fmax.reduce(sources.runs.y[rows])])
    positions, scaling = np.arange(len(columns)), fit.scaling.columns(columns)
    posterior = MappedPosterior(sources.posterior, sources.scaling, usual, formula, positions, scaling, 0.0 * positions)
    x, (means, variances), held_out = fit.runs.x[rows], sources.held_out[:, rows], np.zeros((2, *present.shape))
    residuals = np.nan_to_num(sources.scaling.standardise(sources.runs.y[rows]) - means)
    try:
        held_out[0, rows] = posterior.applied(x, means)
        held_out[1, rows] = _carried_variance(posterior, x, means, variances, residuals)
        noise = _carried_variance(posterior, x, means, sources.posterior.traits.noise, residuals).mean(axis=0)
        example = sobol_points(fit.inputs, 0, 0, _EXAMPLE_POINTS)
        formula = formula.with_example(example, sources.restore(sources.mean(example)))
    except InputError:  # a function that refuses anything but real runs
        return None
    if np.isnan(held_out[0][present]).any():
        return None
    return _Mapped(replace(posterior, formula=formula, noise=noise), np.nan_to_num(held_out))


def _carried_variance(
    posterior: MappedPosterior, x: FloatArray, means: FloatArray, variances: FloatArray, residuals: FloatArray
) -> FloatArray:
    """(n, k) that these variances of the sources give the formula. Other runs' residuals say how they err together."""
    shapes, usual = residuals / np.sqrt(np.mean(residuals**2, axis=0) + 1e-300), posterior.applied(x, means)
    shifts = np.linspace(1, len(x), _BORROWED_RESIDUALS, endpoint=False).astype(int)
    moved = [posterior.applied(x, means + np.sqrt(variances) * np.roll(shapes, shift, axis=0)) for shift in shifts]
    return np.mean(np.nan_to_num(moved - usual) ** 2, axis=0) + 1e-24


def _at_extremes(fit: Fit, formula: Formula, columns: IntArray) -> Formula | None:
    """If it is an extreme of a large field, the same of those few points at which the field is ever extreme."""
    found = None if formula.shape else formula_among(fit.runs, int(columns[0]), formula.sources, list(EXTREMES))
    if found is None:
        return None
    field, scores = fit.only(formula.sources), sobol_scores(len(fit.inputs), _SEARCHED_POINTS, fit.seed)
    scores[::2] *= _WIDENING
    x, kept = np.vstack([fit.runs.x, fit.inputs.from_latent(fit.inputs.latent(scores))]), set[int]()
    for rows in row_blocks(len(x), field.outputs // 8):
        y = field.scaling.restore(field.mean(x[rows]))
        kept.update(*(pick(each, axis=1).tolist() for pick in (np.argmax, np.argmin) for each in (y, np.abs(y))))
    return reduction(formula.name, str(found.definition.rule), formula.sources[sorted(kept)])


def _error(y: FloatArray, predicted: FloatArray) -> float:
    return float(np.sqrt(np.nanmean(known_mean((y - predicted) ** 2))))


def _products_error(fit: Fit, runs: Runs) -> float:
    """That of a quick direct fit, which says whether the whole method is worth its time."""
    quick = fit.method.fit_products(runs)
    return _error(quick.scaling.standardise(quick.runs.y), quick.held_out[0])


def _weight_of_direct(y: FloatArray, mapped: FloatArray, direct: FloatArray) -> float:
    """By least squares on the held-out runs. mapped, direct: their means and variances (2, n, k)."""
    known = np.isfinite(y + direct[0])
    rows = row_weights((mapped[1] + direct[1])[known] / 2)
    missed, gap = (y - mapped[0])[known], (direct[0] - mapped[0])[known]
    weight = float(np.clip(rows @ (missed * gap) / (rows @ gap**2 + 1e-300), 0, 1))
    return weight if _LEAST_WEIGHT < weight < 1 - _LEAST_WEIGHT else float(round(weight))


def _sources(formula: Formula, runs: Runs) -> str:
    """A vector that is read whole goes by its own name."""
    whole = [
        block for block in runs.families if np.isin(block.columns, formula.sources).all() or block.size > MOST_APART
    ]
    whole = [block for block in whole if np.isin(block.columns, formula.sources).any()]
    others = np.setdiff1d(formula.sources, [k for block in whole for k in block.columns]).astype(int)
    return listed(map(repr, [*(block.name for block in whole), *(runs.output_names[k] for k in others)]), 4)
