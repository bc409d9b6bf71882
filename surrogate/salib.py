"""A stand-in for SALib's `sobol.analyze` that works on any design."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from surrogate.analysis import analyze_data
from surrogate.checks import check_number
from surrogate.errors import InputError
from surrogate.inputs.frames import as_frame, has_header
from surrogate.results.for_salib import as_salib


def analyze(
    problem: Mapping[str, Any],
    X: Any,
    Y: Any = None,
    calc_second_order: bool = True,
    num_resamples: int = 100,
    conf_level: float = 0.95,
    print_to_console: bool = False,
    parallel: bool = False,
    n_processors: int | None = None,
    keep_resamples: bool = False,
    seed: int | np.random.Generator | None = None,
    *,
    method: Any = None,
    missing: Iterable[float] | None = None,
) -> Any:
    """SALib's result for the samples X, (runs, inputs), and their outputs Y. Our own result is its `.result`.

    A Y with several columns gives a dict of results by output name. The options are those of SALib's `sobol.analyze`;
    `num_resamples`, `parallel` and `n_processors` steer its bootstrap, and have no effect here.
    `method` and `missing` are as in `analyze_data`.
    """
    if Y is None:
        raise InputError("the samples are needed too: call analyze(problem, X, Y), with X before Y")
    check_number("conf_level", conf_level, 0, 1, strictly=True)
    if keep_resamples:
        raise InputError("keep_resamples has nothing to keep, as the intervals come from no bootstrap; leave it out")
    if isinstance(seed, np.random.Generator):
        seed = int(seed.integers(2**32))
    outputs = [str(name) for name in problem.get("outputs", ())] if problem.get("outputs") is not None else []
    if not isinstance(Y, Mapping | pd.Series):
        frame = as_frame(Y, "Y")
        if not isinstance(Y, pd.DataFrame) and isinstance(X, pd.DataFrame) and len(X) == len(frame):
            frame.index = X.index  # rows without labels of their own are matched by position
        count = frame.shape[1]
        if count > 1 and not has_header(frame):
            frame = frame.set_axis(outputs if len(outputs) == count else [f"Y{k + 1}" for k in range(count)], axis=1)
        Y = frame if count > 1 else frame.iloc[:, 0].rename(frame.columns[0] if has_header(frame) else None)

    result = analyze_data(X, Y, problem, seed=seed or 0, method=method, missing=missing)
    converted = as_salib(result, problem, second_order=calc_second_order, conf_level=conf_level)
    if print_to_console:
        for name, indices in converted.items() if result.several else [("", converted)]:
            print(*([f"{name}:"] if name else []), *indices.to_df(), sep="\n")
    return converted
