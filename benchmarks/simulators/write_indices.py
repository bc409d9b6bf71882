"""Finds the right indices of the simulators, with their standard errors, and stores them in indices.json.

cd benchmarks && python -m simulators.write_indices [NAME ...] [--patience 4]
"""

import argparse
import json
import time
import warnings
from dataclasses import replace

import numpy as np
from scipy import stats

from . import INDICES, SIMULATORS
from .water import vectorised_hymod

SCRAMBLES = 16
STUDENT = stats.t.ppf(0.975, SCRAMBLES - 1)
GOAL, LIMIT = 3e-4, 9e-4  # 95% errors: what is sought while there is time, and what is sought at any cost
CHUNK = 2**13


def _sums(model, a, b, inputs, centre):
    """Sums over rows of the output, its square, and the first-order and total terms of each of `inputs`."""
    at_a, at_b = model(a) - centre, model(b) - centre
    sums = np.zeros((5, a.shape[1]))
    sums[0], sums[1] = np.sum(at_a + at_b) / 2, (at_a @ at_a + at_b @ at_b) / 2
    for j in inputs:
        kept, a[:, j] = a[:, j].copy(), b[:, j]
        change = model(a) - centre - at_a
        a[:, j] = kept
        sums[2:, j] = change.sum(), at_b @ change, change @ change / 2
    return sums


def _indices(means):
    mean, square, change, first, total = np.moveaxis(means, -2, 0)
    return np.stack([first - mean * change, total], axis=-2) / (square - mean**2)[..., None, :]


def pick_and_freeze(case, seconds, control=None, limit=LIMIT, rows=2**9):
    """Indices (2, d), their standard errors and the rows each input took; with `control`, less its own indices.

    The rows double, and an input leaves once its indices are good enough, so the few that matter get most runs.
    The errors are the jackknife's, over independent scrambles of Sobol' points.
    """
    d, start = len(case.inputs), time.process_time()
    models = [case.model, control] if control else [case.model]
    pilot = [case.from_unit(unit) for unit in np.random.default_rng(0).random((2, 2**10, d))]
    centre = models[-1](pilot[0]).mean()
    ranks = (-_sums(models[-1], *pilot, range(d), centre)[-1]).argsort().argsort()  # early coordinates are the best
    engines = [stats.qmc.Sobol(2 * d, rng=[len(models), seed], bits=52) for seed in range(SCRAMBLES)]
    sums, active, done = np.zeros((SCRAMBLES, len(models), 5, d)), np.arange(d), 0
    indices, errors, taken = np.zeros((2, d)), np.zeros((2, d)), np.zeros(d, int)
    while len(active):
        for engine, own in zip(engines, sums, strict=True):
            for _ in range(done, rows, CHUNK):
                unit = engine.random(min(CHUNK, rows - done))
                a, b = (np.asfortranarray(case.from_unit(unit[:, 2 * ranks + side])) for side in (0, 1))
                own += [_sums(model, a, b, active, centre) for model in models]
        means, signs = sums / rows, [1, -1][: len(models)]
        found = np.tensordot(signs, _indices(means.mean(axis=0)), 1)
        left_out = np.tensordot(signs, _indices((means.sum(axis=0) - means) / (SCRAMBLES - 1)), (0, 1))
        indices[:, active], taken[active] = found[:, active], rows * SCRAMBLES
        errors[:, active] = left_out.std(axis=0)[:, active] * np.sqrt(SCRAMBLES - 1)
        wanted = GOAL if time.process_time() - start < seconds / 2 else limit
        active, done, rows = active[STUDENT * errors[:, active].max(axis=0) > wanted], rows, 2 * rows
    return indices, errors, taken


def _regression(case, runs=2**13):
    """A small perceptron from the logarithms of the inputs to a softened logarithm of the output."""
    from sklearn.neural_network import MLPRegressor

    x = case.design(runs, 1000)
    y = case.model(x)
    knee = np.median(y) / 2
    target = np.arcsinh(y / knee)
    slopes = np.abs(np.linalg.lstsq(np.column_stack([np.log(x), np.ones(runs)]), target)[0][:-1])
    scales = 3 * np.sqrt(slopes / slopes.max())
    network = MLPRegressor(
        hidden_layer_sizes=(24, 24),
        activation="tanh",
        solver="lbfgs",
        alpha=1e-3,
        max_iter=6000,
        tol=0,
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore"):
        network.fit(np.log(x) * scales, 10 * (target - target.mean()))
    return lambda x: knee * np.sinh(network.predict(np.log(x) * scales) / 10 + target.mean())


def measure(name, patience):
    case = SIMULATORS[name]
    if name == "hymod":
        return pick_and_freeze(vectorised_hymod, 60 * patience)
    if name != "ignition":
        return pick_and_freeze(case, 14 * patience)
    control = _regression(case)
    rough, rough_errors, _ = pick_and_freeze(replace(case, model=control), 20 * patience, limit=LIMIT / 2)
    correction, errors, taken = pick_and_freeze(case, 50 * patience, control, limit=0.9 * LIMIT, rows=2**4)
    return rough + correction, np.hypot(rough_errors, errors), taken


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=list(SIMULATORS))
    parser.add_argument("--patience", type=float, default=1, help="a factor on the processor time allowed")
    args = parser.parse_args()
    stored = json.loads(INDICES.read_text()) if INDICES.exists() else {}
    for name in args.names:
        start = time.process_time()
        indices, errors, taken = measure(name, args.patience)
        stored[name] = {
            "inputs": SIMULATORS[name].names,
            "indices": indices.round(6).tolist(),
            "standard_errors": errors.round(7).tolist(),
            "error": round(STUDENT * errors.max(), 6),
            "rows": taken.tolist(),
        }
        lines = (f"{json.dumps(key)}: {json.dumps(stored[key])}" for key in SIMULATORS if key in stored)
        INDICES.write_text("{\n" + ",\n".join(lines) + "\n}\n")
        print(f"{name}: within {stored[name]['error']:.1e}, in {time.process_time() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
