import pytest
from SALib.util import read_param_file

from surrogate.cli.parameter_file import read_inputs
from surrogate.errors import InputError
from surrogate.inputs import as_inputs

CLEAN = "flow rate,0,1.5,NA,unif\nb,2,0.5,wall,norm\nc,1,10,wall,logunif\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "parameters.txt").write_bytes(text.encode())
        return read_inputs(tmp_path / "parameters.txt")[0]

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n") + ",,,,\r\n",
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "  "),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        "# pipe model\n\nname,low,high,group,dist\n" + CLEAN,
        CLEAN.replace(",NA,unif", ""),
        CLEAN.replace("NA", ""),
    ],
)
def test_every_form_means_what_salib_reads_from_the_clean_one(read, tmp_path, text):
    (tmp_path / "clean.txt").write_text(CLEAN)
    expected = as_inputs(read_param_file(tmp_path / "clean.txt", delimiter=","))
    inputs = read(text)
    assert inputs.differences(expected) == []
    assert inputs.groups == {"flow rate": (0,), "wall": (1, 2)}


def test_groups_may_be_numbers(read):
    assert read("a,0,1,1\nb,0,1,1\nc,0,1,2,norm\n").groups == {"1": (0, 1), "2": (2,)}


def test_a_weibull_in_a_group_that_is_a_number(read):
    inputs = read("a,2,5,1,weibull\nb,0,1,2,unif\n")
    assert (list(inputs.groups), inputs.marginals[0].mean) == (["1", "2"], pytest.approx(2.5 * 3.14159265**0.5))


def test_a_distribution_with_more_than_two_values(read):
    marginal = read("a 1 3 2 0.5 NA truncnorm\n").marginals[0]
    assert (marginal.low, marginal.high, marginal.mean) == (1, 3, pytest.approx(2))


def test_a_study_file_under_any_name(read):
    assert read('[inputs]\nload = { distribution = "uniform", low = 0, high = 1 }\n').names == ("load",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "file is empty"),
        ("flow rate,0,1,norm\n", "line 1, input 'flow rate': 'norm' stands in the group column"),
        ("a,0,one\nb,0,1\n", "line 1, input 'a'"),
        ("a,0,1\nb,0\n", "line 2, input 'b'"),
        ("a,0,1\nb,3,2\n", "input 'b'.*above"),
        ("a,0,1\na,0,2\n", "'a' is used 2 times"),
        ("layer 1 0 5\n", "three numbers"),
        ("a,1,3,0.5,triang\n", "'triang' stands in the group column"),
        ("a;0;1,500\n", "decimals or thousands"),
        ("a;0;1.500\n", "decimals or thousands"),
        ("name,mean,sd\na,1,2\n", "low and high"),
        ("name,value,std,group\na,1,2,wall\n", "low and high"),
        ("name,low,high,unit\na,0,1,mm\nb,0,1,mm\n", "'unit' would be read as the group"),
        ("a,0,1,NA,cauchy\n", "unknown SALib distribution"),
    ],
)
def test_a_mistake_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
