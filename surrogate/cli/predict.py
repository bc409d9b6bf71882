"""`surrogate predict`: a saved surrogate's outputs, with error bars, at the rows of a table."""

import io
from argparse import Namespace

import numpy as np
import pandas as pd

from surrogate.cli.terminal import answer, say
from surrogate.errors import InputError, located
from surrogate.methods.estimator import Estimator
from surrogate.methods.registry import load
from surrogate.results.result import plain
from surrogate.runs.tables import read_table, write_table
from surrogate.runs.tables.data_files import named_as_inputs
from surrogate.runs.tables.writing import write_csv

_SDS = 1.96


def predict(args: Namespace) -> None:
    if args.to is not None and args.to.resolve() in (args.table.resolve(), args.surrogate.resolve()):
        raise InputError(f"--to {args.to} would replace a file that is read; name another")
    fitted = load(args.surrogate)
    table = read_table(args.table, text=fitted.fit_.inputs.worded)
    for note in table.attrs["notes"]:
        say(note)
    with located(after=f" ({args.table})"):
        x = named_as_inputs(table, fitted.fit_.inputs, args.table)
        columns = _predictions(fitted, x)
    outside = fitted.fit_.continued.ranges.outside(fitted.encode(x)).any(axis=1)
    # A column of the table's own, such as the true output, keeps its name.
    added = {f"{name} predicted" if name in table else name: values for name, values in columns.items()}
    frame = pd.concat([table, pd.DataFrame(added | {"extrapolated": outside}, index=table.index)], axis=1)
    text = io.StringIO()
    if args.to is not None:
        args.to.parent.mkdir(parents=True, exist_ok=True)
        write_table(frame, args.to)
        text.write(f"Wrote {len(frame):,} predictions to {args.to}.")
    elif not args.json:
        write_csv(frame, text)
    answer(text.getvalue().rstrip("\n"), plain(columns | {"extrapolated": outside}) if args.json else {}, args.json)


def _predictions(fitted: Estimator, x: pd.DataFrame) -> dict[str, np.ndarray]:
    names = fitted.fit_.runs.output_names
    means, sds = (np.reshape(each, (len(x), len(names))).T for each in fitted.predict(x, return_std=True))
    columns: dict[str, np.ndarray] = {}
    for name, mean, sd in zip(names, means, sds, strict=True):
        columns |= {name: mean, f"{name}_sd": sd, f"{name}_low": mean - _SDS * sd, f"{name}_high": mean + _SDS * sd}
    return columns
