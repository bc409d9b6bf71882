"""What the nine methods share: scikit-learn's conventions, users' units, several outputs and saving."""

from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from surrogate.arrays import FloatArray
from surrogate.errors import InputError
from surrogate.fitting.expansion import Expansion, Training, predict_all
from surrogate.fitting.scaling import Scaling
from surrogate.inputs import Inputs, as_inputs
from surrogate.inputs.empirical import empirical_inputs
from surrogate.inputs.frames import as_frame, as_pandas, has_header
from surrogate.inputs.given import named_by_columns
from surrogate.inputs.limits import check_size


class Estimator(RegressorMixin, BaseEstimator):
    """A method defines `__init__`, `check_options` and `_solve`."""

    name: ClassVar[str]
    inputs: Any
    random_state: Any

    def check_options(self, inputs: Inputs) -> None:
        """Raise InputError for an option that cannot work. This is called before any run is spent."""

    def _solve(self, training: Training, rng: np.random.Generator, previous: Expansion | None) -> Expansion:
        """Fit outputs that lack no value. In a fold of cross-validation, `previous` is the fit to all rows."""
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
        self.fit_codes(inputs, x, y)
        if isinstance(X, pd.DataFrame) and has_header(X):
            self.feature_names_in_ = np.array([name for name in map(str, X) if name in inputs.names], dtype=object)
        return self

    def fit_codes(self, inputs: Inputs, x: FloatArray, y: FloatArray) -> Self:
        """Fit checked codes x (n, d) to y, (n,) or (n, m), in which NaN marks a missing value."""
        self.check_options(inputs)
        self.inputs_, self.n_features_in_, self.several_ = inputs, len(inputs), y.ndim == 2
        self.x_, self.y_ = x, np.where(np.isfinite(y), y, np.nan).reshape(len(y), -1)
        check_size(len(x), len(inputs), self.y_.shape[1])
        whole = isinstance(self.random_state, int | np.integer)
        self.seed_ = int(self.random_state if whole else check_random_state(self.random_state).randint(2**31))
        self.scaling_ = Scaling.of(self.y_)
        self.assessment_: Any = None  # set once the fit has been cross-validated, and saved with it
        self.expansions_ = self._expansions(self.scaling_.training(inputs, x, self.y_))
        return self

    def _expansions(self, training: Training) -> list[Expansion]:
        return [self._solve(part, np.random.default_rng(self.seed_), None) for part in training.complete_parts()]

    def predict_fold(self, training: Training, x: FloatArray) -> tuple[FloatArray, FloatArray | None]:
        """Refit to some of the runs, and return standardised predictions (n, m), with their variances if known."""
        refits = [
            self._solve(part, np.random.default_rng(self.seed_), previous)
            for previous in self.expansions_
            for part in training.outputs(np.isin(training.columns, previous.columns)).complete_parts()
        ]
        return predict_all(refits, x, len(self.scaling_.scale)), None

    def encode(self, X: Any) -> FloatArray:
        """Codes of rows in the user's units. A frame is matched by name, and an array has the columns of the fit."""
        check_is_fitted(self)
        X = as_pandas(X)
        if not (isinstance(X, pd.DataFrame | dict) or _has_labels(self.inputs_)):
            X = validate_data(self, X, reset=False, dtype=np.float64)
        frame, names = as_frame(X), getattr(self, "feature_names_in_", ())
        if not has_header(frame) and frame.shape[1] == len(names):
            frame = frame.set_axis(names, axis=1)
        return _complete(self.inputs_.encode(frame))

    def predict(self, X: Any) -> FloatArray:
        """Outputs at rows X (n, d), both in the user's units."""
        x = self.encode(X)
        predicted = self.scaling_.restore(predict_all(self.expansions_, x, len(self.scaling_.scale)))
        return predicted if self.several_ else predicted[:, 0]

    def save(self, path: str | PathLike[str]) -> None:
        """Write arrays and JSON that `surrogate.load` reads. The runs themselves are left out."""
        from surrogate.fitting.archive import save

        check_is_fitted(self)
        save(self, path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _has_labels(inputs: Inputs | None) -> bool:
    return inputs is not None and any(law.labels for law in inputs.marginals)


def _complete(x: FloatArray) -> FloatArray:
    if not np.isfinite(x).all():
        row, column = np.argwhere(~np.isfinite(x))[0]
        raise InputError(f"x holds NaN or inf at position [{row}, {column}]; drop that row")
    return x
