"""Maximise the posterior of a kernel's log variances, by Newton steps on the average information."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import linalg, sparse

from surrogate.arrays import FloatArray
from surrogate.methods.process.prior import PRIOR
from surrogate.posterior.warp import LEAST_WARPING, MOST_WARPING, warped


class Covariance(Protocol):
    """The covariance K of the runs at some standard normal parameters."""

    matrix: FloatArray  # without the noise
    noise: float
    noise_variances: FloatArray | float  # each run's noise, in units of that

    def slopes(self, inverse: FloatArray, alpha: FloatArray) -> tuple[FloatArray, FloatArray, sparse.csr_array]:
        """For each log variance: ∂K α (logs, n), the trace of K⁻¹ ∂K, and its slopes (logs, parameters)."""
        ...


@dataclass(frozen=True, eq=False)
class Optimum:
    parameters: FloatArray
    warping: float
    loss: float
    noise: float
    error: float  # leave-one-out, on the transformed scale


def maximise(
    covariance: Callable[[FloatArray], Covariance],
    y: FloatArray,
    parameters: FloatArray,
    warping: float,
    *,
    steps: int,
    tolerance: float,
) -> Optimum:
    """The output transform's warping is learned too, unless it starts at 0. The search ends if it straightens out."""
    point, damping = _Point(covariance(parameters), y, parameters, warping), 0.5
    for _ in range(steps if np.isfinite(point.loss) else 0):
        newton = _Newton(point, y)
        for _ in range(6):
            step, turn = newton.step(damping)
            parameters, warping = (
                point.parameters + step,
                float(np.clip(point.warping + turn, -MOST_WARPING, MOST_WARPING)),
            )
            with np.errstate(over="ignore", invalid="ignore"):
                trial = _Point(covariance(parameters), y, parameters, warping)
            if trial.loss < point.loss:
                break
            damping *= 4
        else:
            break
        straightened = 0 < max(abs(point.warping), abs(trial.warping)) < LEAST_WARPING
        gain, point = point.loss - trial.loss, trial
        if straightened or (gain < tolerance and damping < 2):
            break
        damping = max(damping / 2, 0.25)
    return Optimum(point.parameters, point.warping, point.loss, point.covariance.noise, point.left_out_error())


def factorise(covariance: Covariance) -> tuple[FloatArray, bool]:
    """The lower Cholesky factor, noise included, and whether finding it failed."""
    matrix = covariance.matrix.copy()
    matrix.flat[:: len(matrix) + 1] += covariance.noise * covariance.noise_variances
    cholesky, failed = linalg.lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    return cholesky, bool(failed)


class _Point:
    """The negative log posterior at some parameters."""

    def __init__(self, covariance: Covariance, y: FloatArray, parameters: FloatArray, warping: float) -> None:
        self.covariance, self.parameters, self.warping, self.loss = covariance, parameters, warping, np.inf
        z, jacobian, _ = warped(y, warping)
        self.cholesky, failed = factorise(covariance)
        if not failed and np.isfinite(covariance.noise):
            self.whitened = linalg.solve_triangular(self.cholesky, z, lower=True, check_finite=False)
            squares = self.whitened @ self.whitened + parameters @ parameters + (warping / PRIOR.warping) ** 2
            self.loss = squares / 2 + np.log(self.cholesky.diagonal()).sum() - jacobian

    def left_out_error(self) -> float:
        if not np.isfinite(self.loss):
            return np.inf
        inverse_cholesky = linalg.lapack.dtrtri(self.cholesky, lower=True)[0]
        return float(np.sqrt(np.mean((self.whitened @ inverse_cholesky / (inverse_cholesky**2).sum(axis=0)) ** 2)))


class _Newton:
    """The gradient at a point, and a curvature that costs no more than the gradient does."""

    def __init__(self, point: _Point, y: FloatArray) -> None:
        inverse_cholesky = linalg.lapack.dtrtri(point.cholesky, lower=True)[0]
        alpha = inverse_cholesky.T @ point.whitened
        derivatives, traces, jacobian = point.covariance.slopes(inverse_cholesky.T @ inverse_cholesky, alpha)
        by_log = (traces - derivatives @ alpha) / 2
        self.gradient = jacobian.T @ by_log + point.parameters
        self.live = np.unique(jacobian.indices)
        jacobian = sparse.csr_array(jacobian[:, self.live].T)
        self.curvature = jacobian @ derivatives @ inverse_cholesky.T / np.sqrt(2)
        # Far from the optimum the average information is too flat; this holds each logarithm's step to a few units.
        self.caution = jacobian.power(2) @ np.abs(by_log)
        self.warping_gradient, self.warping_curvature = 0.0, np.zeros(len(y))
        if point.warping:
            (ahead, more, _), (behind, less, _) = (warped(y, point.warping + h) for h in (1e-5, -1e-5))
            change = (ahead - behind) / 2e-5
            self.warping_gradient = alpha @ change - (more - less) / 2e-5 + point.warping / PRIOR.warping**2
            self.warping_curvature = -inverse_cholesky @ change

    def step(self, damping: float) -> tuple[FloatArray, float]:
        diagonal = np.append(1 + damping * (self.caution + 0.1), 1 + damping * 2 * abs(self.warping_gradient))
        root = np.vstack([self.curvature, self.warping_curvature]) / np.sqrt(diagonal)[:, None]
        slope = np.append(self.gradient[self.live], self.warping_gradient) / np.sqrt(diagonal)
        if len(root) <= root.shape[1]:
            solved = _solve_plus_identity(root @ root.T, slope)
        else:
            solved = slope - root @ _solve_plus_identity(root.T @ root, root.T @ slope)
        solved /= -np.sqrt(diagonal)
        step = -self.gradient / (1 + damping)
        step[self.live] = solved[:-1]
        return step, float(solved[-1])


def _solve_plus_identity(gram: FloatArray, right: FloatArray) -> FloatArray:
    gram.flat[:: len(gram) + 1] += 1 + 1e-14 * gram.trace()
    return linalg.cho_solve(linalg.cho_factor(gram, overwrite_a=True, check_finite=False), right, check_finite=False)
