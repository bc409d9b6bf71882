import pytest
from hypothesis import given
from hypothesis import strategies as st

from surrogate import InputError
from surrogate.simulators.templates import fill, inputs_used


@given(st.floats(allow_nan=False))
def test_numbers_come_back_exactly(value):
    assert float(fill(b"{{ a }}", {"a": value})) == value


def test_every_other_byte_stays():
    rest = b"\r\n{# note #} {% raw %} ${x} {a} {{1, 2}, {3}} {{ 1 }} \xb5F \\1\n\n"
    values = {"a": 4, "flow rate": 0.5, "Δp": r"\1 {{ a }}"}
    template = "{{a}} {{ flow rate }} {{\tΔp }} {{{ a }}}".encode() + b' {{ "{{" }} b }}' + rest
    assert inputs_used(template, list(values), "t") == set(values)
    assert fill(template, values) == rb"4 0.5 \1 {{ a }} {4} {{ b }}" + rest


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (b"\n\n{{ lenght }}", "line 3.*did you mean 'length'"),
        (b"{{ other }}", "the inputs are length"),
        (b"{{ length * 2 }}", "a name and no more"),
        (b"{{ length:.3f }}", "a name and no more"),
        ("{{ length }}".encode("utf-16"), "UTF-16"),
    ],
)
def test_a_placeholder_that_cannot_be_filled_is_refused(template, message):
    with pytest.raises(InputError, match=message):
        inputs_used(template, ["length"], "template case.inp")
