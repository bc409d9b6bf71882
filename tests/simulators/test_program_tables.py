"""A column of a table, in the forms that solvers write. The files are made up, after those of the named programs."""

import json
import os
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from surrogate import Command, InputError, StudyError
from surrogate.cli.main import main

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the program here is a POSIX one")


@pytest.fixture
def read(tmp_path, monkeypatch):
    """What a study gets from a program that writes this text."""
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def read(text, encoding="utf-8", file="out.txt", **entry):
        (tmp_path / "written").write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
        steps = [["true", "{{ a }}"], ["cp", tmp_path / "written", file]]
        found = Command(steps, outputs={"y": {"file": file, **entry}})(a=1)
        return found["y"] if "y" in found else list(found.values())

    return read


@pytest.fixture
def series(tmp_path):
    def series(text, **entry):
        (tmp_path / "out.txt").write_text(text)
        return Command(None, outputs={"y": {"file": "out.txt", **entry}}).readers["y"].read(tmp_path)

    return series


FLUENT_MONITOR = '"lift-rfile"\n"Time Step" "lift etc.."\n("Time Step" "lift" "flow-time")\n1 8.5 0.1\n2 8.25 0.2\n'
FLUENT_LOG = """Reading case file
  iter  continuity  x-velocity     time/iter
     1  1.0000e+00  2.1000e-03  0:00:03   99
 reversed flow in 12 faces on pressure-outlet 5.
     2  6.2000e-01  1.5000e-03  0:00:02   98

  iter  continuity  x-velocity     time/iter
!    3 solution is converged
     3  9.8000e-04  1.1000e-05  0:00:00   97
Writing 2 files
"""
LAMMPS = """LAMMPS (2 Aug 2023)
thermo_style custom step temp press
  1 by 1 by 1 MPI processor grid
Per MPI rank memory allocation (min/avg/max) = 3.2 | 3.2 | 3.2 Mbytes
   Step          Temp          Press
         0   3             -3.5
        50   1.75           5.5
WARNING: Bond too long (src/bond.cpp:12)
       100   1.5            5.75
Loop time of 0.4 on 1 procs for 100 steps with 4000 atoms

Section |  min time  |  avg time
Pair    | 0.3        | 0.3
Histogram: 1 0 0
   Step          Press          Volume         Temp
       100   5.75           4000           1.5
       150   6.25           4010           1.25
Loop time of 0.2 on 1 procs for 50 steps with 4000 atoms
   Step          Volume         Density        Temp
       150   4010           0.8            1.25
       200   4020           0.7            1.125
Total wall time: 0:00:01
"""
SU2 = """| Convergence Field |  Value |
+-------------------------------------+
|  Inner_Iter|    rms[Rho]|          CD|
+-------------------------------------+
|           0|   -2.045069|    0.031120|
|           1|   -2.120745|    0.030612|
All convergence criteria satisfied.
|  Convergence Field  |  Value  |  Criterion  |
|                   CD|    1e-07|      1e-06|
|                   CL|    2e-07|      1e-06|
"""
NGSPICE = """No. of Data Rows : 3
Index   time            v(out)
--------------------------------------------
0\t0.000000e+00\t1.000000e+00\t
1\t1.000000e-03\t2.000000e+00\t
\f
Index   time            v(out)
--------------------------------------------
2\t2.000000e-03\t3.000000e+00\t

Index   time            v(in)
--------------------------------------------
0\t0.000000e+00\t7.000000e+00\t
"""
ABAQUS = """ THE FOLLOWING TABLE IS PRINTED FOR ALL NODES

       NODE FOOT-  U1             U2
            NOTE

         11      1.0000000E-03 -2.0000000E-03
         12      3.0000000E-03 -4.0000000E-03

 MAXIMUM         3.0000E-03    -2.0000E-03
 AT NODE               12             11

       NODE FOOT-  RF1            RF2
            NOTE

         12      5.0000000E+02  6.0000000E+02
"""
GROMACS = """# Created by gmx energy
@    title "GROMACS Energies"
@    xaxis  label "Time (ps)"
@    yaxis  label "(kJ/mol)"
@TYPE xy
@ s0 legend "Potential"
@ s1 legend "Kinetic En."
    0.000000  -500.500000  80.250000
    2.000000  -510.500000  82.750000
"""
GROMACS_LOG = "".join(
    f"""           Step           Time
{step:15}{step / 500:15.5f}

   Energies (kJ/mol)
        LJ (SR)      Potential    Kinetic En.
    1.00000e+02{-step - 500:15.5e}    8.00000e+01
   Total Energy    Temperature Pressure (bar)
    4.00000e+02    3.00000e+02{step + 1:15.5e}

"""
    for step in (0, 100)
)
FORCES = "# CofR : (0 0 0)\n# Time  forces(pressure viscous)\n1\t((4.5 5 0) (0.5 0 0))\n2\t((4.75 6 0) (0.25 0 0))\n"
PATCHES = (
    "# Time patch min max\n1 inlet 0.5 1.5\n1 hot wall 2 6.5\n2 inlet 0.75 1.75\n2 hot wall 3 7.5\n2 outlet 1 2.5\n"
)
STEPS = "t y\n1 0.5\n2 1.5\n3 2.5\n"

COLUMNS = {
    "Fluent's monitor": (FLUENT_MONITOR, "lift", [8.5, 8.25]),
    "Fluent's monitor, at its bracket": (FLUENT_MONITOR, "flow-time", [0.1, 0.2]),
    "Fluent's log": (FLUENT_LOG, "x-velocity", [2.1e-3, 1.5e-3, 1.1e-5]),
    "LAMMPS": (LAMMPS, "Press", [-3.5, 5.5, 5.75, 5.75, 6.25]),
    "another letter case": (LAMMPS, "press", [-3.5, 5.5, 5.75, 5.75, 6.25]),
    "LAMMPS' dump": (
        "ITEM: BOX BOUNDS\n0 9\nITEM: ATOMS id x y\n1 0.5 2\n2 1.5 3\nITEM: TIMESTEP\n5\n",
        "x",
        [0.5, 1.5],
    ),
    "SU2's screen": (SU2, "CD", [0.03112, 0.030612]),
    "SU2's history": ('"Inner_Iter",   "CD"   \n   0,   0.5\n   1,   0.25\n', "CD", [0.5, 0.25]),
    "ngspice's pages": (NGSPICE, "v(out)", [1, 2, 3]),
    "Abaqus": (ABAQUS, "U2", [-2e-3, -4e-3]),
    "GROMACS": (GROMACS, "Kinetic En.", [80.25, 82.75]),
    "GROMACS' log": (GROMACS_LOG, "Potential", [-500, -600]),
    "a name without its unit": (GROMACS_LOG, "Pressure", [1, 101]),
    "vectors by position": (FORCES, 2, [4.5, 4.75]),
    "from the end": (FORCES, -3, [0.5, 0.25]),
    "a number after a vector": ("# Time U p\n1 (1 2 3) 4.5\n2 (1 2 3) 5.5\n", "p", [4.5, 5.5]),
    "named components": ("# Time\t(f_x f_y) (m_x m_y)\n1\t(1 2) (3 4)\n2\t(5 6) (7 8)\n", "m_x", [3, 7]),
    "probes": ("# Probe 0 (0 0 0)\n# Probe 1 (1 0 0)\n# Time 0 1\n0.5 3 4\n1 5 6\n", "1", [4, 6]),
    "units and a footer": (
        "By a solver.\n\n Time Height\n (s) (m)\n 0 1.5\n 1 2.5\n\nClosed at 12\n",
        "Height",
        [1.5, 2.5],
    ),
    "bare units": ("time speed\nsec m/s\n0 1.5\n1 2.5\n", "speed", [1.5, 2.5]),
    "a footer with a number": (STEPS + "elapsed 12.5\n", "y", [0.5, 1.5, 2.5]),
    "a footer that starts with one": (STEPS + "3 steps were taken\n", "y", [0.5, 1.5, 2.5]),
    "a footer between commas": (STEPS.replace(" ", ",") + "Total,4.5\n", "y", [0.5, 1.5, 2.5]),
    "a message as wide as the table": (STEPS + "saving checkpoint\n4 3.5\n", "y", [0.5, 1.5, 2.5, 3.5]),
    "another table as wide": (STEPS + "mode frequency\n1 50\n2 80\n", "y", [0.5, 1.5, 2.5]),
    "another table of the same steps": (STEPS + "t z\n4 50\n5 80\n", "y", [0.5, 1.5, 2.5]),
    "a title as wide as the table": (STEPS + "Timing summary\n3 40\n", "y", [0.5, 1.5, 2.5]),
    "a marked row": (STEPS + "* 4 3.5\n", "y", [0.5, 1.5, 2.5, 3.5]),
    "a remark after a row": (STEPS + "4 3.5 converged\n", "y", [0.5, 1.5, 2.5, 3.5]),
    "sums with no label": ("t,y\n1,5\n2,6\n3,7\n4,8\n10,26\n", "y", [5, 6, 7, 8]),
    "a comment sign in a cell of its own": ("#,t,y\n0.5,1.5\n1,2.5\n", "t", [0.5, 1]),
    "a line end in a remark": ('t,remark,y\n1,"slow\nstart",2.5\n2,,3.5\n', "y", [2.5, 3.5]),
    "an accent apart from its letter": ("t Ho\u0308he\n1 2.5\n2 3.5\n", "Höhe", [2.5, 3.5]),
    "colours": ("\x1b[1mt y\x1b[0m\n1 2.5\n2 3.5\n", "y", [2.5, 3.5]),
    "numbers far below": (STEPS + "\nThe histogram of the errors:\n0 12\n1 30\n", "y", [0.5, 1.5, 2.5]),
    "the exact name wins": ("n T\n1 300\n2 310\n\nn t\n1 0.5\n2 1\n", "T", [300, 310]),
    "numbers that touch": ("t a b\n1 1.0E+00 2.0E+00\n2 3.0E+00-4.0E+00\n", "b", [2, -4]),
    "an overflow": ("t a\n1 1.5\n2 ******\n3 2.5D+00\n", "a", [1.5, np.nan, 2.5]),
    "a blank among aligned cells": ("  t    a    b\n  1  1.5  2.5\n  2       3.5\n", "b", [2.5, 3.5]),
    "a row that is cut off": ("t a b\n1 1.5 2.5\n2 1.5 3.5\n3 1.", "a", [1.5, 1.5]),
    "no line end": ("t a\n1 1.25\n2 1.75\n3 1.5", "a", [1.25, 1.75, 1.5]),
    "a field's components": ("t Bx By\n1 2 3\n2 4 5\n", "By", [3, 5]),
    "decimal commas": ("t;y\n1;0,5\n2;1.200,5\n", "y", [0.5, 1200.5]),
    "decimal commas and spaces": ("t y\n0,5 1,5\n1 2,25\n", "y", [1.5, 2.25]),
    "one column": ("y\n0,5\n1,25\n", "y", [0.5, 1.25]),
    "no header": ("0 1.5\n1 2.5\n", 2, [1.5, 2.5]),
    "no header, as fit names it": ("0,1.5\n1,2.5\n", "x2", [1.5, 2.5]),
    "a position among settings": ("dt 0.1\nsteps 2\n\nt y\n1 0.5\nWARNING: slow\n2 1.5\ntook 3\n", 2, [0.5, 1.5]),
    "a position under repeated headers": (FLUENT_LOG, 3, [2.1e-3, 1.5e-3, 1.1e-5]),
    "printed by pandas": ("     t    y\n0  0.5  2.5\n1  1.0  3.5\n", "y", [2.5, 3.5]),
    "Tecplot": ('VARIABLES = "x","p"\nZONE N=3, E=1, F=FEPOINT\n0,1.5\n1,2.5\n2,3.5\n1 2\n', "p", [1.5, 2.5, 3.5]),
}


@pytest.mark.parametrize("form", COLUMNS)
def test_a_column_and_its_ends(read, form):
    text, column, values = COLUMNS[form]
    np.testing.assert_array_equal(read(text, column=column), values)
    assert read(text, column=column, row="first") == values[0]
    if "cut off" not in form:
        assert read(text, column=column, row="last") == values[-1]


@pytest.mark.parametrize(
    ("text", "entry", "value"),
    [
        (PATCHES, {"column": "max", "row": "hot wall"}, 7.5),
        (PATCHES, {"column": "max", "row": "Inlet"}, 1.75),
        (PATCHES, {"column": -1, "row": "outlet"}, 2.5),
        (PATCHES, {"column": "max", "row": "inlet", "axis": "Time"}, [1.5, 1.75]),
        (PATCHES, {"column": "max", "row": "inlet", "axis": "Time", "at": 1.5}, 1.625),
        (ABAQUS, {"column": "U1", "row": "12"}, 3e-3),
        (ABAQUS, {"column": "U2", "row": "MAXIMUM"}, -2e-3),
        ("part,mass\nwing,3.5\ntail,1.5\nTotal,5\n", {"column": "mass", "row": "Total"}, 5),
        ("part,mass\nwing,3.5\ntail,1.5\nTotal,5\n", {"column": "mass", "row": "last"}, 1.5),
        ("t,patch,y\n1,none,2.5\n1,wall\0,3.5\n", {"column": "y", "row": "wall"}, 3.5),
        ("lift 3.5\ndrag 0.25\n", {"column": 2, "row": "lift"}, 3.5),
        (FORCES, {"column": 3, "axis": "Time", "at": 1.5}, 5.5),
        (LAMMPS, {"column": 2, "axis": "Density", "row": "last"}, 4020),
    ],
)
def test_rows_by_label_and_columns_by_position(read, text, entry, value):
    assert read(text, **entry) == value


@pytest.mark.parametrize(
    ("text", "entry", "message"),
    [
        (STEPS, {"column": "z"}, "no table has the column 'z'; the columns are t, y"),
        (STEPS, {"column": "x2"}, "no table has the column 'x2'"),
        (STEPS, {"column": 3}, "no row has a number in column 3"),
        ("print the Press\nStep Temp Volume\n1 2 3\n", {"column": "Press"}, "line 1 .* names 'Press', but no row"),
        ("t y\n", {"column": "y"}, "no row below"),
        (FORCES, {"column": "forces(pressure viscous)"}, "6 numbers in each row; give one's position: 2, 3"),
        ("t v t v\n1 2 1 3\n", {"column": "v"}, "give a position: 2 or 4"),
        (LAMMPS, {"column": 2, "row": "last"}, "several tables"),
        (PATCHES, {"column": "max", "row": "roof"}, "the labels are inlet, hot wall, outlet"),
        (STEPS + "4", {"column": "y", "row": "last"}, "line 5, is cut off"),
        ("t,a,b\n1,1.5,2\n2,1.", {"column": "a", "row": "last"}, "line 3, is cut off"),
        ("t y\n1 1.50e-03\n2 1.25e-03\n3 1.1", {"column": "y", "row": "last"}, "line 4, is cut off"),
        ("t y\n1 1.50e-03\n2 1.25e-03\n3 1.10e-", {"column": "y", "row": "last"}, "line 4, is cut off"),
        (STEPS + "4 NaN\n", {"column": "y", "row": "last"}, "NaN"),
        (STEPS + "4 *****\n", {"column": "y", "row": "last"}, "NaN"),
        (STEPS + "4 unstable\n", {"column": "y", "row": "last"}, "line 5 .* does not fit"),
        ("t a b\n1 2.5 3\n2 4.5\n3 5.5 6\n", {"column": "b"}, "line 3 .* does not fit"),
        (STEPS + "second pass follows\n1 7.5\n", {"column": "y", "row": "last"}, "line 6 may go on with the table"),
        ("Index f v(a) v(b)\n0\t1.0\t0.5,\t0.1\t0.7,\t0.2\n", {"column": "v(b)"}, "no row below"),
        (STEPS + "4 3.5WARNING: slow\n", {"column": "y", "row": "last"}, "line 5 .* does not fit"),
        (STEPS + "halving step\n2.5 7.5\n", {"column": "y", "row": "last"}, "line 6 may go on with the table"),
        ("t,y\n1,about 2\n2,3.5\n", {"column": "y", "row": "first"}, "line 2 .* does not fit"),
        ("x y\n0 1\n1 2\n2 3\n1 7\n0 8\n", {"column": "y", "axis": "x", "at": 0.5}, "turns back at 2"),
        ("time mean drag lift\n0.25 12.5 4.5\n", {"column": "drag"}, "no row below"),
        ("t;y\n1;1,234\n", {"column": "y"}, "may mean 1234 or 1.234"),
        ("t,y\n01/02/2024,1\n01/03/2024,2\n", {"column": "y", "axis": "t"}, "day or the month first"),
    ],
)
def test_what_could_be_misread_fails_with_its_cause(read, text, entry, message):
    with pytest.raises(StudyError, match=message):
        read(text, **entry)


@pytest.mark.parametrize(
    "entry", [{"column": 0}, {"column": True}, {"column": 1.5}, {"row": 3}, {"axis": 0}, {"decimal": ";"}]
)
def test_an_entry_that_cannot_work_is_refused_before_any_run(entry):
    with pytest.raises(InputError, match="output 'y'"):
        Command(["true"], outputs={"y": {"column": "y", **entry}})


@pytest.mark.parametrize(
    ("text", "points"),
    [
        (STEPS + "t y\n2 7.5\n2.5 8.5\n", {1: 0.5, 2: 7.5, 2.5: 8.5}),
        (STEPS + "Restarting from the last checkpoint\n3 7.5\n4 8.5\n", {1: 0.5, 2: 1.5, 3: 7.5, 4: 8.5}),
        ("t y\n3 0.5\n2 1.5\nt y\n1 2.5\n0 3.5\n", {3: 0.5, 2: 1.5, 1: 2.5, 0: 3.5}),
        ("t\ty\nStep Information: R=1K\n0\t1\n1\t2\nStep Information: R=2K\n0\t3\n1\t4\n", {0: 3, 1: 4}),
        ("t x t y\n0 1 0.5 5\n1 2 1.5 6\n", {0.5: 5, 1.5: 6}),
        ("t,y\n0:59:30,1\n1:00:00,2\n", {3570: 1, 3600: 2}),
    ],
)
def test_the_axis_of_a_series(series, text, points):
    assert list(series(text, column="y", axis="t").items()) == list(points.items())


@pytest.mark.parametrize(
    "times",
    [
        (" 07/09  23:00:00", " 07/09  24:00:00", " 07/10  01:00:00"),
        (" 12/31  23:00:00", " 12/31  24:00:00", " 01/01  01:00:00"),
        (" 02/28  23:00:00", " 02/28  24:00:00", " 02/29  01:00:00"),
        (" 02/28  23:00:00", " 02/28  24:00:00", " 03/01  01:00:00"),
        ("2024-10-27T01:30:00+02:00", "2024-10-27T02:30:00+02:00", "2024-10-27T02:30:00+01:00"),
        ("2024-11-03 01:30-0400", "2024-11-03 01:30-0500", "2024-11-03 07:30Z"),
        ("2024-10-27 02:00 CEST", "2024-10-27 02:00 CET", "2024-10-27 03:00 CET"),
        ("20240101T2300", "20240102T000000", "20240102T01"),
        ("01.02.2024 23:00", "02.02.2024 00:00", "02.02.2024 01:00"),
        ("3/14/2024 11:00 AM", "3/14/2024 12:00 PM", "3/14/2024 1:00 PM"),
    ],
)
@pytest.mark.parametrize("separator", [",", "  "])
def test_times_that_are_an_hour_apart(series, times, separator):
    text = "".join(f"{time}{separator}{y}\n" for time, y in zip(("Date/Time", *times), ("T", 1.5, 2, 3), strict=True))
    found = series(text, column="T", axis="Date/Time")
    assert found.tolist() == [1.5, 2, 3]
    assert list(found.index[1:] - found.index[:-1]) == [pd.Timedelta(hours=1)] * 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    text = "Größe in °C = 4.5\r\nt Größe\r\n1 2.5\r\n2 3.5\r\n"
    assert read(text, encoding, pattern=r"Größe in °C = ([\d.]+)$") == 4.5
    assert read(text, encoding, column="Größe", row="last") == 3.5
    assert read(text + "5.5\r\n", encoding) == 5.5


def test_a_workbook(read, tmp_path):
    pd.DataFrame({"t": [1, 2], "y": [1.234, 2.5]}).to_excel(tmp_path / "made.xlsx", index=False)
    assert read((tmp_path / "made.xlsx").read_bytes(), file="out.xlsx", column="y") == [1.234, 2.5]


@pytest.mark.parametrize(
    ("text", "entry", "value"),
    [
        ("T = 1,5", {}, 1.5),
        ("T = -1,5e-3 K", {}, -1.5e-3),
        ("T = 1,234.5", {}, 1234.5),
        ("T = 1.234,5", {}, 1234.5),
        ("T = 1 234,5", {}, 1234.5),
        ("T = 1'234.5", {}, 1234.5),
        ("T = 1,234,567", {}, 1234567),
        ("T = 0,125", {}, 0.125),
        ("p = 0,5\nT = 1,234", {}, 1.234),
        ("T = 1,234", {"decimal": ","}, 1.234),
        ("T = 1,234", {"decimal": "."}, 1234),
        ("T = 1.234", {"decimal": ","}, 1234),
        ("T = 1,5 K", {"pattern": r"([\d.]+) K"}, 1.5),
        ("T = 1,5", {"pattern": r"T = (\S+)"}, 1.5),
        ("T = 1.5, p = 2", {}, 1.5),
        ("T = 1.5,2.5", {}, 1.5),
        ("T = 1,5,7", {}, 1),
        ("10,25", {"pattern": r"^\d+,([\d.]+)"}, 25),
        ("10,25", {"pattern": r"^([\d.]+),"}, 10),
        ("a,10,25", {"pattern": r"([\d.]+)$"}, 25),
        ("[1,5]", {"pattern": r"(\[.*\])"}, [1, 5]),
    ],
)
def test_a_pattern_takes_a_number_with_its_commas(read, text, entry, value):
    assert read(text, **{"pattern": r"T = ([\d.]+)", **entry}) == value


@pytest.mark.parametrize("text", ["T = 1,234", "T = (1,5)", "T = 1,5 at 2.5 s"])
def test_a_comma_that_may_mean_two_things_is_refused(read, text):
    with pytest.raises(StudyError, match="may mean .* decimal ="):
        read(text, pattern=r"T = \(?([\d.]+)")


def test_the_last_row_of_a_long_log_takes_little_memory(series, tmp_path):
    reader = Command(None, outputs={"y": {"file": "long.txt", "column": "y", "row": "last"}}).readers["y"]
    series(STEPS, column="y")  # imports the reader
    padding = " " * 1000
    (tmp_path / "long.txt").write_text("t y\n" + "".join(f"{t}{padding}{t}.5\n" for t in range(20_000)))
    tracemalloc.start()
    value, peak = reader.read(tmp_path), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (value, peak < 4e6) == (19_999.5, True)


def test_a_study_file_takes_positions_labels_and_dates(tmp_path, capfd):
    (tmp_path / "table").write_text("# patch force\ninlet (9 {{ b }} 0)\nwall ({{ a }} 0 0)\noutlet (9 9 9)\n")
    times = ("01:30+02:00", "02:30+02:00", "02:30+01:00")  # summer time ends
    rows = (f"2024-10-27T{time},{{{{ {name} }}}}\n" for time, name in zip(times, "aba", strict=True))
    (tmp_path / "room.csv").write_text("time,T\n" + "".join(rows))
    (tmp_path / "study.toml").write_text(
        """runs = 12
        method = "elm"
        model = { command = ["cat", "table"], templates = ["table", "room.csv"] }
        [outputs]
        wall = { column = 2, row = "wall" }
        T = { file = "room.csv", column = "T", axis = 1 }
        [inputs]
        a = { distribution = "uniform", low = 1, high = 2 }
        b = { distribution = "uniform", low = 1, high = 2 }"""
    )
    main(["run", str(tmp_path / "study.toml"), "--json"])
    result = json.loads(capfd.readouterr().out)
    np.testing.assert_allclose(result["total_order"], [[1, 0], [1, 0], [0, 1], [1, 0]], atol=0.01)
    assert list(np.diff(pd.to_datetime(result["series"]["T"]["axis"]))) == [pd.Timedelta(hours=1)] * 2
