"""The values that an output can take, as its runs show them: whole numbers, multiples of a step, or one sign only."""

from dataclasses import dataclass

import numpy as np

from surrogate.arrays import BoolArray, FloatArray

_CELLS = 250_000  # at a time, so that they stay in the processor's cache
_FEWEST_RUNS = 8  # fewer may be whole, or evenly spaced, by chance
_FEWEST_LEVELS = 4  # any two values are a step apart, and a third may be so by chance
_MOST_LEVELS = 1e5
_LARGEST_WHOLE = 2.0**50  # from about here on, every float is whole
_OFF_STEP = 1e-4  # of a step: what single precision, or six printed digits, may lose
_AT_A_LEVEL = 1e-9  # of a step: a limit of 0.3 is at the third multiple of 0.1
_FEWEST_PILED, _LEAST_PILED = 10, 0.03  # runs at an end, and their share: were it open, some would have passed it
_NEAR_AN_END = 0.5  # sds
_RANKS = 32
_STEEPEST_FALL = 1 / 3  # from one level to the last: an open tail thins out faster before it vanishes
LOW_MEDIAN = 0.35  # of the range: an output that is spread evenly down to 0 may well cross it
_NATURAL_ENDS = (0.0, 1.0, 100.0)  # of an output of one sign, a fraction and a percentage


@dataclass(frozen=True, eq=False)
class Support:
    """Of k outputs, in the user's units. An output with a step has the levels `origin + step · i`."""

    step: FloatArray  # (k,) 0 for a continuous output
    origin: FloatArray  # (k,)
    bounds: FloatArray  # (2, k) which not even the mean passes; infinite where the runs show none
    last_levels: FloatArray  # (2, k) within those bounds; infinite where there may be further levels

    @classmethod
    def of(cls, y: FloatArray, noisy: bool) -> "Support":
        """y (n, k), NaN where a value is missing. noisy: the model is stochastic."""
        step, origin = np.zeros((2, y.shape[1]))
        bounds, last_levels = np.tile([[-np.inf], [np.inf]], (2, 1, y.shape[1]))
        for start in range(0, y.shape[1] if len(y) >= _FEWEST_RUNS else 0, width := 1 + _CELLS // max(len(y), 1)):
            ordered = np.sort(y[:, start : start + width].T, axis=1)
            counts = np.count_nonzero(~np.isnan(ordered), axis=1)
            low, high = ordered[:, 0], ordered[np.arange(len(ordered)), counts - 1]
            varies = (high > low) & (counts >= _FEWEST_RUNS)
            own, runs = start + np.flatnonzero(varies), _Ordered(*(e[varies] for e in (ordered, counts, low, high)))
            step[own], origin[own] = runs.lattice()
            bounds[:, own] = runs.natural_bounds(noisy)
            last_levels[:, own] = np.clip(runs.last_levels(step[own]), *bounds[:, own])
        # Without noise, steps may come from a grid of inputs, beyond which the output goes on.
        firm = noisy | ((step == 1) & (last_levels == [[0], [1]]).all(axis=0))
        bounds[:, firm] = last_levels[:, firm]
        return cls(step, origin, bounds, last_levels)

    @classmethod
    def continuous(cls, outputs: int) -> "Support":
        return cls.of(np.empty((0, outputs)), noisy=False)

    def columns(self, kept: np.ndarray) -> "Support":
        return Support(self.step[kept], self.origin[kept], self.bounds[:, kept], self.last_levels[:, kept])

    def with_steps(self, kept: BoolArray) -> "Support":
        """The other outputs are taken for continuous."""
        return Support(self.step * kept, self.origin, self.bounds, np.where(kept, self.last_levels, self.bounds))

    def first_count(self) -> FloatArray:
        """(k,) the value from which a count would start: its least level if that is known, or the first from 0 on."""
        first = np.where(self.step > 0, self._level(np.ceil(self._position(0.0))), 0)
        return np.where(np.isfinite(self.last_levels[0]), self.last_levels[0], first)

    def rounded(self, values: FloatArray) -> FloatArray:
        """(..., k) the nearest values that the outputs can take."""
        if self.step.any():
            values = np.where(self.step > 0, self._level(np.round(self._position(values))), values)
        return np.clip(values, *self.last_levels)

    def between_levels(self, above: float, below: float) -> FloatArray:
        """(2, k) limits halfway between levels, which a value passes just if its nearest level passes those given."""
        positions = (
            np.floor(self._position(above) + _AT_A_LEVEL) + 0.5,
            np.ceil(self._position(below) - _AT_A_LEVEL) - 0.5,
        )
        return np.where(self.step > 0, self._level(np.array(positions)), [[above], [below]])

    def _position(self, values: FloatArray | float) -> FloatArray:
        return (values - self.origin) / np.where(self.step > 0, self.step, 1)

    def _level(self, positions: FloatArray) -> FloatArray:
        """3 / 10 is the float 0.3, which 3 · 0.1 is not."""
        step = np.where(self.step > 0, self.step, 1)
        return self.origin + np.where(step < 1, positions / _tidy(1 / step), positions * step)


@dataclass(frozen=True, eq=False)
class _Ordered:
    """The runs of k outputs that vary."""

    values: FloatArray  # (k, n) ascending, with the missing ones last
    counts: np.ndarray
    low: FloatArray
    high: FloatArray

    def lattice(self) -> tuple[FloatArray, FloatArray]:
        """(k,) each: the step, which is the least gap between two runs if that divides all others, and the origin."""
        span, gaps = self.high - self.low, np.diff(self.values, axis=1)
        apart = gaps > _AT_A_LEVEL * span[:, None]
        levels = np.round(span / np.fmin(np.min(gaps, axis=1, where=apart, initial=np.inf), span))
        repeated_ends = ~apart[:, 0] & ~apart[np.arange(len(span)), self.counts - 2]
        even = (levels <= _MOST_LEVELS) & ((apart.sum(axis=1) + 1 >= _FEWEST_LEVELS) | repeated_ends)
        for values in (self.values[:, :_FEWEST_RUNS], self.values):  # the first few rule out most of a large field
            even[even] = _all_whole((values[even] - self.low[even, None]) * (levels / span)[even, None], _OFF_STEP)
        whole = (self.low == np.round(self.low)) & (np.maximum(-self.low, self.high) < _LARGEST_WHOLE)
        whole[whole] = _all_whole(self.values[whole], 0)
        step = np.where(even, span / levels, 1)
        step = np.where(step < 1, 1 / _tidy(1 / step), _tidy(step))
        through_zero = _all_whole((self.low / step)[:, None], _OFF_STEP)
        return step * (even | whole), np.where(even & ~through_zero, self.low, 0)

    def natural_bounds(self, noisy: bool) -> FloatArray:
        """(2, k) those of 0, 1 and 100 against which the runs pile up, with none beyond."""
        ends = np.array(_NATURAL_ENDS)
        ceiling = np.append(ends, np.inf)[np.searchsorted(ends, self.high)]
        ceiling = np.where((self.low >= 0) | (ceiling == 0), ceiling, np.inf)
        found = np.array([np.where(self.low >= 0, 0, -np.inf), ceiling])
        span, rows = self.high - self.low, np.arange(len(self.low))
        median = self.values[rows, self.counts // 2]
        near = _NEAR_AN_END * self._usual_sd()
        for side, extreme in enumerate((self.low, self.high)):
            piled = self._piled(np.sum(np.abs(self.values - found[side, :, None]) <= near[:, None], axis=1))
            # An exact fit can tell where an output crosses, so without noise it takes more to overrule it.
            crowded = noisy | (np.abs(median - extreme) < LOW_MEDIAN * span)
            found[side, ~(piled & crowded)] = (-np.inf, np.inf)[side]
        return found

    def last_levels(self, step: FloatArray) -> FloatArray:
        """(2, k) the extreme levels, where the runs stop too abruptly for there to be more."""
        found = np.tile([[-np.inf], [np.inf]], len(step))
        if not step.any():
            return found
        two_valued = np.round((self.high - self.low) / np.where(step > 0, step, np.nan)) == 1
        for side, (extreme, inwards) in enumerate(((self.low, step), (self.high, -step))):
            last, before = self._at(extreme, step), self._at(extreme + inwards, step)
            ends = (step > 0) & (two_valued | (extreme == 0) | (self._piled(last) & (last >= _STEEPEST_FALL * before)))
            found[side, ends] = extreme[ends]
        return found

    def _usual_sd(self) -> FloatArray:
        """From a few evenly spaced ranks, as all would be slow for a large field."""
        ranks = (self.counts[:, None] * (np.arange(_RANKS) + 0.5) / _RANKS).astype(int)
        span = self.high - self.low
        return span * np.std(np.take_along_axis(self.values, ranks, axis=1) / span[:, None], axis=1)

    def _at(self, level: FloatArray, step: FloatArray) -> np.ndarray:
        return np.sum(np.abs(self.values.T - level) <= step / 2, axis=0)

    def _piled(self, runs: np.ndarray) -> BoolArray:
        return runs >= np.maximum(_FEWEST_PILED, _LEAST_PILED * self.counts)


def _all_whole(values: FloatArray, tolerance: float) -> BoolArray:
    """(k,) of values (k, n), where a missing one does not count."""
    return np.count_nonzero(np.abs(values - np.round(values)) > tolerance, axis=1) == 0


def _tidy(values: FloatArray) -> FloatArray:
    """Those that are all but whole become so."""
    return np.where(np.abs(values - np.round(values)) < _OFF_STEP, np.round(values), values)
