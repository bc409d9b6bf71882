"""What the published methods share: draw features, choose settings by validation, solve."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from surrogate.arrays import FloatArray, IntArray
from surrogate.checks import check_count, check_number
from surrogate.errors import InputError
from surrogate.features.base import Features
from surrogate.features.embedding import INPUT_MAPS, maps_differ, owners
from surrogate.fit import Fit
from surrogate.inputs import Inputs
from surrogate.methods.estimator import Estimator
from surrogate.methods.published.ridge_path import Solution, accumulate, ridge_regression, streamed_regression
from surrogate.methods.published.search import Grid, Settings, best_settings, first_guess, trial_runs
from surrogate.methods.task import Task
from surrogate.posterior.covariance import regress
from surrogate.posterior.gaussian import GaussianPosterior
from surrogate.posterior.indices import expansion_of
from surrogate.posterior.stacked import Part
from surrogate.runs.training import Training
from surrogate.sensitivity.expansion import Expansion

MAX_FEATURES = 20_000
MOST_STREAMED = 5_000  # features whose Gram matrix may be held, whatever the rows
DENSE_CELLS = 8_000_000
_MOST_CELLS = 40_000_000  # rows times features, beyond that
_MOST_WEIGHTS = 2_000_000
_COVARIANCE_ROWS = 4000  # further rows would only narrow a spread that the fit's bias already dwarfs
_CENTRING_ROWS = 512
_FIRST_NOISE = 1e-7  # over the features' prior variance; the search spans from three decades below to ten above


@dataclass(eq=False, repr=False)
class RandomBasis(TransformerMixin, Estimator):
    """A method defines `_grids`, the settings that it can vary, and `_draw`, its features for one choice of them.

    Options are dataclass fields, from which scikit-learn gets the explicit signature that it asks for.
    """

    inputs: Any = None
    _: KW_ONLY
    n_features: int | None = None
    input_map: str | None = None
    random_state: Any = 0

    most_features: ClassVar[int] = MAX_FEATURES

    def _grids(self, inputs: Inputs) -> dict[str, Grid]:
        raise NotImplementedError

    def _draw(self, inputs: Inputs, settings: Settings, rng: np.random.Generator) -> Features:
        raise NotImplementedError

    def _solve(
        self, training: Training, rng: np.random.Generator, previous: Settings | None
    ) -> tuple[Expansion, Settings]:
        """Fit outputs that lack no value. In a fold of cross-validation, `previous` are the settings for all rows."""
        raise NotImplementedError

    def _fit(self, task: Task) -> Fit:
        solved = [self._part(part, None) for part in task.training.complete_parts()]
        refit = partial(self._refit, [(columns, settings) for (columns, _), settings in solved])
        return task.fit_of_training(
            [part for part, _ in solved],
            partial(task.cross_predict, refit, task.training),
            settings=[settings for _, settings in solved],
        )

    def _refit(self, chosen: list[tuple[IntArray, Settings]], training: Training) -> list[Part]:
        return [
            self._part(part, settings)[0]
            for columns, settings in chosen
            for part in training.outputs(columns).complete_parts()
        ]

    def _part(self, training: Training, previous: Settings | None) -> tuple[Part, Settings]:
        """The method's own fit is the mean. The covariance is that of Bayesian regression on the same features."""
        rng = np.random.default_rng(self.random_state)
        expansion, settings = self._solve(training, rng, previous)
        features, sample = expansion.features, training.rows(rng.permutation(len(training.x))[:_COVARIANCE_ROWS])
        values = features.evaluate(sample.x[:_CENTRING_ROWS])
        centre, variances = values.mean(axis=0), np.full(features.count, 1 / (values.var(axis=0).sum() or 1))
        y = sample.y - sample.y.mean(axis=0)
        covariance = regress(features, variances, _FIRST_NOISE, sample.x, y, centre)[1]
        return (training.columns, GaussianPosterior(expansion, covariance, centre)), settings

    def _usual_count(self, rows: int) -> int:
        return int(np.clip(2 * rows, 200, 1000))

    def check_options(self, inputs: Inputs) -> None:
        check_count("n_features", self.n_features, 1, self.most_features, optional=True)
        if self.input_map is not None and str(self.input_map) not in INPUT_MAPS:
            raise InputError(f"input_map must be one of {', '.join(INPUT_MAPS)} or None, got {self.input_map!r}")
        if (self.n_features or 0) > _affordable(inputs):
            raise InputError(
                f"so many inputs and labels allow at most {_affordable(inputs):,} features, "
                f"got n_features={self.n_features:,}"
            )

    def _all_grids(self, inputs: Inputs, rows: int) -> dict[str, Grid]:
        usual = self._usual_count(max(rows, 10 * len(inputs.varying)))  # sparse features must reach every input
        count = int(self.n_features or min(usual, _affordable(inputs)))
        if count > MOST_STREAMED and rows * count > _MOST_CELLS:
            raise InputError(f"{rows:,} rows allow at most {MOST_STREAMED:,} features, got n_features={count:,}")
        maps = INPUT_MAPS if any(map(maps_differ, inputs.marginals)) else INPUT_MAPS[:1]
        chosen = Grid([self.input_map]) if self.input_map else Grid(maps, len(maps) - 1)
        return {"n_features": Grid([count]), **self._grids(inputs), "input_map": chosen}

    def fit(self, X: Any, y: Any = None) -> Self:
        """Without y, the features are drawn for `transform` alone, with a first guess at each open setting."""
        super().fit(X, np.zeros(len(X if hasattr(X, "__len__") else np.asarray(X))) if y is None else y)
        if y is None:
            self.holding(replace(self.fit_, scaling=replace(self.fit_.scaling, offset=np.full(1, np.nan))))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> FloatArray:
        """Ahead of a classifier in a pipeline y may be text, and the settings are then chosen for its indicators."""
        if y is not None and pd.api.types.infer_dtype(np.ravel(np.asarray(y))) == "string":
            y = pd.get_dummies(np.ravel(y), dtype=float).to_numpy()
        return self.fit(X, y).transform(X)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        check_is_fitted(self)
        if np.isnan(self.fit_.scaling.offset).all():
            raise NotFittedError(f"this {type(self).__name__} was fitted without outputs; call fit(X, y) to predict")
        return super().predict(X, return_std)

    @property
    def features_(self) -> Features:
        """Where outputs lack different rows, and so have different features, those of the first."""
        check_is_fitted(self)
        fit = self.fit_
        if fit.posterior.parts:
            return cast(Expansion, expansion_of(fit.posterior.parts[0][1])).features
        return self._draw(fit.inputs, first_guess(self._all_grids(fit.inputs, 500)), np.random.default_rng(fit.seed))

    @property
    def settings_(self) -> Settings:
        """The settings in use, given or chosen."""
        check_is_fitted(self)
        return dict(self.fit_.settings[0]) if self.fit_.settings else {}

    def transform(self, X: Any) -> FloatArray:
        """(n, features) values of the features at rows X in the user's units."""
        x = self.encode(X)
        return self.features_.evaluate(x)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array([f"{type(self).__name__.lower()}{k}" for k in range(self.features_.count)], dtype=object)

    def _drawn(self, inputs: Inputs, settings: Settings) -> Features:
        """Every candidate and every fold gets the same random numbers, so that they differ by their settings alone."""
        return self._draw(inputs, settings, np.random.default_rng(self.random_state))


@dataclass(eq=False, repr=False, kw_only=True)
class RidgeBasis(RandomBasis):
    """Solved by ridge regression, with the other settings chosen by its leave-one-out error."""

    ridge: float | None = None

    trial_rows: ClassVar[int] = 1536

    def check_options(self, inputs: Inputs) -> None:
        super().check_options(inputs)
        check_number("ridge", self.ridge, 0, 1e100)

    def _solve(
        self, training: Training, rng: np.random.Generator, previous: Settings | None
    ) -> tuple[Expansion, Settings]:
        if previous is None:
            x, y = trial_runs(training, self.trial_rows, rng)
            settings = best_settings(
                self._all_grids(training.inputs, len(training.x)),
                lambda trial: float(self._regress(training.inputs, trial, x, y)[1].loss.mean()),
            )
        else:
            settings = previous
        features, solution = self._regress(training.inputs, settings, training.x, training.y)
        settings = {**settings, "ridge": solution.ridge.tolist()}
        return Expansion(features, solution.coefficients, solution.intercept), settings

    def _regress(self, inputs: Inputs, settings: Settings, x: FloatArray, y: FloatArray) -> tuple[Features, Solution]:
        features = self._drawn(inputs, settings)
        return features, fit_ridge(features, x, y, self.ridge)


def _affordable(inputs: Inputs) -> int:
    return _MOST_WEIGHTS // max(len(owners(inputs.marginals)), 1)


def fit_ridge(
    features: Features,
    x: FloatArray,
    y: FloatArray,
    ridge: float | None,
    mixing: FloatArray | None = None,
    strain: FloatArray | None = None,
) -> Solution:
    """With `mixing` (features, r), the penalty falls on the coefficients of those r combinations of the features."""
    blocks = ((rows, values if mixing is None else values @ mixing) for rows, values in features.blocks(x))
    if len(x) * features.count <= DENSE_CELLS or len(x) <= features.count:
        solution = ridge_regression(np.vstack([values for _, values in blocks]), y, ridge, strain)
    else:
        solution = streamed_regression(accumulate(blocks, y), ridge, strain)
    return solution if mixing is None else solution._replace(coefficients=mixing @ solution.coefficients)
