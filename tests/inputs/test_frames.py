"""Frames of any library are matched by name, wherever one is taken."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

import surrogate
import surrogate.salib

INPUTS = {"a": stats.uniform(), "b": stats.uniform()}
PROBLEM = {"names": ["a", "b"], "bounds": [[0, 1]] * 2}
X = pd.DataFrame(stats.qmc.Sobol(2, rng=1).random(32), columns=["b", "a"])
Y = (3 * X.a + X.b).rename("stress")
TOTALS = pytest.approx([0.9, 0.1], abs=0.002)
LIBRARIES = {
    "polars": pl.from_pandas,
    "lazy polars": lambda frame: pl.from_pandas(frame).lazy(),
    "Arrow table": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    "Arrow batch": lambda frame: pa.RecordBatch.from_pandas(frame, preserve_index=False),
    "pandas on Arrow": lambda frame: pa.Table.from_pandas(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas with NA": pd.DataFrame.convert_dtypes,
}


@pytest.fixture(params=LIBRARIES)
def convert(request):
    return LIBRARIES[request.param]


def test_given_runs(convert):
    result = surrogate.analyze_data(convert(X), convert(Y.mask(Y.index == 5).to_frame()), INPUTS)
    assert (result.output_names, result.failed, result.total_order[0]) == (["stress"], 1, TOTALS)


def test_text_with_a_gap_is_a_category(convert):
    steel = pd.Series(np.where(X.b < 0.5, "S235", "S355")).mask(X.index == 5)
    result = surrogate.analyze_data(convert(X[["a"]].assign(steel=steel)), X.a + 10 * (steel == "S355"))
    assert (result.names, result.runs) == (["a", "steel"], 31)
    assert result.total_order[1] > 0.99


@pytest.mark.parametrize("column", [pl.Series, lambda values: pa.chunked_array([values]), pa.array])
def test_a_column_without_row_labels_is_matched_by_position(column):
    shuffled = X.sample(frac=1, random_state=0)
    y = column(Y[shuffled.index].to_numpy())
    assert surrogate.analyze_data(shuffled, y, INPUTS).total_order == TOTALS
    assert surrogate.salib.analyze(PROBLEM, shuffled, y)["ST"] == TOTALS


def test_salib(convert):
    assert surrogate.salib.analyze(PROBLEM, convert(X), convert(Y.to_frame()))["ST"] == TOTALS


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("inputs", [INPUTS, list(INPUTS.values()), None], ids=["named", "unnamed", "undeclared"])
def test_an_estimator_keeps_the_order_of_its_table(convert, inputs):
    fitted = surrogate.AdaptiveFeatures(inputs=inputs).fit(convert(X), Y)
    assert list(fitted.feature_names_in_) == ["b", "a"]
    for rows in (convert(X[["a", "b"]]), X.to_numpy()):
        np.testing.assert_allclose(fitted.predict(rows), Y, atol=0.01)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_a_saved_estimator_keeps_the_order_of_its_table(tmp_path):
    surrogate.AdaptiveFeatures(inputs=INPUTS).fit(X, Y).save(tmp_path / "fit.npz")
    np.testing.assert_allclose(surrogate.load(tmp_path / "fit.npz").predict(X.to_numpy()), Y, atol=0.01)


def test_tell(convert, tmp_path):
    study = surrogate.Study(tmp_path, INPUTS)
    done = study.ask(8).assign(y=lambda runs: runs.a.mask(runs.run == 2))
    study.tell(convert(done[["y", "b", "a", "run"]].assign(remark="fine")))
    pd.testing.assert_frame_equal(study.to_frame(), done)


@pytest.mark.parametrize("onward", [lambda table: table, pl.from_arrow])
def test_the_row_labels_that_arrow_stored_are_no_input(onward):
    shuffled = X.sample(frac=1, random_state=0)
    table = onward(pa.Table.from_pandas(shuffled))
    fitted = surrogate.AdaptiveFeatures().fit(table, Y[shuffled.index].to_numpy())
    assert fitted.fit_.inputs.names == ("b", "a")


@pytest.mark.parametrize(
    "onward",
    [lambda table: table, pl.DataFrame.to_arrow, lambda table: table.to_pandas(use_pyarrow_extension_array=True)],
)
def test_an_enum_of_digits_is_a_category(onward):
    grades = pl.Series(np.array(["10", "2", "7", "2"])[(4 * X.b).astype(int)], dtype=pl.Enum(["2", "7", "10"]))
    result = surrogate.analyze_data(onward(pl.DataFrame({"a": X.a.to_numpy(), "grade": grades})), Y, method="elm")
    assert set(result.surrogate.fit_.inputs.marginals[1].labels) == {"2", "7", "10"}
