"""scikit-learn's face of a method: an estimator holds options, and after `fit` one `Fit`, in the user's units."""

import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from loky import cpu_count
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data
from threadpoolctl import threadpool_limits

from surrogate.arrays import FloatArray
from surrogate.assessment.assessment import Assessment, assess
from surrogate.assessment.dependence import with_learned_dependence
from surrogate.checks import listed
from surrogate.errors import ExtrapolationWarning, InputError
from surrogate.fit import Fit
from surrogate.inputs import Inputs, as_inputs
from surrogate.inputs.empirical import empirical_inputs
from surrogate.inputs.frames import as_frame, as_pandas, has_header
from surrogate.inputs.limits import check_size
from surrogate.methods.archive.files import save
from surrogate.methods.default.method import DefaultMethod
from surrogate.methods.task import Task
from surrogate.runs.given import named_by_columns
from surrogate.runs.runs import Runs

_PRODUCT_ROWS = 512
_ROWS_FOR_A_THREAD = 16_384  # NumPy releases the interpreter's lock, and with so many rows most time is spent there


class Estimator(RegressorMixin, BaseEstimator):
    """A method defines `__init__`, `check_options` and `_fit`."""

    name: ClassVar[str]
    chooses_runs: ClassVar[bool] = False
    inputs: Any
    random_state: Any
    fit_: Fit
    assessment_: Assessment | None  # once the fit has been asked for its indices; it is then saved too

    @property
    def reduces(self) -> bool:
        """Whether many outputs are fitted through a few components."""
        return False

    def check_options(self, inputs: Inputs) -> None:
        """Raise InputError for an option that cannot work. This is called before any run is spent."""

    def _fit(self, task: Task) -> Fit:
        raise NotImplementedError

    def fit_runs(self, runs: Runs) -> Fit:
        """It leaves this estimator as it is. The fit gets a copy of the options, with a seed that stays."""
        self.check_options(runs.inputs)
        check_size(len(runs), len(runs.inputs), runs.y.shape[1], self.reduces)
        whole = isinstance(self.random_state, int | np.integer)
        seed = int(self.random_state if whole else check_random_state(self.random_state).randint(2**31))
        method = clone(self).set_params(random_state=seed)
        return method._fit(Task.of(method, seed, runs))

    def fit_products(self, runs: Runs) -> Fit:
        rows = np.random.default_rng(self.random_state).permutation(np.lexsort(runs.x.T))[:_PRODUCT_ROWS]
        return DefaultMethod(members=()).fit(Task.of(self, self.random_state, runs.rows(rows)))

    def holding(self, fit: Fit, assessment: Assessment | None = None) -> Self:
        self.fit_, self.assessment_, self.n_features_in_ = fit, assessment, len(fit.inputs)
        return self

    def assessed(self, learns_dependence: bool) -> tuple[Assessment, list[str]]:
        """With the warnings of learning the dependence among undeclared inputs, if that is done now."""
        warnings: list[str] = []
        if self.assessment_ is None:
            if learns_dependence and self.fit_.inputs.undeclared and len(self.fit_.runs):
                inputs, warnings = with_learned_dependence(self.fit_.runs)
                self.fit_ = self.fit_.declared(inputs)
            self.assessment_ = assess(self.fit_)
        return self.assessment_, warnings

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
        self.holding(self.fit_runs(Runs.of(inputs, x, y)))
        if isinstance(X, pd.DataFrame) and has_header(X):
            self.feature_names_in_ = np.array([name for name in map(str, X) if name in inputs.names], dtype=object)
        return self

    def encode(self, X: Any) -> FloatArray:
        """Encode rows in the user's units. A frame is matched by name, and an array has the columns of the fit."""
        check_is_fitted(self)
        X, names = as_pandas(X), getattr(self, "feature_names_in_", ())
        if not (isinstance(X, pd.DataFrame | dict) or _has_labels(self.fit_.inputs)):
            X = validate_data(self, X, reset=False, dtype=np.float64)
            if not len(names):  # numbers in the inputs' order are encoded as they are
                return X
        frame = as_frame(X)
        if not has_header(frame) and frame.shape[1] == len(names):
            frame = frame.set_axis(names, axis=1)
        return _complete(self.fit_.inputs.encode(frame))

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Outputs at rows X (n, d), both in the user's units. return_std: also the sd of a new run about them.

        Outside the inputs' ranges it warns, follows the trend, and lets the sd grow.
        """
        x, fit = self.encode(X), self.fit_
        self._mind_range(x)
        shaped = slice(None), slice(None) if fit.runs.several else 0
        mean = fit.restore(_on_all_cores(fit.mean, x))
        if fit.mapped:
            mean[_on_all_cores(fit.undefined, x) > 0] = np.nan
        mean = mean[shaped]
        if not return_std:
            return mean
        return mean, (
            fit.scaling.scale * np.sqrt(fit.with_local_noise(_on_all_cores(fit.variance, x), x, fit.sd_factors))
        )[shaped]

    def _mind_range(self, x: FloatArray) -> None:
        if (outside := self.fit_.continued.ranges.outside(x)).any():
            names = (repr(self.fit_.inputs.names[j]) for j in np.flatnonzero(outside.any(axis=0)).tolist())
            warnings.warn(
                f"{outside.any(axis=1).sum()} of {len(x)} rows lie outside the range that the surrogate was fitted "
                f"for, in {listed(names)}. It only extrapolates a trend there; return_std=True says how unsurely.",
                ExtrapolationWarning,
                stacklevel=3,
            )

    def save(self, path: str | PathLike[str]) -> None:
        """Write arrays and JSON that `surrogate.load` reads. It holds no table of runs."""
        check_is_fitted(self)
        save(self, path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def estimator_of(assessment: Assessment) -> Estimator:
    """For the user, of the fit that was assessed."""
    return clone(assessment.fit.method).holding(assessment.fit, assessment)


def _on_all_cores(function: Callable[[FloatArray], FloatArray], x: FloatArray) -> FloatArray:
    if len(x) < 2 * _ROWS_FOR_A_THREAD:
        return function(x)
    function(x[:1])  # so that what it caches is found once
    with threadpool_limits(1), ThreadPoolExecutor(cpu_count()) as threads:
        return np.concatenate(list(threads.map(function, np.array_split(x, len(x) // _ROWS_FOR_A_THREAD))))


def _has_labels(inputs: Inputs | None) -> bool:
    return inputs is not None and any(marginal.labels for marginal in inputs.marginals)


def _complete(x: FloatArray) -> FloatArray:
    if not np.isfinite(x).all():
        row, column = np.argwhere(~np.isfinite(x))[0]
        raise InputError(f"x holds NaN or inf at position [{row}, {column}]; drop that row")
    return x
