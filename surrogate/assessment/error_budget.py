"""The ways in which a surrogate's error may move its indices, and how they add up to a 95% interval."""

from typing import NamedTuple

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.assessment.checks import Checks
from surrogate.assessment.constants import GUARDS, SCALING, IntervalScaling
from surrogate.assessment.cross_validation import Validation
from surrogate.assessment.series import interpolation_widths
from surrogate.assessment.tails import unseen_variances
from surrogate.fit import Fit
from surrogate.posterior.indices import Route
from surrogate.sensitivity.decomposition import Indices


class ErrorBudget(NamedTuple):
    shares: Indices
    spread: Indices  # of the posterior, widened if held-out runs miss by more than it expects
    chance: Indices  # that the residuals line up with an effect
    guarded: Indices  # by tails, peaks and rounding
    missed: FloatArray  # (m,) the most variance, as a share, that the folds miss and replicates do not show to be noise
    noisy: FloatArray | float = 0.0  # (m,) the part of that which the fit takes for noise, from 0 to 1

    def unexplained(self, scaling: IntervalScaling = SCALING) -> FloatArray:
        return self.missed * np.maximum(scaling.unexplained, self.noisy)

    def widths(self, scaling: IntervalScaling = SCALING) -> Indices:
        def joined(spread: FloatArray, chance: FloatArray, guarded: FloatArray) -> FloatArray:
            return np.sqrt((scaling.spread * spread) ** 2 + (scaling.chance * chance) ** 2 + guarded**2)

        return self.spread.map(joined, self.chance, self.guarded)

    def margins(self, widths: Indices, scaling: IntervalScaling = SCALING) -> tuple[Indices, Indices]:
        """Below and above. What is unexplained would dilute every share, and may belong to any input."""
        unexplained = self.unexplained(scaling)
        noise = self.missed * self.noisy  # that much is surely there, so it adds to the other errors in full
        below = widths.map(
            lambda width, share: np.hypot(width, (unexplained - noise) * share) + noise * share, self.shares
        )
        return below, widths.map(lambda width, share: np.hypot(width, unexplained * (1 - share)), self.shares)


def error_budget(fit: Fit, route: Route, validation: Validation, checks: Checks, unreached: FloatArray) -> ErrorBudget:
    """unreached (m,): the share of the variance that lies beyond every run."""
    parts, runs, counts = route.parts, fit.runs, validation.counts
    shares, error, traits = parts.indices().map(np.nan_to_num), np.nan_to_num(validation.error), fit.posterior.traits
    leverages = shares.map(lambda share: np.sqrt(share * (1 - share)))
    tail_error = np.minimum(GUARDS.least_tail + GUARDS.tail_growth * np.minimum(error, validation.net_error), 1)
    if_level, if_straight = (np.nan_to_num(parts.share(each.T)) for each in unseen_variances(route, runs))
    tails = (tail_error * if_level + GUARDS.straight * traits.levels_off * if_straight).T
    inexact = np.clip(np.log10(np.maximum(error, 1e-300) / GUARDS.narrowest) / GUARDS.inexact_decades, 0, 1)
    peaks = GUARDS.unreached * np.nan_to_num(unreached) ** 3 * inexact
    floor = GUARDS.narrowest + np.nan_to_num(parts.share(parts.imprecision))

    def guarded(share: FloatArray, leverage: FloatArray, own_tail: FloatArray) -> FloatArray:
        in_tails = own_tail * (1 - share) + (tails.sum(axis=1) - own_tail) * share
        return np.hypot(in_tails, leverage * peaks) + floor

    # Shares are those of the mean response. Noise that replicates have shown only blurs it, and less with more runs.
    shown, response = np.isfinite(validation.shown_noise), np.maximum(1 - np.nan_to_num(validation.shown_noise), 0.01)
    missed = np.where(shown, validation.net_error**2, error**2 * (1 + GUARDS.unexplained_sds * np.sqrt(2 / counts)))
    random = np.minimum(np.nan_to_num(validation.shown_noise) / (error**2 + 1e-300), 1)
    chance = (1 + GUARDS.random * random) * error / np.sqrt(np.maximum(counts * checks.relevant_share, 1) * response)
    interpolated = interpolation_widths(checks.interpolation_error, parts)
    widening = np.maximum(validation.standardised_error, 1) * (
        1 if route.inputs.same_as(fit.basis) else GUARDS.elsewhere
    )
    return ErrorBudget(
        shares,
        route.spread(fit.seed).map(lambda sd: sd * widening),
        leverages.map(lambda leverage: chance * leverage),
        shares.map(guarded, leverages, Indices(tails, tails, 0 * shares.second)).map(np.hypot, interpolated),
        np.minimum(missed, 1),
        ~shown * np.minimum(GUARDS.noise * traits.noise / validation.whole / (error**2 + 1e-300), 1),
    )
