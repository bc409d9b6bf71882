"""The default method."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
from threadpoolctl import threadpool_limits

from surrogate.checks import check_count
from surrogate.features.structure import read_structure
from surrogate.inputs import Inputs
from surrogate.methods.default.learning import Learned, dictionary_for, learn
from surrogate.methods.default.sharing import shared_priors
from surrogate.methods.estimator import Estimator
from surrogate.posterior.gaussian import PointEstimate
from surrogate.posterior.stacked import Part
from surrogate.runs.training import Training
from surrogate.sensitivity.expansion import Expansion

_MOST_FEATURES = 20_000


class AdaptiveFeatures(Estimator):
    """Sparse orthonormal features, whose prior variances are learned from the runs.

    n_features: a ceiling on the features; by default 4,000, or 2,000 past 1,500 rows.
    max_order, interactions: the largest number of inputs that interact, or the sets of inputs that may.
    """

    name = "auto"
    chooses_runs = True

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
        check_count("n_features", self.n_features, 2, _MOST_FEATURES, optional=True)

    def _fit(self, training: Training) -> list[Part]:
        self.kernels_: list[Learned] = []
        if not len(training.columns) or not training.inputs.varying:
            return []
        structure = read_structure(self.max_order, self.interactions, training.inputs.names)
        parts: list[Part] = []
        with threadpool_limits(1):  # threads only slow matrices this small, and would change the rounding
            dictionary = dictionary_for(training)
            for members, blend in shared_priors(training.y):
                kernel = learn(dictionary, structure, training, training.columns[members], blend, self.seed_)
                own = kernel.fit(training, self.n_features, exact=True)
                # A transform is not worth it if the way back loses more than a fit without it does.
                if kernel.optimum.warping and not own[0][1].traits.misfit[0] <= 2 * kernel.plain.error:
                    kernel = replace(kernel, optimum=kernel.plain)
                    own = kernel.fit(training, self.n_features, exact=True)
                self.kernels_.append(kernel)
                parts += own
        return parts

    def _refit(self, training: Training) -> list[Part]:
        with threadpool_limits(1):
            fits = [kernel.again(training).fit(training, self.n_features, exact=False) for kernel in self.kernels_]
        return [part for parts in fits for part in parts]

    def stand_ins(self) -> list[tuple[np.ndarray, Expansion]]:
        return [(columns, cast(PointEstimate, part).expansion) for columns, part in self.posterior_.parts]
