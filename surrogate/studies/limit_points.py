"""Check a study's limits against its runs so far. A limit must mean the same point however many more come."""

from dataclasses import replace

from surrogate.decisions.systems import on_outputs
from surrogate.errors import InputError, located
from surrogate.inputs import Inputs
from surrogate.results.request import Request
from surrogate.runs.layout import with_named_series
from surrogate.runs.places import Place, axis_numbers, column_at, place_name
from surrogate.runs.runs import Runs
from surrogate.simulators.values import output_of
from surrogate.storage.own_axes import own_steps, steps_in_common
from surrogate.storage.table import OutputTable

ENOUGH_TO_SHOW_A_SPAN = 8  # runs; a point that none of them reaches has no value for most inputs


def check_against_runs(request: Request, inputs: Inputs, table: OutputTable) -> None:
    """The labels and units too. Of the very first runs, none need reach the point of a limit."""
    is_early = sum(map(bool, table.rows)) < ENOUGH_TO_SHOW_A_SPAN
    for name, _ in request.limits:
        with located(f"the limit on {name!r}: "):
            _refuse_moving_point(name, table)
            if (place := Place.of(name)) and name not in table.names:
                _check_place(name, place, table, is_early)
    settled = tuple(each for each in request.limits if not (is_early and _is_position(each[0], table)))
    replace(request, limits=settled).check(inputs, table.names)


def check_derived(request: Request, runs: Runs) -> None:
    """Whether the derived outputs can be computed, and have the points that limits name."""
    try:
        runs = request.extended(runs)
        if len(runs) >= ENOUGH_TO_SHOW_A_SPAN:
            on_outputs([each for each in request.limits if output_of(each[0]) in dict(request.derived)], runs)
    except InputError as error:
        raise InputError(f"{error}. The finished runs are kept") from error.__cause__


def _is_position(name: str, table: OutputTable) -> bool:
    """Whether it names a point of a series with an axis, as T[15] does."""
    return output_of(name) != name and output_of(name) in table.axes


def _refuse_moving_point(name: str, table: OutputTable) -> None:
    if not _is_position(name, table):
        return
    series = output_of(name)
    position = int(name.removeprefix(series).strip("[]"))
    if position >= steps_in_common(table, series):
        block = next(block for block in table.blocks if block.name == series)
        raise InputError(
            f"the runs give {series!r} at steps of their own, so that point would move as runs are added. Name it by "
            f"its place on the axis, as in {place_name(block, min(position, block.size - 1))!r}. The finished runs are "
            "kept"
        )


def _check_place(name: str, place: Place, table: OutputTable, is_early: bool) -> None:
    layout = with_named_series(table.blocks, table.names)
    if (block := place.block_in(layout)) is None:
        return
    number = place.number_on(block)
    assert block.axis is not None
    axes = [axis_numbers(block.axis), *(steps for steps, _ in filter(None, own_steps(table, block.name)))]
    if not is_early and not any(axis.min() <= number <= axis.max() for axis in axes):
        column_at(name, layout)  # which says where the axis ends
