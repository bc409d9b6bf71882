import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from surrogate.cli.main import main

STUDY = """
runs = 48
[model]
python = "model.py:simulate"
[limits]
stress = { above = 5 }
[outputs]
stress = { label = "Peak <stress>", unit = "MPa" }
[inputs]
load = { distribution = "normal", mean = 2, sd = 1, label = "Axle load", unit = "kN" }
wear = { distribution = "normal", mean = 0, sd = 0.5 }
a = { distribution = "uniform", low = 0, high = 1 }
b = { distribution = "uniform", low = 0, high = 1 }
c = { distribution = "uniform", low = 0, high = 1 }
"""
STRESS = stats.norm(2, np.sqrt(1.25))


def write_study(folder):
    (folder / "study.toml").write_text(STUDY)
    (folder / "model.py").write_text("def simulate(load, wear, **idle):\n    return {'stress': load + wear}\n")
    return folder / "study.toml"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    path = write_study(tmp_path_factory.mktemp("decisions"))
    assert main(["run", str(path)]) == 0
    return path


def answer(capsys, *words):
    capsys.readouterr()
    assert main([*map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_json_holds_every_decision(study, capsys):
    found = answer(capsys, "report", study, "--quantile", 0.99, "--below", 1)
    assert found["quantiles"]["value"][0] == pytest.approx(STRESS.ppf([0.05, 0.5, 0.95, 0.99]), abs=0.01)
    assert [each["value"] for each in found["limits"]] == pytest.approx([STRESS.sf(5), STRESS.cdf(1)], rel=0.03)
    assert found["limits"][0]["above"] == 5 and np.argmax(found["limits"][0]["drivers"]["shapley"]) == 0
    assert found["fixable"]["names"] == ["a", "b", "c"] and found["units"] == {"load": "kN", "stress": "MPa"}
    assert found["halved"]["stress"]["load"]["value"] == pytest.approx(1 - np.sqrt(0.5 / 1.25), abs=0.005)


def test_limits_lead_with_labels_and_units_and_idle_inputs_are_folded(study, capsys):
    assert main(["report", str(study)]) == 0
    text, page = capsys.readouterr().out, (study.with_suffix(".results") / "report.html").read_text()
    assert text.startswith("The chance of Peak <stress> above 5 MPa is 0.003")
    for part in ("Axle load [kN]", "3 more have totals under 0.001", "a, b and c can be held", "95%"):
        assert part in text and part in page
    assert "<stress>" not in page and page.index("The chance of Peak &lt;stress&gt;") < page.index("What matters")


def test_a_what_if_leaves_the_studys_own_files(study, capsys):
    before = (study.with_suffix(".results") / "indices.json").read_text()
    change = 'load={ distribution = "normal", mean = 2, sd = 0.5 }'
    found = answer(capsys, "report", study, "--what-if", change, "--what-if", "a=0.5")
    assert found["total_order"][0][:2] == pytest.approx([0.5, 0.5], abs=1e-3) and found["reliable"]
    assert (study.with_suffix(".results") / "indices.json").read_text() == before
    assert "This is what would be if load" in (study.with_suffix(".results") / "what-if.html").read_text()


def test_predictions_from_a_table_as_a_spreadsheet_saves_it(study, tmp_path, capsys):
    (tmp_path / "x.csv").write_text("Cases\nname;Wear;load;a;b;c\n=1+1;0,5;1,5;0;0;0\n\nfar;0;2,25;9;0;0\n")
    words = ["predict", str(study.with_suffix(".results") / "surrogate.npz"), str(tmp_path / "x.csv")]
    assert main([*words, "--to", str(tmp_path / "y.csv")]) == 0
    frame = pd.read_csv(tmp_path / "y.csv")
    assert "outside the range" in capsys.readouterr().err and frame.extrapolated.tolist() == [False, True]
    assert (
        frame.stress.tolist() == pytest.approx([2, 2.25], abs=1e-3) and frame.stress_sd[0] < 0.01 < frame.stress_sd[1]
    )
    assert frame.name[0] == "'=1+1" and answer(capsys, *words)["stress"] == pytest.approx(frame.stress.tolist())
    assert main([*words, "--to", words[2]]) == 2


@pytest.mark.usefixtures("blank_pictures")
def test_adding_runs_and_going_on(tmp_path, capsys):
    study, x = write_study(tmp_path), np.random.default_rng(0).random((32, 5))
    frame = pd.DataFrame(x, columns=["load", "wear", "a", "b", "c"]).eval("stress = load + wear")
    frame.drop(columns="wear").to_csv(tmp_path / "bad.csv")
    frame.to_csv(tmp_path / "mine.csv", sep=";", decimal=",")
    assert main(["add", str(study), str(tmp_path / "bad.csv")]) == 2 and "'wear'" in capsys.readouterr().err
    assert not study.with_suffix(".results").exists()
    assert [answer(capsys, "add", study, tmp_path / "mine.csv")["added"] for _ in range(2)] == [32, 0]
    assert answer(capsys, "run", study)["reused"] == 32


@pytest.mark.parametrize(
    ("flags", "named"),
    [(["--quantile", "99"], "between 0 and 1"), (["--above", "x"], "--above takes"), (["--fixable", "2"], "--fixable")],
)
def test_a_bad_question_costs_no_run(tmp_path, capsys, flags, named):
    assert main(["run", str(write_study(tmp_path)), *flags]) == 2 and named in capsys.readouterr().err
    assert not Path(tmp_path / "study.results").exists()
