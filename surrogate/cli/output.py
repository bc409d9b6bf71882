"""What the commands print, and the files that they leave in the results folder."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from surrogate.cli.terminal import answer, say
from surrogate.display.advice import what_can_be_fixed
from surrogate.display.presentation import plot, summarize
from surrogate.display.summary import notable_names
from surrogate.display.tables import comparison_text, result_text
from surrogate.display.wording import printable, verdict
from surrogate.errors import InputError
from surrogate.inputs.limits import MAX_APART
from surrogate.results.result import Result
from surrogate.runs.layout import loose_columns
from surrogate.runs.runs import Runs
from surrogate.runs.tables import write_table
from surrogate.simulators.command_job import remove_folder

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from surrogate.studies.comparison import Comparison

RESULT_FILES = ("indices.json", "indices.csv", "runs.csv", "surrogate.npz", "indices.png", "report.html")
WHAT_IF_FILE, FIELDS_FILE = "what-if.html", "fields.npz"


def show(result: Result, as_json: bool) -> None:
    text = "" if as_json else result_text(summarize(result), warnings=False)
    fixable = what_can_be_fixed(result) if result.decided and result.decided.fixable(result.fixable_share)[0] else ""
    answer(f"{text}\n{printable(fixable)}".rstrip(), result.to_dict() if as_json else {}, as_json)
    _warn(result)


def show_comparison(comparison: "Comparison", as_json: bool) -> None:
    result = comparison.result
    table = comparison_text(comparison.to_frame(), result.runs, comparison.salib_runs, notable_names(result))
    text = "\n".join([table, f"Surrogate: {verdict(result)}", *result.notes])
    answer(text, _comparison_dict(comparison) if as_json else {}, as_json)
    _warn(result)


def check_directory(directory: Path, sources: Iterable[Path] = ()) -> None:
    """Refuse a results folder in which writing would replace a file of the user's own."""
    if directory.exists() and not directory.is_dir():
        raise InputError(f"--directory {directory} is a file; name a folder")
    present = [directory / name for name in (*RESULT_FILES, FIELDS_FILE) if (directory / name).exists()]
    read = [path for path in present for source in sources if source.exists() and path.samefile(source)]
    for path in read or (present if not _holds_results(directory) else ()):
        raise InputError(f"the results would replace {path}; give another --directory")


def write_results(result: Result, directory: str | Path) -> None:
    """Write RESULT_FILES, the numbers before the pictures. A large field goes into an array file instead."""
    runs, count = result.decisions.fit.runs, len(result.output_names)
    large = count > MAX_APART
    listed = loose_columns(result.layout, count) if large else np.arange(count)
    # The runs can be added to another study, which would take a derived column for one of the model's.
    own = np.setdiff1d(listed, [k for _, columns in runs.derived for k in columns]).astype(int)
    writers: list[Callable[[Path], object]] = [
        lambda path: path.write_text(json.dumps(result.to_dict(), allow_nan=False) + "\n", encoding="utf-8"),
        lambda path: write_table(result.frame_of(listed).reset_index(), path),
        lambda path: write_table(_runs_frame(runs.outputs(own) if len(own) < count else runs), path),
        result.surrogate.save,
        lambda path: _save(plot(result, "indices", on_screen=False), path),
        result.report,
    ]
    with _drafting(Path(directory)) as draft:
        for name, write in zip(RESULT_FILES, writers, strict=True):
            write(draft / name)
        if large:
            _write_fields(result, draft / FIELDS_FILE)


def _write_fields(result: Result, path: Path) -> None:
    """Each array has a row for each output; `series` in the JSON says which rows are whose."""
    arrays = {name: getattr(result, name) for name in ("first_order", "total_order", "shapley")}
    arrays |= {f"{name}_interval": np.array(getattr(result, f"{name}_interval")) for name in arrays}
    np.savez(
        path,
        **arrays,
        mean=result.mean,
        variance=result.variance,
        error=result.error,
        reliable_outputs=result.reliable_outputs,
    )


def write_what_if(result: Result, directory: Path) -> str:
    """Its report goes beside the study's own result, which stays. Returns a line on where it is."""
    with _drafting(directory) as draft:
        result.report(draft / WHAT_IF_FILE)
    return f"The report is {directory / WHAT_IF_FILE}"


def write_comparison(comparison: "Comparison", directory: str | Path) -> None:
    """Write the table and the chart of the comparison, which go beside the files of `write_results`."""
    from surrogate.display.plots import comparison_plot

    frame = comparison.to_frame()
    with _drafting(Path(directory)) as draft:
        write_table(frame.reset_index(), draft / "comparison.csv")
        _save(comparison_plot(frame, notable_names(comparison.result), on_screen=False), draft / "comparison.png")


@contextmanager
def _drafting(directory: Path) -> Iterator[Path]:
    """A folder whose files are then moved into the directory, so that a kill leaves no torn file."""
    draft = directory / ".results.new"
    remove_folder(draft)
    draft.mkdir(parents=True)
    yield draft
    # The JSON goes first: by it the folder is known as one of results.
    for path in sorted(draft.iterdir(), key=lambda path: path.suffix != ".json"):
        target, beside = directory / path.name, directory / f"{path.stem}.new{path.suffix}"
        try:
            path.replace(target)
        except PermissionError:  # Windows replaces no file that another program has open
            with suppress(PermissionError):
                path.replace(beside)
            instead = "Close it, and repeat the command" if path.exists() else f"The new one is {beside}"
            say(f"warning: {target} is out of date: it cannot be replaced, as when it is open in Excel. {instead}")
    remove_folder(draft)


def _warn(result: Result) -> None:
    for warning in result.warnings:
        say(f"warning: {warning}")


def _save(figure: "Figure", path: Path) -> None:
    figure.savefig(path, dpi=150)


def _holds_results(directory: Path) -> bool:
    try:
        with (directory / RESULT_FILES[0]).open("rb") as file:
            return file.read(18) == b'{"format_version":'
    except OSError:
        return False


def _comparison_dict(comparison: "Comparison") -> dict[str, Any]:
    """The result's own object, with SALib's indices under the same names in `salib`."""
    result, frame = comparison.result, comparison.to_frame()

    def column(name: str) -> list[Any]:
        values = frame[f"salib_{name}"].to_numpy(float).reshape(result.total_order.shape)
        return np.where(np.isfinite(values), values, np.array(None)).tolist()

    salib: dict[str, Any] = {"runs": comparison.salib_runs}
    for index in ("first_order", "total_order"):
        salib |= {index: column(index), f"{index}_interval": [column(f"{index}_low"), column(f"{index}_high")]}
    return result.to_dict() | {"salib": salib, "salib_runs": comparison.salib_runs}


def _runs_frame(runs: Runs) -> pd.DataFrame:
    """A table's rows go by their lines in the file, which would be odd numbers for runs."""
    return (runs if runs.planned else replace(runs, numbers=np.arange(1, len(runs) + 1))).to_frame()
