"""What a method has learned from some runs. Assessment, decisions and planning read it, and never change it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np

from surrogate.arrays import FloatArray, IntArray, known_mean
from surrogate.inputs import Inputs
from surrogate.inputs.design import sobol_points
from surrogate.inputs.limits import MOST_ASSESSED
from surrogate.posterior.continued import Continued
from surrogate.posterior.held_out import HeldOut
from surrogate.posterior.protocol import DRAWS, Draws
from surrogate.posterior.representatives import Representatives
from surrogate.posterior.stacked import Part, StackedPosterior, among, renumbered
from surrogate.runs.layout import Block
from surrogate.runs.runs import Runs
from surrogate.runs.training import Scaling

HeldOutParts = list[tuple[IntArray, HeldOut]]  # each with its outputs' positions
_FEWEST_DRAWS = 8
_MOST_DRAWN = 2400  # draws times outputs; along a series, each point's chance evens out with its neighbours'
_LEAST_NOISE = 0.01  # of its mean variance
_FEWEST_FAIR, _FRESH_POINTS = 20, 128
_HELD_IN_FOLDS = 0.94  # a little under 95%, as a fold has fewer runs to learn its own uncertainty from
_LEAST_FACTOR = 0.5  # a few runs that are easy to predict must not make the posterior sure everywhere


class Method(Protocol):
    """A method with its options and its seed."""

    @property
    def name(self) -> str: ...

    def fit_runs(self, runs: Runs) -> "Fit": ...

    def fit_products(self, runs: Runs) -> "Fit":
        """A quick fit whose indices are analytic under any distributions, whatever the method."""
        ...


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """Of m outputs, on the standardised scale, at encoded inputs x (n, d).

    A saved surrogate has no runs: its `runs` only name the outputs.
    """

    method: Method
    seed: int
    inputs: Inputs  # as declared
    runs: Runs  # whose own inputs are the `basis`
    scaling: Scaling
    posterior: StackedPosterior
    noise: StackedPosterior | None = None  # a stochastic model's variance over its mean, less 1
    settings: Sequence[dict[str, Any]] = ()  # that validation chose, for each part of the posterior
    cross_predict: Callable[[], HeldOutParts] = list  # it costs more than the fit, so it waits until it is needed
    mapped: Mapping[str, str] = field(default_factory=dict)  # a note on each output that is computed from others
    known_sd_factors: FloatArray | None = None
    whole: "tuple[Fit, IntArray] | None" = None  # the fit that this is a part of, and its outputs' positions there

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "functions"}

    @property
    def basis(self) -> Inputs:
        """The distributions that the features are built for: the inputs, widened if runs lie outside those."""
        return self.runs.inputs

    @property
    def outputs(self) -> int:
        return self.posterior.outputs

    def only(self, columns: IntArray, block: Block | None = None) -> "Fit":
        """Of these outputs. block: the series or field that they are."""
        blocks = (replace(block, start=0, step=1),) if block else ()
        return replace(
            self,
            runs=replace(self.runs.outputs(columns), blocks=blocks, several=bool(block) or len(columns) > 1),
            scaling=self.scaling.columns(columns),
            posterior=self.posterior.only(columns),
            noise=self.noise and self.noise.only(columns),
            mapped={name: note for name, note in self.mapped.items() if self._holds(name, columns)},
            whole=(self, columns),
        )

    def _holds(self, name: str, columns: IntArray) -> bool:
        return bool(np.isin(self.runs.columns_named(name), columns).any())

    def with_parts(self, parts: Sequence[Part], held_out: HeldOutParts) -> "Fit":
        """In place of whatever it has for their outputs."""
        others = np.setdiff1d(np.arange(self.outputs), np.concatenate([columns for columns, _ in held_out]))
        kept = renumbered(among(self.posterior.parts, others), others)
        held_out = [*renumbered(among(self.held_out_parts, others), others), *held_out]
        posterior = StackedPosterior([*kept, *parts], self.outputs)
        return replace(self, posterior=posterior, cross_predict=partial(list, held_out), whole=None)

    def declared(self, inputs: Inputs) -> "Fit":
        """With a dependence among the same marginals, which no fit reads."""
        runs = replace(self.runs, inputs=inputs)
        return replace(self, inputs=inputs, runs=runs, whole=(self, np.arange(self.outputs)))

    @cached_property
    def continued(self) -> Continued:
        return Continued.of(self.posterior, self.basis)

    def mean(self, x: FloatArray) -> FloatArray:
        """(n, m)"""
        return self.continued.mean(x)

    def undefined(self, x: FloatArray) -> np.ndarray:
        """(n, m) true where a derived output has no value."""
        return self.posterior.undefined(np.clip(x, *self.continued.ranges.ends))

    def variance(self, x: FloatArray) -> FloatArray:
        """(n, m) of a new run, with the noise that it has on average."""
        return self.continued.variance(x, self.sd_factors)

    @property
    def draws(self) -> int:
        return int(np.clip(_MOST_DRAWN // self.outputs, _FEWEST_DRAWS, DRAWS))

    @cached_property
    def functions(self) -> Draws:
        """To (n, m, 1 + draws): the mean, and then functions that the runs leave as likely."""
        return self.continued.functions(self.draws, np.random.default_rng(self.seed), self.sd_factors)

    def noise_shape(self, x: FloatArray) -> FloatArray:
        """(n, m) the noise's variance over its mean."""
        if self.noise is None:
            return np.ones((len(x), self.outputs))
        return np.maximum(1 + self.noise.mean(np.clip(x, *self.continued.ranges.ends)), _LEAST_NOISE)

    def with_local_noise(self, variance: FloatArray, x: FloatArray, factors: FloatArray | float = 1) -> FloatArray:
        """A posterior's variance holds the same noise everywhere, in place of which goes that at x."""
        if self.noise is None:
            return variance
        return variance + np.minimum(factors**2 * self.posterior.traits.noise, variance) * (self.noise_shape(x) - 1)

    def restore(self, standardised: FloatArray) -> FloatArray:
        """Predictions in the user's units."""
        return self.scaling.predicted(standardised, lambda: self.posterior.traits.noise)

    @cached_property
    def held_out_parts(self) -> HeldOutParts:
        return among(self.whole[0].held_out_parts, self.whole[1]) if self.whole else self.cross_predict()

    @cached_property
    def held_out(self) -> FloatArray:
        """(2, runs, m): each run's mean and variance, by a fit to the runs outside its fold."""
        found = np.zeros((2, *self.runs.y.shape))
        for columns, part in self.held_out_parts:
            found[..., columns] = part.of_outputs
        return found

    @cached_property
    def representatives(self) -> Representatives | None:
        """The points that are checked in place of all, where there are too many."""
        if self.outputs <= MOST_ASSESSED or not self.posterior.reduced.any():
            return None
        return Representatives.of(self.posterior, self.scaling)

    @cached_property
    def sd_factors(self) -> FloatArray:
        """(m,) what the posterior's sd must be multiplied by, for its 95% intervals to hold 95% of new runs."""
        if self.whole and not len(self.runs):
            return self.whole[0].sd_factors[self.whole[1]]
        if not len(self.runs):
            return np.ones(self.outputs) if self.known_sd_factors is None else self.known_sd_factors
        if few := self.representatives:
            return self.only(few.chosen).sd_factors[few.nearest[0]]
        runs = self.runs
        fair = ~runs.adaptive if np.sum(~runs.adaptive) >= _FEWEST_FAIR else np.ones(len(runs), bool)
        (predicted, variances), y = self.held_out[:, fair], self.scaling.standardise(runs.y[fair])
        final = self.posterior.variance(sobol_points(self.basis, self.seed + 1, 0, _FRESH_POINTS))
        with np.errstate(invalid="ignore", divide="ignore"):
            scores = np.sort(np.abs(y - predicted) / np.sqrt(variances), axis=0)
            # The fit to all runs errs less than a fold's, so where it is the less sure of the two it overstates.
            surer = np.fmin(np.sqrt(known_mean(variances) / final.mean(axis=0)), 1)
        counts = np.isfinite(scores).sum(axis=0)
        typical = scores[np.ceil(_HELD_IN_FOLDS * counts).astype(int) - 1, np.arange(len(counts))]
        return np.where(counts > 0, surer * np.maximum(typical / 1.96, _LEAST_FACTOR), 1)
