"""Text that could be read in two ways gives the right number or none. The logs are made up."""

import numpy as np
import pytest

from surrogate import Command


@pytest.fixture
def read(tmp_path):
    def read(text, **entry):
        (tmp_path / "out.txt").write_text(text, encoding="utf-8")
        return Command(None, outputs={"y": {"file": "out.txt", **entry}}).readers["y"].read(tmp_path)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "t,T (K)\n1,300\n2,310\n",
        "t,T(K)\n1,300\n2,310\n",
        "t(s),T(K)\n1,300\n2,310\n",
        "T [K],t [s]\n300,1\n310,2\n",
        "t (s)   T (K)\n1   300\n2   310\n",
    ],
)
def test_the_exact_case_with_a_unit_beats_another_case(read, text):
    assert read(text, column="T", row="last") == 310
    assert read(text, column="t", row="last") == 2
    assert read(text, column="T", axis="t").to_dict() == {1: 300, 2: 310}
    assert read(text, column="t", axis="T").to_dict() == {300: 1, 310: 2}


@pytest.mark.parametrize("order", [1, -1])
def test_the_closest_name_counts_among_several_tables(read, order):
    tables = ["n,p\n1,300\n", "n,P [W]\n1,6\n", "n,p (Pa),p (bar)\n1,2,3\n"]
    assert read("\n".join(tables[::order]), column="P", row="last") == 6


@pytest.mark.parametrize(
    ("text", "entry", "message"),
    [
        ("t,T (K),T (C)\n1,300,27\n", {"column": "T"}, r"'T \(K\)' or 'T \(C\)'.* 2 or 3"),
        ("t,Temp,TEMP\n1,300,27\n", {"column": "temp"}, "'Temp' or 'TEMP'"),
        ("t,T_K\n1,300\n", {"column": "T"}, "'t' or 'T_K'"),
        ("t,Temp\n1,300\n", {"column": "T"}, "'t' or 'Temp'"),
        ("t (s),t (h),y\n3600,1,5\n", {"column": "y", "axis": "t"}, r"'t \(s\)' or 't \(h\)'"),
        ("t,y\n1,5\n", {"column": "T", "axis": "t"}, "both mean the column 't'"),
        ("n,T (K)\n1,300\n\nn,T (C)\n2,27\n", {"column": "T", "row": "last"}, r"'T \(K\)' or 'T \(C\)'"),
        ("part,y\nWall,1\nWALL,2\n", {"column": "y", "row": "wall"}, "'Wall' or 'WALL'"),
        ("t,y[0]\n1,5\n", {"column": "y"}, "no .* 'y'"),
    ],
)
def test_names_with_an_equal_claim_are_refused(read, text, entry, message):
    with pytest.raises(ValueError, match=message):
        read(text, **entry)


ITERATIONS = "iter y res\n1 2.0 1e-1\n2 2.5 1e-2\n"
IPOPT = """iter    objective    inf_pr   inf_du lg(mu)  ||d||  lg(rg) alpha_du alpha_pr  ls
   0  1.6000000e+01 1.12e+01 5.28e-01  -1.0 0.00e+00    -  0.00e+00 0.00e+00   0
   1  1.7000000e+01 7.49e-01 1.03e+01  -1.0 6.11e-01    -  7.19e-02 1.00e+00f  1
   2r 1.8000000e+01 7.52e-03 9.99e+02  -1.0 0.00e+00  -4.0 0.00e+00 4.77e-07R 22
   3r-1.9000000e+01 1.00e-03 9.98e+02  -1.0 1.20e+00    -  1.00e+00 1.00e+00h  1

Number of Iterations....: 3
"""


@pytest.mark.parametrize(
    ("text", "column", "values"),
    [
        (IPOPT, "objective", [16, 17, 18, -19]),
        (IPOPT, 2, [16, 17, 18, -19]),
        (ITERATIONS + "3* 2.7 1e-6\n", "y", [2, 2.5, 2.7]),
        (ITERATIONS + "*3 2.7 1e-6\n", "y", [2, 2.5, 2.7]),
        (ITERATIONS + "3 2.7 1e-6*\n", "y", [2, 2.5, 2.7]),
        (ITERATIONS + "3r 2.7 1e-6\n4 2.8 1e-7\n", "y", [2, 2.5, 2.7, 2.8]),
        (ITERATIONS + "entering the restoration phase now\n3r 2.7 1e-6\n", "y", [2, 2.5, 2.7]),
        (ITERATIONS + "iter y res\n3r 2.7 1e-6\n4 2.8 1e-7\n", "y", [2, 2.5, 2.7, 2.8]),
        ("iter,y\n1,2.0\n2r,2.5\n", "y", [2, 2.5]),
        (ITERATIONS + "Total 4.5 0.11\n", "y", [2, 2.5]),
        (ITERATIONS + "\nTimings 4.5 0.11\n", "y", [2, 2.5]),
    ],
)
def test_a_mark_on_another_cell_leaves_a_row_a_row(read, text, column, values):
    assert read(text, column=column).tolist() == values
    assert read(text, column=column, row="last") == values[-1]


@pytest.mark.parametrize(
    ("text", "entry", "line"),
    [
        ("time y\n0. 1\n500.0m 2\n1.0 3\n", {"axis": "time"}, 3),
        ("time y\n0. 1\n0.1 1\n500.0m 2\n1.0 3\n", {"axis": "time"}, 4),
        ("n time y\n1 0. 1\n2 500.0m 2\n3 1.0 3\n", {"axis": "time"}, 3),
        (ITERATIONS + "final 2.7 1e-6\n", {"row": "last"}, 4),
        (ITERATIONS + "r3 2.7 1e-6\n4 2.8 1e-7\n", {}, 4),
        (ITERATIONS + "H 3 2.7 1e-6\n", {"row": "last"}, 4),
        (ITERATIONS + "3* 2.7\n", {"row": "last"}, 4),
        (ITERATIONS + "3* 2.7m 1e-6\n", {"row": "last"}, 4),
        ("iter y\n1 2.0\n2 2.5\n95.5s 2048\n", {"row": "last"}, 4),
        ("y\n2.0\n2.5\n2.7*\n", {"row": "last"}, 4),
    ],
)
def test_a_line_that_may_be_a_row_is_not_passed_over(read, text, entry, line):
    with pytest.raises(ValueError, match=f"line {line}"):
        read(text, column="y", **entry)


def test_such_a_line_costs_no_other_row(read):
    text = ITERATIONS + "final 2.7 1e-6\n"
    assert [read(text, column="y", row=row) for row in ("first", "2", "final")] == [2, 2.5, 2.7]


NUMBER = r"T = ([\d.]+)"


@pytest.mark.parametrize("written", ["-1.#IND00", "1.#INF00", "1.#QNAN0", "1.#INF00e+000", "1.#J", "1.$", "1,#INF"])
@pytest.mark.parametrize("pattern", [NUMBER, r"T = (\d+\.\d+)", r"([\d.]+) K", r"T = (\S+)", r"T = (-?\d{1,3})"])
def test_microsofts_signs_for_no_number_are_missing(read, written, pattern):
    assert np.isnan(read(f"T = 3.5 K\nT = {written} K\n", pattern=pattern))


@pytest.mark.parametrize(
    ("written", "pattern", "value"),
    [
        ("1.234-105", NUMBER, 1.234e-105),
        ("-1.2+105", NUMBER, -1.2e105),
        ("1.234-105 K", r"([\d.]+) K", 1.234e-105),
        ("1.23-105", r"T = (\S+)", 1.23e-105),
        ("0.5-100", NUMBER + "-", 0.5),
        ("0.5-100", r"-([\d.]+)", 100),
        ("0.5-900", NUMBER, 0.5),
        ("0.001-100", NUMBER, 0.001),
        ("\u22121.5e\u221203", NUMBER, -1.5e-3),
        ("4.7m", NUMBER, 4.7),
        ("300K", NUMBER, 300),
        ("12s", NUMBER, 12),
        ("4.7kN", NUMBER, 4.7),
        ("4.7 k", NUMBER, 4.7),
        ("4.7k", NUMBER + "k", 4.7),
        ("4.7k", NUMBER + r"\s*k", 4.7),
        ("4.7k", NUMBER + "(?=k)", 4.7),
        ("12 34.5", NUMBER, 12),
        ("12  345.6", NUMBER, 12),
        ("1.5 345.6", NUMBER, 1.5),
        ("12 345.6 7.8", NUMBER, 12),
        ("12 345.6", NUMBER + r" \d", 12),
        ("12 345.6", r"T = \d+ ([\d.]+)", 345.6),
        ("step 12 345.6 K", r"([\d.]+) K", 345.6),
        ("-12 345.6 K", r"T = ([-\d .]+)", -12345.6),
    ],
)
def test_a_pattern_reads_what_is_certain(read, written, pattern, value):
    assert read(f"T = 3\nT = {written}\n", pattern=pattern) == value


@pytest.mark.parametrize(
    ("written", "pattern", "message"),
    [
        *((each, NUMBER, "may scale") for each in ("4.7k", "4k7", "2.2u", "1Meg", "1,5k", "4.7m at 2.5n", "1.5E 03")),
        *((each, NUMBER, "may scale") for each in ("1.5*^-5", "1.5 x 10^3", "1.5\u00d710\u207b\u00b3", "1_000")),
        ("4.7k", NUMBER + ".*", "may scale"),
        ("4.7k", NUMBER + r"\s*V?", "may scale"),
        ("12 345.6", NUMBER, "one number or several"),
        ("-1 234 567 Pa", NUMBER + r"\s*", "one number or several"),
        ("12 345.6 K", r"([\d.]+) K", "one number or several"),
        ("1.23-105", NUMBER, "range, or Fortran's 1.23e-105"),
        ("1.23-105 K", r"([\d.]+) K", "range, or Fortran's 1.23e-105"),
        ("\n\n  1.0e+03 *\n\n  1.2345  2.5", r"T =\s+([\d.]+)", "factor"),
    ],
)
def test_a_pattern_refuses_part_of_a_number(read, written, pattern, message):
    with pytest.raises(ValueError, match=message):
        read(f"T = 3\nT = {written}\n", pattern=pattern)


def rows(cells):
    return "".join(f"{t},{node},{200 + 100 * node + 10 * t}\n" for t, node in cells)


HEADER = "t,node,T\n"
BY_NODE = [rows((t, node) for t in range(3)) for node in (1, 2)]
BY_TIME = [rows((t, node) for node in (1, 2)) for t in range(3)]


@pytest.mark.parametrize("blocks", [BY_NODE, BY_TIME])
@pytest.mark.parametrize("between", ["", HEADER])
def test_a_long_table_is_refused_until_one_series_is_chosen(read, blocks, between):
    text = HEADER + between.join(blocks)
    for entry in ({}, {"at": 0.5}):
        with pytest.raises(ValueError, match="column 'node' tells apart.* row = \"node=1\""):
            read(text, column="T", axis="t", **entry)
    assert [read(text, column="T", axis="t", at=0.5, row=f"node={node}") for node in (1, 2.0)] == [305, 405]
    assert read(text, column="T", row="node = 1") == 320
    with pytest.raises(ValueError, match="the labels are node=1, node=2"):
        read(text, column="T", row="node=3")


def test_series_are_chosen_by_several_columns_or_by_position(read):
    cells = [(t, part, side) for t in (0, 1) for part in ("wing", "tail") for side in (1, 2)]
    text = "t part side y\n" + "".join(f"{t} {part} {side} {k}.5\n" for k, (t, part, side) in enumerate(cells))
    with pytest.raises(ValueError, match='row = "part=tail, side=1"'):
        read(text, column="y", axis="t", row="tail")
    assert read(text, column="y", axis="t", row="part=tail, side=1").tolist() == [2.5, 6.5]
    with pytest.raises(ValueError, match='row = "2=1"'):
        read("".join(BY_TIME), column=3, axis=1)
    assert read("".join(BY_TIME), column=3, axis=1, row="2=2").tolist() == [400, 410, 420]


def test_events_are_no_second_series(read):
    times, modes = [0, 1, 1, 2, 2, 3, 3, 4, 4, 5], [0, 0, 1, 1, 0, 0, 1, 1, 0, 0]
    cells = enumerate(zip(times, modes, strict=True))
    text = "t,mode,v,y\n" + "".join(f"{t},{mode},{k / 7},{t + 10 * mode}\n" for k, (t, mode) in cells)
    assert read(text, column="y", axis="t", at=1.5) == 11.5
