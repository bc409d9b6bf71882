"""A further member of the default method needs only a posterior's five members to get indices."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

import surrogate
from surrogate.inputs import as_inputs
from surrogate.inputs.design import sobol_points
from surrogate.posterior.protocol import Posterior, Traits

INPUTS = as_inputs([stats.uniform()] * 3)
X = sobol_points(INPUTS, 0, 0, 48)
NOISE = 1e-8


@dataclass(frozen=True, eq=False)
class LargerOfTwo(Posterior):
    line: np.polynomial.Polynomial

    def mean(self, x):
        return self.line(x[:, :2].max(axis=1, keepdims=True))

    def variance(self, x):
        return np.full((len(x), 1), NOISE)

    def draw(self, count, rng):
        return lambda x: self.mean(x)[..., None].repeat(count, axis=2)

    def linearise(self, inputs, points, rng):
        yield from ()

    @property
    def traits(self):
        return Traits(np.array([NOISE]), np.zeros(1), np.zeros(1))


class Member:
    def __init__(self, start):
        self.x, self.y, self.splits = start.training.x, start.training.y[:, 0], start.splits

    def fitted(self, rows):
        return LargerOfTwo(np.polynomial.Polynomial.fit(self.x[rows, :2].max(axis=1), self.y[rows], 1))

    def add(self, count):
        pass

    def held_out(self):
        found = np.zeros((3, len(self.x)))
        for kept, held in self.splits:
            found[0, held], found[1, held] = self.fitted(kept).mean(self.x[held])[:, 0], NOISE
        return found

    def finish(self, most):
        return self.fitted(slice(None)), NOISE


class WithMember(surrogate.AdaptiveFeatures):
    members = (lambda start: [Member(start)],)


def test_a_member_that_fits_takes_over_and_gets_its_indices():
    result = surrogate.analyze_data(X, X[:, :2].max(axis=1), INPUTS, method=WithMember())
    assert result.reliable and result.error < 1e-6
    assert [result.first_order, result.total_order] == pytest.approx(np.array([[2, 2, 0], [3, 3, 0]]) / 5, abs=0.002)
    assert result.what_if({"x2": 0.0}).total_order == pytest.approx([1, 0, 0], abs=1e-6)


def test_one_that_does_not_is_left_out():
    y = np.abs(X[:, 0] - 0.4) + X[:, 2]
    (_, posterior), *_ = WithMember(INPUTS).fit(X, y).fit_.posterior.parts
    assert not hasattr(posterior, "components")
