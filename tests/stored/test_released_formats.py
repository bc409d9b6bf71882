"""Files that a release wrote must open in every later one. Never write them again; add a folder for a new version."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import surrogate
from surrogate.cli.main import main

FOLDER = Path(__file__).parent / "version-1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
@pytest.mark.parametrize("method", EXPECTED)
def test_a_saved_surrogate_gives_what_it_gave(method):
    loaded, expected = surrogate.load(FOLDER / f"{method}.npz"), EXPECTED[method]
    np.testing.assert_allclose(loaded.predict(pd.DataFrame({"a": [1.2], "c": ["y"]}))[0], expected["prediction"], 1e-6)
    result = surrogate.sobol_indices(loaded)
    np.testing.assert_allclose(result.total_order, expected["total_order"], atol=1e-3)
    np.testing.assert_allclose(result.total_order_interval[1], expected["high"], atol=1e-3)


def test_a_study_opens_whole_and_goes_on(tmp_path, capfd):
    shutil.copy(FOLDER / "runs.sqlite", tmp_path)
    assert main(["run", str(FOLDER / "study.toml"), "--directory", str(tmp_path), "--runs", "52", "--json"]) == 0
    result = json.loads(capfd.readouterr().out)
    assert (result["reused"], result["runs"], result["checks"]) == (48, 52, 1)
    assert all("no convergence" in cause for cause in result["failures"].values()) and result["failures"]
    np.testing.assert_allclose(result["total_order"][0], np.array([12, 45, 56]) / 113, atol=1e-4)


def test_a_surrogate_of_version_1_says_how_to_get_error_bars(tmp_path):
    surrogate.load(FOLDER / "auto.npz").save(tmp_path / "again.npz")
    for path in (FOLDER / "auto.npz", tmp_path / "again.npz"):
        with pytest.raises(surrogate.InputError, match="no error bars. Refit it"):
            surrogate.load(path).predict(pd.DataFrame({"a": [1.2], "c": ["y"]}), return_std=True)


@pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
@pytest.mark.parametrize("name", ["warped", "elm"])
def test_a_surrogate_of_version_2_gives_what_it_gave(name):
    folder = FOLDER.with_name("version-2")
    loaded, expected = surrogate.load(folder / f"{name}.npz"), json.loads((folder / "expected.json").read_text())[name]
    np.testing.assert_allclose(np.ravel(loaded.predict([[0.3, 0.6]], return_std=True)), expected["prediction"], 1e-4)
    np.testing.assert_allclose(surrogate.sobol_indices(loaded).total_order_interval, expected["interval"], atol=1e-6)
