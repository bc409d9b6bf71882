"""Half-widths of 95% intervals, for any posterior."""

from typing import NamedTuple

import numpy as np

from surrogate.arrays import FloatArray
from surrogate.assessment.calibration import CALIBRATION, GUARDS, Calibration, central_share
from surrogate.assessment.cross_validation import Validation
from surrogate.assessment.series import interpolation_error, interpolation_widths
from surrogate.assessment.tails import unseen_variances
from surrogate.posterior.protocol import Fitted
from surrogate.sensitivity.decomposition import Decomposition, Indices


class Doubts(NamedTuple):
    """How far the surrogate's own error may have moved each index."""

    shares: Indices
    spread: Indices  # of the posterior, widened if held-out runs miss by more than it expects
    chance: Indices
    guarded: Indices  # by tails, peaks and rounding
    missed: FloatArray  # (m,) the most variance, as a share, that the folds miss and repeats do not show to be noise
    noisy: FloatArray | float = 0.0  # (m,) the part of that which the fit takes for noise, from 0 to 1

    def unexplained(self, calibration: Calibration = CALIBRATION) -> FloatArray:
        return self.missed * np.maximum(calibration.unexplained, self.noisy)

    def widths(self, calibration: Calibration = CALIBRATION) -> Indices:
        def joined(spread: FloatArray, chance: FloatArray, guarded: FloatArray) -> FloatArray:
            return np.sqrt((calibration.spread * spread) ** 2 + (calibration.chance * chance) ** 2 + guarded**2)

        return self.spread.map(joined, self.chance, self.guarded)

    def margins(self, widths: Indices, calibration: Calibration = CALIBRATION) -> tuple[Indices, Indices]:
        """Below and above. What is unexplained would dilute every share, and may belong to any input."""
        unexplained = self.unexplained(calibration)
        noise = self.missed * self.noisy  # that much is surely there, so it adds to the other doubts in full
        below = widths.map(
            lambda width, share: np.hypot(width, (unexplained - noise) * share) + noise * share, self.shares
        )
        return below, widths.map(lambda width, share: np.hypot(width, unexplained * (1 - share)), self.shares)


def find_doubts(fitted: Fitted, parts: Decomposition, validation: Validation, rare: FloatArray) -> Doubts:
    """rare: as `rare_shares` gives it."""
    posterior, runs, counts = fitted.posterior_, fitted.runs_, fitted.runs_.present.sum(axis=0).clip(1)
    shares, error, traits = parts.indices().map(np.nan_to_num), np.nan_to_num(validation.error), posterior.traits
    levers = shares.map(lambda share: np.sqrt(share * (1 - share)))
    doubt = np.minimum(GUARDS.least_doubt + GUARDS.doubt_growth * np.minimum(error, validation.net_error), 1)
    if_level, if_straight = (np.nan_to_num(parts.share(each.T)) for each in unseen_variances(posterior, runs))
    tails = (doubt * if_level + GUARDS.straight * traits.levels_off * if_straight).T
    in_peaks, unreached = np.nan_to_num(rare) ** 3
    inexact = np.clip(np.log10(np.maximum(error, 1e-300) / GUARDS.narrowest) / GUARDS.inexact_decades, 0, 1)
    peaks = np.maximum(GUARDS.peaks * in_peaks * (doubt - GUARDS.least_doubt), GUARDS.unreached * unreached * inexact)
    floor = GUARDS.narrowest + np.nan_to_num(parts.share(parts.imprecision))

    def guarded(share: FloatArray, lever: FloatArray, own_tail: FloatArray) -> FloatArray:
        in_tails = own_tail * (1 - share) + (tails.sum(axis=1) - own_tail) * share
        return np.hypot(in_tails, lever * np.hypot(peaks, GUARDS.misfit * traits.misfit)) + floor

    # Shares are those of the mean response, and noise that repeats have shown only blurs it, ever less with more runs.
    shown, response = np.isfinite(validation.shown_noise), np.maximum(1 - np.nan_to_num(validation.shown_noise), 0.01)
    missed = np.where(shown, validation.net_error**2, error**2 * (1 + GUARDS.unexplained_sds * np.sqrt(2 / counts)))
    random = np.minimum(np.nan_to_num(validation.shown_noise) / (error**2 + 1e-300), 1)
    chance = (1 + GUARDS.random * random) * error / np.sqrt(np.maximum(counts * central_share(runs), 1) * response)
    interpolated = interpolation_widths(interpolation_error(runs, fitted.scaling_), parts)
    return Doubts(
        shares,
        posterior.index_spread(runs.inputs, fitted.seed_).map(
            lambda sd: sd * np.maximum(validation.standardised_error, 1)
        ),
        levers.map(lambda lever: chance * lever),
        shares.map(guarded, levers, Indices(tails, tails, 0 * shares.second)).map(np.hypot, interpolated),
        np.minimum(missed, 1),
        ~shown * np.minimum(GUARDS.noise * traits.noise / validation.whole / (error**2 + 1e-300), 1),
    )
