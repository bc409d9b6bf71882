"""Small networks of neurons with learned directions, which suit compositions such as a threshold on a ratio."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from surrogate.arrays import FloatArray, IntArray
from surrogate.features.bases import Coordinate
from surrogate.inputs import Marginal

_SHARP = 0.1  # a kink is rounded over the root of this, where a gentle ramp is rounded over 1
_MEAN_ROOT = 1.35  # of 1 + u², for a standard normal u
_MOST_SKEW = 1.0  # that a logarithm may leave, where it is tried only because powers and ratios are common


def _root(t: FloatArray, rounding: float = 1.0) -> FloatArray:
    squares = t * t
    squares += rounding
    return np.sqrt(squares, out=squares)


def _ramp(t: FloatArray, rounding: float) -> FloatArray:
    values = _root(t, rounding)
    values += t
    values *= 0.5
    return values


def _soft_maximum(t: FloatArray) -> FloatArray:
    """Every neuron of the layer gives that of all their arguments."""
    top = t.max(axis=0)
    return np.broadcast_to(top + np.log(np.exp(t - top).sum(axis=0)), t.shape)


class Activation(NamedTuple):
    forward: Callable[[FloatArray], FloatArray]  # a layer's arguments t to its values h
    backward: Callable[[FloatArray, FloatArray, FloatArray], FloatArray]  # t, h and the slopes in h, to those in t


# Roots cost a third of exponentials.
ACTIVATIONS: dict[str, Activation] = {
    "step": Activation(lambda t: t / _root(t), lambda t, h, slopes: slopes * _root(t) ** -3),
    "ramp": Activation(lambda t: _ramp(t, 1.0), lambda t, h, slopes: slopes * (h / (2 * h - t))),
    "kink": Activation(lambda t: _ramp(t, _SHARP), lambda t, h, slopes: slopes * (h / (2 * h - t))),
    "vee": Activation(lambda t: _root(t) - 1, lambda t, h, slopes: slopes * (t / (h + 1))),
    "maximum": Activation(_soft_maximum, lambda t, h, slopes: slopes.sum(axis=0) * np.exp(t - h)),
}


@dataclass(frozen=True, eq=False)
class Embedding:
    """Some inputs as rows with mean 0 and variance 1: one for a number or its logarithm, and one for each label."""

    marginals: tuple[Marginal, ...]
    used: tuple[int, ...]
    coordinates: tuple[Coordinate, ...]

    @classmethod
    def of(cls, marginals: tuple[Marginal, ...], used: Sequence[int], eager_logs: bool) -> "Embedding":
        return cls(marginals, tuple(used), tuple(_coordinate(marginals[j], eager_logs) for j in used))

    @cached_property
    def owners(self) -> IntArray:
        return np.repeat(self.used, [len(self.marginals[j].labels) or 1 for j in self.used])

    def __call__(self, x: FloatArray) -> FloatArray:
        """(1 + rows, n), of which the first is constant."""
        rows: list[FloatArray] = [np.ones(len(x))]
        for j, coordinate in zip(self.used, self.coordinates, strict=True):
            if (marginal := self.marginals[j]).labels:
                order = np.argsort([str(label) for label in marginal.labels])  # the declared order must not matter
                rows += [(x[:, j] == k) - marginal.weights[k] for k in order]
            else:
                rows.append(coordinate(marginal, x[:, j]))
        return np.array(rows)


def _coordinate(marginal: Marginal, eager_logs: bool) -> Coordinate:
    def standardised(kind: str, floor: float = 0.0) -> tuple[Coordinate, float]:
        values = Coordinate(kind, floor=floor)(marginal, marginal.nodes) / (marginal.spread if kind == "value" else 1)
        mean = float(marginal.weights @ values)
        sd = float(np.sqrt(marginal.weights @ (values - mean) ** 2)) or 1.0
        unit = marginal.spread if kind == "value" else 1
        return Coordinate(kind, mean * unit, sd * unit, floor), abs(
            float(marginal.weights @ ((values - mean) / sd) ** 3)
        )

    value, skew = standardised("value")
    if marginal.labels or not (least := float(marginal.at_score(-4.5))) > 0:
        return value
    logarithm, log_skew = standardised("log", max(float(marginal.nodes[0]), least / 10))
    return logarithm if log_skew < skew or (eager_logs and marginal.low > 0 and log_skew < _MOST_SKEW) else value


def curvatures(embedded: FloatArray) -> FloatArray:
    """What a unit of warping adds to each embedded input: a steeper slope on one side, and a gentler on the other."""
    return 2 * (_root(embedded[1:]) - _MEAN_ROOT)


@dataclass(frozen=True, eq=False)
class Network:
    """Each layer reads the constant, the warped inputs and all earlier layers. The last is one linear unit.

    An input has one warping parameter for all neurons, so that a power of it costs one weight and not a neuron.
    """

    embedding: Embedding
    widths: tuple[int, ...]  # of the hidden layers
    activations: tuple[str, ...]
    links: IntArray  # the position of each link among all that the layers could have
    weights: FloatArray  # of the links, and then the warping parameters of the first so many embedded inputs

    @property
    def warpings(self) -> FloatArray:
        return self.weights[len(self.links) :]

    @cached_property
    def layers(self) -> list[FloatArray]:
        """Each (units, what they read)."""
        shapes = layer_shapes(len(self.embedding.owners), self.widths)
        dense: FloatArray = np.zeros(sum(units * read for units, read in shapes))
        layers = []
        dense[self.links] = self.weights[: len(self.links)]
        for units, read in shapes:
            layers.append(dense[: units * read].reshape(units, read))
            dense = dense[units * read :]
        return layers

    def _forward(self, embedded: FloatArray, curved: FloatArray | None = None) -> tuple[FloatArray, list[FloatArray]]:
        """All that the last layer reads, and the hidden layers' arguments."""
        states = np.empty((self.layers[-1].shape[1], embedded.shape[1]))
        arguments: list[FloatArray] = []
        states[: len(embedded)], warped = embedded, len(self.warpings)
        curved = curvatures(embedded[: 1 + warped]) if curved is None else curved[:warped]
        states[1 : 1 + warped] += self.warpings[:, None] * curved
        for layer, activation in zip(self.layers, self.activations, strict=False):
            units, read = layer.shape
            arguments.append(layer @ states[:read])
            states[read : read + units] = ACTIVATIONS[activation].forward(arguments[-1])
        return states, arguments

    def __call__(self, embedded: FloatArray, curved: FloatArray | None = None) -> FloatArray:
        """curved: the `curvatures`, where several networks share them."""
        return self.layers[-1][0] @ self._forward(embedded, curved)[0]

    def _backward(self, embedded: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The states, and the output's slopes in each warped input, each neuron's argument and itself."""
        states, arguments = self._forward(embedded)
        slopes = np.repeat(np.append(self.layers[-1], 1)[:, None], states.shape[1], axis=1)
        for layer, activation, argument in reversed(list(zip(self.layers, self.activations, arguments, strict=False))):
            units, read = layer.shape
            own = slice(read, read + units)
            slopes[own] = ACTIVATIONS[activation].backward(argument, states[own], slopes[own])
            slopes[:read] += layer.T @ slopes[own]
        return states, slopes

    def linearised(self, embedded: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The values (n,), and their Jacobian (weights, n)."""
        (states, slopes), warped = self._backward(embedded), 1 + len(self.warpings)
        unit, source = link_ends(len(embedded) - 1, self.widths)[:, self.links]
        jacobian = np.empty((len(self.weights), embedded.shape[1]))
        np.multiply(slopes[unit], states[source], out=jacobian[: len(self.links)])
        jacobian[len(self.links) :] = slopes[1:warped] * curvatures(embedded[:warped])
        return self.layers[-1][0] @ states, jacobian

    def gradients(self, embedded: FloatArray) -> FloatArray:
        """(inputs, n) slopes of the output in the embedded inputs."""
        slopes, warped = self._backward(embedded)[1][1 : len(embedded)], embedded[1 : 1 + len(self.warpings)]
        slopes[: len(warped)] *= 1 + 2 * self.warpings[:, None] * warped / _root(warped)
        return slopes

    def projections(self, embedded: FloatArray) -> FloatArray:
        """(neurons, n) arguments of the first layer: all that the hidden layers know of a point."""
        return self._forward(embedded)[1][0]


def layer_shapes(inputs: int, widths: tuple[int, ...]) -> list[tuple[int, int]]:
    return [(units, 1 + inputs + sum(widths[:k])) for k, units in enumerate((*widths, 1))]


@cache
def link_ends(inputs: int, widths: tuple[int, ...]) -> IntArray:
    """(2, possible weights): the state that each feeds, and the one that it reads. The output is the last state."""
    return np.hstack(
        [np.indices((units, read)).reshape(2, -1) + [[read], [0]] for units, read in layer_shapes(inputs, widths)]
    )
