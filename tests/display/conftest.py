"""Results with indices of the test's choosing, so that what is shown can be checked against them."""

from functools import partial
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
from scipy import stats

from surrogate.decisions.effects import Curve
from surrogate.inputs import as_inputs
from surrogate.results.result import Result
from surrogate.runs.layout import FEW_OUTPUTS, loose_columns, with_named_series

matplotlib.use("agg")


def build_result(first, *, names=None, pair=0.0, outputs=None, arm=0.004, **changes):
    """first: (d,), or (m, d) with `outputs`. The first two inputs share the second-order index `pair`."""
    first = np.array(first, float)
    d = first.shape[-1]
    names = names or [f"x{j + 1}" for j in range(d)]
    second = np.zeros((*first.shape, d)) + 0 * first[..., None]
    if d > 1:
        second[..., 0, 1] += pair
        second[..., 1, 0] += pair
    total = first + second.sum(axis=-1)
    second[..., range(d), range(d)] = np.nan
    rng = np.random.default_rng(0)
    x = rng.random((40, d))
    slopes = np.sqrt(np.nan_to_num(first))
    y = x @ slopes.T
    grid = np.linspace(0, 1, 30)

    def interval(values):
        return np.clip(values - arm, 0, 1), np.clip(values + arm, 0, 1)

    def effects(position):
        row = np.atleast_2d(slopes)[position]
        means = row.sum() / 2 + np.outer(row, grid - 0.5)
        return {name: Curve(grid, mean, mean - arm, mean + arm) for name, mean in zip(names, means, strict=True)}

    def interactions(position):
        sets = [((name,), share) for name, share in zip(names, np.atleast_2d(first)[position], strict=True)]
        return sorted([*sets, (tuple(names[:2]), pair)], key=lambda entry: -entry[1])

    fields = {
        "names": names,
        "output_names": outputs or ["y"],
        "several": outputs is not None,
        "first_order": first,
        "total_order": total,
        "shapley": (first + total) / 2,
        "first_order_interval": interval(first),
        "total_order_interval": interval(total),
        "shapley_interval": interval((first + total) / 2),
        "mean": slopes.sum(axis=-1) / 2,
        "variance": (slopes**2).sum(axis=-1) / 12,
        "error": 0.012 + 0 * first[..., 0],
        "reliable": True,
        "reliable_outputs": np.ones(len(outputs or "y"), bool),
        "warnings": [],
        "runs": len(x),
        "failed": 0,
        "x": x,
        "y": y,
        "failures": {},
        "notes": [],
        "chosen": np.zeros(len(x), bool),
        "unseen": 0.03,
        "route": "analytic",
        "method": "auto",
        "seed": 0,
        "inputs": as_inputs(dict.fromkeys(names, stats.uniform())),
        "surrogate": None,
        "aggregated": build_result(np.nanmean(first, axis=0), names=names, pair=pair) if outputs else None,
    }
    layout = with_named_series((), fields["output_names"])
    long = [block.name for block in layout if block.long]
    long += [""] * (len(loose_columns(layout, len(fields["output_names"]))) > FEW_OUTPUTS)
    fields |= {"layout": layout, "aggregates": dict.fromkeys(long, fields["aggregated"]), **changes}
    held_out = (fields["y"] + rng.normal(0, 0.01, fields["y"].shape)).reshape(len(y), -1)
    subject = SimpleNamespace(
        pairs=lambda columns: np.array([pairs := second.reshape(-1, d, d)[columns], *[arm + 0 * pairs] * 2]),
        held_out=partial(np.take, held_out, axis=1),
        interactions=interactions,
        main_effects=effects,
        derived=np.zeros(0, int),
        loose=loose_columns(layout, len(fields["output_names"])),
    )
    known = {name: changes[name] for name in changes.keys() & Result.__dataclass_fields__}
    return type("Chosen", (Result,), fields)(subject, **known)


@pytest.fixture
def make_result():
    return build_result
