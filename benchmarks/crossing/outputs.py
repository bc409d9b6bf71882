"""The kinds of output, each built on random functions that no surrogate fits exactly."""

import numpy as np

# Of an input in sds from its mean. The first three are smooth; then come a kink, a threshold and a steep step.
SHAPES = (
    lambda z: np.tanh(z),
    lambda z: np.sin(1.3 * z),
    lambda z: np.logaddexp(0, 2 * z) / 2,
    lambda z: np.abs(z + 0.7),
    lambda z: np.maximum(z, -0.3),
    lambda z: 0.5 * z + 0.4 * np.tanh(4 * z),
)
RIPPLE = 0.03  # detail that is too fine for the runs, as a solver's mesh leaves


class RandomFunction:
    """An effect of each input, an interaction, a ridge across all of them and a ripple. Its sd is near 1."""

    def __init__(self, truth, rng):
        size = len(truth.names)
        self.centre, self.scale = np.transpose([(law.mean(), law.std()) for law in truth.marginals.values()])
        self.shapes, self.ridge = rng.choice(SHAPES, size), rng.choice(SHAPES)
        self.weights = rng.choice([-1, 1], size) * rng.permutation(np.linspace(1, 0.3, size))
        self.pair, self.interaction = rng.choice(size, 2, replace=False), rng.uniform(0.2, 0.5)
        self.direction, self.frequencies = rng.normal(0, size**-0.5, size), rng.normal(0, 6, size)
        pilot = self._unscaled(truth.sample(4096, rng).to_numpy())
        self.mean, self.sd = pilot.mean(), pilot.std()

    def _unscaled(self, x):
        z = (x - self.centre) / self.scale
        effects = np.column_stack([shape(column) for shape, column in zip(self.shapes, z.T, strict=True)])
        interaction = self.interaction * z[:, self.pair[0]] * np.tanh(z[:, self.pair[1]])
        ridge, ripple = 0.4 * self.ridge(z @ self.direction), RIPPLE * np.sin(z @ self.frequencies)
        return effects @ self.weights + interaction + ridge + ripple

    def __call__(self, x):
        return (self._unscaled(x) - self.mean) / self.sd


class Scalar:
    """A positive, skewed number. `mean` is the mean response at the rows x, and `run` gives one run of each."""

    noisy = False
    runs, rows = 128, 500  # of a study, and of a table
    scored = {"y": 0}  # the outputs that are asked about, and their columns
    options = {}  # of the analysis

    def __init__(self, truth, rng):
        self.function, self.skew = RandomFunction(truth, rng), rng.uniform(0.05, 0.25)

    def mean(self, x):
        return 10 * np.exp(self.skew * self.function(x))

    def run(self, x, rng):
        return self.mean(x)

    def returned(self, x, rng):
        """What the analysis is given of those runs."""
        return self.run(x, rng)


class Series(Scalar):
    """It relaxes from one function of the inputs to another, at a rate that a third sets."""

    times = np.linspace(0.2, 3, 16)
    scored = {"y[1]": 1, "y[12]": 12}

    def __init__(self, truth, rng):
        self.start, self.end, self.rate = (RandomFunction(truth, rng) for _ in range(3))

    def mean(self, x):
        left = np.exp(-np.outer(np.exp(0.15 * self.rate(x)), self.times))
        return left * (8 + self.start(x))[:, None] + (1 - left) * (5 + self.end(x))[:, None]


class Stochastic(Scalar):
    """Its noise is normal or skewed, and its size varies with the inputs."""

    noisy = True
    runs, rows = 384, 800

    def __init__(self, truth, rng):
        super().__init__(truth, rng)
        self.loudness, self.noise_sd = RandomFunction(truth, rng), 10 * self.skew * rng.uniform(0.15, 0.4)
        self.gamma_shape = rng.choice([3, 10, 1000])  # the last is all but normal

    def run(self, x, rng):
        noise = (rng.gamma(self.gamma_shape, size=len(x)) - self.gamma_shape) / np.sqrt(self.gamma_shape)
        return self.mean(x) + self.noise_sd * np.exp(0.4 * np.tanh(self.loudness(x))) * noise


class Counts(Scalar):
    """Poisson or negative binomial, with a typical mean of 20 to 60 and a few runs near 0."""

    noisy = True
    runs, rows = 512, 800

    def __init__(self, truth, rng):
        self.function, self.typical = RandomFunction(truth, rng), np.exp(rng.uniform(np.log(20), np.log(60)))
        self.dispersion = rng.choice([0, 0.005])  # the squared coefficient of variation of the Poisson mean

    def mean(self, x):
        return self.typical * np.logaddexp(0, 2 + 1.6 * self.function(x)) / 2

    def run(self, x, rng):
        mixing = rng.gamma(1 / self.dispersion, self.dispersion, len(x)) if self.dispersion else 1
        return rng.poisson(self.mean(x) * mixing).astype(float)


class Derived(Scalar):
    """The largest of three skewed numbers, which the analysis is given."""

    scored = {"worst": 0}
    options = {"derived": {"worst": "max(y)"}}

    def __init__(self, truth, rng):
        self.members = [Scalar(truth, rng) for _ in range(3)]

    def mean(self, x):
        return self.returned(x, None).max(axis=1)

    def returned(self, x, rng):
        return np.column_stack([each.mean(x) for each in self.members])


OUTPUTS = {"scalar": Scalar, "series": Series, "stochastic": Stochastic, "counts": Counts, "derived": Derived}
