"""HTML: the table that a notebook shows, and the self-contained report."""

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from surrogate.display import tables, wording
from surrogate.display.summary import Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Details:
    """What a report holds beyond the summary."""

    figures: Mapping[str, Sequence["Figure"]]  # by kind of plot
    interactions: Mapping[str, Sequence[tuple[tuple[str, ...], float]]]  # by panel title
    inputs: Sequence[tuple[str, str, str]]  # name, distribution, group
    settings: Mapping[str, str]
    failed_inputs: Mapping[int, str] = field(default_factory=dict)  # by run number


def notebook_html(summary: Summary) -> str:
    return _templates().get_template("notebook.html").render(summary=summary)


def report_html(summary: Summary, details: Details) -> str:
    return _templates().get_template("report.html").render(summary=summary, details=details)


def _embedded(figure: "Figure") -> str:
    """As an image, so that nothing in it is markup of the page. Its text is left to the browser's fonts."""
    from matplotlib import rc_context

    image = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "report"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("surrogate.display", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(tables=tables, wording=wording)
    environment.filters["embedded"] = _embedded
    return environment
