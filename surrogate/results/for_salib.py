"""A result in SALib's form."""

from collections.abc import Mapping
from types import MethodType
from typing import Any

import numpy as np

from surrogate.answers.values import Values
from surrogate.arrays import FloatArray


def as_salib(
    result: Values, problem: Mapping[str, Any] | None = None, *, second_order: bool = True, conf_level: float = 0.95
) -> Any:
    """A `ResultDict` as `sobol.analyze` builds it, or a dict of them where there are several outputs."""
    from SALib.analyze.sobol import to_df
    from SALib.util import ResultDict, extract_group_names
    from scipy.special import ndtri

    # SALib's `to_df` reads the names from the problem, and would take an "NA" among the groups for a name.
    if problem is None or list(extract_group_names(problem)[0]) != result.names:
        problem = {"num_vars": len(result.names), "names": list(result.names)}
    stretch = ndtri(0.5 + conf_level / 2) / ndtri(0.975)
    keys = {"S1": "first_order", "ST": "total_order"}
    if second_order and len(result.names) > 1:
        keys["S2"] = "second_order"

    def one_output(position: int) -> Any:
        def pick(values: FloatArray) -> FloatArray:
            values = np.array(values[position] if result.several else values, float)
            return np.where(np.tri(len(values), dtype=bool), np.nan, values) if values.ndim == 2 else values

        indices = ResultDict()
        for key, name in keys.items():
            low, high = map(pick, getattr(result, f"{name}_interval"))
            indices[key] = value = pick(getattr(result, name))
            indices[f"{key}_conf"] = stretch * np.maximum(high - value, value - low)
        indices.problem, indices.result = problem, result
        indices.to_df = MethodType(to_df, indices)
        return indices

    if not result.several:
        return one_output(0)
    return {name: one_output(position) for position, name in enumerate(result.output_names)}
