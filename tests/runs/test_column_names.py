"""A name finds the same column wherever a table is read. A refusal shows which, so that nothing needs a fit."""

import pandas as pd
import pytest
from scipy import stats

from surrogate import InputError, Study
from surrogate.cli.main import main

INPUTS = {"T": stats.uniform(300, 10), "p": stats.uniform(0, 1)}


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def refusal(header, *arguments):
        """The last column holds a word, so that whoever takes that column names it."""
        rows = [f"{k / 7},{k * k / 9},{k / 3 if k else 'oops'}" for k in range(20)]
        (tmp_path / "table.csv").write_text("\n".join([header, *reversed(rows)]))
        assert main(list(arguments)) != 0
        return capsys.readouterr().err

    return refusal


CASES = [("a,t,T (K)", "column 'T (K)' holds 'oops'"), ("a,T (C),T (K)", "'T (C)' or 'T (K)'"), ("a,t,T_K", "'t' or")]


@pytest.mark.parametrize(("header", "message"), CASES)
def test_the_output_of_fit(refusal, header, message):
    assert message in refusal(header, "fit", "table.csv", "--output", "T")


@pytest.mark.parametrize(("header", "message"), CASES)
def test_a_measured_input(refusal, tmp_path, header, message):
    (tmp_path / "study.toml").write_text(
        'model = { command = ["echo", "{{ T }}"] }\n[inputs]\nT = { distribution = "measured", file = "table.csv" }'
    )
    assert message in refusal(header, "run", "study.toml")


def test_one_column_serves_one_declared_input(refusal, tmp_path):
    (tmp_path / "inputs.txt").write_text("T 0 9\nt 0 9\n")
    assert "input 't' has no column" in refusal("a,T (K),y", "fit", "table.csv", "--inputs", "inputs.txt")


def test_an_added_input_is_the_column_of_its_own_case(tmp_path):
    study = Study(tmp_path, INPUTS)
    study.add(pd.DataFrame({"t": [0.5, 1.5], "T (K)": [301, 302], "P": [0.25, 0.75]}))
    assert study.to_frame()[["T", "p", "t"]].to_numpy().tolist() == [[301, 0.25, 0.5], [302, 0.75, 1.5]]


def test_told_columns(tmp_path):
    study = Study(tmp_path, INPUTS)
    planned = study.ask(4)[["run", "T", "p"]]
    told = planned.rename(columns={"run": "Run", "T": "T (K)"}).assign(t=[1.5, 2.5, 3.5, 4.5])
    with pytest.raises(InputError, match=r"'T \(K\)' or 'T \(C\)'"):
        study.tell(told.assign(**{"T (C)": 27.0}))
    study.tell(told)
    assert study.to_frame()["t"].tolist() == [1.5, 2.5, 3.5, 4.5]
    assert "T (K)" not in study.to_frame()
    study.tell(planned[["run"]].assign(**{"T (max)": 350.5, "T (min)": 290.5}))
    assert study.to_frame()["T (max)"].tolist() == [350.5] * 4
