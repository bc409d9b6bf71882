"""Numbers such as -9999, with which a program marks a run that failed."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from surrogate.arrays import BoolArray, FloatArray
from surrogate.checks import is_code
from surrogate.errors import InputError
from surrogate.inputs.limits import MOST_ASSESSED
from surrogate.runs.runs import Runs

_NINES = 10.0 ** np.arange(1, 13) - 1
_SHORT = [-(2**15), 1 - 2**15]  # the least 16-bit numbers, which rasters and NetCDF files are filled with
_USUAL = np.concatenate([[-1, -99.9, -99.99, -999.25, -999.9, -999.99, -9999.9], -_NINES, _NINES[2:], _SHORT])
_LARGE = np.concatenate([10.0 ** np.arange(10, 31), [2**31 - 1, 2**31]])  # of either sign, as is all beyond
_NEIGHBOURS = 5
_APART = 10  # spacings of the nearest values; an output that is clipped at the code leaves such a gap 0.4% of the time
_SPIKE = 4  # times as common as nearly any other value


def _among(values: FloatArray, codes: Iterable[float]) -> BoolArray:
    with np.errstate(over="ignore", invalid="ignore"):
        return reduce(np.logical_or, (is_code(values, code) for code in codes), np.zeros(values.shape, bool))


def without_failure_codes(runs: Runs, missing: Sequence[float] | None) -> Runs:
    """The runs with NaN for the codes in `missing`. Any other usual code is refused, unless `missing` is empty."""
    runs = replace(runs, y=np.where(_among(runs.y, missing), np.nan, runs.y)) if missing else runs
    if missing is None or len(missing):
        refuse_usual_codes(runs.y, runs.output_names, missing)
    return runs


def refuse_usual_codes(y: FloatArray, names: Sequence[str], missing: Sequence[float] | None) -> None:
    """Beside the user's own codes, -1 is data. In a large field, only a point's extremes are looked at."""
    if y.shape[1] > MOST_ASSESSED:
        odd = [_among(each, _USUAL) | (np.abs(each) >= _LARGE.min()) for each in (np.fmin.reduce(y), np.fmax.reduce(y))]
        kept = np.flatnonzero(odd[0] | odd[1])[:MOST_ASSESSED]
        y, names = y[:, kept], [names[k] for k in kept]
    ordered = np.sort(y, axis=0)
    repeated = np.unique(ordered[1:][ordered[1:] == ordered[:-1]])
    usual = _among(repeated, _USUAL) | _among(np.abs(repeated), _LARGE) | (np.abs(repeated) > 1e30)
    suspects = repeated[usual & ((repeated != -1) | (missing is None))]
    for k in np.flatnonzero(np.isin(y, suspects).sum(axis=0) > 1).tolist():
        values, counts = np.unique(y[np.isfinite(y[:, k]), k], return_counts=True)
        coded = np.isin(values, suspects) & (counts > 1)
        found = [
            at for at in np.flatnonzero(coded) if _stands_apart(values[at], counts[at], values[~coded], counts[~coded])
        ]
        if found:
            codes = [repr(float(code)).removesuffix(".0") for code in (*(missing or ()), *values[found])]
            raise InputError(
                f"output {names[k]!r} is exactly {' or '.join(codes[-len(found) :])} in {counts[found].sum()} of "
                f"{len(y)} runs, apart from its other values, as a code for a failed run would be. If it is one, give "
                f"--missing {','.join(codes)} (missing=[{', '.join(codes)}] in Python). If it is a real value, give "
                "--missing none (missing=[])"
            )


def _stands_apart(code: float, count: int, others: FloatArray, counts: np.ndarray) -> bool:
    """others: the output's other distinct values in order, with their counts."""
    if len(others) < 2:
        return len(others) == 1 and abs(code) > _APART * max(abs(others[0]), 1)
    if others[0] < code < others[-1]:  # among the values, only its frequency gives it away
        return len(others) > 2 * _NEIGHBOURS and count >= _SPIKE * np.quantile(counts, 0.9) and (others % 1 != 0).any()
    nearest = others[:_NEIGHBOURS] if code < others[0] else others[::-1][:_NEIGHBOURS]
    gap, spacing = abs(nearest[0] - code), np.ptp(nearest) / (len(nearest) - 1)
    # An output that is never negative may lie in any units, and so be as near to -1 as to its neighbours.
    next_level = (others % 1 == 0).all() and gap == 1
    return gap > _APART * spacing or (code < 0 <= others[0] and len(others) > _NEIGHBOURS and not next_level)
