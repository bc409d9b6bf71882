"""One trial is one method on one function with one seed, at each of some budgets."""

import io
import tempfile
import time
import warnings
from contextlib import redirect_stderr

import numpy as np
import peers
from functions import CASES
from reference import largest_error, reference, reference_error
from threadpoolctl import threadpool_limits

import surrogate


def covered(function, result):
    """For each true index of 0.01 and up, whether its interval holds it, give or take the reference's own error."""
    truth, slack = reference(function), reference_error(function)
    low, high = np.stack([result.first_order_interval, result.total_order_interval], axis=1)
    return ((low - slack <= truth) & (truth <= high + slack))[truth >= 0.01]


def _analyze(case, budgets, seed):
    """A larger budget extends the smaller one's study, as a user's would, so its time is that of the extension."""
    simulator = case.simulator(seed)
    with tempfile.TemporaryDirectory() as directory:
        for runs in budgets:
            yield surrogate.analyze(simulator, case.inputs, runs=runs, seed=seed, vectorized=True, directory=directory)


def _on_design(method):
    def trial(case, budgets, seed):
        for runs in budgets:
            x = case.design(runs, seed)
            yield method(case, x, case.simulator(seed)(x), seed)

    return trial


def _ours(method):
    return _on_design(lambda case, x, y, seed: surrogate.analyze_data(x, y, case.inputs, seed=seed, method=method))


def _peer(peer):
    return _on_design(lambda case, x, y, seed: peer(case, x, y))


def _undeclared(case, budgets, seed):
    for runs in budgets:
        x = case.from_unit(np.random.default_rng(seed).random((runs, len(case.inputs))))
        yield surrogate.analyze_data(x, case.simulator(seed)(x), seed=seed)


def _salib(case, budgets, seed):
    return (peers.salib(case, runs, seed) for runs in budgets)


METHODS = {
    "analyze": _analyze,
    "analyze_data": _ours("auto"),
    "undeclared": _undeclared,
    "SW-ELM": _ours("sw-elm"),
    "sparse chaos": _peer(peers.sparse_chaos),
    "kriging": _peer(peers.kriging),
    "robust kriging": _peer(peers.robust_kriging),
    "chaospy": _peer(peers.chaospy_regression),
    "SALib": _salib,
}


def run_trial(method, function, budgets, seed):
    """A record for each budget."""
    records, start = [], time.process_time()
    with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()), threadpool_limits(1):
        for runs, answer in zip(budgets, METHODS[method](CASES[function], budgets, seed), strict=True):
            seconds = time.process_time() - start
            record = {"method": method, "function": function, "runs": runs, "seed": seed, "seconds": seconds}
            if isinstance(answer, surrogate.Result):
                held = covered(function, answer)
                low, high = np.hstack([answer.first_order_interval, answer.total_order_interval])
                record |= {"held": int(held.sum()), "indices": len(held), "reliable": answer.reliable}
                record["half_width"] = float((high - low).max() / 2)
                answer = answer.first_order, answer.total_order
            records.append({**record, "error": float(np.nan_to_num(largest_error(function, *answer), nan=1.0))})
            start = time.process_time()
    return records
