import numpy as np
import pytest

from surrogate.cli.study_file import read_study
from surrogate.errors import InputError

INPUTS = '[inputs]\na = { distribution = "uniform", low = 1, high = 3 }\n'
STUDY = f"""\
runs = 64
tolerance = 0.01

[model]
command = [["mesh"], ["solve", "{{{{ a }}}}"]]
templates = ["case.inp"]
timeout = 1.5

[outputs]
gain = {{ pattern = 'gain\\s*=\\s*(\\S+)', file = "log.txt" }}

{INPUTS}"Δp" = {{ distribution = "normal", mean = 50, sd = 5, low = 0, group = "load" }}
bolts = {{ distribution = "integer", low = 4, high = 8 }}
steel = {{ distribution = "categorical", labels = ["S235", "S355"], group = "load" }}
gravity = 9.81
seed = {{ value = 7 }}
mesh = {{ value = "fine" }}
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "study.toml").write_bytes(text.encode())
        return read_study(tmp_path / "study.toml")

    return read


@pytest.mark.parametrize("text", [STUDY, "\ufeff" + STUDY.replace("\n", "\r\n"), STUDY.replace("\n", "\r")])
def test_a_whole_study(read, text):
    study = read(text)
    assert study.options == {"runs": 64, "tolerance": 0.01}
    assert study.model["command"] == [["mesh"], ["solve", "{{ a }}"]]
    assert study.outputs == {"gain": {"pattern": r"gain\s*=\s*(\S+)", "file": "log.txt"}}
    assert study.inputs.groups["load"] == (1, 3)
    middle = study.inputs.values(study.inputs.from_unit(np.array([[0.5, 0.5, 0.5, 0.9, 0.5, 0.5, 0.5]]))[0])
    assert middle == [pytest.approx(2), pytest.approx(50), 6, "S355", 9.81, 7, "fine"]


def test_runs_done_elsewhere_need_no_model(read):
    study = read(INPUTS)
    assert (study.model, study.outputs, study.options) == (None, None, {})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no inputs"),
        ("run = 64\n" + INPUTS, "unknown key 'run'; did you mean 'runs'"),
        ("runs = 0\n" + INPUTS, "runs must be a whole number from 1 up, got 0"),
        ("runs = true\n" + INPUTS, "runs must be a whole number"),
        ("timeout = 5\n" + INPUTS, r"move it under \[model\]"),
        (INPUTS + "runs = 64\n", "move it to the top"),
        ('[model]\npython = "m.py:f"\nruns = 64\n' + INPUTS, "move it to the top"),
        ('[model]\npython = "model.py"\n' + INPUTS, "model.py:simulate"),
        ('[model]\ncommand = "solver -n 4"\n' + INPUTS, "list of quoted words"),
        ('[model]\npython = "m.py:f"\ncommand = ["x"]\n' + INPUTS, "both python and command"),
        ('[model]\npython = "m.py:f"\n[outputs]\ny = { pattern = "y" }\n' + INPUTS, "is for a command"),
        ('[outputs]\ny = { patern = "y" }\n' + INPUTS, "output 'y': unknown key 'patern'"),
        (INPUTS + 'load = { distribution = "normal", mean = 1, sd = -5 }', "input 'load': sd must be positive, got -5"),
        (INPUTS + 'b = { distribution = "lognormal", mean = 1, log_sd = 1 }', "input 'b'.*mix"),
        (INPUTS + "b = [0, 1]", "input 'b' must be a number or a table"),
        (INPUTS + 'pump.rate = { distribution = "uniform", low = 0, high = 1 }', "'pump.rate'.*quotation marks"),
        (INPUTS + "flow rate = 1\n", "line 3.*name with spaces"),
        (INPUTS + "Δp = 1\n", "special letters"),
        (INPUTS + "b = 0,5\n", "decimal point"),
        (INPUTS + "b = { distribution = uniform }\n", "put text in quotation marks"),
        (INPUTS + "b = { distribution = \u201cuniform\u201d }\n", "straight quotation marks"),
        ('[model]\npython = "src\\model.py:f"\n' + INPUTS, "single quotation marks"),
    ],
)
def test_a_mistake_is_named_with_the_file(read, text, message):
    with pytest.raises(InputError, match=message) as caught:
        read(text)
    assert "study.toml" in str(caught.value)


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(InputError, match="cannot read .*absent.toml"):
        read_study(tmp_path / "absent.toml")
    with pytest.raises(InputError, match="is a folder"):
        read_study(tmp_path)
