"""A study remembers its limits, labels and units."""

import pytest
from scipy import stats

from surrogate import InputError, Study, analyze
from surrogate.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.UnreliableResultWarning")
INPUTS = {"a": stats.uniform(), "b": stats.uniform()}
WISHES = {"limits": {"y": {"above": 1.5}}, "labels": {"a": "Inflow"}, "units": {"y": "MPa"}}
STUDY_FILE = """
method = "elm"
runs = 16
[model]
command = ["echo", "{{{{ a }}}}"]
[inputs]
a = {{ distribution = "uniform", low = 0, high = 1{label} }}
{limits}
"""


def run(directory, **options):
    return analyze(lambda a, b: a + b, INPUTS, runs=16, method="elm", directory=directory, **options)


def shown(result):
    return [text for text in ("above 1.5", "below 0.5", "Inflow", "MPa") if text in str(result)]


def test_later_calls_show_them_until_one_gives_its_own(tmp_path):
    run(tmp_path, **WISHES)
    study = Study(tmp_path, method="elm")
    assert shown(study.result()) == shown(run(tmp_path)) == ["above 1.5", "Inflow", "MPa"]
    Study(tmp_path, limits={"y": {"below": 0.5}})
    assert shown(study.result()) == ["below 0.5", "Inflow", "MPa"]
    assert shown(run(tmp_path, limits={}, labels={}, units={})) == shown(study.result()) == []


def test_a_remembered_name_that_the_study_lacks_stops_nothing(tmp_path):
    with pytest.raises(InputError, match="no such output"):
        run(tmp_path, limits={"typo": {"above": 1.5}})
    assert shown(run(tmp_path, groups={"first": ["a"]}, labels={"first": "Inflow"})) == ["Inflow"]
    assert shown(run(tmp_path)) == []


@pytest.mark.usefixtures("blank_pictures")
def test_flags_are_remembered_and_what_is_deleted_from_the_study_file_is_not(tmp_path, capsys):
    path = tmp_path / "study.toml"

    def printed(command, *flags, label="", limits=""):
        path.write_text(STUDY_FILE.format(label=label, limits=limits))
        main([command, str(path), *flags])
        text = capsys.readouterr().out
        return [each for each in ("above 0.7", "below 0.2", "Inflow") if each in text]

    assert printed("run", "--above", "0.7", label=', label = "Inflow"') == ["above 0.7", "Inflow"]
    assert printed("report", "--below", "0.2") == ["below 0.2"]
    assert printed("report") == ["above 0.7"]
    assert printed("report", limits="[limits]") == []
    assert printed("run", limits="[limits]\ny = { below = 0.2 }") == ["below 0.2"]
    assert printed("run") == []
