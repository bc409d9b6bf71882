import json

import numpy as np
import pytest

from surrogate.decisions.limits import read_limits
from surrogate.display.summary import notable_names
from surrogate.display.tables import comparison_text
from surrogate.errors import InputError
from surrogate.runs.layout import with_named_series

ODD = ["<b>", "$x_1", "=1+1", "Δp", "[red]a"]


def test_the_table_is_ranked_and_keeps_names_as_typed(make_result):
    lines = str(make_result([0.1, 0.2, 0.05, 0.6, 0.03], names=ODD, pair=0.02)).splitlines()
    assert [line.split()[0] for line in lines[2:7]] == ["Δp", "$x_1", "<b>", "=1+1", "[red]a"]
    assert lines[3].split()[1:] == ["0.2200", "[0.2160,", "0.2240]", "0.2000", "[0.1960,", "0.2040]", "0.2100"]
    assert lines[-2].startswith("Reliable. 40 runs") and "up to 3% of the probability" in lines[-1]


def test_a_name_cannot_steer_the_terminal(make_result):
    text = str(make_result([0.5, 0.5], names=["a\x1b[2J", "b\nc"]))
    assert "\x1b" not in text
    assert r"b\nc" in text


def test_doubts_failures_and_reuse_are_shown(make_result):
    failures = {3: "ValueError: load 1.5 too high", 9: "ValueError: load 2.25 too high", 12: "timed out"}
    result = make_result([1.0], reliable=False, warnings=["Add runs."], failed=3, failures=failures, reused=32)
    for shown in (str(result), result._repr_html_()):
        for part in ("NOT RELIABLE", "Add runs.", "32 reused, 3 failed", "2 runs failed, such as run 3", "timed out"):
            assert part in shown


def test_a_long_series_is_summed_up_and_a_number_beside_it_keeps_its_table(make_result):
    outputs = ["peak", *(f"y[{step}]" for step in range(500))]
    text = str(make_result([[0.1, 0.9]] + [[0.7, 0.3]] * 500, outputs=outputs))
    assert "y, its 500 points weighted by variance" in text
    assert "peak: mean" in text
    assert len(text.splitlines()) < 30


def test_the_notebook_table_escapes_names(make_result):
    page = make_result([0.2] * 5, names=ODD)._repr_html_()
    assert "<td>&lt;b&gt;</td>" in page


def test_the_frame_has_a_row_for_each_output_and_input(make_result):
    frame = make_result([[0.1, 0.9], [0.7, 0.3]], outputs=["gain", "phase"]).to_frame()
    assert frame.index.names == ["output", "input"]
    assert frame.loc[("phase", "x1"), ["first_order", "total_order_high"]].tolist() == pytest.approx([0.7, 0.704])


def test_the_dict_is_strict_json(make_result):
    result = make_result([[np.nan, np.nan], [0.7, 0.3]], outputs=["start", "end"], failures={np.int64(2): "crashed"})
    stored = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert stored["total_order"] == [[None, None], [0.7, 0.3]]
    assert stored["aggregated"]["second_order"] == [[None, 0], [0, None]]
    assert stored["failures"] == {"2": "crashed"}
    assert "x" not in stored


def test_interactions_are_keyed_by_output(make_result):
    result = make_result([[0.1, 0.9], [0.7, 0.3]], outputs=["gain", "phase"])
    assert result.interactions()["phase"][0] == result.interactions("phase")[0] == (("x1",), 0.7)
    with pytest.raises(InputError, match="'gain', 'phase'"):
        result.interactions("noise")


def test_a_comparison_shows_both_run_counts_and_any_disagreement(make_result):
    ours = make_result([0.2, 0.8]).to_frame()
    theirs = ours.copy()
    theirs.loc["x1", ["total_order", "total_order_low", "total_order_high"]] += 0.1
    text = comparison_text(ours.join(theirs.add_prefix("salib_")), 128, 20_000)
    assert "surrogate, 128 runs" in text
    assert "SALib, 20,000 runs" in text
    assert "overlap for 3 of 4" in text


def test_series_are_found_by_their_names():
    found = with_named_series((), ["peak", "CO2[0]", "CO2[1]", "T_0.5", "T_1", "T_2.5"])
    assert [(block.name, block.columns.tolist()) for block in found] == [("CO2", [1, 2]), ("T", [3, 4, 5])]
    assert found[0].axis is None and found[1].axis.tolist() == [0.5, 1, 2.5]


@pytest.mark.parametrize("pattern", ["y[{}]", "{0}th of {0} gauges"], ids=["a series", "outputs of their own"])
def test_a_table_of_many_outputs_shows_those_with_a_limit_and_the_worst(make_result, pattern):
    outputs, errors, reliable = list(map(pattern.format, range(100))), np.full(100, 0.02), np.ones(100, bool)
    errors[[41, 77]], reliable[23] = (0.15, 0.001), False
    limits = read_limits({outputs[77]: {"above": 1}})
    result = make_result([[0.7, 0.3]] * 100, outputs=outputs, error=errors, reliable_outputs=reliable, limits=limits)
    rows = {line.split("  ")[0]: line for line in str(result).splitlines() if "x1 0.7000" in line}
    assert rows[outputs[77]].endswith("has a limit") and rows[outputs[23]].endswith("not reliable")
    assert rows[outputs[41]].endswith("15%") and len(rows) <= 13
    frame = result.to_frame()
    compared = comparison_text(frame.join(frame.add_prefix("salib_")), 1, 1, notable_names(result))
    assert {outputs[k] for k in (0, 23, 41, 77, 99)} <= set(compared.splitlines())
