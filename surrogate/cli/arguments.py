"""The commands and their flags. Nothing heavy is imported here, so that --help answers at once."""

import argparse
import shlex
from functools import partial
from pathlib import Path
from typing import Any

import surrogate
from surrogate.cli.missing import add_missing


class _Version(argparse.Action):
    """Looks the version up only when it is asked for."""

    def __call__(self, parser: argparse.ArgumentParser, *rest: Any, **more: Any) -> None:
        print(f"surrogate {surrogate.__version__}")
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="surrogate",
        description="Sobol indices of a slow simulator from a few hundred runs.",
        epilog="To begin: surrogate init demo && surrogate run demo/study.toml",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, handler: str, job: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=job, description=f"{job[0].upper()}{job[1:]}.")
        added.set_defaults(handler=handler)
        return added

    init = command("init", "init:init", "write a small study that runs as it is")
    init.add_argument("folder", type=Path, metavar="DIR")
    _add_json(init)

    _add_running(command("run", "run:run", "run a study, picking up where it left off, and report its indices"))

    compare = command("compare", "run:compare", "run a study, and SALib's estimator beside it")
    _add_running(compare)
    compare.add_argument("--salib-runs", type=int, required=True, metavar="N", help="the most runs to spend on SALib")

    report = command("report", "run:report", "report the indices from the stored runs, without touching the model")
    _add_study(report)
    report.add_argument("--runs", type=int, metavar="N", help="use only the first N runs (default: all)")
    _add_fitting(report)
    _add_questions(report, what_if=True)

    _add_fit(command("fit", "fit:run", "report the indices from a table of runs"))

    predict = command("predict", "predict:predict", "predict outputs, with error bars, at the rows of a table")
    predict.add_argument("surrogate", type=Path, metavar="SURROGATE.npz")
    predict.add_argument("table", type=Path, metavar="FILE", help="a table with a column for each input")
    predict.add_argument(
        "--to", type=Path, metavar="FILE", help="write a table there (default: CSV on standard output)"
    )
    _add_json(predict)

    add = command("add", "elsewhere:add", "make runs that you already have, from any design, part of a study")
    _add_study(add)
    _add_table(add)
    _add_keep_runs(add)

    sample = command("sample", "elsewhere:sample", "write out the runs that are still to do, to be done elsewhere")
    _add_study(sample)
    sample.add_argument("--to", type=Path, metavar="FILE", help="a table (.csv, .tsv or .xlsx) with a row for each run")
    sample.add_argument("--folders", type=Path, metavar="DIR", help="a filled-in folder for each run")
    _add_design(sample)

    tell = command("tell", "elsewhere:tell", "take back the outputs of runs that were done elsewhere")
    _add_study(tell)
    tell.add_argument("table", type=Path, nargs="?", metavar="FILE", help="the table of `sample`, with outputs added")
    tell.add_argument("--folders", type=Path, metavar="DIR", help="read the outputs from the folders of `sample`")
    add_missing(tell)
    _add_keep_runs(tell)

    _add_study(command("status", "status:status", "count the runs that are done, failed and pending"))
    return parser


def _add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="make standard output one JSON object")


def _add_study(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY.toml")
    parser.add_argument("--directory", type=Path, metavar="DIR", help="for runs and results (default: STUDY.results)")
    _add_json(parser)


def _add_keep_runs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--keep-runs", action="store_true", help="reuse stored runs unchecked, even across an edit")


def _add_fitting(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--method", metavar="M", help="auto (default), sw-elm, elm, rbf-elm, rvfl, rff, srfe, krr or network")
    add("--group", action="append", metavar="NAME=A,B", help="one index for these inputs together; may be repeated")
    add_missing(parser)


def _add_design(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--runs", type=int, metavar="N", help="the most runs in all, stored ones included (default: max(128, 10 d))")
    add("--seed", type=int, metavar="S", help="of the design and the fit (default: the stored study's, or 0)")
    add("--batch-size", type=int, metavar="N", help="the fewest runs that are chosen together (default: 16)")
    _add_fitting(parser)
    add("--retry-failed", action="store_true", help="do again the runs that lack a value")
    _add_keep_runs(parser)


def _add_running(parser: argparse.ArgumentParser) -> None:
    _add_study(parser)
    _add_design(parser)
    _add_questions(parser, what_if=False)
    add = parser.add_argument
    add("--tolerance", type=float, metavar="T", help="stop once every interval's half-width is under T")
    add("--workers", type=int, metavar="K", help="processes on this machine (default: 1)")
    add("--scheduler", metavar="ADDRESS", help="do the runs on a Dask cluster, such as tcp://127.0.0.1:8786")
    add("--timeout", type=float, metavar="SECONDS", help="after which a run is ended, and counts as failed")
    add("--vectorized", action="store_true", help="the Python model takes whole columns of runs")


def _add_table(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_column = partial(add, action="append", default=[], metavar="COLUMN")
    add("data", type=Path, metavar="DATA", help="the runs: CSV, TSV, space-separated or .xlsx")
    add("outputs", type=Path, metavar="OUTPUTS", nargs="?", help="their outputs, if these are in a file of their own")
    add_column("--output", help="an output or a glob; may be repeated (default: the last column, or all of OUTPUTS)")
    add_column("--ignore", help="a column or glob to leave out; may be repeated")
    add_missing(parser)


def _add_questions(parser: argparse.ArgumentParser, what_if: bool) -> None:
    add = partial(parser.add_argument, action="append", default=[])
    add("--derive", metavar="NAME=TEXT", help="a further output, such as 'worst=max(abs(stress))'; may be repeated")
    add("--quantile", type=float, metavar="Q", help="also show this quantile, such as 0.99; may be repeated")
    for side in ("above", "below"):
        add(f"--{side}", metavar="[OUTPUT=]LIMIT", help=f"the chance of an output {side} a limit; may be repeated")
    parser.add_argument("--fixable", type=float, metavar="SHARE", help="find inputs to fix, with at most this share")
    if what_if:
        add("--what-if", metavar="NAME=VALUE", help="with an input fixed, or NAME={...} as in a study file")


def _add_fit(parser: argparse.ArgumentParser) -> None:
    _add_table(parser)
    _add_questions(parser, what_if=True)
    add = parser.add_argument
    add("--inputs", type=Path, metavar="FILE", help="the inputs' distributions: a study file or a SALib parameter file")
    add("--method", metavar="M", help="the surrogate (default: auto)")
    add("--seed", type=int, default=0, metavar="S", help="the seed of the fit (default: 0)")
    _add_json(parser)
    add("--directory", type=Path, metavar="DIR", help="write the indices, a chart and the report there")


def directory_of(args: argparse.Namespace) -> Path:
    return args.directory or args.study.with_suffix(".results")


def command_line(args: argparse.Namespace, name: str, *more: object) -> str:
    """A command on the same study, for the user to copy."""
    directory = ["--directory", args.directory] if args.directory else []
    return shlex.join(map(str, ["surrogate", name, args.study, *more, *directory]))
