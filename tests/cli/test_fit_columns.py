"""What `fit` makes of the rows and columns of a solver's table, before it fits anything."""

import numpy as np
import pandas as pd
import pytest

from surrogate.cli.main import main

RANDOM = np.random.default_rng(0)


@pytest.fixture
def understood(tmp_path, monkeypatch, capsys):
    """The runs that the command would fit, and what it has said by then."""
    monkeypatch.chdir(tmp_path)

    class Stopped(BaseException):
        pass

    def stop(runs, *arguments, **options):
        raise Stopped(runs)

    monkeypatch.setattr("surrogate.cli.fit.table_result", stop)

    def understood(table, *options):
        (tmp_path / "runs.dat").write_text(table if isinstance(table, str) else table.to_csv(index=False))
        try:
            assert main(["fit", "runs.dat", *options]) == 2
        except Stopped as stopped:
            return stopped.args[0], capsys.readouterr().err
        return None, capsys.readouterr().err

    return understood


NODES = RANDOM.random((6, 3)).round(4)


def nodes(separator):
    return "".join(separator.join(map(str, node)) + "\n" for node in NODES)


NAMES = 'VARIABLES = "gap", "axle load", "y"\n'
TRIANGLES = "1 2 3\n2 3 4\n3 4 5\n4 5 6\n"
TECPLOT = {
    "triangles": NAMES + "ZONE N=6, E=4, F=FEPOINT, ET=TRIANGLE\n" + nodes(" ") + TRIANGLES,
    "triangles of Tecplot 360": NAMES
    + 'ZONE T="N=2"\n STRANDID=0\n Nodes=6, Elements=4, ZONETYPE=FETriangle\n DATAPACKING=POINT\n DT=(SINGLE SINGLE)\n'
    + nodes(" ")
    + TRIANGLES,
    "commas": NAMES + "ZONE I=6\n" + nodes(","),
    "commas and spaces": NAMES + "ZONE I=6\n" + nodes(", "),
    "tabs": NAMES.replace(", ", "\t") + "ZONE I=6\n" + nodes("\t"),
    "auxiliary data": NAMES + 'DATASETAUXDATA Mach="0.8"\nZONE I=6\nAUXDATA n="2"\nF=POINT\n' + nodes(" "),
    "a value on each line": NAMES + "ZONE N=6 E=4 F=FEPOINT\n" + nodes("\n") + TRIANGLES,
    "two zones": NAMES
    + "".join(
        "ZONE N=3, E=1, F=FEPOINT\n" + "".join(nodes(" ").splitlines(True)[start : start + 3]) + "1 2 3\n"
        for start in (0, 3)
    ),
}


@pytest.mark.parametrize("form", TECPLOT)
def test_the_runs_of_a_tecplot_file_are_its_nodes(understood, form):
    runs, _ = understood(TECPLOT[form])
    assert [*runs.inputs.names, *runs.output_names] == ["gap", "axle load", "y"]
    np.testing.assert_array_equal(np.column_stack([runs.x, runs.y]), NODES)


@pytest.mark.parametrize("form", ["({}, {}, 1)", "({}, {})", "[{},{}]", "({} {} 0)"])
def test_tuples_that_repeat_are_a_category(understood, form):
    labels = [form.format(row % 4, row // 4 % 4) for row in range(64)]
    runs, said = understood(pd.DataFrame({"a": RANDOM.random(64), "switches": labels, "y": RANDOM.random(64)}))
    assert "input (category): switches" in said
    assert set(runs.inputs.marginals[1].labels) == set(labels)


def test_the_index_that_arrow_stored_is_no_input(understood):
    table = pd.DataFrame(NODES, columns=["a", "b", "y"]).assign(__index_level_0__=[7, 3, 9, 12, 5, 8])
    runs, _ = understood(table)
    assert [*runs.inputs.names, *runs.output_names] == ["a", "b", "y"]


@pytest.mark.parametrize("order", [["failed_flag", "a", "y"], ["a", "failed_flag", "y"], ["a", "y", "failed_flag"]])
def test_a_flagged_run_has_failed_whatever_its_value(understood, order):
    table = pd.DataFrame({"a": RANDOM.random(20), "y": RANDOM.random(20), "failed_flag": 0})
    table.loc[[3, 8, 9], ["y", "failed_flag"]] = -1e100, 1
    runs, _ = understood(table[order])
    assert (runs.inputs.names, np.flatnonzero(np.isnan(runs.y)).tolist()) == (("a",), [3, 8, 9])
    table.loc[12, "y"] = -1e100
    assert "--missing -1e+100" in understood(table[order])[1]


X = RANDOM.uniform(-1, 1, (120, 50))
WEIGHTS = RANDOM.normal(size=50) / 5
INPUTS = [f"x{j}" for j in range(1, 51)]


def with_gradients(lift, drag=None):
    """Lift = sin(w x) and Drag = x x, then the gradients under these forms of names."""
    table = dict(zip(INPUTS, X.T, strict=True)) | {"Lift": np.sin(X @ WEIGHTS)}
    table |= {"Drag": (X**2).sum(axis=1)} if drag else {}
    table |= {lift.format(j): np.cos(X @ WEIGHTS) * weight for j, weight in enumerate(WEIGHTS, 1)}
    return pd.DataFrame(table | ({drag.format(j): 2 * x for j, x in enumerate(X.T, 1)} if drag else {}))


@pytest.mark.parametrize(
    "forms", [("dLift_dx{}",), ("d(Lift)/d(x{})", "d(Drag)/d(x{})"), ("grad_{}",), ("g{}",), ("L{:02}", "D{:02}")]
)
def test_gradients_are_no_inputs(understood, forms):
    runs, said = understood(with_gradients(*forms), "--output", "Lift")
    assert (list(runs.inputs.names), runs.output_names) == (INPUTS, ["Lift"])
    assert f"ignored (a gradient): {forms[0].format(1)}" in said


def test_a_gradient_is_not_taken_for_the_output(understood):
    assert "--output 'Lift'" in understood(with_gradients("dLift_dx{}"))[1]


def test_inputs_after_the_output_stay_inputs_and_are_pointed_out(understood):
    names = ["length1", "length2", "length3", "y", "load1", "load2", "load3"]
    table = pd.DataFrame(X[:, :7], columns=names).assign(y=X[:, :3].sum(axis=1) + X[:, 4:7].sum(axis=1))
    runs, said = understood(table, "--output", "y")
    assert len(runs.inputs) == 6
    assert "after the output 'y': load1, load2, load3" in said
