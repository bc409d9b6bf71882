import base64
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import pyplot

from surrogate.display import wording
from surrogate.display.presentation import summarize


@pytest.fixture
def page(tmp_path):
    return lambda result, **options: result.report(tmp_path / "new" / "report.html", **options).read_text("utf-8")


def pictures(html):
    return [ElementTree.fromstring(base64.b64decode(code)) for code in re.findall(r'base64,([^"]+)"', html)]


def test_the_report_leads_with_the_finding_and_stands_alone(make_result, page):
    result = make_result([0.5, 0.2, 0.098, 0.002], names=["load", "length", "depth", "paint"], pair=0.2)
    html = page(result)
    lead = html[: html.index("<img")]
    assert "load and length account for 90% of the variance of y." in lead
    assert "the strongest pair is load with length (20%)" in lead
    assert "The indices are reliable." in lead
    assert len(pictures(html)) == 4
    assert not re.search(r'<script|<link|href=|src="(?!data:)', html)
    assert not pyplot.get_fignums()


def test_users_text_stays_text(make_result, page):
    markup = "<script>alert(1)</script>"
    texts = {"failures": {2: markup}, "notes": [markup], "provenance": {"model": markup}, "output_names": [markup]}
    html = page(make_result([0.5, 0.5], names=[markup, "{{ 1 + 1 }}"], failed=1, **texts))
    assert "<script>" not in html
    assert "{{ 1 + 1 }}" in html
    assert markup in "".join(pictures(html)[0].itertext())


def test_an_unreliable_report_says_so_first(make_result, page):
    doubt = {"reliable": False, "reliable_outputs": np.array([False]), "warnings": ["Add runs."]}
    html = page(make_result([0.999, 0.001], **doubt))
    assert html.index("Add runs.") < html.index("What matters")


def test_failed_runs_are_listed_with_their_inputs(make_result, page):
    result = make_result([0.5, 0.5], failed=1, failures={3: "ZeroDivisionError"})
    result.y[2] = np.nan
    html = page(result)
    assert "ZeroDivisionError" in html
    assert f"x1 = {result.x[2, 0]:.6g}" in html


def test_a_series_is_drawn_against_the_given_time(make_result, page):
    result = make_result([[np.nan] * 2] + [[0.3, 0.7]] * 9, outputs=[f"y[{step}]" for step in range(10)])
    assert "1900" in "".join(pictures(page(result, time=range(1900, 1910)))[1].itertext())


def test_an_aggregated_result_has_a_report_of_its_own(make_result, page):
    several = make_result([[0.9, 0.1], [0.9, 0.1]], outputs=["a", "b"])
    together = make_result([0.9, 0.1], y=several.y, mean=np.nan)
    assert "x1 accounts for 90% of the variance of the outputs together." in page(together)


def test_near_equals_are_not_ranked(make_result):
    sentences = wording.what_matters(summarize(make_result([0.451, 0.449, 0.1])).panels[0])
    assert "x1 and x2 share first place" in sentences[1]
