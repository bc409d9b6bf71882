import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import qmc

import surrogate
from surrogate.cli.main import main
from surrogate.cli.output import RESULT_FILES
from surrogate.runs.tables import read_table

RUNS = pd.DataFrame(qmc.Sobol(2, rng=1).random(32), columns=["a", "b"]).assign(y=lambda runs: runs.a + 2 * runs.b)
SHARES = pytest.approx([0.2, 0.8], abs=0.002)
DECLARED = ("--inputs", "parameters.txt")


@pytest.fixture
def fit(tmp_path, monkeypatch, capsys):
    """Save tables as runs.csv and outputs.csv, and run the command. Gives the JSON, or the message of a refusal."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "parameters.txt").write_text("a 0 1\nb 0 1\n")

    def fit(tables, *options, status=0, **saving):
        tables = tables if isinstance(tables, list) else [tables]
        files = ["runs.csv", "outputs.csv"][: len(tables)]
        for table, file in zip(tables, files, strict=True):
            text = table if isinstance(table, str) else table.to_csv(**{"index": False} | saving)
            (tmp_path / file).write_text(text, encoding="utf-8")
        assert main(["fit", *files, "--json", *options]) == status
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out) | {"stderr": printed.err}

    return fit


def test_declared_inputs_are_matched_by_name_and_no_file_is_written(fit, tmp_path):
    result = fit(
        RUNS.assign(spare=1.5, remark="checked")[["spare", "y", "b", "a", "remark"]].rename(columns={"a": "A"}),
        *DECLARED,
    )
    assert (result["names"], result["output_names"], result["total_order"]) == (["a", "b"], ["y"], SHARES)
    assert "ignored (no declared input): spare" in result["stderr"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["parameters.txt", "runs.csv"]


@pytest.mark.parametrize("label", ["", "Run", "case_id", "#"])
def test_a_row_number_is_no_input(fit, label):
    result = fit(RUNS.sample(frac=1, random_state=0), index=True, index_label=label)
    assert result["names"] == ["a", "b"]
    assert "ignored (row number)" in result["stderr"]


@pytest.mark.parametrize("numbered", [False, True])
@pytest.mark.parametrize(("options", "names"), [((), ["x1", "x2"]), (DECLARED, ["a", "b"])])
def test_without_a_header_every_row_counts(fit, numbered, options, names):
    result = fit(RUNS, *options, header=False, index=numbered, sep=" ")
    assert (result["names"], result["runs"]) == (names, 32)


def test_two_files_with_an_empty_line_for_a_failed_run(fit):
    outputs = "".join("\n" if row == 7 else f"{value}\n" for row, value in enumerate(RUNS.y))
    result = fit([RUNS[["a", "b"]], outputs], *DECLARED, header=False)
    assert (result["runs"], result["failed"], result["total_order"]) == (32, 1, SHARES)


def test_two_files_are_matched_by_their_run_numbers(fit):
    outputs = RUNS.assign(z=RUNS.a)[["y", "z"]].sample(frac=1, random_state=0)
    result = fit([RUNS[["a", "b"]], outputs], *DECLARED, index=True, index_label="run")
    assert result["output_names"] == ["y", "z"]
    assert result["total_order"][0] == SHARES


def test_globs_pick_outputs_and_columns_to_ignore(fit):
    table = RUNS.rename(columns={"y": "y[0]"}).assign(**{"y[1]": RUNS.a, "log 1": RUNS.b, "log 2": 3 * RUNS.a})
    result = fit(table, "--output", "y[*]", "--ignore", "log*")
    assert (result["names"], result["output_names"]) == (["a", "b"], ["y[0]", "y[1]"])


def test_a_text_column_is_a_category_and_a_job_name_is_not(fit):
    labels = np.array(["NA", "EU", "Asia", "NA"])[(4 * RUNS.b).astype(int)]
    table = pd.DataFrame({"job": [f"job-{row}" for row in RUNS.index], "a": RUNS.a, "region": labels})
    result = fit(table.assign(y=RUNS.a + 10 * (labels == "NA")))
    assert (result["names"], result["runs"]) == (["a", "region"], 32)
    assert result["total_order"][1] > 0.98


@pytest.mark.parametrize("remarks", [{"Notes": ["ok", "slow"] * 16}, {"seen": ["odd", "new"] + [None] * 30}])
def test_remarks_after_the_output_are_passed_over(fit, remarks):
    result = fit(RUNS.assign(**remarks))
    assert (result["names"], result["output_names"], result["runs"]) == (["a", "b"], ["y"], 32)


def test_empty_cells(fit):
    table = RUNS.copy()
    table.loc[3, "y"] = table.loc[15, "a"] = np.nan
    result = fit(table, *DECLARED)
    assert (result["failed"], result["total_order"]) == (1, SHARES)
    assert "17" in " ".join(result["warnings"] + result["notes"])


def changed(row, column, value):
    table = RUNS.astype(object)
    table.loc[row, column] = value
    return table


@pytest.mark.parametrize(
    ("tables", "options", "parts"),
    [
        (changed(8, "a", "about 0.5"), (), ["line 10", "'a'", "'about 0.5'"]),
        (changed(8, "y", "3 mm"), (), ["line 10", "'y'", "'3 mm'"]),
        (changed(8, "a", 1.5), DECLARED, ["'a'", "10", "1.5", "runs.csv"]),
        (RUNS.assign(a=RUNS.a.map("({})".format)), (), ["line 2", "'a'"]),
        (RUNS.assign(z=RUNS.y**2, y=RUNS.a * 3), (), ["--output", "--ignore"]),
        (RUNS.assign(y=np.nan), (), ["'y' is empty"]),
        (RUNS.assign(design="chosen"), (), ["--inputs"]),
        (RUNS, ("--output", "z"), ["matches no column", "'y'"]),
        (RUNS, ("--output", "a", *DECLARED), ["declared input"]),
        (RUNS[["a", "y"]], DECLARED, ["'b' has no column"]),
        (RUNS[["a", "b"]], DECLARED, ["no column is left as the output"]),
        ([RUNS[["a", "b"]], RUNS[["y"]][:-1]], (), ["has 32 rows", "has 31"]),
        (RUNS, ("--method", "magic"), ["magic"]),
        (RUNS, ("--directory", "."), ["would replace"]),
    ],
)
def test_a_refusal_names_the_cause(fit, tables, options, parts):
    message = fit(tables, *options, status=2).split("error: ")[-1]
    assert [part for part in parts if part not in message] == []


def test_the_results_folder_keeps_odd_names_and_can_be_fitted_again(fit, tmp_path, capsys):
    result = fit(RUNS.set_axis(["=1+1", "Δp", "<b>"], axis=1), "--directory", "out")
    folder = tmp_path / "out"
    assert sorted(path.name for path in folder.iterdir()) == sorted(RESULT_FILES)
    assert "\n'=1+1," in (folder / "indices.csv").read_text("utf-8")
    assert read_table(folder / "indices.csv")["total_order"].tolist() == result["total_order"]
    assert surrogate.load(folder / "surrogate.npz").predict(np.array([[0.5, 0.25]])) == pytest.approx([1], abs=0.01)
    assert main(["fit", "out/runs.csv"]) == 0
    assert f"\nΔp     {result['total_order'][1]:.4f}" in capsys.readouterr().out


@pytest.mark.usefixtures("blank_pictures")
def test_results_replace_earlier_results_but_no_file_of_the_users(fit, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "report.html").write_text("mine")
    assert "would replace" in fit(RUNS, "--directory", "mine", status=2)
    assert (tmp_path / "mine" / "report.html").read_text() == "mine"
    for seed in (1, 2):
        fit(RUNS, "--directory", "out", "--seed", str(seed))
    assert json.loads((tmp_path / "out" / "indices.json").read_text())["seed"] == 2


def test_chosen_runs_are_no_sample_of_the_inputs(fit):
    along = np.linspace(0.01, 0.99, 32)
    chosen = pd.DataFrame({"a": along, "b": along, "y": 3 * along, "design": "chosen"})
    table = pd.concat([RUNS.assign(design="sobol"), chosen], ignore_index=True)
    result = fit(table, *DECLARED)
    assert (result["unseen"], result["reliable"], result["warnings"]) == (fit(RUNS, *DECLARED)["unseen"], True, [])
    inputs = {"names": ["a", "b"], "bounds": [[0, 1]] * 2}
    assert surrogate.analyze_data(table.drop(columns="y"), table.y, inputs).chosen.sum() == 32


def test_a_dict_of_columns_is_matched_by_row_label():
    inputs = {"names": ["a", "b"], "bounds": [[0, 1]] * 2}
    assert surrogate.analyze_data(RUNS.sort_values("a"), {"y": RUNS.y}, inputs).total_order[0] == SHARES


def test_a_list_of_records_is_a_table():
    inputs = {"names": ["a", "b"], "bounds": [[0, 1]] * 2}
    assert surrogate.analyze_data(RUNS[["b", "a"]].to_dict("records"), RUNS.y, inputs).total_order == SHARES
