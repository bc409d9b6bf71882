"""The default method."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from surrogate.arrays import FloatArray
from surrogate.errors import InputError
from surrogate.features.structure import read_structure
from surrogate.fitting.estimator import Estimator
from surrogate.fitting.expansion import Expansion, Training
from surrogate.fitting.learned.learning import Latent, Learned, dictionary_for, learn
from surrogate.fitting.learned.sharing import shared_laws
from surrogate.fitting.learned.unwarp import unwarp
from surrogate.inputs import Inputs

_MOST_FEATURES = 20_000


class AdaptiveFeatures(Estimator):
    """Sparse orthonormal features, from a sampling law that is learned from the runs.

    n_features: a ceiling on the features; by default 4,000, or 2,000 past 1,500 rows.
    max_order, interactions: the largest number of inputs that interact, or the sets of inputs that may.
    """

    name = "auto"

    def __init__(
        self,
        inputs: Any = None,
        *,
        n_features: int | None = None,
        max_order: int | None = None,
        interactions: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.inputs = inputs
        self.n_features = n_features
        self.max_order = max_order
        self.interactions = interactions
        self.random_state = random_state

    def check_options(self, inputs: Inputs) -> None:
        read_structure(self.max_order, self.interactions, inputs.names)
        count = self.n_features
        if count is not None and not (isinstance(count, Integral) and 2 <= count <= _MOST_FEATURES):
            raise InputError(f"n_features must be a whole number from 2 to {_MOST_FEATURES:,}, got {count!r}")

    def _expansions(self, training: Training) -> list[Expansion]:
        self.laws_: list[Learned] = []
        self.latents_: list[Latent] = []
        if not len(training.columns) or not training.inputs.varying:
            return []
        structure = read_structure(self.max_order, self.interactions, training.inputs.names)
        expansions: list[Expansion] = []
        with threadpool_limits(1):  # threads only slow matrices this small, and would change the rounding
            dictionary = dictionary_for(training)
            for members, blend in shared_laws(training.y):
                law = learn(dictionary, structure, training, training.columns[members], blend, self.seed_)
                expansions += self._fit_law(law, training)
        return expansions

    def _fit_law(self, law: Learned, training: Training) -> list[Expansion]:
        latents = law.fit(training, self.n_features)
        expansions = [self._expansion(latent) for latent in latents]
        # A transform is not worth it if the way back loses more than a fit without it does.
        if law.optimum.bend and not expansions[0].settings["misfit"] <= 2 * law.plain.error:
            return self._fit_law(replace(law, optimum=law.plain), training)
        self.laws_.append(law)
        self.latents_ += latents
        return expansions

    def _expansion(self, latent: Latent) -> Expansion:
        coefficients = latent.posterior.mean
        if latent.warp is None:
            return Expansion(latent.features, coefficients, np.zeros(len(latent.columns)), latent.columns)
        x = self.x_[np.isfinite(self.y_[:, latent.columns[0]])]
        features, weights, misfit = unwarp(latent.features, coefficients[:, 0], latent.warp, x, self.seed_)
        return Expansion(features, weights[:, None], np.array([latent.warp.origin]), latent.columns, {"misfit": misfit})

    def predict_fold(self, training: Training, x: FloatArray) -> tuple[FloatArray, FloatArray | None]:
        mean, variance = np.zeros((2, len(x), len(self.scaling_.scale)))
        with threadpool_limits(1):
            for law in self.laws_:
                for latent in law.again(training).fit(training, self.n_features):
                    mean[:, latent.columns], variance[:, latent.columns] = latent.predict(x)
        return mean, variance
