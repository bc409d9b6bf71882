"""The noise that a new run would have: its size, its distribution, and what the verdict says of it."""

from collections.abc import Sequence

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.assessment.counts import count_variance
from surrogate.assessment.cross_validation import Validation
from surrogate.assessment.noise_law import Counting, NoiseLaw, Residuals
from surrogate.assessment.verdict import Finding, judge_noise
from surrogate.fit import Fit
from surrogate.posterior.protocol import DRAWS
from surrogate.runs.runs import Runs
from surrogate.runs.support import Support

_NOTABLE = 0.02  # of the output's sd
_LEVELS = 5
_MOSTLY = 0.7  # of the squared error, from which on more runs that are no replicates may be of no use
_FEWEST_RESIDUALS = 12
_BEYOND_ROUNDING = 0.25  # squared steps, three times what rounding gives
_MOSTLY_RANDOM = 0.4  # of the variance, which a sharp edge between 0 and 1 does not leave unexplained
_LEAST_FACTOR = 0.02  # of a noise that replicates have shown: less than that is as good as none
_UNSHOWN_SD = 0.25  # of the logarithm of the noise's variance, where the fit alone has told it from detail
_BINOMIAL = 0.75  # a variance over the mean, well under a Poisson count's 1
_LEAST_EXCESS = 0.3  # of a count's own variance: with less, it is a smooth quantity that has been rounded
_CLEAR_OF_AN_END, _FEW_RUNS = 4.0, 0.05  # sds of the noise, and the share of the runs that may lie nearer


def noise_profile(validation: Validation, fair: BoolArray, stochastic: bool) -> FloatArray:
    """(2, levels, m): some standardised outputs, and the noise's sd at each.

    It is flat for a stochastic model, whose noise has a shape of its own over the inputs.
    """
    share = validation.noise
    profile = np.zeros((2, _LEVELS, len(share)))
    if stochastic:
        return profile + np.multiply.outer([[0], [1]], np.sqrt(share * validation.whole))
    for k in np.flatnonzero(share > _NOTABLE**2):
        rows = np.flatnonzero(np.isfinite(validation.residuals[:, k]) & (fair if fair.sum() > 4 * _LEVELS else True))
        bins = np.array_split(rows[np.argsort(validation.predicted[rows, k])], min(_LEVELS, len(rows)))
        levels, squares = (
            np.array([each[own, k].mean() for own in bins]) for each in (validation.predicted, validation.residuals**2)
        )
        sds = np.sqrt(squares / (squares.mean() or 1) * share[k] * validation.whole[k])
        profile[..., k] = np.pad([levels, sds], [(0, 0), (0, _LEVELS - len(bins))], "edge")
    return profile


def noise_sd(profile: FloatArray, means: FloatArray) -> FloatArray:
    """(n, k) at the standardised outputs `means` (n, k)."""
    sds = np.zeros_like(means)
    for k in np.flatnonzero(profile[1].any(axis=0)):
        sds[:, k] = np.interp(means[:, k], *profile[..., k])
    return sds


def noise_laws(fit: Fit, validation: Validation, stepped: BoolArray) -> tuple[NoiseLaw | None, ...]:
    """For each output, or empty if none has one. What only looks like noise keeps to `noise_profile`."""
    runs, scaling = fit.runs, fit.scaling
    support = (scaling.support or Support.continuous(len(stepped))).with_steps(stepped)
    zeros, steps = Counting.of(scaling, support)
    # Rounding cannot explain so much, so a count is taken for random even where no replicate has shown it.
    rough = (validation.noise * validation.whole > _BEYOND_ROUNDING * steps**2) | (validation.noise > _MOSTLY_RANDOM)
    noisy = (validation.noise > 0) & (validation.counts >= _FEWEST_RESIDUALS) & (runs.stochastic | (stepped & rough))
    if not noisy.any():
        return ()
    shape, rng = fit.noise_shape(runs.x), np.random.default_rng(fit.seed)
    shares = np.minimum(validation.noise / (validation.error**2 + 1e-300), 1)
    least, most = np.maximum(validation.noise_factors, _LEAST_FACTOR)
    share_sds = np.where(np.isnan(validation.shown_noise), _UNSHOWN_SD, np.log(most / least) / 4)
    laws: list[NoiseLaw | None] = [None] * len(noisy)
    for k in np.flatnonzero(noisy).tolist():
        rows = np.isfinite(validation.residuals[:, k])
        means, values = validation.predicted[rows, k], validation.residuals[rows, k]
        residuals = Residuals(runs.x[rows], means, values, shape[rows, k], shares[k], share_sds[k])
        own, counting = support.columns(np.array([k])), Counting(zeros[[k]], steps[[k]])
        one_signed = runs.y[rows, k].min() >= own.first_count()[0]
        ceiling = _count_ceiling(residuals, counting, own) if one_signed and stepped[k] else None
        if ceiling is not None:
            law = NoiseLaw.of_count(residuals, counting, ceiling, rng)
            laws[k] = law if runs.stochastic or law.follows_family else None
        elif runs.stochastic:
            laws[k] = NoiseLaw.of(residuals, zeros[k] if one_signed else np.nan, rng)
    return tuple(laws)


def noise_growth(
    fit: Fit, laws: Sequence[NoiseLaw | None], before: FloatArray, after: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """(m,) the noise's mean variance at the points `after` over that at `before`, and the sd of its logarithm.

    The noise's share is a ratio, so that sd includes how unsure the growth of the mean response's variance is.
    """
    scaling = fit.scaling
    shapes = [fit.noise_shape(x) for x in (before, after)]
    growth, sds = shapes[1].mean(axis=0) / shapes[0].mean(axis=0), np.zeros(len(scaling.scale))
    if not laws:
        return growth, sds
    places = [(x, fit.mean(x), shape) for x, shape in zip((before, after), shapes, strict=True)]
    explained_before, explained_after = (fit.functions(x).var(axis=0) for x in (before, after))
    zeros, steps = Counting.of(scaling, scaling.support or Support.continuous(len(laws)))
    for k, law in enumerate(laws):
        if law is not None:
            counting = Counting(zeros[[k]], steps[[k]])
            old, new = (
                law.variances(x, means[:, [k]], shape[:, [k]], counting, 1 + DRAWS).mean(axis=(1, 2)) + 1e-300
                for x, means, shape in places
            )
            least = _LEAST_FACTOR * new[0]  # a variance far below the noise's hardly moves its share
            explained = (explained_after[k] + least) / (explained_before[k] + least)
            growth[k], sds[k] = new[0] / old[0], np.hypot(np.log(new / old).std(), np.log(explained).std())
    return growth, sds


def _count_ceiling(residuals: Residuals, counting: Counting, support: Support) -> float | None:
    """The most that a count can be, or infinity. None where its noise keeps clear of both ends, or is no count's."""
    means, errors = (residuals.means - counting.zero) / counting.step, residuals.values / counting.step
    dispersion = np.sum(errors**2) / np.sum(np.maximum(means, 0) + 1e-300)
    ceiling = float(np.round((support.last_levels[1, 0] - support.first_count()[0]) / support.step[0]))
    if np.isinf(ceiling) and dispersion < _BINOMIAL:
        ceiling = float(np.round(np.max(means + errors)))
    variances = np.maximum(count_variance(np.clip(means, 0, ceiling), ceiling), 1e-300)
    excess = residuals.share * np.sum(errors**2) / np.sum(variances)
    near_an_end = np.minimum(means, ceiling - means) < _CLEAR_OF_AN_END * np.sqrt(excess * variances)
    return ceiling if ceiling == 1 or (excess > _LEAST_EXCESS and near_an_end.mean() > _FEW_RUNS) else None


def judge_noisy(validation: Validation, runs: Runs, unreliable: BoolArray) -> list[Finding]:
    """unreliable (m,): the outputs for which more runs have been advised, which alone may not help."""
    looks_so = validation.noise > np.maximum(_MOSTLY * validation.error**2, _NOTABLE)
    unshown = unreliable & np.isnan(validation.shown_noise) & looks_so
    if runs.inputs.is_seeded:
        advice = (
            "Too few runs are repeated to tell noise from detail, and more such runs will not help. Repeat about a "
            "tenth of them three times with other seeds; a study does that by itself."
        )
        return [Finding(unshown, advice, fatal=False)]
    # A study replicates a run by itself to find out, and a replicate that agrees has settled it.
    in_question = runs.stochastic or not (runs.planned or len(runs.replicates[0]) < len(runs))
    advice = (
        "If the model is stochastic, more runs alone will not help: declare its seed (surrogate.Seed, or "
        'distribution = "seed"), or repeat about a tenth of the runs three times.'
    )
    return [judge_noise(validation.noise), Finding(unshown & in_question, advice, fatal=False)]
