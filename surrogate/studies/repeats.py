"""Whether a model still gives its stored outputs, judged by repeating a few runs.

Each output is judged apart, and a series as a whole. Noise may be discrete or heavy-tailed, so one run cannot show that
a noisy model has changed. A sequential test sums the evidence over runs, until it is gone or is overwhelming.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import cycle, islice

import numpy as np
from scipy import stats

from surrogate.arrays import BoolArray, FloatArray
from surrogate.simulators.outcome import Outcome
from surrogate.simulators.values import output_of
from surrogate.storage.cells import same_output
from surrogate.storage.store import Run
from surrogate.studies.compared import Compared

_TOLD_ROUNDING = 1e-2  # of an output's spread, for runs done elsewhere, perhaps on inputs rounded by a spreadsheet
_FLOAT_ROUNDING = 1e-12  # of the value itself, as another order of summation leaves
_FALSE_ALARM = 1e-3  # the chance that may remain of stopping an unchanged model
_LUCK = _FALSE_ALARM / 10  # the same for one run's equal repeats, of which a check may meet several
_MOST_RUNS = 8  # noise makes the stored value the odd one of three in this many runs once in 3**8 times
_REPEATS = (1, 1, 2, 2, 2, 4)  # of one run, in turn, for as long as their agreement may be luck of discrete noise
_ROWS_IN_A_CALL = 8  # repeats of a noisy vectorized model, whose seed may give each row of a call the same draw again
_ODD_ONE_OUT = 1 / 3  # the p-value under which a stored value is further from two repeats than they are apart
_NEUTRAL = 0.25  # the p-value that is evidence neither way; lower ones pass more edits, higher ones cost more runs
_LEAST_P = 0.02  # so that the outliers of heavy-tailed noise cannot pass for an edit: it takes four runs
_TIED_P = 0.1  # for equal repeats of a model that has shown noise: only a whole streak of them shows an edit
_CONVINCING = 9.0  # summed log evidence; with _NEUTRAL and _MOST_RUNS it keeps to _FALSE_ALARM
_FAR = 8  # standard deviations of the stored outputs, noise included: a gap too wide to be noise
_SERIES = 9  # entries from which a vector is judged as a whole; a shorter one may hold unrelated outputs
_COMMON = 0.1  # a value that more than this share of the other runs have too, such as 0, may outlast an edit
_MOST_COMMON_VALUES = 3  # runs to repeat while all have such values
_MOST_TWINS = 4  # other runs in which to look for the noise of an output that takes few values
_FAILURE_RATES = (0.1, 0.5)  # the least and most assumed, so a model is broken after three to ten failed repeats

# From the stored runs but the one given: each output's prediction for that run, and the relative error of predictions.
Predict = Callable[[Run], dict[str, tuple[float, float]]]


@dataclass(frozen=True)
class Mismatch:
    run: Run
    repeat: Outcome
    output: str
    change: str | None  # in words that follow the run's name; None if the repeats gave no value
    row: dict[str, float]  # all that was compared of the repeat, by name


@dataclass
class _Trial:
    """The evidence so far that one output has changed."""

    columns: list[int]
    evidence: float = 0.0
    odd: list[bool] = field(default_factory=list)  # for each run, whether the stored value was the odd one out
    noises: list[float] = field(default_factory=list)  # for each run, the variance of its repeats
    earlier: list[FloatArray] = field(default_factory=list)  # the repeats so far, where there is only one run
    failures: int = 0  # in a row
    common_values: int = 0


@dataclass
class Repeats:
    """runs: stored ones that have ended. repeat: does a run so many times, and stores nothing.

    rounding: the share of an output's spread by which a repeat may differ.
    expected: by a run's position, the row of a `Mismatch` that takes the place of what is stored.
    """

    runs: Sequence[Run]
    repeat: Callable[[Run, int], list[Outcome]]
    predict: Predict
    rounding: float
    vectorized: bool = False
    expected: Mapping[int, Mapping[str, float]] = field(default_factory=dict)
    _noisy: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        self._compared = compared = Compared(self.runs)
        self._names, self._y = compared.names, compared.y
        # The median deviation, since one huge value must not make every difference look like rounding.
        known = np.ma.masked_invalid(self._y)
        deviation = np.ma.median(abs(known - np.ma.median(known, axis=0)), axis=0).filled(0)
        self._spread = np.maximum(deviation, compared.least_spread)
        x = np.array([run.x for run in self.runs])
        self._varying = x[:, np.ptp(x, axis=0) > 0]
        size = abs(known).max(axis=0).filled(0)  # squares of 1e170 would overflow, and those of 1e-170 vanish
        self._sd = size * (known / size).std(axis=0).filled(0)
        self._patience = _patience(compared.failed, len(self.runs))
        # No surrogate predicts a run's form. The mean does, with an error of one standard deviation.
        means = known.mean(axis=0).filled(np.nan)
        self._form = {self._names[j]: (means[j], 1.0) for j in range(compared.value_count, len(self._names))}
        self._predicted = cache(lambda k: self.predict(self.runs[k]))
        for k, row in self.expected.items():
            self._y[k] = [row.get(name, np.nan) for name in self._names]

    def mismatch(self, candidates: Sequence[int], turn: int) -> Mismatch | None:
        """Repeat some of the runs at these positions. Another `turn` begins with another run."""
        order, informative = self._order(candidates, turn)
        trials: dict[str, _Trial] = {}
        lengths = Counter(map(output_of, self._names))
        for j in np.flatnonzero(np.isfinite(self._y[order[0]])).tolist():
            output = output_of(self._names[j])
            trials.setdefault(output if lengths[output] >= _SERIES else self._names[j], _Trial([])).columns.append(j)
        # Of many noisy outputs, some always look odd. A form that is the same in every run has no noise.
        firsts = [trial.columns[0] for trial in trials.values()]
        many = math.log(sum(j < self._compared.value_count or self._sd[j] > 0 for j in firsts) or 1)
        for k in islice(cycle(order), _MOST_RUNS * self._patience):
            asked = {name: trial for name, trial in trials.items() if np.isfinite(self._y[k, trial.columns]).any()}
            if not asked:
                continue
            outcomes, y = self._repeated(k, list(asked.values()))
            for name, trial in asked.items():
                changed = self._weigh(trial, k, y, many, only_run=len(order) == 1)
                if changed:
                    j = max(trial.columns, key=lambda j: np.nan_to_num(abs(y[0, j] - self._y[k, j])))
                    words = None if np.isnan(y[0, j]) else self._compared.change(j, self._y[k, j], y[0, j], outcomes[0])
                    row = dict(zip(self._names, y[0].tolist(), strict=True))
                    return Mismatch(self.runs[k], outcomes[0], self._names[j], words, row)
                if changed is None:
                    continue
                # A larger coefficient is lost in noise where its input is small, and never shows where that is 0.
                if k in informative or k != order[0] or not (self._noisy or 0 in self._varying[k]):
                    del trials[name]
                else:
                    trials[name] = _Trial(trial.columns)
        return None

    def _order(self, candidates: Sequence[int], turn: int) -> tuple[list[int], list[int]]:
        """The runs in the order of repeating them, and the informative half: complete, and with no input near 0.

        The first is each complete run in turn, so that an edit of one region is met in the end.
        """
        smallest = stats.rankdata(abs(self._varying[list(candidates)]), "min", axis=0).min(axis=1, initial=len(self._y))
        gaps = np.isnan(self._y[list(candidates), : self._compared.value_count]).sum(axis=1)
        ranked = [candidates[k] for k in np.lexsort((-smallest, gaps))]
        complete = [k for k, count in zip(candidates, gaps, strict=True) if count == gaps.min()]
        first = complete[(complete.index(min(complete, key=ranked.index)) + turn) % len(complete)]
        informative = np.roll(ranked[: (len(ranked) + 1) // 2], -turn).tolist()
        # The first may have a common value, such as 0, that outlasts an edit, so the second is one with other values.
        # Choosing more runs by their values would select outliers of the noise.
        rest = [*informative, *ranked]
        second = next((k for k in rest if self._y[k].tobytes() != self._y[first].tobytes()), first)
        return list(dict.fromkeys([first, second, *rest])), informative

    def _repeated(self, k: int, trials: list[_Trial]) -> tuple[list[Outcome], FloatArray]:
        """As few repeats of a run as settle what its outputs are now, and their values, shape (repeats, outputs)."""
        outcomes: list[Outcome] = []
        y = np.empty((0, len(self._names)))
        for count in (_ROWS_IN_A_CALL if self.vectorized else 2,) if self._noisy else _REPEATS:
            new = self.repeat(self.runs[k], count)
            outcomes, y = outcomes + new, np.vstack([y, *self._rows(k, new)])
            moved = self._differs(k, y, self._y[k]).sum(axis=0)
            self._noisy |= bool(self._differs(k, y, np.fmax.reduce(y)).any())
            suspects = [trial.columns for trial in trials if moved[trial.columns].any()]
            if self._noisy or not suspects:
                break
            if len(y) > 1:
                verdicts = [self._by_the_other_runs(k, y, columns) for columns in suspects]
                if True in verdicts or None not in verdicts:
                    break
        return outcomes, y

    def _weigh(self, trial: _Trial, k: int, y: FloatArray, many: float, only_run: bool) -> bool | None:
        """Whether this output has changed, or None if it takes another run to tell."""
        columns = [j for j in trial.columns if np.isfinite(self._y[k, j]) and np.isfinite(y[:, j]).any()]
        if not columns:
            if self.runs[k].handed_out and np.isfinite(y).any():
                return False  # a column that was told beside the model's own outputs
            trial.failures += 1
            return True if trial.failures >= self._patience else None
        trial.failures = 0
        y = y[np.isfinite(y[:, columns]).any(axis=1)]
        columns = [j for j in columns if np.isfinite(y[:, j]).all()]
        if not columns:
            return None
        if not self._differs(k, y, self._y[k])[:, columns].any(axis=1).all():
            twins = (self._y == self._y[k]).all(axis=1).sum() - 1
            trial.common_values += 1
            only_common = twins > _COMMON * len(self.runs)
            if not trial.evidence:
                return None if only_common and trial.common_values < _MOST_COMMON_VALUES else False
            p = 1.0
        elif len(y) < 2:  # its second repeat failed
            return None
        elif self._differs(k, y, y[0])[:, columns].any():
            if only_run:
                return self._by_pooled_repeats(trial, k, y, columns)
            p = self._p_value(k, y, columns, trial.noises)
        else:
            verdict = self._by_the_other_runs(k, y, columns)
            if verdict or (verdict is None and not self._noisy and not self._noisy_elsewhere(k, columns)):
                return True
            p = _TIED_P
        trial.evidence += math.log(_NEUTRAL / max(p, _LEAST_P))
        trial.odd.append(p < _ODD_ONE_OUT)
        last = len(trial.odd) == _MOST_RUNS
        if trial.evidence > _CONVINCING + many or (last and all(trial.odd)):
            return True
        return False if last or trial.evidence <= (0 if p == _TIED_P else many / 2) else None

    def _by_pooled_repeats(self, trial: _Trial, k: int, y: FloatArray, columns: list[int]) -> bool | None:
        """The luck of one stored value would count again in every round, so all its repeats make one test."""
        trial.earlier.append(y)
        y = np.vstack(trial.earlier)
        p = self._p_value(k, y[np.isfinite(y[:, columns]).all(axis=1)], columns, [])
        return True if p < _LUCK else False if p > _NEUTRAL or len(trial.earlier) == _MOST_RUNS else None

    def _noisy_elsewhere(self, k: int, columns: list[int]) -> bool:
        """A yes or no that is left to chance may be nearly sure at one run, so try others of the same value."""
        twins = np.flatnonzero((self._y[:, columns] == self._y[k, columns]).all(axis=1))
        for other in twins[twins != k][:_MOST_TWINS].tolist():
            first, second = self._rows(other, self.repeat(self.runs[other], 2))
            if self._differs(other, first[None], second).any():
                self._noisy = True
                break
        return self._noisy

    def _p_value(self, k: int, y: FloatArray, columns: list[int], noises: list[float]) -> float:
        """Student's test of the stored value. A series counts as one number, since its noise may be shared."""
        sd = self._sd[columns]
        away = abs(y[:, columns] - self._y[k, columns]).min(axis=0)
        if len(self.runs) >= _MOST_RUNS and ((away > _FAR * sd) & (sd > 0)).any():
            return 0.0  # one entry is enough, which the rest of a long series would drown
        unit = sd + sd.mean() if sd.any() else abs(self._y[k, columns]).max() or 1
        moves = (y[:, columns] - self._y[k, columns]) / unit
        gap = np.sum(moves.mean(axis=0) ** 2)
        noises.append(moves.var(axis=0, ddof=1).sum())
        # Two repeats may be close by luck, and far apart by an edit: the old noise was within the outputs' spread.
        noise = min(max(noises[-1], float(np.mean(noises))), np.sum((sd / unit) ** 2) or math.inf)
        return float(2 * stats.t.sf(math.sqrt(gap / noise / (1 + 1 / len(y))), len(y) - 1))

    def _by_the_other_runs(self, k: int, y: FloatArray, columns: list[int]) -> bool | None:
        """Equal repeats show an edit, unless noise takes few values. Returns which the other runs show, if either."""
        predicted = self._predicted(k) if columns[0] < self._compared.value_count else self._form
        guess, error = np.array([predicted.get(self._names[j], (np.nan, np.nan)) for j in columns]).T
        stored, now = self._y[k, columns], np.fmax.reduce(y[:, columns])
        if np.nansum(abs(now - guess)) < np.nansum(abs(stored - guess)):
            return False  # the stored value may be the outlier
        # Noise is within the error of predictions, so Chebyshev's inequality bounds the chance of each such repeat.
        chance = (_LUCK / len(columns)) ** (1 / np.isfinite(y[:, columns]).sum(axis=0).clip(1))
        noise = np.where(self._sd[columns] > 0, error * self._sd[columns], 0)
        return True if (noise < np.sqrt(chance) * np.minimum(abs(now - guess), abs(now - stored))).any() else None

    def _differs(self, k: int, y: FloatArray, reference: FloatArray) -> BoolArray:
        """Beyond rounding, entry by entry. A missing value differs from nothing."""
        told = self.runs[k].handed_out
        allowed = max(self.rounding, told * _TOLD_ROUNDING) * self._spread + _FLOAT_ROUNDING * abs(reference)
        differs = abs(y - reference) > allowed
        if told:
            for i, j in np.argwhere(differs):
                differs[i, j] = not same_output(float(y[i, j]), float(reference[j]), float(self._spread[j]))
        return differs

    def _rows(self, k: int, repeats: Sequence[Outcome]) -> list[FloatArray]:
        return [self._compared.row(repeat, self.runs[k]) for repeat in repeats]


def _patience(failed: int, runs: int) -> int:
    """How many repeats in a row may fail by bad luck, at the highest failure rate that the stored runs allow."""
    rate = min(max((failed + 2 * math.sqrt(failed)) / runs, _FAILURE_RATES[0]), _FAILURE_RATES[1])
    return round(math.log(_FALSE_ALARM) / math.log(rate))
