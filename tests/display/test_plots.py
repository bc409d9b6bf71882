import io
import warnings
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from scipy import stats

import surrogate
from surrogate.display.plots import comparison_plot
from surrogate.errors import InputError

KINDS = ["indices", "interactions", "effects", "fit"]
ODD = ["<b>", "$x_1", r"$\nosuch$", "Δp", "_hidden"]


def drawn_text(figure):
    with warnings.catch_warnings(action="error"):  # a layout that collapses only warns
        figure.savefig(io.BytesIO(), format="png", dpi=40)
    return {text.get_text() for text in figure.findobj(Text)}


def series(make_result, **options):
    rising = np.linspace(0, 0.6, 200)
    first = np.column_stack([rising, 0.7 - rising, *[np.full(200, 0.1)] * 3])
    first[0] = np.nan
    return make_result(first, outputs=[f"y[{step}]" for step in range(200)], **options)


def test_bars_are_ranked_and_as_long_as_the_indices(make_result):
    axes = make_result([0.1, 0.2, 0.6], pair=0.1).plot().axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["x3", "x2", "x1"]
    assert [bar.get_width() for bar in axes.patches] == pytest.approx([0.6, 0.3, 0.2, 0.6, 0.2, 0.1])
    assert axes.collections[0].get_segments()[0][:, 0] == pytest.approx([0.596, 0.604])


@pytest.mark.parametrize("kind", ["indices", "interactions", "effects", "time", "outputs"])
def test_names_are_drawn_as_typed(make_result, kind):
    assert set(ODD) <= drawn_text(series(make_result, names=ODD).plot(kind))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("first", [[np.nan] * 3, [1.0]], ids=["undefined", "one input"])
def test_a_result_with_nothing_to_rank_still_draws(make_result, kind, first):
    texts = drawn_text(make_result(first, reliable_outputs=np.array([False])).plot(kind))
    assert any("not reliable" in text for text in texts)


@pytest.mark.parametrize("kind", ["indices", "interactions"])
def test_a_hundred_long_names_stay_apart_and_inside_the_figure(make_result, kind):
    names = [f"the thermal conductivity of the outer insulation layer number {j}" for j in range(100)]
    figure = make_result(np.arange(100) / 5000, names=names, pair=0.01).plot(kind)
    assert any("75 more" in text or "of 100" in text for text in drawn_text(figure))
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_yticklabels()]
    assert not any(upper.overlaps(lower) for upper, lower in pairwise(boxes))
    assert min(box.x0 for box in boxes) >= 0


def test_the_map_puts_a_pair_at_its_names(make_result):
    axes = make_result([0.1, 0.2, 0.4], pair=0.3).plot("interactions").axes[0]
    assert axes.images[0].get_array()[0, 0] == 0.3
    assert (axes.get_xticklabels()[0].get_text(), axes.get_yticklabels()[0].get_text()) == ("x1", "x2")


def test_indices_run_along_the_users_time_axis(make_result):
    result = series(make_result)
    hours = pd.Series(np.geomspace(1, 50, 200), name="hours")
    axes = result.plot("time", time=hours).axes[1]
    assert axes.get_xlabel() == "hours"
    np.testing.assert_array_equal(axes.lines[0].get_xdata(), hours)
    np.testing.assert_array_equal(axes.lines[0].get_ydata(), result.total_order[:, 1])
    assert "time" in drawn_text(result.plot("time", time=pd.date_range("2025-01-01", periods=200)))


def test_the_fit_plot_leaves_out_failed_runs(make_result):
    result = make_result([0.5, 0.5])
    result.y[:3] = np.nan
    points = result.plot("fit").axes[0].lines[1]
    np.testing.assert_array_equal(points.get_xydata(), np.column_stack([result.y, result.held_out])[3:])


def test_the_comparison_shows_negative_estimates(make_result):
    ours = make_result([0.0, 1.0]).to_frame()
    figure = comparison_plot(ours.join((ours - 0.05).add_prefix("salib_")))
    assert {"surrogate", "SALib"} <= drawn_text(figure)
    assert figure.axes[0].get_xlim()[0] < -0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "pie"}, "choose from indices"),
        ({"top": 0}, "top must be"),
        ({"output": "y[500]"}, "no output"),
        ({"kind": "time", "time": [1, 2]}, "each of the 200 points"),
        ({"kind": "time", "output": "z"}, "no series named 'z'"),
    ],
)
def test_a_wrong_request_is_explained(make_result, options, message):
    with pytest.raises(InputError, match=message):
        series(make_result).plot(**options)


@pytest.fixture(scope="module")
def normal_runs():
    x = np.random.default_rng(0).standard_normal((48, 1))
    return x, x[:, 0], [stats.norm()]


@pytest.mark.parametrize("limits", [[{"below": -1.5}], [{"below": -1.5}, {"above": 1.8}]])
def test_a_limit_is_marked_at_its_own_chance_and_no_label_lies_on_a_bar(normal_runs, limits):
    figure = surrogate.analyze_data(*normal_runs, method="krr", limits={"y": limits}).plot("distribution")
    figure.draw_without_rendering()
    bars, curves = figure.axes
    smaller = next(line for line in curves.lines if line.get_label() == "smaller value")
    mark = next(text for text in curves.texts if "below" in text.get_text())
    assert mark.xy == pytest.approx((-1.5, stats.norm.cdf(-1.5)), abs=0.005) and "smaller" in curves.get_ylabel()
    assert np.interp(-1.5, *smaller.get_data()) == pytest.approx(stats.norm.cdf(-1.5), abs=0.01)
    tallest = max(bar.get_window_extent().y1 for bar in bars.patches)
    assert len(bars.texts) == 3 and all(text.get_window_extent().y0 > tallest for text in bars.texts)


@pytest.mark.parametrize("count", [1, 3])
def test_the_title_of_a_fit_stays_inside_its_figure(make_result, count):
    names = [f"{side} Wall Temperature Near The Nozzle Throat, Mean Of All" for side in ("Inner", "Outer", "Top")]
    result = make_result([[0.5, 0.5]] * count, outputs=names[:count], reliable_outputs=np.zeros(count, bool))
    (figure := result.plot("fit")).draw_without_rendering()
    boxes = [text.get_window_extent() for text in figure.findobj(Text) if "not reliable" in text.get_text()]
    assert len(boxes) == count and boxes[-1].x1 < figure.bbox.x1
    assert not any(left.overlaps(right) for left, right in pairwise(boxes))
