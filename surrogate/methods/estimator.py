"""What the nine methods share: scikit-learn's conventions, users' units, several outputs and saving."""

import warnings
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from surrogate.arrays import FloatArray, IntArray
from surrogate.assessment.assessment import Assessment
from surrogate.assessment.cross_validation import sd_factors
from surrogate.assessment.folds import Split, folds
from surrogate.assessment.representatives import Representatives
from surrogate.checks import listed
from surrogate.errors import ExtrapolationWarning, InputError
from surrogate.inputs import Inputs, as_inputs
from surrogate.inputs.empirical import empirical_inputs
from surrogate.inputs.frames import as_frame, as_pandas, has_header
from surrogate.inputs.limits import MOST_ASSESSED, check_size
from surrogate.inputs.ranges import Ranges, covering
from surrogate.methods.archive.files import save
from surrogate.methods.noise import learn_noise
from surrogate.posterior.components import ComponentPosterior
from surrogate.posterior.continued import Continued
from surrogate.posterior.stacked import Part, StackedPosterior, among
from surrogate.runs.given import named_by_columns
from surrogate.runs.runs import Runs
from surrogate.runs.training import Scaling, Training
from surrogate.sensitivity.expansion import Expansion

_LEAST_NOISE = 0.01  # of its mean variance
_MOST_IN_A_FOLD = 25_000  # rows; more would barely lower the error


class Estimator(RegressorMixin, BaseEstimator):
    """A method defines `__init__`, `check_options`, `_fit`, which also sets `stand_ins_`, and `_held_out`."""

    name: ClassVar[str]
    chooses_runs: ClassVar[bool] = False
    inputs: Any
    random_state: Any

    @property
    def reduces(self) -> bool:
        """Whether many outputs are fitted through a few components."""
        return False

    def check_options(self, inputs: Inputs) -> None:
        """Raise InputError for an option that cannot work. This is called before any run is spent."""

    def _fit(self, training: Training) -> list[Part]:
        raise NotImplementedError

    def _held_out(self, training: Training, splits: list[Split]) -> FloatArray:
        """As `_cross_predict` gives it."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        X, y = as_pandas(X), as_pandas(y)
        inputs = None if self.inputs is None else as_inputs(self.inputs)
        if isinstance(X, pd.DataFrame) or _has_labels(inputs):
            y = validate_data(self, y=y, multi_output=True, y_numeric=True)
        else:
            X, y = validate_data(self, X, y, multi_output=True, y_numeric=True, dtype=np.float64)
        inputs = named_by_columns(inputs, as_frame(X)) if inputs else empirical_inputs(as_frame(X))
        x = _complete(inputs.encode(X))
        if len(x) != len(y):
            raise InputError(f"x has {len(x)} rows and y has {len(y)}; both need one row for each run")
        try:
            y = np.asarray(y, float)
        except ValueError as error:
            raise InputError(f"y must hold numbers: {error}") from None
        self.fit_runs(Runs.of(inputs, x, y))
        if isinstance(X, pd.DataFrame) and has_header(X):
            self.feature_names_in_ = np.array([name for name in map(str, X) if name in inputs.names], dtype=object)
        return self

    def fit_runs(self, runs: Runs) -> Self:
        self.check_options(runs.inputs)
        check_size(len(runs), len(runs.inputs), runs.y.shape[1], self.reduces)
        self.inputs_, self.several_, self.n_features_in_ = runs.inputs, runs.several, len(runs.inputs)
        # The features are built for the basis, which is the inputs unless runs from elsewhere lie outside those.
        self.basis_ = covering(runs.inputs, runs.x[runs.foreign]) if runs.foreign.any() else runs.inputs
        self.runs_ = runs = replace(runs, inputs=self.basis_)
        whole = isinstance(self.random_state, int | np.integer)
        self.seed_ = int(self.random_state if whole else check_random_state(self.random_state).randint(2**31))
        self.scaling_ = Scaling.of(runs.y, runs.stochastic)
        self.assessment_: Assessment | None = None  # set once the fit has been cross-validated, and saved with it
        self.held_out_: FloatArray | None = None  # these two are found when they are first needed
        self.sd_factors_: FloatArray | None = None
        self.ranges_ = Ranges.of(runs.inputs)
        self.parts_held_out_: list[FloatArray] = []  # in a reduced fit, for each part or its core
        self.stand_ins_: list[tuple[IntArray, Expansion]] = []
        self.chosen_settings_: list[dict[str, Any]] = []  # by validation, for each part
        self.noise_: StackedPosterior | None = None  # the noise's variance over its mean, less 1
        self._fit_posterior()
        return self

    def _fit_posterior(self) -> None:
        runs = self.runs_
        self._misses: FloatArray | None = None
        if runs.stochastic and (training := self._training()).y.size and runs.inputs.varying:
            y = self.scaling_.standardise(runs.y)[:, training.columns]
            parts, self._misses = learn_noise(training, y, runs.repeats[1], runs.adaptive, self.seed_)
            self.noise_ = StackedPosterior(parts, runs.y.shape[1])
        self.posterior_ = StackedPosterior(self._fit(self._training()), runs.y.shape[1])

    def _training(self) -> Training:
        return replace(self.scaling_.training(self.runs_), misses=self._misses)

    def noise_shape(self, x: FloatArray, columns: IntArray | None = None) -> FloatArray:
        if self.noise_ is None:
            return np.ones((len(x), len(self.scaling_.scale if columns is None else columns)))
        noise = self.noise_ if columns is None else self.noise_.only(columns)
        return np.maximum(1 + noise.mean(np.clip(x, *self.ranges_.ends)), _LEAST_NOISE)

    def only(self, columns: IntArray) -> Self:
        own, noise = copy(self), self.noise_
        own.posterior_, own.noise_ = self.posterior_.only(columns), noise and noise.only(columns)
        own.scaling_, own.assessment_ = (
            self.scaling_.columns(columns),
            self.assessment_ and self.assessment_.only(columns),
        )
        own.sd_factors_ = None if self.sd_factors_ is None else self.sd_factors_[columns]
        if hasattr(self, "runs_"):
            own.runs_, own.stand_ins_ = self.runs_.outputs(columns), among(self.stand_ins_, columns)
            pairs = zip(self.posterior_.parts, self.parts_held_out_, strict=False)
            own.parts_held_out_ = [held_out for (each, _), held_out in pairs if np.isin(each, columns).any()]
            if not own.parts_held_out_:
                own.held_out_ = (
                    np.zeros((2, *own.runs_.y.shape)) if self.parts_held_out_ else self.held_out()[..., columns]
                )
        return own

    @property
    def reduced(self) -> bool:
        return any(isinstance(part, ComponentPosterior) for _, part in self.posterior_.parts)

    def representatives(self) -> Representatives | None:
        if not self.reduced or self.posterior_.outputs <= MOST_ASSESSED:
            return None
        return Representatives.of(self.posterior_, self.scaling_)

    def stand_ins(self) -> list[tuple[IntArray, Expansion]]:
        reduced = [(columns, part) for columns, part in self.posterior_.parts if isinstance(part, ComponentPosterior)]
        return [*self.stand_ins_, *((columns, part.expansion) for columns, part in reduced)]

    def fit_anew(self, runs: Runs) -> Self:
        return clone(self).fit_runs(runs)

    def held_out(self) -> FloatArray:
        if self.parts_held_out_:  # what this gives is not kept, as it is twice the size of the runs
            lifted = np.zeros((2, *self.runs_.y.shape))
            for (columns, part), own in zip(self.posterior_.parts, self.parts_held_out_, strict=True):
                lifted[..., columns] = part.lifted(*own) if isinstance(part, ComponentPosterior) else own
            return lifted
        if self.held_out_ is None:
            training = self._training()
            found = np.zeros((2, len(training.x), self.posterior_.outputs))
            found[..., training.columns] = self._held_out(training, self._splits(training))
            self.held_out_ = found[:, self.runs_.repeats[1]]
            self.held_out_[1] = self._with_noise(self.held_out_[1], self.runs_.x)
        return self.held_out_

    def _with_noise(self, variance: FloatArray, x: FloatArray, factors: FloatArray | float = 1) -> FloatArray:
        """A posterior's variance holds the same noise everywhere, in place of which goes that at x."""
        if self.noise_ is None:
            return variance
        noise = np.minimum(factors**2 * self.posterior_.traits.noise, variance)
        return variance + noise * (self.noise_shape(x) - 1)

    def sd_factors(self) -> FloatArray:
        if self.sd_factors_ is None:
            few = self.representatives()
            self.sd_factors_ = sd_factors(self.only(few.chosen))[few.nearest()[0]] if few else sd_factors(self)
        return self.sd_factors_

    def _splits(self, training: Training) -> list[Split]:
        good = np.count_nonzero(np.isfinite(training.y), axis=1) > 0
        if self.runs_.exhaustive or not good.any():  # the error at the runs is then the error everywhere
            return [(good, good)] if good.any() else []
        splits = np.zeros((2, len(good)), bool)
        found = []
        for split in folds(training.x[good], training.inputs, self.seed_):
            splits[:, good] = split
            found.append((splits[0].copy(), splits[1].copy()))
        return found

    def _cross_predict(
        self, fit: Callable[[Training], list[Part]], training: Training, splits: list[Split]
    ) -> FloatArray:
        """(2, n, k): means and variances of the training outputs at held-out rows; NaN where none is."""
        found = np.full((2, *training.y.shape), np.nan)
        for kept, held in splits:
            rows = np.flatnonzero(kept)
            if len(rows) > _MOST_IN_A_FOLD:
                rows = np.random.default_rng(self.seed_).permutation(rows)[:_MOST_IN_A_FOLD]
            posterior, x = StackedPosterior(fit(training.rows(rows)), len(self.scaling_.scale)), training.x[held]
            found[:, held] = np.array([posterior.mean(x), posterior.variance(x)])[..., training.columns]
        return found

    def encode(self, X: Any) -> FloatArray:
        """Encode rows in the user's units. A frame is matched by name, and an array has the columns of the fit."""
        check_is_fitted(self)
        X, names = as_pandas(X), getattr(self, "feature_names_in_", ())
        if not (isinstance(X, pd.DataFrame | dict) or _has_labels(self.inputs_)):
            X = validate_data(self, X, reset=False, dtype=np.float64)
            if not len(names):  # numbers in the inputs' order are encoded as they are
                return X
        frame = as_frame(X)
        if not has_header(frame) and frame.shape[1] == len(names):
            frame = frame.set_axis(names, axis=1)
        return _complete(self.inputs_.encode(frame))

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Outputs at rows X (n, d), both in the user's units. return_std: also the sd of a new run about them.

        Outside the inputs' ranges it warns, follows the trend, and lets the sd grow.
        """
        x, shaped = self.encode(X), (slice(None), slice(None) if self.several_ else 0)
        self._mind_range(x)
        posterior = Continued(self.posterior_, self.ranges_)
        mean = self.restore(posterior.mean(x))[shaped]
        if not return_std:
            return mean
        variance = self._with_noise(posterior.variance(x, self.sd_factors()), x, self.sd_factors())
        return mean, (self.scaling_.scale * np.sqrt(variance))[shaped]

    def _mind_range(self, x: FloatArray) -> None:
        if (outside := self.ranges_.outside(x)).any():
            names = (repr(self.inputs_.names[j]) for j in np.flatnonzero(outside.any(axis=0)).tolist())
            warnings.warn(
                f"{outside.any(axis=1).sum()} of {len(x)} rows lie outside the range that the surrogate was fitted "
                f"for, in {listed(names)}. It only extrapolates a trend there; return_std=True says how unsurely.",
                ExtrapolationWarning,
                stacklevel=3,
            )

    def restore(self, standardised: FloatArray) -> FloatArray:
        """Predictions in the user's units."""
        return self.scaling_.predicted(standardised, lambda: self.posterior_.traits.noise)

    def save(self, path: str | PathLike[str]) -> None:
        """Write arrays and JSON that `surrogate.load` reads. It holds no table of runs."""
        check_is_fitted(self)
        self.sd_factors()
        save(self, path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _has_labels(inputs: Inputs | None) -> bool:
    return inputs is not None and any(marginal.labels for marginal in inputs.marginals)


def _complete(x: FloatArray) -> FloatArray:
    if not np.isfinite(x).all():
        row, column = np.argwhere(~np.isfinite(x))[0]
        raise InputError(f"x holds NaN or inf at position [{row}, {column}]; drop that row")
    return x
