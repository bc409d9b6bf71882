"""Shapley effects of dependent inputs, against closed forms and against permutation sampling on the models themselves.

python benchmarks/dependence.py [known] [random] [times]
"""

import contextlib
import io
import resource
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec

import numpy as np
import pandas as pd
from functions import CASES
from joints import CANTILEVER_DRIVERS, CANTILEVER_LIMIT, KNOWN
from markdown_table import print_table
from parts import chosen_parts
from scipy import stats
from simulators import HELD_BACK
from threadpoolctl import threadpool_limits

import surrogate

GOAL, BUDGETS = 0.01, (64, 128, 256, 512)
ORDERS, ROWS = 8192, 32  # of the reference: orders of the inputs, and samples for each
MOST_INPUTS = 18


def analyze(model, joint, runs, **options):
    return surrogate.analyze(model, joint, runs=runs, vectorized=True, **options)


def known():
    rows = []
    for name, case in KNOWN.items():
        result = analyze(case.model, surrogate.Joint(case.laws, case.correlation), 128)
        found = np.array([result.first_order, result.total_order, result.shapley])
        rows.append([name, *np.abs(found - case.indices).max(axis=1)])
    print_table(["largest error with 128 runs", "first order", "total", "Shapley"], rows)
    limit, case = {"above": CANTILEVER_LIMIT}, KNOWN["cantilever"]
    result = analyze(case.model, surrogate.Joint(case.laws, case.correlation), 256, limits={"y": limit})
    error = np.abs(result.drivers(**limit).shapley - CANTILEVER_DRIVERS).max()
    print(f"The cantilever's drivers of failure, with 256 runs: {error:.3f}")


def random_correlation(count, seed):
    """From two common factors, so that most pairs lie within ±0.5."""
    loadings = np.random.default_rng(seed).uniform(-0.68, 0.68, (count, 2))
    return np.where(np.eye(count, dtype=bool), 1, loadings @ loadings.T)


def permutation_samples(case, matrix):
    """(samples, d), whose means are Shapley variances. Each costs d + 1 runs.

    In a random order, ever more of the last inputs are drawn again given the first ones.
    """
    rng, d = np.random.default_rng(1), len(matrix)
    orders = rng.permuted(np.tile(np.arange(d), (ORDERS, 1)), axis=1)
    roots, back = np.linalg.cholesky(matrix[orders[:, :, None], orders[:, None]]), np.argsort(orders)[:, None]
    (kept, fresh), outputs = rng.standard_normal((2, ORDERS, ROWS, d)), []
    for count in range(d + 1):
        scores = np.take_along_axis(np.where(np.arange(d) < count, kept, fresh) @ roots.transpose(0, 2, 1), back, 2)
        outputs.append(case.model(case.from_unit(stats.norm.cdf(scores.reshape(-1, d)))).reshape(ORDERS, ROWS))
    unexplained = (np.stack(outputs, axis=2) - outputs[-1][..., None]) ** 2 / 2
    return np.take_along_axis(-np.diff(unexplained), back, 2).reshape(-1, d)


def shapleyx_effects(case, matrix, runs):
    """Its sparse polynomials on a Sobol' design of the joint distribution, and its sampling on those."""
    from shapleyx import rshdmr
    from shapleyx.utilities.mc_shapley import GaussianCopulaArbitrary

    d = len(matrix)
    scores = stats.norm.ppf(stats.qmc.Sobol(d, rng=0).random(runs)) @ np.linalg.cholesky(matrix).T
    frame = pd.DataFrame(x := case.from_unit(stats.norm.cdf(scores)), columns=[f"x{j}" for j in range(d)])
    with contextlib.redirect_stdout(io.StringIO()):
        fit = rshdmr(frame.assign(Y=case.model(x)), polys=[5, 3], n_jobs=1, resampling=False, method="ard")
        fit.run_all()
        joint = GaussianCopulaArbitrary(dict(zip(frame, case.inputs, strict=True)), matrix)
        return fit.get_mc_shapley(joint, N=20_000, k_max=None, random_state=0)["effect"].to_numpy()


def random():
    """The held-back simulators with up to 18 inputs, one seed each."""
    rows, held = [], []
    for seed, (name, case) in enumerate(HELD_BACK.items()):
        if (d := len(case.inputs)) > MOST_INPUTS:
            continue
        samples = permutation_samples(case, matrix := random_correlation(d, seed))
        truth = samples.mean(axis=0) / samples.sum(axis=1).mean()
        influence = (samples - np.outer(samples.sum(axis=1), truth)) / samples.sum(axis=1).mean()
        slack = 2 * influence.reshape(ORDERS, ROWS, d).mean(axis=1).std(axis=0) / np.sqrt(ORDERS)
        misses = np.random.default_rng(0).multivariate_normal(np.zeros(d), np.cov(influence.T), 999)
        theirs = (d + 1) * (np.median(np.abs(misses).max(axis=1)) / GOAL) ** 2
        joint = surrogate.Joint(case.inputs, {(i, j): matrix[i, j] for i in range(d) for j in range(i)})
        errors = []
        with tempfile.TemporaryDirectory() as directory:
            for runs in BUDGETS:
                result = analyze(case.model, joint, runs, directory=directory)
                low, high = result.shapley_interval
                held += list(((low - slack <= truth) & (truth <= high + slack))[truth >= 0.01])
                errors.append(np.abs(result.shapley - truth).max())
                if errors[-1] <= GOAL and runs >= BUDGETS[1]:
                    break
        ours = next((runs for k, runs in enumerate(BUDGETS[: len(errors)]) if max(errors[k:]) <= GOAL), np.nan)
        peer = "" if d > 9 or not find_spec("shapleyx") else np.abs(shapleyx_effects(case, matrix, 128) - truth).max()
        rows.append(
            [name, str(d), errors[1], peer, f"{ours:.0f}", f"{round(theirs, -3):,.0f}", f"{theirs / ours:,.0f}"]
        )
    header = [
        "simulator",
        "inputs",
        "error with 128 runs",
        "shapleyx'",
        f"our runs for {GOAL}",
        "permutation sampling's",
    ]
    print_table([*header, "ratio"], rows)
    print(f"Of {len(held)} Shapley intervals, {np.mean(held):.1%} hold.")


def _timed(name, count, runs):
    case = CASES[name]
    laws, matrix = case.inputs[:count], random_correlation(count, 0)
    joint = surrogate.Joint(laws, {(i, j): matrix[i, j] for i in range(count) for j in range(i)})
    scores = stats.norm.ppf(stats.qmc.Sobol(count, rng=0).random(runs)) @ np.linalg.cholesky(matrix).T
    x = case.from_unit(np.pad(stats.norm.cdf(scores), [(0, 0), (0, len(case.inputs) - count)], constant_values=0.5))
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        start = time.perf_counter()
        fitted = surrogate.AdaptiveFeatures(joint).fit(x[:, :count], case.model(x))
        fitted.held_out()
        between = time.perf_counter()
        surrogate.sobol_indices(fitted)
    megabytes = f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f}"
    return [f"{count} inputs, {runs} runs", between - start, time.perf_counter() - between, megabytes]


def times():
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rows = [pool.submit(_timed, *job).result() for job in (("dam_release", 10, 256), ("wide100", 50, 512))]
    print_table(["one block", "seconds to fit and cross-validate", "for the indices and intervals", "peak MB"], rows)


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        for part in chosen_parts(__doc__.splitlines()[0], known, random, times):
            part()
