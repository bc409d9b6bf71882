"""Derived outputs against a fit of the reduced number, ours and the peers'. Prints the tables of docs/benchmarks.md.

python benchmarks/derived.py [--tuning] [--seeds 3] [--workers 2] [--resume]
"""

import argparse
import io
import json
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from markdown_table import print_table
from scipy import stats
from simulators.reduced import HELD_BACK, REDUCED, SMOOTH, TUNING
from threadpoolctl import threadpool_limits

import surrogate
from surrogate.methods.default.ensembles import network_ensembles

CACHE = Path(__file__).parent / ".cache" / "derived"
RUNS = 96
SCRAMBLES, ROWS, ROWS_IF_SMOOTH = 4, 2**14, 2**17  # of the reference
FLOOR = 1e-4
PEERS = {"sparse chaos": peers.sparse_chaos, "kriging": peers.kriging, "robust kriging": peers.robust_kriging}


class WithoutSoftMaxima(surrogate.AdaptiveFeatures):
    members = (network_ensembles,)


def cached(name, find, resume=True):
    path = CACHE / f"{name}.json"
    if not (resume and path.exists()):
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(find()))
    return json.loads(path.read_text())


def reference(name):
    """The right first-order and total indices (2, d) by SciPy's estimator, and the largest standard error."""
    case, rows = REDUCED[name].case, ROWS_IF_SMOOTH if name in SMOOTH else ROWS

    def scramble(seed):
        found = stats.sobol_indices(func=lambda x: case.model(x.T), n=rows, dists=case.inputs, rng=seed)
        return [found.first_order.tolist(), found.total_order.tolist()]

    scrambles = np.array(cached(f"reference {name}", lambda: list(map(scramble, range(SCRAMBLES)))))
    return scrambles.mean(axis=0), stats.sem(scrambles).max()


def score(name, answer):
    truth, slack = reference(name)
    if not isinstance(answer, surrogate.Result):
        return {"error": float(np.abs(np.array(answer) - truth).max())}
    low, high = np.stack([answer.first_order_interval, answer.total_order_interval], axis=1)
    held = ((low - 2 * slack <= truth) & (truth <= high + 2 * slack))[truth >= 0.01]
    found = {"held": int(held.sum()), "indices": len(held), "reliable": answer.reliable}
    return found | score(name, [answer.first_order, answer.total_order])


def answer(method, name, seed):
    simulator = REDUCED[name]
    case, options = simulator.case, {"runs": RUNS, "seed": seed, "vectorized": True}
    if method in PEERS:
        return PEERS[method](case, x := case.design(RUNS, seed), case.model(x))
    if method == "derived":
        return surrogate.analyze(simulator.raw.model, case.inputs, derived={"z": simulator.text}, **options)["z"]
    estimator = WithoutSoftMaxima(random_state=seed) if method == "no soft maxima" else None
    return surrogate.analyze(case.model, case.inputs, method=estimator, **options)


def trial(method, name, seed, resume):
    def measure():
        start = time.process_time()
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()), threadpool_limits(1):
            found = answer(method, name, seed)
        return {"seconds": time.process_time() - start, **score(name, found)}

    return {"method": method, "name": name, **cached(f"{method} {name} {seed}", measure, resume)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tuning", action="store_true", help="on the other six, in place of the held-back ones")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--resume", action="store_true", help="reuse stored trials; only if the code is unchanged")
    args = parser.parse_args()
    names, ours = TUNING if args.tuning else HELD_BACK, ["derived", "one number", "no soft maxima"]
    jobs = [(method, name, seed) for seed in range(args.seeds) for name in names for method in (*ours, *PEERS)]
    with ProcessPoolExecutor(args.workers) as pool:
        list(pool.map(reference, names))
        records = pd.DataFrame(pool.map(partial(trial, resume=args.resume), *zip(*jobs, strict=True)))
    errors = records.pivot_table("error", "name", "method", "median", sort=False).clip(lower=FLOOR)
    errors["best peer"] = errors[list(PEERS)].min(axis=1)
    errors["gain on it"] = errors["best peer"] / errors["derived"]
    errors, smooth = errors[[*ours, "best peer", "gain on it"]], errors.index.isin(list(SMOOTH))
    rows = [[name, "smooth" if name in SMOOTH else "moving", *values] for name, values in errors.iterrows()]
    kinds = {"smooth": smooth, "moving": ~smooth, "all": slice(None)}
    means = [["**geometric mean**", kind, *stats.gmean(errors[among])] for kind, among in kinds.items()]
    print_table(["simulator", "raw outputs", *errors], [*rows, *means])
    own = records[records.method.isin(ours)].groupby("method", sort=False)
    rows = [
        [
            method,
            f"{each.held.sum() / each.indices.sum():.1%}",
            f"{each.reliable.sum()} of {len(each)}",
            each.seconds.median(),
        ]
        for method, each in own
    ]
    print_table(["", "intervals that hold", "reliable", "median seconds"], rows)


if __name__ == "__main__":
    main()
