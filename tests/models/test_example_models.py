import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surrogate
from surrogate.cli.main import main
from surrogate.cli.study_file import read_study

ROOT = Path(__file__).parents[2]
MODELS = ROOT / "models"
needs_ngspice = pytest.mark.skipif(not shutil.which("ngspice"), reason="needs ngspice: apt-get install ngspice")

# Total indices. The oscillator's are read off a chart by Darges et al.; the others are from large samples or exact.
TOTALS = {
    "genetic_oscillator": [
        *(0.1515, 0.0528, 0.1517, 0.0531, 0.0008, 0.0047, 0.0045, 0.0004),
        *(0.0004, 0.0141, 0.0500, 0.1488, 0.1002, 0.0448, 0.1696, 0.0536),
    ],
    "truss": [0.3711, 0.0126, 0.3711, 0.0126, 0.0048, 0.0375, 0.0776, 0.0776, 0.0375, 0.0048],
    "ishigami": [0.5576, 0.4424, 0.2437],
    "borehole": [0.7022, 0, 0, 0.0935, 0, 0.1113, 0.1040, 0.0222],
}


def run(name, directory, capfd, *flags):
    assert (
        main([*flags[:1], str(MODELS / name / "study.toml"), "--directory", str(directory), "--json", *flags[1:]]) == 0
    )
    return json.loads(capfd.readouterr().out)


@pytest.mark.parametrize("name", TOTALS)
def test_each_study_gives_the_known_totals(name, tmp_path, capfd):
    result = run(name, tmp_path, capfd, "run")
    assert result["reliable"]
    assert result["runs"] <= 256
    np.testing.assert_allclose(result["total_order"], TOTALS[name], atol=0.003)


def test_the_oscillator_over_time_averages_to_its_mean():
    model = runpy.run_path(str(MODELS / "genetic_oscillator/model.py"))
    assert model["mean_repressor"]() == pytest.approx(503.12, abs=0.005)
    average = np.trapezoid(model["repressor_over_time"](), model["TIMES"]) / model["END_TIME"]
    assert average == pytest.approx(503.12, rel=0.005)
    assert read_study(MODELS / "genetic_oscillator/study.toml").inputs.names == tuple(model["NOMINAL"])


def test_the_truss_matches_a_finite_element_code(outside):
    runs = pd.read_csv(outside("data/truss.csv")).to_numpy()
    deflection = runpy.run_path(str(MODELS / "truss/model.py"))["deflection"]
    np.testing.assert_allclose(deflection(*runs[:, :10].T), runs[:, 10], rtol=1e-3)


@needs_ngspice
def test_the_amplifier_on_two_workers_agrees_with_salib(tmp_path, capfd):
    result = run("amplifier", tmp_path, capfd, "compare", "--runs", "64", "--salib-runs", "400", "--workers", "2")
    assert (result["output_names"], result["failed"], result["reliable"]) == (["gain", "cutoff"], 0, True)
    gain, cutoff = (dict(zip(result["names"], row, strict=True)) for row in result["total_order"])
    assert gain["Cin"] + gain["Ce"] + gain["Cout"] < 0.001  # capacitors are shorts in the pass band
    assert cutoff["Cin"] + cutoff["Ce"] + cutoff["Cout"] > 0.5
    low, high = np.array(result["salib"]["total_order_interval"])
    assert (np.abs(result["total_order"] - (low + high) / 2) < high - low + 0.005).all()


def test_without_ngspice_the_command_says_how_to_get_it(tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["run", str(MODELS / "amplifier/study.toml"), "--directory", str(tmp_path)]) == 2
    assert "apt-get install ngspice" in capfd.readouterr().err


@needs_ngspice
def test_an_rc_filter_matches_its_closed_form(tmp_path):
    (tmp_path / "rc.cir").write_text(
        "RC filter\nV1 in 0 dc 0 ac 1\nR1 in out {{ R }}\nC1 out 0 {{ C }}\n"
        ".control\nac dec 200 10 10k\nmeas ac cutoff when vdb(out)=-3.0103\nquit\n.endc\n.end\n"
    )
    outputs = {"cutoff": {"pattern": r"cutoff\s*=\s*(\S+)"}}
    command = surrogate.Command(["ngspice", "-b", "rc.cir"], templates=[tmp_path / "rc.cir"], outputs=outputs)
    result = surrogate.analyze(command, {"R": stats.uniform(900, 200), "C": stats.uniform(0.8e-6, 0.4e-6)}, runs=32)
    np.testing.assert_allclose(result.y[:, 0], 1 / (2 * np.pi * result.x.prod(axis=1)), rtol=1e-4)
    # The cutoff is a product of 1/R and 1/C, each with this variance over its squared mean.
    spread = np.array(
        [(high - low) ** 2 / (low * high * np.log(high / low) ** 2) - 1 for low, high in ((9, 11), (8, 12))]
    )
    np.testing.assert_allclose(result.first_order[0], spread / (np.prod(1 + spread) - 1), atol=1e-3)


def test_the_cantilever_has_its_published_shapley_effects(tmp_path, capfd):
    result = run("cantilever", tmp_path, capfd, "run")
    np.testing.assert_allclose(result["shapley"][0], [0.1048, 0.0016, 0.0722, 0.2007, 0.3588, 0.2619], atol=0.005)
    assert result["reliable"] and result["limits"][0]["reliable"]


def test_the_roof_truss_has_the_forces_of_the_method_of_sections_and_their_tail(tmp_path, capfd, blank_pictures):
    def stresses(left, right, wind, chords, webs):
        at_c = (left + 3 * right + 3**0.5 * wind) / 4
        shear = np.array([at_c - left - right, -at_c, right - at_c, at_c - right]) / (3**0.5 / 2)
        moments = np.array([3 * at_c - 2 * right, at_c, right - 2 * at_c]) / 3**0.5
        return 1000 * np.vstack([moments / [[150], [130], [120]] / chords, shear / [[230], [250], [70], [70]] / webs])

    model, point = runpy.run_path(str(MODELS / "roof_truss/model.py"))["stresses"], [20, 31, 5, 0.9, 1.1]
    np.testing.assert_allclose(model(*point)["stress"], stresses(*np.array(point)[:, None])[:, 0])
    x = read_study(MODELS / "roof_truss/study.toml").inputs.from_unit(stats.qmc.Sobol(5, rng=0).random(2**18))
    (chance,) = run("roof_truss", tmp_path, capfd, "run", "--runs", "64")["limits"]
    assert chance["reliable"] and chance["value"] == pytest.approx(
        np.mean(abs(stresses(*x.T)).max(axis=0) > 235), rel=0.05
    )


def test_the_gene_has_the_indices_of_its_moment_equations(tmp_path, capfd):
    pytest.importorskip("roadrunner")
    made, lost, read, decay = (stats.qmc.Sobol(4, rng=0).random(2**14) * [8, 2, 10, 0.1] + [4, 2, 10, 0.2]).T
    mean = made * read / lost / decay * (1 - (lost * np.exp(-12 * decay) - decay * np.exp(-12 * lost)) / (lost - decay))
    noise = np.mean(mean * (1 + read / (lost + decay)))  # as in the steady state, which 12 hours nearly reach
    result = run("gene_expression", tmp_path, capfd, "run", "--runs", "256")
    low, high = np.array(result["total_order_interval"])[:, 0, -1]
    assert low < noise / (noise + mean.var()) < high < low + 0.2


def test_the_plate_follows_its_rail_at_one_edge(tmp_path, capfd):
    pytest.importorskip("skfem")
    result = surrogate.analyze(
        runpy.run_path(str(MODELS / "heat_sink/model.py"))["temperature"],
        read_study(MODELS / "heat_sink/study.toml").inputs,
        runs=48,
    )
    totals = result["T"].total_order
    assert totals.shape == (25, 41, 7) and result.reliable
    assert totals[:, 0, 3].min() > 0.99 and totals[:, -1, 3].max() < 0.1
