"""Ranked tables in plain text. They are ASCII but for users' names, and hold no markup."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from rich.cells import cell_len

from surrogate.answers.values import Values
from surrogate.display.advice import chance_sentences, quantile_line, what_depends, what_is_noise
from surrogate.display.facts import chances
from surrogate.display.series import evenly
from surrogate.display.summary import NEAR_ZERO, Panel, Summary, notable_outputs
from surrogate.display.wording import causes, counted, joined, panel_facts, percent, printable, verdict, what_is_unseen
from surrogate.runs.layout import FEW_OUTPUTS
from surrogate.runs.places import place_text

_INTERVAL = "95% interval"
_OVERVIEW_ROWS = 12
_POINTS_FOR_EACH_WORST = 3
_CAUSES = 5
COMPARED = {"total_order": "total", "first_order": "first order"}  # the indices that SALib gives too, with labels


def result_text(summary: Summary, *, warnings: bool = True) -> str:
    result = summary.result
    blocks = ["\n".join(map(printable, chance_sentences(chance))) for chance in chances(result)]
    for panel in summary.panels:
        above = [f"{panel.caption}: {panel_facts(panel)}", quantile_line(result, panel)]
        lines = [
            *map(printable, above),
            aligned([index_header(panel), *index_rows(panel)]),
            printable(folded_line(panel)),
        ]
        blocks.append("\n".join(filter(None, lines)))
    if rows := overview_rows(summary):
        blocks.append(aligned([overview_header(result), *rows], left=2))
    foot = [
        verdict(result),
        *filter(None, [what_is_unseen(result), what_depends(result), what_is_noise(result)]),
        *failure_lines(result.failures),
        *result.notes,
    ]
    foot += [f"Warning: {warning}" for warning in result.warnings if warnings]
    return "\n\n".join([*blocks, "\n".join(map(printable, foot))])


def index_header(panel: Panel) -> tuple[str, ...]:
    if panel.lead == "shapley":
        return "input", "Shapley", _INTERVAL, "first order", _INTERVAL, "total", _INTERVAL
    return "input", "total", _INTERVAL, "first order", _INTERVAL, "Shapley"


def index_rows(panel: Panel) -> list[tuple[str, ...]]:
    def cells(row: pd.Series) -> tuple[str, ...]:
        last = _estimate(row, "total_order") if panel.lead == "shapley" else (_share(row["shapley"]),)
        return *_estimate(row, panel.lead), *_estimate(row, "first_order"), *last

    return [(panel.captions.full(str(name)), *cells(row)) for name, row in panel.ranked.drop(panel.minor).iterrows()]


def overview_header(result: Values) -> tuple[str, ...]:
    return "output", "largest Shapley effects" if result.lead == "shapley" else "largest total indices", "error", ""


def folded_line(panel: Panel, most: int = 12) -> str:
    if not (names := panel.minor):
        return ""
    high, labels = panel.indices.loc[names, "total_order_high"].max(), [panel.captions.label(name) for name in names]
    return f"{len(names):,} more have totals under {NEAR_ZERO:g}, each at most {high:.4f}: {joined(labels, most)}"


def overview_rows(summary: Summary) -> list[tuple[str, ...]]:
    """The leading inputs of some outputs, where there are too many for a table each.

    They are those with a limit and the worst. A series or a field also shows points that are spread over the whole.
    """
    result, rows = summary.result, []
    together = [panel.columns for panel in summary.panels if panel.position is None] if result.several else []
    loose = result.subject.loose
    for columns in together:
        count = max(_OVERVIEW_ROWS // len(together), 3)
        if np.isin(columns, loose).all():
            shown = notable_outputs(result, columns, count)
        else:
            worst = count // _POINTS_FOR_EACH_WORST
            shown = np.union1d(notable_outputs(result, columns, worst), columns[evenly(len(columns), count - worst)])
        rows += [_overview_row(summary, position) for position in shown.tolist()]
    return rows


def _overview_row(summary: Summary, position: int) -> tuple[str, ...]:
    result, leaders = summary.result, summary.totals.iloc[position].dropna().nlargest(3)
    name = result.output_names[position]
    title = result.captions.full(name) + _where(result, position)
    if leaders.empty:
        return title, "no indices", "", ""
    text = ", ".join(f"{result.captions.label(str(each))} {_share(total)}" for each, total in leaders.items())
    remarks = {"has a limit": name in dict(result.limits), "not reliable": not result.reliable_outputs[position]}
    remark = ", ".join(each for each, applies in remarks.items() if applies)
    return title, text, percent(np.ravel(result.error)[position]), remark


def _where(result: Values, position: int) -> str:
    """A point's place on its series' axis, or in its field."""
    for block in result.layout:
        if block.step == 1 and 0 <= (k := position - block.start) < block.size:
            if len(block.shape) > 1:
                return f" at {tuple(map(int, np.unravel_index(k, block.shape)))}"
            if block.axis is not None and result.output_names[position] == f"{block.name}[{k}]":
                return f" at {place_text(block.axis, k)}"
    return ""


def failure_lines(failures: dict[int, str]) -> list[str]:
    kinds = causes(failures)
    lines = [
        f"{counted(len(runs), 'run')} failed{',' if len(runs) > 1 else ''} "
        f"{f'such as run {runs[0]}' if len(runs) > 1 else f'(run {runs[0]})'}: {' '.join(cause.split())[:300]}"
        for cause, runs in kinds[:_CAUSES]
    ]
    others = sum(len(runs) for _, runs in kinds[_CAUSES:])
    return lines + [f"{counted(others, 'more run')} failed from other causes."] * bool(others)


def comparison_text(frame: pd.DataFrame, runs: int, salib_runs: int, notable: Sequence[str] = ()) -> str:
    """Our indices beside SALib's. frame: as `Comparison.to_frame()` gives it. notable: outputs to show first."""
    blocks = []
    parts = by_output(frame, notable)
    for title, ranked in parts:
        for index, label in COMPARED.items():
            header = (label, f"surrogate, {runs:,} runs", "95% interval", f"SALib, {salib_runs:,} runs", "95% interval")
            rows = [
                (str(name), *_estimate(row, index), *_estimate(row, f"salib_{index}"))
                for name, row in ranked.iterrows()
            ]
            blocks.append((f"{printable(title)}\n" if title else "") + aligned([header, *rows]))
    if frame.index.nlevels > 1 and len(parts) < (outputs := frame.index.get_level_values(0).nunique()):
        blocks.append(f"These are {len(parts)} of {outputs:,} outputs; the count below covers them all.")
    return "\n\n".join([*blocks, _agreement(frame)])


def by_output(frame: pd.DataFrame, notable: Sequence[str] = ()) -> list[tuple[str, pd.DataFrame]]:
    """A ranked frame for each output, or for a few: the notable, and others spread over the whole.

    The title is empty for a single number.
    """
    ranked = partial(pd.DataFrame.sort_values, by="total_order", ascending=False, kind="stable")
    if frame.index.nlevels == 1:
        return [("", ranked(frame))]
    defined = frame.dropna(subset="total_order")
    outputs = (defined if len(defined) else frame).index.get_level_values(0).unique()
    shown = outputs.isin(notable[:FEW_OUTPUTS])
    others = np.flatnonzero(~shown)
    shown[others[evenly(len(others), FEW_OUTPUTS - shown.sum())]] = True
    return [(str(output), ranked(frame.xs(output))) for output in outputs[shown]]


def _agreement(frame: pd.DataFrame) -> str:
    overlaps = []
    for index in COMPARED:
        both = frame.dropna(subset=[index, f"salib_{index}"])
        ends = [both[f"{side}{index}_{end}"] for side in ("", "salib_") for end in ("low", "high")]
        overlaps += list((ends[0] <= ends[3] + 1e-9) & (ends[2] <= ends[1] + 1e-9))
    if not overlaps:
        return "No index is defined on both sides."
    return f"The two intervals overlap for {sum(overlaps):,} of {len(overlaps):,} indices."


def aligned(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """The first `left` columns flush left, the others flush right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, column: int) -> str:
        gap = " " * (widths[column] - cell_len(cell))
        return cell + gap if column < left else gap + cell

    return "\n".join("  ".join(padded(cell, column) for column, cell in enumerate(row)).rstrip() for row in cells)


def _estimate(row: pd.Series, index: str) -> tuple[str, str]:
    low, high = row[f"{index}_low"], row[f"{index}_high"]
    return _share(row[index]), "" if np.isnan([low, high]).any() else f"[{_share(low)}, {_share(high)}]"


def _share(value: float) -> str:
    return "NaN" if np.isnan(value) else f"{value:z.4f}"
