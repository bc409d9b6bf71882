"""What indices owe to the samples that stand in for inputs' distributions: their spread among plausible inputs."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import stats

from surrogate.arrays import FloatArray
from surrogate.assessment.belief import Belief, Calibrated
from surrogate.assessment.calibration import GUARDS
from surrogate.assessment.verdict import Finding
from surrogate.features.orthonormal import IndexedFeatures
from surrogate.inputs import Inputs
from surrogate.inputs.design import sobol_points, sobol_scores
from surrogate.inputs.drawn import as_drawn
from surrogate.inputs.latent import redrawn
from surrogate.inputs.plausible import plausible_inputs
from surrogate.inputs.ranges import Ranges
from surrogate.sensitivity import products
from surrogate.sensitivity.decomposition import Indices
from surrogate.sensitivity.dependent import Function, group_members
from surrogate.sensitivity.expansion import Expansion

_READINGS = 6000  # under each of the inputs
_FEWEST_ROWS, _MOST_ROWS = 128, 1024
# The least share of its stratum that lies beyond the outermost row. Far out in a long tail, it would swamp the rest.
_OUTERMOST = 0.25
_MOST_SAMPLED_GROUPS = 8  # past that, the analytic indices of independent inputs are the quicker
_ANALYTIC_FEATURES, _ANALYTIC_GROUPS = 64, 30
_NOISE_ROWS, _CHECKED_ROWS = 256, 4096
_EFFECT_DEGREE = 4
_FULL_EFFECT = 3.0  # an index from about 0.13 to 0.87 may be as far off as the worst of its copula
_MOST_MISMATCH = 0.2  # of the variance, between a learned copula and its own draws


class Variances(NamedTuple):
    """Of k outputs, under the inputs themselves and then under each plausible one."""

    whole: FloatArray  # (variants, k)
    partial: FloatArray  # (variants, 2, g, k) first-order and total


def judge_samples(fitted: Calibrated, inputs: Inputs, noise: FloatArray) -> tuple[Indices, list[Finding]]:
    """Half-widths, as shares of the whole variance. noise (m,): the variance that a seed, if declared, adds to that."""
    if not (plausible := plausible_inputs(inputs)):
        return Indices.zeros(len(noise), len(inputs.groups)), []
    variants, mean = [inputs, *plausible], Belief(fitted, inputs, np.arange(len(noise))).mean
    if inputs.copulas or len(inputs.groups) <= _MOST_SAMPLED_GROUPS:
        variances = sampled_variances(mean, variants, fitted.seed_)
    else:
        variances = _analytic_variances(fitted, variants)
    if inputs.seed is not None:
        variances = _with_noise(variances, fitted, variants, noise)
    widths, whole = index_widths(variances), variances.whole[0] + 1e-300
    if (drawn := as_drawn(inputs)) is None:
        return widths, []

    mismatch, in_block = _mismatches(mean, inputs, drawn, noise * (inputs.seed is not None), fitted.seed_)
    astray = mismatch > np.hypot(_MOST_MISMATCH, GUARDS.bootstrap * variances.whole[1:].std(axis=0) / whole)
    sentence = (
        f"The dependence that was learned gives the output a variance that is {mismatch[astray].max(initial=0):.0%} "
        "off that of the rows, so it misses their shape. Declare the inputs, or add rows."
    )
    shares = (variances.partial[0] / whole).clip(0, 1)
    room = shares * (1 - shares)  # an input that is idle, or all that matters, stays so whatever the copula's shape
    by_shape = in_block * np.minimum(_FULL_EFFECT * np.sqrt(room), 1)
    # A variance that is off is a bias, so it adds in full.
    first, total = np.hypot([widths.first, widths.total], by_shape.mT) + (mismatch * room).mT
    return widths._replace(first=first, total=total), [Finding(astray, sentence)]


def _mismatches(
    function: Function, inputs: Inputs, drawn: Inputs, noise: FloatArray, seed: int
) -> tuple[FloatArray, FloatArray]:
    """How far the learned copulas are from their own draws, in shares of the whole variance.

    That is (k,) in the variance, and (g, k) in the first-order index that is furthest off in each group's copula.
    """
    fresh, members = sobol_scores(len(inputs), _CHECKED_ROWS, seed), group_members(inputs)
    points = [each.from_latent(each.latent(fresh)) for each in (inputs, drawn)]
    values = [function(x) for x in points]
    learned, in_draws = (y.var(axis=0) + noise + 1e-300 for y in values)
    in_block = np.zeros((len(members), len(noise)))
    for copula in (each for each in inputs.copulas if each.sample_size):
        groups = members[:, copula.members].any(axis=1)
        for j in copula.members:
            own, theirs = (_main_effect_variance(x[:, j], y) for x, y in zip(points, values, strict=True))
            in_block[groups] = np.maximum(in_block[groups], np.abs(theirs / in_draws - own / learned))
    return np.abs(in_draws / learned - 1), in_block


def _main_effect_variance(column: FloatArray, values: FloatArray) -> FloatArray:
    """(k,) of the values (n, k), as a polynomial in the column's ranks."""
    basis = np.polynomial.legendre.legvander(2 * stats.rankdata(column) / len(column) - 1, _EFFECT_DEGREE)
    return (basis @ np.linalg.lstsq(basis, values)[0]).var(axis=0)


def index_widths(variances: Variances) -> Indices:
    shares = variances.partial / (variances.whole[:, None, None] + 1e-300)
    in_first, in_total = (shares[1:] - shares[0]).swapaxes(0, 1)
    first, total, between = (
        GUARDS.bootstrap * np.sqrt(np.mean(moves**2, axis=0)).T for moves in (in_first, in_total, in_total - in_first)
    )
    # A pair's share is part of what lies between either input's two indices.
    return Indices(first, total, np.minimum(between[:, :, None], between[:, None]))


def _with_noise(variances: Variances, fitted: Calibrated, variants: list[Inputs], noise: FloatArray) -> Variances:
    """The noise is the seed's total, and its size may depend on the inputs."""
    sizes = [fitted.noise_shape(sobol_points(each, fitted.seed_, 0, _NOISE_ROWS)).mean(axis=0) for each in variants]
    added, partial = noise * np.array(sizes) / (sizes[0] + 1e-300), variances.partial.copy()
    partial[:, 1, group_members(variants[0])[:, variants[0].seed]] += added[:, None]
    return Variances(variances.whole + added, partial)


def sampled_variances(function: Function, variants: list[Inputs], seed: int) -> Variances:
    """By pick-and-freeze, on the same normal scores under each, so that their differences have little noise."""
    members = group_members(variants[0])
    rows = int(np.clip(2 ** int(np.log2(_READINGS / (2 * len(members) + 2))), _FEWEST_ROWS, _MOST_ROWS))
    furthest = stats.norm.isf(_OUTERMOST / rows)
    scores = sobol_scores(2 * members.shape[1], rows, seed).clip(-furthest, furthest)
    fresh_a, fresh_b = scores[:, ::2], scores[:, 1::2]
    wholes, partials = [], []
    for inputs in variants:
        a, b = inputs.latent(fresh_a), inputs.latent(fresh_b)
        mixed = [redrawn(inputs, *each) for own in members for each in ((a, fresh_b, own), (b, fresh_a, ~own))]
        values = function(inputs.from_latent(np.vstack([a, b, *mixed]))).reshape(2 + len(mixed), rows, -1)
        at_a, at_b, all_but_one, only_one = values[0], values[1], values[2::2], values[3::2]
        middle, whole = values[:2].mean(axis=(0, 1)), values[:2].var(axis=(0, 1))
        first = _shared_variance(at_b - middle, only_one - middle, at_a - middle, whole)
        if inputs.copulas:
            total = np.mean((all_but_one - at_a) ** 2, axis=1) / 2
        else:
            total = whole - _shared_variance(at_a - middle, all_but_one - middle, at_b - middle, whole)
        wholes.append(whole)
        partials.append([first, total])
    return Variances(np.array(wholes), np.array(partials))


def _shared_variance(one: FloatArray, alike: FloatArray, other: FloatArray, whole: FloatArray) -> FloatArray:
    """(g, k) what is due to the inputs that `alike` (g, n, k) shares with `one`; the rest are from `other`."""
    if_small, if_large = np.mean(one * (alike - other), axis=1), whole - np.mean((alike - one) ** 2, axis=1) / 2
    size = np.clip(if_small / (whole + 1e-300), 0, 1)  # Saltelli's estimate is the better for a small share
    return (1 - size) * if_small + size * if_large


def _analytic_variances(fitted: Calibrated, variants: list[Inputs]) -> Variances:
    """Of independent inputs, from sparse products that follow the outputs. These hold only within the fit's ranges."""
    outputs, groups = fitted.posterior_.outputs, len(variants[0].groups)
    whole, partial = np.zeros((len(variants), outputs)), np.zeros((len(variants), 2, groups, outputs))
    variants = [_within(each, fitted.ranges_) for each in variants]
    for columns, expansion in fitted.stand_ins():
        whole[:, columns], partial[..., columns] = _of_expansion(expansion, variants)
    return Variances(whole, partial)


def _within(inputs: Inputs, ranges: Ranges) -> Inputs:
    ends = zip(inputs.marginals, *ranges.ends, strict=True)
    return replace(inputs, marginals=tuple(replace(m, nodes=m.nodes.clip(low, high)) for m, low, high in ends))


def _of_expansion(expansion: Expansion, variants: list[Inputs]) -> Variances:
    features, members = expansion.features, list(variants[0].groups.values())
    assert isinstance(features, IndexedFeatures)
    energy = (expansion.coefficients**2).max(axis=1)
    kept = np.argsort(-energy)[: _ANALYTIC_FEATURES * (1 + len(variants[0]) // 32)]
    features, coefficients = features.subset(kept), expansion.coefficients[kept]
    # Among very many groups, the minor ones are resampled as one, and each errs by its part of that.
    sizes = [energy[kept] @ features.multi_indices[:, list(group)].any(axis=1) for group in members]
    place = np.minimum(np.argsort(np.argsort(np.negative(sizes), kind="stable")), _ANALYTIC_GROUPS)
    merged = {str(g): tuple(j for i in np.flatnonzero(place == g) for j in members[i]) for g in range(place.max() + 1)}
    found = [products.decompose(features, coefficients, replace(each, groups=merged)) for each in variants]
    partial = np.array([[each.first.T, each.total.T] for each in found]) / np.sqrt(np.bincount(place))[:, None]
    return Variances(np.array([each.variance for each in found]), partial[:, :, place])
