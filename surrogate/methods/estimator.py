"""What the nine methods share: scikit-learn's conventions, users' units, several outputs and saving."""

from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from surrogate.arrays import FloatArray
from surrogate.assessment.assess import Assessment
from surrogate.errors import InputError
from surrogate.inputs import Inputs, as_inputs
from surrogate.inputs.empirical import empirical_inputs
from surrogate.inputs.frames import as_frame, as_pandas, has_header
from surrogate.inputs.limits import check_size
from surrogate.methods.archive.files import save
from surrogate.posterior.stacked import Part, StackedPosterior
from surrogate.runs.given import named_by_columns
from surrogate.runs.runs import Runs
from surrogate.runs.training import Scaling, Training
from surrogate.sensitivity.expansion import Expansion


class Estimator(RegressorMixin, BaseEstimator):
    """A method defines `__init__`, `check_options`, `_fit`, `_refit` and `stand_ins`."""

    name: ClassVar[str]
    chooses_runs: ClassVar[bool] = False
    inputs: Any
    random_state: Any

    def check_options(self, inputs: Inputs) -> None:
        """Raise InputError for an option that cannot work. This is called before any run is spent."""

    def _fit(self, training: Training) -> list[Part]:
        raise NotImplementedError

    def _refit(self, training: Training) -> list[Part]:
        """To a fold of cross-validation, starting from what `_fit` learned."""
        raise NotImplementedError

    def stand_ins(self) -> list[tuple[np.ndarray, Expansion]]:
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
        check_size(len(runs), len(runs.inputs), runs.y.shape[1])
        self.runs_, self.inputs_, self.several_, self.n_features_in_ = runs, runs.inputs, runs.several, len(runs.inputs)
        whole = isinstance(self.random_state, int | np.integer)
        self.seed_ = int(self.random_state if whole else check_random_state(self.random_state).randint(2**31))
        self.scaling_ = Scaling.of(runs.y)
        self.assessment_: Assessment | None = None  # set once the fit has been cross-validated, and saved with it
        self.chosen_settings_: list[dict[str, Any]] = []  # by validation, for each part
        self.posterior_ = StackedPosterior(self._fit(self.scaling_.training(runs)), runs.y.shape[1])
        return self

    def fit_anew(self, runs: Runs) -> Self:
        return clone(self).fit_runs(runs)

    def fit_fold(self, training: Training) -> StackedPosterior:
        return StackedPosterior(self._refit(training), self.posterior_.outputs)

    def encode(self, X: Any) -> FloatArray:
        """Encode rows in the user's units. A frame is matched by name, and an array has the columns of the fit."""
        check_is_fitted(self)
        X = as_pandas(X)
        if not (isinstance(X, pd.DataFrame | dict) or _has_labels(self.inputs_)):
            X = validate_data(self, X, reset=False, dtype=np.float64)
        frame, names = as_frame(X), getattr(self, "feature_names_in_", ())
        if not has_header(frame) and frame.shape[1] == len(names):
            frame = frame.set_axis(names, axis=1)
        return _complete(self.inputs_.encode(frame))

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Outputs at rows X (n, d), both in the user's units. return_std: also the posterior's sd of a new run."""
        x, shaped = self.encode(X), (slice(None), slice(None) if self.several_ else 0)
        mean = self.scaling_.restore(self.posterior_.mean(x))[shaped]
        return (mean, (self.scaling_.scale * np.sqrt(self.posterior_.variance(x)))[shaped]) if return_std else mean

    def save(self, path: str | PathLike[str]) -> None:
        """Write arrays and JSON that `surrogate.load` reads. The runs themselves are left out."""
        check_is_fitted(self)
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
