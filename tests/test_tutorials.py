import re
import runpy
from pathlib import Path

import nbformat
import pytest

FOLDER = Path(__file__).parents[1] / "tutorials"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs(cell):
    return cell.get("outputs", [])


def pictures(notebook):
    return [sum("image/png" in output.get("data", {}) for output in outputs(cell)) for cell in notebook.cells]


def printed(notebook):
    return "\n".join(
        output.get("text") or output.get("data", {}).get("text/plain", "")
        for cell in notebook.cells
        for output in outputs(cell)
    )


# What the prose of each notebook takes for granted about its outputs.
EXPECTED = {
    "1": ["Reliable. 128 runs", "a with c", "NOT RELIABLE. 16 runs"],
    "2": ["did not converge", "96 runs, of which 64 were reused", "keep_runs", "reliable: False", "where thickness"],
    "3": ["ignored (row number): Run", "input (category): alloy", "NOT RELIABLE. 150 runs (2 failed)", "'stress'"],
    "4": ["NaN", "reliable as a whole: False", "weighted by variance"],
    "5": ["sw-elm"],
    "6": ["below 1250 kWh/kW is 0.0", "most by loss to dirt", "contract: 0.001", "panel: 0.02", "more runs are needed"],
    "7": ["Dependent inputs: width", "Reliable. 96 runs", "over 66 mm: 0.01"],
    "8": ["share that is noise", "Reliable. 1,024 runs"],
    "9": ["computed from the fit of 'stress'", "reliability index 2.9", "stress[DE] 0.001"],
}


@each_notebook
def test_a_tutorial_runs_and_shows_each_plot_once(path):
    notebook = runpy.run_path(FOLDER / "refresh.py")["execute"](path)
    text = printed(notebook)
    assert [part for part in EXPECTED[path.name[0]] if part not in text] == []
    assert not re.search(r"\.py:\d+: \w*Warning", text)
    draws = [
        cell.cell_type == "code" and bool(re.search(r"\.plot\(|plt\.subplots", cell.source)) for cell in notebook.cells
    ]
    assert pictures(notebook) == draws


@each_notebook
def test_a_tutorial_reads_without_being_run(path):
    notebook = nbformat.read(path, as_version=4)
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
    assert any(pictures(notebook))
    assert not re.search(r"(^|[\s'\"(])(/\w+/\w|[A-Z]:\\)", printed(notebook)), "a path of the machine that ran it"
    links = [link for cell in notebook.cells for link in re.findall(r"\]\(([^)#:]+)\)", cell.source)]
    assert [link for link in links if not (FOLDER / link).exists()] == []
