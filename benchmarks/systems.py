"""The chance that any of many values passes a limit, against brute force; and the cost of derived outputs.

python benchmarks/systems.py [truss] [network] [series] [field]
"""

import resource
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from derived import cached
from markdown_table import print_table
from scipy import stats
from simulators.case import lognormal, normal, uniform
from simulators.reduced import ten_bars

import surrogate

RUNS, SEEDS = 96, 3


def tail_by_importance(margin, laws, rows, seed=0):
    """P(margin > 0) and its standard error, from normal mixtures about the failures among some widely spread points."""
    rng, size = np.random.default_rng(seed), len(laws)

    def fails(scores):
        x = np.column_stack([law.isf(stats.norm.sf(each)) for law, each in zip(laws, scores.T, strict=True)])
        return margin(x) > 0

    wide = 1.6 * rng.standard_normal((rows // 4, size))
    wide = wide[fails(wide)]
    weights = np.exp(-(wide**2).sum(axis=1) * (1 - 1.6**-2) / 2)
    # Each centre is the mean of the failures that lie in about the same direction as one of them.
    directions = wide / np.linalg.norm(wide, axis=1, keepdims=True)
    near = (directions[rng.choice(len(wide), 32, p=weights / weights.sum())] @ directions.T > 0.5) * weights
    centres = near @ wide / near.sum(axis=1, keepdims=True)
    scores = centres[np.arange(rows) % len(centres)] + rng.standard_normal((rows, size))
    terms = fails(scores) / np.exp(scores @ centres.T - (centres**2).sum(axis=1) / 2).mean(axis=1)
    return float(terms.mean()), float(stats.sem(terms))


def compare(name, model, laws, side, level, rows):
    sign = 1 if side == "above" else -1
    truth, error = cached(
        name, lambda: tail_by_importance(lambda x: (sign * (model(x) - level)).max(axis=1), laws, rows)
    )
    found = []
    for seed in range(SEEDS):
        start = time.process_time()
        result = surrogate.analyze(model, laws, runs=RUNS, seed=seed, vectorized=True, limits={"y": {side: level}})
        chance = result.probability()
        holds = chance.low - 2 * error <= truth <= chance.high + 2 * error
        marks = ("yes" if each else "no" for each in (holds, chance.reliable))
        found.append([str(seed), chance.value, f"{chance.value / truth - 1:+.1%}", *marks, time.process_time() - start])
    print(f"{name}: {truth:.3g} ± {2 * error / truth:.1%}")
    print_table(["seed", "chance", "error", "interval holds", "reliable", "seconds"], found)


def truss():
    compare("ten bars", lambda x: np.abs(ten_bars.raw.model(x)), ten_bars.raw.inputs, "above", 43, 400_000)


def network():
    """EPANET's Net3 at one moment, with five districts' demands, three classes of pipe and two tanks' levels unsure."""
    import wntr

    net = wntr.network.WaterNetworkModel(str(Path(wntr.__file__).parent / "library/networks/Net3.inp"))
    served = [name for name, node in net.junctions() if node.demand_timeseries_list[0].base_value > 0]
    northing = np.array([net.get_node(name).coordinates[1] for name in served])
    districts = np.searchsorted(np.quantile(northing, [0.2, 0.4, 0.6, 0.8]), northing)
    with tempfile.TemporaryDirectory() as folder:
        wntr.network.write_inpfile(net, path := f"{folder}/net.inp", units="LPS")
        solver = wntr.epanet.toolkit.ENepanet()
        solver.ENopen(path, f"{folder}/net.rpt", "")
        codes = wntr.epanet.util.EN
        solver.ENsettimeparam(codes.DURATION, 0)
        nodes, tanks = ([solver.ENgetnodeindex(name) for name in each] for each in (served, ("1", "2")))
        pipes = [solver.ENgetlinkindex(name) for name in net.pipe_name_list]
        classes = np.searchsorted([0.25, 0.45], [pipe.diameter for _, pipe in net.pipes()])
        demands = np.array([solver.ENgetnodevalue(node, codes.BASEDEMAND) for node in nodes])
        roughness = np.array([solver.ENgetlinkvalue(pipe, codes.ROUGHNESS) for pipe in pipes])
        solver.ENopenH()

        def pressures(row):
            for node, demand in zip(nodes, demands * row[districts], strict=True):
                solver.ENsetnodevalue(node, codes.BASEDEMAND, demand)
            for pipe, value in zip(pipes, roughness * row[5 + classes], strict=True):
                solver.ENsetlinkvalue(pipe, codes.ROUGHNESS, value)
            for tank, level in zip(tanks, row[8:], strict=True):
                solver.ENsetnodevalue(tank, codes.TANKLEVEL, level)
            solver.ENinitH(10)  # from fresh flows, so that no run depends on the last
            solver.ENrunH()
            return [solver.ENgetnodevalue(node, codes.PRESSURE) for node in nodes]

        laws = [*[lognormal(0.75, 0.2)] * 5, *[normal(1, 0.07)] * 3, uniform(2, 6), uniform(4, 9)]
        compare("Net3", lambda x: np.array(list(map(pressures, x))), laws, "below", NET3_LEVEL, 40_000)
        solver.ENclose()


NET3_LEVEL = 20  # metres of head


def cost(name, model, inputs, **options):
    start = time.process_time()
    result = surrogate.analyze(model, inputs, vectorized=True, derived={"top": "max(y)"}, **options)["top"]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    seconds = time.process_time() - start
    print(f"{name}: {seconds:.0f} s, {peak:.2f} GB; error {result.error:.2%}, reliable {result.reliable}")


def _two_bumps(x, east, north):
    def bump(height, width, centre):
        return height[:, None] * np.exp(-((east - centre) ** 2 + (north - 0.5) ** 2) * (10 + 10 * width[:, None]))

    slope = np.outer(x[:, 6] - x[:, 7], east) + np.outer(x[:, 8] * x[:, 9], north)
    return bump(1 + x[:, 0] * x[:, 1], x[:, 2], 0.25) + bump(1 + x[:, 3] / (1 + x[:, 4]), x[:, 5], 0.75) + 0.2 * slope


def series():
    cost(
        "200 values", lambda x: _two_bumps(x, np.linspace(0, 1, 200), np.full(200, 0.5)), [uniform(0, 1)] * 10, runs=256
    )


def field():
    east, north = (each.ravel() for each in np.meshgrid(np.linspace(0, 1, 400), np.linspace(0, 1, 250)))
    cost("100,000 values", lambda x: _two_bumps(x, east, north).reshape(-1, 250, 400), [uniform(0, 1)] * 10, runs=128)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (truss, network, series, field):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
