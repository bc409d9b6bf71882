"""Tables as other tools write them, through the command line."""

import json

import numpy as np
import pytest
from scipy import stats
from scipy.stats import qmc

import surrogate
from surrogate.cli.arguments import build_parser
from surrogate.cli.main import main

POINTS = qmc.Sobol(2, rng=1).random(32).round(4).tolist()
TOTALS = pytest.approx([0.9, 0.1], abs=0.03)
DECLARED = ("--inputs", "parameters.txt")


def rows(form, steps=(1,), points=POINTS):
    """A line for each run and step. `noise` has nothing to do with the inputs."""
    return "".join(
        form.format(n=n, gap=gap, load=load, t=t, y=round((10 + 3 * gap + load) * t, 4), noise=n * 37 % 101) + "\n"
        for n, (gap, load) in enumerate(points, 1)
        for t in steps
    )


def backwards(text):
    return "".join(reversed(text.splitlines(keepends=True)))


COMMAS, SPACES = rows("{gap},{load},{y}"), rows("{gap:<20} {load:<20} {y}")
ALTERED = "run,gap,load,step,y\n" + rows("{n},{gap},{load},{t},{y}", (1, 2, 3)) + f"1,0.5,{POINTS[0][1]},4,50\n"


@pytest.fixture
def fit(tmp_path, monkeypatch, capsys):
    """Gives the JSON with what was said beside it, or the message of a refusal."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "parameters.txt").write_text("gap 0 1\nload 0 1\n")

    def fit(texts, *options, status=0, encoding="utf-8"):
        files = dict(zip(["runs.txt", "outputs.txt"], [texts] if isinstance(texts, str) else texts, strict=False))
        for name, text in files.items():
            (tmp_path / name).write_text(text, encoding=encoding)
        assert main(["fit", *files, "--json", *options]) == status
        printed = capsys.readouterr()
        return printed.err.split("error: ")[-1] if status else json.loads(printed.out) | {"said": printed.err}

    return fit


COMSOL = "% Model:      bracket.mph\n% Version:    COMSOL 6.1.0.252\n"
PLAIN, WITH_UNITS = ["gap", "load", "y"], ["gap (mm)", "load (kN)", "Peak stress (MPa)"]
EXPORTS = {
    "COMSOL": (COMSOL + "% gap (mm)     load (kN)     Peak stress (MPa)\n" + SPACES, WITH_UNITS),
    "COMSOL, names that fill their columns": (
        COMSOL + "% gap (mm)   load (kN) Peak stress (MPa)\n" + SPACES,
        WITH_UNITS,
    ),
    "aligned names": ("gap (mm)     load (kN)     Peak stress (MPa)\n" + SPACES, WITH_UNITS),
    "a spare name": ("#,gap,load,y,cost\n" + rows("{n},{gap},{load},{y}"), PLAIN),
    "a comment sign in a cell of its own": ("#,gap,load,y\n" + COMMAS, PLAIN),
    "NumPy, spaces over commas": ("# gap load y\n" + COMMAS, PLAIN),
    "a Fortran comment": ("! gap load y\n" + SPACES, PLAIN),
    "R, with row names": ('"gap" "load" "y"\n' + rows('"r{n}" {gap} {load} {y}'), PLAIN),
    "NetLogo, last step only": ("[run number],gap,load,[step],y\n" + rows("{n},{gap},{load},{noise},{y}"), PLAIN),
    "labels among run numbers": (
        "real_name,gap,load,y\n" + rows("{n},{gap},{load},{y}").replace("\n32,", "\nbase,"),
        PLAIN,
    ),
    "Tecplot": ('TITLE = "gaps"\nVARIABLES = "gap" "load" "y"\nZONE I=32 F=POINT\n' + SPACES, PLAIN),
    "Tecplot 360": ('VARIABLES = "gap",\n"load"\n"y"\nZONE T="a b"\n I=32, J=1\n' + SPACES + "ZONE I=0\n", PLAIN),
    "a sentence under the names": ("# gap load y\n# written by solver\n" + SPACES, PLAIN),
    "a sentence for names": ("# results of tuesday\n" + SPACES, ["x1", "x2", "y"]),
    "names after a label": ("# columns: gap load y\n" + SPACES, PLAIN),
    "a run time": ("gap,load,y,runtime\n" + rows("{gap},{load},{y},{noise}.5"), PLAIN),
    "a job's records": ("gap,load,y,Wall time (s),exit_code\n" + rows("{gap},{load},{y},{noise},0"), PLAIN),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_gives_its_own_names_and_the_right_indices(fit, export):
    text, names = EXPORTS[export]
    result = fit(text)
    assert (result["names"] + result["output_names"], result["runs"], result["total_order"]) == (names, 32, TOTALS)


def test_a_line_that_is_not_taken_for_the_header_is_named(fit):
    result = fit(COMSOL + "% gap size load peak stress\n" + SPACES)
    assert (result["names"], result["runs"]) == (["x1", "x2"], 32)
    assert "line 3 ('% gap size load peak stress')" in result["said"]


@pytest.mark.parametrize(
    ("encoding", "name"), [("cp1252", "€ µ"), ("cp1252", "Länge"), ("utf-16", "Δp"), ("utf-8", "Δp"), ("utf-8", "σ_y")]
)
def test_names_match_across_encodings(fit, tmp_path, encoding, name):
    (tmp_path / "parameters.txt").write_text(f"{name},0,1\nload,0,1\n", encoding=encoding)
    result = fit(f"{name},load,y\n" + COMMAS, *DECLARED, encoding=encoding)
    assert (result["names"], result["total_order"]) == ([name, "load"], TOTALS)


def test_a_study_file_in_utf_16(fit, tmp_path):
    entry = '{ distribution = "uniform", low = 0, high = 1 }'
    (tmp_path / "study.toml").write_text(f'[inputs]\n"Größe" = {entry}\nload = {entry}\n', encoding="utf-16")
    assert fit("Größe,load,y\n" + COMMAS, "--inputs", "study.toml")["names"] == ["Größe", "load"]


@pytest.mark.parametrize(
    ("inputs", "outputs"),
    [
        (("real_name,gap,load", "{n},{gap},{load}"), ("real_name,y", "{n},{y}")),
        (("draw,gap,load", "{noise},{gap},{load}"), ("draw,y", "{noise},{y}")),
        (("case,gap,load", "r{n},{gap},{load}"), ("folder,y", "r{n},{y}")),
        (("run,gap,load", "{n},{gap},{load}"), ("run_id,input_run_id,failed_flag,y", "{noise},{n},0,{y}")),
    ],
)
def test_two_files_are_joined_on_their_labels_and_a_missing_row_is_a_failed_run(fit, inputs, outputs):
    first = (f"{inputs[0]}\n" + rows(inputs[1])).replace("\n32,", "\nbase," if "real" in inputs[0] else "\n32,")
    result = fit([first, f"{outputs[0]}\n" + backwards(rows(outputs[1], points=POINTS[:-2]))])
    assert (result["names"], result["output_names"]) == (["gap", "load"], ["y"])
    assert (result["runs"], result["failed"], result["total_order"]) == (32, 2, TOTALS)


NETLOGO = '"BehaviorSpace results"\n"min-pxcor","max-pxcor","min-pycor","max-pycor"\n"-16","16","-16","16"\n'


@pytest.mark.parametrize(
    "texts",
    [
        NETLOGO + '"[run number]","gap","load","[step]","y"\n' + rows('"{n}","{gap}","{load}","{t}","{y}"', (1, 2, 10)),
        "case,depth,y,gap,load\n" + rows("c{n},{t},{y},{gap},{load}", (10, 1, 2)),
        ["run,gap,load\n" + rows("{n},{gap},{load}"), "run,time,y\n" + backwards(rows("{n},{t},{y}", (1, 2, 10)))],
    ],
    ids=["NetLogo", "any names", "two files"],
)
def test_a_row_for_each_step_is_a_series(fit, texts):
    result = fit(texts)
    assert (result["names"], result["output_names"], result["runs"]) == (["gap", "load"], ["y[1]", "y[2]", "y[10]"], 32)
    assert result["total_order"] == [TOTALS] * 3


def test_batches_that_were_numbered_alike_are_no_series(fit):
    batches = (rows("{n},{gap},{load},{y}", points=points) for points in (POINTS[:16], POINTS[16:]))
    result = fit("run_id,gap,load,y\n" + "".join(batches))
    assert (result["names"], result["runs"], result["total_order"]) == (["gap", "load"], 32, TOTALS)


@pytest.mark.parametrize(("output", "ignore"), [("out_1", "out_*"), ("out_*", "out_2")])
def test_the_narrower_of_output_and_ignore_wins(fit, output, ignore):
    text = "gap,load,out_1,out_2\n" + rows("{gap},{load},{y},{noise}")
    result = fit(text, "--output", output, "--ignore", ignore)
    assert (result["names"], result["output_names"]) == (["gap", "load"], ["out_1"])


def test_dependent_columns_are_named_in_pairs(fit):
    assert "'gap' and 'copy' are identical" in fit("gap,copy,load,y\n" + rows("{gap},{gap},{load},{y}"), status=2)
    x = np.random.default_rng(0).random((80, 14))
    with pytest.raises(surrogate.InputError) as refusal:
        surrogate.analyze_data(np.hstack([x, x**2]), x.sum(axis=1))
    assert all(f"'x{j}' and 'x{j + 14}'" in str(refusal.value) for j in range(1, 15))


def test_a_job_that_exited_with_an_error_has_failed(fit):
    text = "gap,load,y,exit_code\n0.9,0.9,0,137\n" + rows("{gap},{load},{y},0")
    result = fit(text)
    assert (result["failed"], result["total_order"]) == (1, TOTALS)
    assert fit(text, "--ignore", "exit_code")["failed"] == 0


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [("converged", "True", "False"), ("failed_flag", 0, 1), ("ExitCode", "0:0", "1:0"), ("status", "ok", "TIMEOUT")],
)
def test_a_job_that_is_flagged_has_failed(fit, name, good, bad):
    result = fit(f"gap,load,y,{name}\n0.9,0.9,0,{bad}\n" + rows(f"{{gap}},{{load}},{{y}},{good}"))
    assert (result["failed"], result["total_order"]) == (1, TOTALS)


def test_a_trailing_column_does_not_take_the_place_of_the_output(fit):
    table = rows("{gap},{load},{y},{load}")
    assert fit("gap,load,y,t_wall\n" + table, *DECLARED)["output_names"] == ["y"]
    assert "may be the output or the run time" in fit("gap,load,y,time_s\n" + table, *DECLARED, status=2)


def test_the_failure_codes_of_a_study_file_count_and_infinity_hides_nothing(fit, tmp_path):
    entry = '{ distribution = "uniform", low = 0, high = 1 }'
    (tmp_path / "study.toml").write_text(f"missing = [0]\n[inputs]\ngap = {entry}\nload = {entry}\n")
    assert fit("gap,load,y\n0.9,0.9,0\n" + COMMAS, "--inputs", "study.toml")["failed"] == 1
    assert fit("gap,load,y\n0.9,0.9,inf\n" + COMMAS, "--missing", "inf")["failed"] == 1


def test_tell_takes_no_value_from_a_job_that_exited_with_an_error(tmp_path):
    study = surrogate.Study(tmp_path, {"gap": stats.uniform()})
    study.tell(study.ask(3).assign(y=[1, 0, 3], exit_code=[0, 137, 0]))
    assert list(study.to_frame()) == ["run", "gap", "y"]
    assert list(study.status().failures) == [2]


def test_a_run_time_is_the_output_where_nothing_else_can_be(fit):
    assert fit("gap,load,runtime\n" + COMMAS, *DECLARED)["output_names"] == ["runtime"]


@pytest.mark.parametrize(
    ("text", "options", "parts"),
    [
        ("gap,load,freq,y\n" + rows("{gap},{load},{y}+{load}i,{y}"), ("--output", "freq"), ["'freq'", "complex"]),
        ("gap,load,freq\n" + rows("{gap},{load},({y}-{load}j)"), (), ["'freq'", "complex"]),
        ("n;m;y\n6;859;1.459\n" + rows("{n};{noise};2.{noise:03}"), (), ["line 2", "'1.459'", "1459"]),
        ("n\tm\ty\n6\t859\t959\n" + rows("{n}\t{noise}\t2.{noise:03}"), (), ["line 3", "'2.037'", "2037"]),
        ("gap,load,y,flag\n" + rows("{gap},{load},{y},0"), (), ["'flag'", "--output"]),
        ("gap,load,y,time_s\n" + rows("{gap},{load},{y},{load}"), (), ["'time_s'", "--output"]),
        ('VARIABLES = "gap" "load" "y"\nZONE I=32 F=BLOCK\n' + SPACES, (), ["POINT"]),
        ("# these are load, gap and y\n" + SPACES, DECLARED, ["another order than"]),
        ("# Column 1: load\n# Column 2: gap\n# Column 3: y\n" + SPACES, DECLARED, ["another order than"]),
        (ALTERED, (), ["line 98", "'gap' is 0.5"]),
        (ALTERED, DECLARED, ["line 98", "'gap' is 0.5"]),
        ("gap,load,y\n" + COMMAS + "0.1,0.2,-32768\n0.3,0.4,-32768\n", (), ["--missing -32768"]),
        ("# gap load y\n" + SPACES + "# load gap y\n" + SPACES, (), ["line 34", "another order"]),
        ("run,gap,load,time,y\n" + rows("{n},{gap},{load},{t}.{n:02},{y}", (1, 2)), (), ["'time'", "same steps"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_what_could_be_misread_is_refused(fit, text, options, parts):
    message = fit(text, *options, status=2)
    assert [part for part in parts if part not in message] == []


@pytest.mark.parametrize("word", ["timeout", "Crashed", "#N/A", "-1.#IND"])
def test_fit_and_tell_take_the_same_words_for_a_failed_run(fit, tmp_path, capsys, word):
    assert fit(f"gap,load,y\n0.5,0.5,{word}\n" + COMMAS)["failed"] == 1
    (tmp_path / "study.toml").write_text('[inputs]\ngap = { distribution = "uniform", low = 0, high = 1 }\n')
    (tmp_path / "told.csv").write_text(f"run,y\n1,{word}\n2,1D3\n")
    assert [main(line.split()) for line in ("sample study.toml --to todo.csv", "tell study.toml told.csv")] == [0, 0]
    np.testing.assert_array_equal(surrogate.Study("study.results").to_frame().y[:2], [np.nan, 1000])


@pytest.mark.parametrize(
    ("flags", "codes"),
    [
        ("", None),
        ("--missing none", []),
        ("--missing -1", [-1]),
        ("--missing -1e+100 --missing 999", [-1e100, 999]),
        ("--missing -1,-9999 --seed 3", [-1, -9999]),
    ],
)
def test_failure_codes_on_the_command_line(flags, codes):
    assert build_parser().parse_args(["fit", "runs.csv", *flags.split()]).missing == codes


@pytest.mark.parametrize("flags", ["--missing often", "--missing -1 --missing none"])
def test_failure_codes_that_make_no_sense(fit, flags):
    assert "--missing" in fit("gap,load,y\n" + COMMAS, *flags.split(), status=2)


def test_one_run_number_that_comes_twice_is_no_series(fit):
    result = fit("run,gap,load,y\n" + rows("{n},{gap},{load},{y}") + "5,0.99,0.99,13.96\n")
    assert (result["output_names"], result["runs"], result["total_order"]) == (["y"], 33, TOTALS)
