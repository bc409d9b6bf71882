"""What release 0.2.0 wrote must open whole in every later one. Never write these files again."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import surrogate
from surrogate.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")
FOLDER = Path(__file__).parent / "release-0.2.0"
EXPECTED = json.loads((FOLDER / "surrogates" / "expected.json").read_text())


def copied(name, tmp_path):
    return shutil.copytree(FOLDER / name, tmp_path / name)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_saved_surrogate_gives_what_it_gave_and_can_be_saved_again(name, tmp_path):
    released, again, expected = FOLDER / "surrogates" / f"{name}.npz", tmp_path / "again.npz", EXPECTED[name]
    surrogate.load(released).save(again)
    for loaded in map(surrogate.load, (released, again)):
        row = pd.DataFrame({"a": [0.3], "b": [0.6]} | ({"seed": [1]} if name == "seeded" else {}))
        predicted, result = np.ravel(loaded.predict(row, return_std=True)), surrogate.sobol_indices(loaded)
        np.testing.assert_allclose(predicted, expected["prediction"], rtol=1e-4, atol=1e-8)
        np.testing.assert_allclose(result.total_order, expected["total_order"], atol=1e-9)
        np.testing.assert_allclose(result.total_order_interval, expected["interval"], atol=1e-9)
        assert result.reliable == expected["reliable"]
        assert result.quantile(0.5, result.output_names[-1]).value == pytest.approx(expected["median"], abs=0.01)


def test_a_series_keeps_the_noise_that_its_points_share(tmp_path):
    released, again = FOLDER / "surrogates" / "noisy-series.npz", tmp_path / "again.npz"
    expected, row = (
        json.loads(released.with_suffix(".json").read_text()),
        pd.DataFrame({"a": [0.3], "b": 0.6, "seed": 1}),
    )
    surrogate.load(released).save(again)
    for loaded in map(surrogate.load, (released, again)):
        result = surrogate.sobol_indices(loaded)
        np.testing.assert_allclose(np.ravel(loaded.predict(row, return_std=True)), expected["prediction"], rtol=1e-9)
        np.testing.assert_allclose(result.total_order, expected["total_order"], atol=1e-9)
        np.testing.assert_allclose(result.noise.total_order, expected["noise"], atol=1e-9)


def test_a_study_with_a_series_a_correlation_and_a_seed_opens_whole_and_goes_on(tmp_path, capfd):
    folder = copied("study", tmp_path)
    runs, simulate = surrogate.Study(folder).to_frame(), runpy.run_path(str(folder / "model.py"))["simulate"]
    sums = [simulate(run.a, run.b, run.c, run.seed)["sum"] for run in runs.itertuples()]
    assert len(runs) == 64 and runs["sum"].tolist() == pytest.approx(sums)
    np.testing.assert_allclose(runs.filter(like="T[").iloc[:, -1], runs.a + 2 * runs.c, atol=1e-9)

    options = ["--directory", str(folder), "--runs", "66", "--method", "elm", "--json"]
    main(["run", str(folder / "study.toml"), *options])
    result = json.loads(capfd.readouterr().out)
    assert (result["reused"], result["runs"], result["failed"]) == (64, 66, 0)
    assert not any("edit" in note for note in result["notes"])
    assert result["variance"][0] == pytest.approx(3 + 4 / 12 + 0.01, rel=0.1)


def test_a_study_of_inputs_from_a_sample_is_unchanged(tmp_path):
    folder = copied("sampled-study", tmp_path)
    draws = pd.read_csv(folder / "draws.csv")
    inputs = {**surrogate.Joint.from_sample(draws), "c": surrogate.Measured(draws.a[:30] ** 2)}
    for given in (None, inputs):
        result = surrogate.Study(folder, given, method="elm").result()
        assert (result.runs, result.notes, result.chosen.any()) == (24, [], False)
        np.testing.assert_allclose(result.y, result.x.sum(axis=1))


def test_run_folders_are_told(tmp_path):
    """Three of the four jobs have been run."""
    folder = copied("folders", tmp_path)
    main(["tell", str(folder / "study.toml"), "--folders", str(folder / "cases"), "--directory", str(folder)])
    study = surrogate.Study(folder)
    runs = study.to_frame().dropna()
    assert (study.status().done, study.status().pending) == (3, 1)
    np.testing.assert_allclose(runs.area, runs.width * runs.height)
    np.testing.assert_allclose(runs.filter(like="profile["), np.outer(runs.width, [1, 2, 3]))
