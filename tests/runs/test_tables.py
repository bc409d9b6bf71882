import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surrogate.errors import InputError
from surrogate.runs.tables import read_table, write_table

ROWS = [[0.5, "S235", 1200.5], [0.25, "S355", -3.25], [0.125, "S235", 4.0], [0.75, "S355", 12.5], [0.3, "S235", 7.0]]
BODY = "".join(f"{a},{steel},{y}\n" for a, steel, y in ROWS)
CLEAN = "a,steel,y\n" + BODY
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with spaces": CLEAN.replace(",", "    "),
    "space after comma": CLEAN.replace(",", ", "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "decimal commas and spaces": EUROPEAN.replace(";", " "),
    "quoted decimal commas": "".join('"' + line.replace(";", '","') + '"\n' for line in EUROPEAN.splitlines()),
    "thousands points": EUROPEAN.replace("1200,5", "1.200,5"),
    "thousands spaces": EUROPEAN.replace("1200,5", "1\u00a0200,5"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "Fortran exponent, true minus": CLEAN.replace("1200.5", "1.2005D+03").replace("-", "\u2212"),
    "percent": CLEAN.replace("0.25", "25%"),
    "title": "Runs of 3 May, by Kim\n\n" + CLEAN,
    "padded title": "Beam runs;;\n;;\n" + EUROPEAN,
    "details": "Runs,5\nSolver,4.2\n\n" + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "empty rows": CLEAN.replace("4.0\n", "4.0\n\n  \n,,\n") + ",,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "NumPy's header": "# made by a script\n# " + CLEAN.replace(",", " "),
    "comments": CLEAN.replace("4.0\n", "4.0\n# second day, new mesh\n"),
    "units": "a,steel,y\n[m],[-],[kN]\n" + BODY,
    "group names": "inputs,,result\n" + CLEAN,
    "joined files": CLEAN.replace("4.0\n", "4.0\na,steel,y\n"),
    "totals": CLEAN + "Total,,1220.75\n",
    "unlabelled sums": CLEAN + "1.925,,1220.75\n",
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "runs.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(read, form):
    table = read(FORMS[form])
    assert list(table.columns) == ["a", "steel", "y"]
    assert table.to_numpy().tolist() == ROWS


def test_the_index_is_the_line_in_the_file(read):
    assert list(read("Title\n\na,y\n1,2\n\n3,4\n").index) == [4, 6]


def test_a_row_that_was_left_out_is_named(read):
    assert "line 7 ('Total')" in read(FORMS["totals"]).attrs["notes"][0]


def test_failure_codes_stay_numbers_and_are_not_taken_for_the_sums(read):
    table = read("y,z\n1,2\n-1e+100,-0.1+101\n3,4\n5,6\n-1e+100,-1E100\n")
    assert table.to_numpy()[[1, 4]].tolist() == [[-1e100, -1e100]] * 2


@pytest.mark.parametrize("top", ["", "Beam runs\n"])
def test_without_a_header_the_first_row_is_data(read, top):
    table = read(top + BODY)
    assert table.to_numpy().tolist() == ROWS
    assert table.attrs["unnamed"] == ["x1", "x2", "x3"]


@pytest.mark.parametrize(
    ("text", "columns", "first"),
    [
        ("a,b,0,0.5,1\n1.5,2,3,4,5\n2.5,1,2,3,4\n", ["a", "b", "0", "0.5", "1"], 1.5),
        ("0,1,2\n1.5,2.5,3.5\n2.5,1.5,2.5\n", ["0", "1", "2"], 1.5),
        (",y\n0,1.5\n1,2.5\n", ["x1", "y"], 0),
        ('"a" "flow rate"\n"1" 0.5 2\n"2" 0.7 3\n', ["x1", "a", "flow rate"], 1),
        ("#,a,y\n1,0.5,2\n2,0.7,3\n", ["#", "a", "y"], 1),
        ("a\tsteel grade\ty\n0.5\tgrade 1\t2\n0.7\tgrade 2\t3\n", ["a", "steel grade", "y"], 0.5),
        ("y\n0,5\n1,25\n", ["y"], 0.5),
        ("peak stress\n0.5\n1.25\n", ["peak stress"], 0.5),
        ("run,a,y\n1,0.5\n2,0.7\n", ["run", "a", "y"], 1),
        ("run,a,y\n7,0.5,2\n", ["run", "a", "y"], 7),
        ("run;a;y\n1;0.5;2;\n2;0.7;3;\n", ["run", "a", "y"], 1),
        ("% Date: 3 May\n% a b y\n1 2 3.5\n2 3 4.5\n", ["a", "b", "y"], 1),
        ("nan\n2.5\n3\n", ["x1"], pytest.approx(np.nan, nan_ok=True)),
    ],
)
def test_headers_that_could_be_misread(read, text, columns, first):
    table = read(text)
    assert list(table.columns) == columns
    assert table.iloc[0, 0] == first


@pytest.mark.parametrize("sign", ["", "NaN", "n/a", "NA", "#DIV/0!", "#N/A", "-nan(ind)", "failed", "-"])
def test_a_missing_number_keeps_its_row(read, sign):
    table = read(CLEAN.replace("0.5,S235,1200.5", f"{sign},S235,{sign}"))
    assert len(table) == 5
    assert table.iloc[0].isna().tolist() == [True, False, True]


@pytest.mark.parametrize("labels", [["NA", "EU"], ["None", "1"], ["304", "316L"], ["1_1", "1_2"]])
def test_labels_stay_as_typed(read, labels):
    table = read("kind,y\n" + "".join(f"{label},{row}.5\n" for row, label in enumerate(labels * 4)))
    assert list(table["kind"]) == labels * 4


def test_text_columns_can_be_named(read):
    assert list(read("code,y\n01,2\n1,3\n", text=["code"])["code"]) == ["01", "1"]


@pytest.mark.parametrize("header", ["a,b,y\n", ""])
def test_a_bad_cell_in_the_first_row_is_not_taken_for_a_name(read, header):
    table = read(header + "0.1,about 2,0.3\n" + "".join(f"0.{row},{row}.5,2\n" for row in range(8)))
    assert len(table) == 9
    assert table.iloc[:2, 1].tolist() == ["about 2", 0.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b,y\n", "no rows"),
        ("a,a,y\n1,2,3\n", "named 'a'"),
        ("a;y\n1,234;2\n5;3\n", r"line 2, column 'a': '1,234' may mean 1234 or 1\.234"),
        ("a,y\n0,5,1,5\n0,7,2,5\n", "line 1 has 2 column names"),
        (CLEAN.replace("12.5", "12,5"), "line 5 has 4 cells"),
        ("a b y\n1 2 3\n1 3\n4 5 6\n7 8 9\n", "line 3 has 2 cells"),
        ("flow rate y\n1 2\n3 4\n", "quotation marks"),
        ("a,y\nfoo,bar\n1,2\n3,4\n5,6\n", "lines 1 and 2 both look like column names"),
        (CLEAN.replace("0.25,S355", '0.25,"S355').replace("S235", "1"), "line 3 opens a quotation mark"),
        ("run,a,y\n1,4,2,5\n2,3,1,5\n", "line 1 has 3 column names"),
        ("1,5\n2,25\n", "decimal comma or two whole numbers"),
        (CLEAN.encode("utf-16-le"), "Save it as UTF-8"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(read, text, message):
    with pytest.raises(InputError, match=message) as caught:
        read(text)
    assert "runs.csv" in str(caught.value)


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Project", 12])
    sheet = book.create_sheet("data")
    for row in [["Beam runs"], [], ["a", "steel", "y"], *ROWS[:2], [], *ROWS[2:]]:
        sheet.append([None, *row])
    book.save(tmp_path / "runs.XLSX")
    table = read_table(tmp_path / "runs.XLSX")
    assert list(table.columns) == ["a", "steel", "y"]
    assert table.to_numpy().tolist() == ROWS
    assert list(table.index) == [4, 5, 7, 8, 9]


@pytest.mark.parametrize(("name", "message"), [("a.xlsx", "no readable"), ("a.xls", "Save the sheet")])
def test_a_file_that_is_no_workbook(tmp_path, name, message):
    (tmp_path / name).write_text(CLEAN)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / name)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx"])
def test_written_text_is_no_formula_and_comes_back_as_typed(tmp_path, suffix):
    frame = pd.DataFrame({"=1+1": [1.5, np.nan, 3], "Δp": ["@SUM(A1)", "-x", 'a, "b"'], "<b>": [-1.0, 2.0, 3.0]})
    path = tmp_path / f"out.{suffix}"
    write_table(frame, path)
    assert read_table(path).reset_index(drop=True).equals(frame)
    if suffix == "xlsx":
        assert openpyxl.load_workbook(path).active["A1"].data_type == "s"
    else:
        assert all(guarded in path.read_text("utf-8") for guarded in ("'=1+1", "'@SUM", "'-x"))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 2), min_size=1, max_size=4))
def test_numbers_come_back_to_the_last_bit(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "exact.csv"
    write_table(pd.DataFrame(rows, columns=["a", "y"]), path)
    assert list(read_table(path).itertuples(index=False, name=None)) == rows
