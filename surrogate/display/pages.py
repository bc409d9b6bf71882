"""HTML: the table that a notebook shows, and the self-contained report."""

import base64
import io
import warnings
from functools import cache
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from surrogate.display import advice, facts, tables, wording
from surrogate.display.summary import Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def notebook_html(summary: Summary) -> str:
    return render("notebook.html", summary)


def render(template: str, summary: Summary, **details: object) -> str:
    return _templates().get_template(template).render(summary=summary, result=summary.result, **details)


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
    environment.globals.update(advice=advice, facts=facts, tables=tables, wording=wording)
    environment.filters["embedded"] = _embedded
    return environment
