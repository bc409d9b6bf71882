"""Learn the law by maximising its posterior, with Newton steps on the average information."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from surrogate.arrays import FloatArray
from surrogate.features.dictionary import Dictionary
from surrogate.features.structure import Structure
from surrogate.fitting.learned.kernel import InteractionKernel
from surrogate.fitting.learned.law import MEAN_VARIANCE, SMALLEST_NOISE, Law, LawPrior
from surrogate.fitting.learned.tune import T
from surrogate.fitting.learned.warp import LARGEST_BEND, bent

STATS = [0, 0]


@dataclass(frozen=True, eq=False)
class Optimum:
    parameters: FloatArray
    bend: float
    loss: float
    noise: float


class Evidence:
    """The runs, as seen by the laws of one prior."""

    def __init__(
        self, dictionary: Dictionary, prior: LawPrior, structure: Structure, x: FloatArray, y: FloatArray
    ) -> None:
        self.dictionary, self.prior, self.structure, self.y = dictionary, prior, structure, y
        self.values = dictionary.evaluate(x)

    def maximise(self, parameters: FloatArray, bend: float, *, steps: int, tolerance: float) -> Optimum:
        """A bend of 0 stays 0."""
        point, damping = _Point(self, parameters, bend), T.get("damp", 0.5)
        for _ in range(steps):
            newton = _Newton(point)
            for _ in range(6):
                step, turn = newton.step(damping)
                bend = float(np.clip(point.bend + turn, -LARGEST_BEND, LARGEST_BEND))
                trial = _Point(self, point.parameters + step, bend)
                if trial.loss < point.loss:
                    break
                damping *= 4
            else:
                break
            gain, point = point.loss - trial.loss, trial
            if gain < tolerance and damping < 2:
                break
            damping = max(damping / 2, T.get("dmin", 0.25))
        return Optimum(point.parameters, point.bend, point.loss, point.noise)


class _Point:
    """One law's negative log posterior."""

    def __init__(self, evidence: Evidence, parameters: FloatArray, bend: float) -> None:
        STATS[0] += 1
        self.evidence, self.parameters, self.bend = evidence, parameters, bend
        self.law: Law = evidence.prior.law(parameters)
        law, values, n = self.law, evidence.values, len(evidence.y)
        # Rungs far below the noise change nothing, and most rungs end up there.
        negligible = (law.noise + SMALLEST_NOISE) * T.get("neg", 3e-3) / n
        self.main = np.flatnonzero(law.main > negligible)
        joint = np.flatnonzero(law.weight * law.odds * np.expm1(min(law.odds.sum(), 5)) > negligible)
        owners = evidence.dictionary.input[joint]
        self.joint = {int(j): joint[owners == j] for j in np.unique(owners)}
        self.roots = {j: values[rungs] * np.sqrt(law.odds[rungs, None]) for j, rungs in self.joint.items()}
        self.main_root = values[self.main] * np.sqrt(law.main[self.main, None])
        self.z, jacobian, _ = bent(evidence.y, bend)
        with np.errstate(over="ignore", invalid="ignore"):
            self.interactions = InteractionKernel(self.roots, evidence.structure, n)
            kernel = self.main_root.T @ self.main_root + law.weight * self.interactions.matrix + MEAN_VARIANCE
        self.noise = law.noise + SMALLEST_NOISE + 1e-13 * (law.weight + kernel.trace() / n)
        kernel.flat[:: n + 1] += self.noise
        self.cholesky, failed = linalg.lapack.dpotrf(kernel.T, lower=True, overwrite_a=True)
        self.loss = np.inf
        if not failed and np.isfinite(self.noise):
            self.whitened = linalg.solve_triangular(self.cholesky, self.z, lower=True, check_finite=False)
            squares = self.whitened @ self.whitened + parameters @ parameters + (bend / T.get("sb", 2)) ** 2
            self.loss = squares / 2 + np.log(self.cholesky.diagonal()).sum() - jacobian


class _Newton:
    """The gradient at a point, and a curvature whitenedᵀ whitened that costs no more than the gradient does."""

    def __init__(self, point: _Point) -> None:
        STATS[1] += 1
        evidence, law, prior = point.evidence, point.law, point.evidence.prior
        unmix = linalg.lapack.dtrtri(point.cholesky, lower=True)[0]
        inverse, alpha = unmix.T @ unmix, unmix.T @ point.whitened

        # For each log variance in play: its row of the prior, (∂K/∂log) α, and the trace of K⁻¹ ∂K/∂log.
        rows = [point.main]
        pulls = [point.main_root * (point.main_root @ alpha)[:, None]]
        traces = [np.einsum("ij,ij->i", point.main_root @ inverse, point.main_root)]
        for j, others in point.interactions.partners():
            root = point.roots[j]
            rows.append(prior.size + np.searchsorted(prior.joint_rungs, point.joint[j]))
            pulls.append(law.weight * root * ((root * alpha) @ others))
            others *= inverse
            traces.append(law.weight * np.einsum("ij,ij->i", root @ others, root))
        rows.append(prior.size + len(prior.joint_rungs) + np.arange(2))
        pulls.append(np.array([law.weight * point.interactions.matrix @ alpha, law.noise * alpha]))
        traces.append(np.array([law.weight * np.vdot(inverse, point.interactions.matrix), law.noise * inverse.trace()]))
        pull, trace = np.nan_to_num(np.vstack(pulls), copy=False), np.nan_to_num(np.concatenate(traces))
        fit = pull @ alpha

        self.parameters, self.prior = point.parameters, prior
        jacobian = prior.jacobian(point.parameters)[np.concatenate(rows)]
        self.gradient = jacobian.T @ ((trace - fit) / 2) + point.parameters
        self.live = np.unique(jacobian.indices)
        jacobian = sparse.csr_array(jacobian[:, self.live].T)
        self.curvature = jacobian @ pull @ unmix.T / np.sqrt(2)
        # Far from the optimum the average information is too flat; this holds each logarithm's step to a few units.
        self.caution = jacobian.power(2) @ np.abs(trace - fit) / 2
        self.bend_gradient = self.bend_caution = 0.0
        self.bend_curvature = np.zeros(len(alpha))
        if point.bend:
            (ahead, more, _), (behind, less, _) = (bent(evidence.y, point.bend + h) for h in (1e-5, -1e-5))
            change = (ahead - behind) / 2e-5
            self.bend_gradient = alpha @ change - (more - less) / 2e-5 + point.bend / T.get("sb", 2) ** 2
            self.bend_curvature = -unmix @ change

    def step(self, damping: float) -> tuple[FloatArray, float]:
        diagonal = np.append(1 + damping * (self.caution + T.get("lm", 0.1)), 1 + damping * 2 * abs(self.bend_gradient))
        root = np.vstack([self.curvature, self.bend_curvature]) / np.sqrt(diagonal)[:, None]
        slope = np.append(self.gradient[self.live], self.bend_gradient) / np.sqrt(diagonal)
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
