"""What other libraries' distributions say of themselves: their names, their blocks and their tails."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surrogate

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.UnreliableResultWarning")


@pytest.fixture
def ot():
    return pytest.importorskip("openturns")


def asked(inputs, folder, count):
    return surrogate.Study(folder, inputs).ask(count).drop(columns="run")


def beam(ot, names=None):
    joint = ot.JointDistribution([ot.Normal(0, 1), ot.Normal(0, 1)])
    if names:
        joint.setDescription(names)
    return joint


def test_openturns_variables_are_matched_to_a_table_by_name(ot):
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["F", "E"])
    result = surrogate.analyze_data(x, 3 * x.E + x.F, ot.Normal(2), method="elm")
    assert result.names == ["F", "E"]
    joint = ot.JointDistribution([ot.Normal(0, 1), ot.Normal(0, 1.5)])
    joint.setDescription(["E", "F"])
    result = surrogate.analyze_data(x, 3 * x.E + x.F, joint, method="elm")
    assert result.names == ["E", "F"] and result.total_order == pytest.approx([0.8, 0.2], abs=0.01)
    with pytest.raises(surrogate.InputError, match="'E' needs one column of that name"):
        surrogate.analyze_data(x.rename(columns={"E": "young"}), x.F, joint)


def test_openturns_names_hold_in_a_list_and_under_a_tuple(ot, tmp_path):
    low, high = ot.Uniform(0, 1), ot.Uniform(10, 11)
    low.setDescription(["E"])
    high.setDescription(["F"])
    for k, inputs in enumerate([[low, high], {("F", "E"): ot.JointDistribution([low, high])}]):
        runs = asked(inputs, tmp_path / str(k), 8)
        assert runs.E.max() < 1 and runs.F.min() > 10
    assert list(asked(beam(ot), tmp_path / "unnamed", 1)) == ["x1", "x2"]


def test_a_study_whose_inputs_gain_names_is_not_edited(ot, tmp_path):
    def model(x):
        return 2 * x[0] + x[1]

    surrogate.analyze(model, beam(ot), runs=16, method="elm", directory=tmp_path)
    result = surrogate.analyze(model, beam(ot, ["E", "F"]), runs=16, method="elm", directory=tmp_path)
    assert (result.reused, result.notes, result.names) == (16, [], ["E", "F"])


def test_gaussian_blocks_of_openturns_are_exact(ot, tmp_path):
    matrix = ot.CorrelationMatrix(2, [1, 0.6, 0.6, 1])
    blocks = ot.BlockIndependentCopula([ot.IndependentCopula(1), ot.NormalCopula(matrix)])
    forms = [
        ot.JointDistribution([ot.Normal()] * 3, blocks),
        ot.BlockIndependentDistribution([ot.Normal(), ot.Normal([0, 0], [1, 1], matrix)]),
    ]
    expected = asked(surrogate.Joint([stats.norm()] * 3, {(1, 2): 0.6}), tmp_path / "ours", 16)
    for k, form in enumerate(forms):
        assert asked(form, tmp_path / str(k), 16).to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-6)


def test_only_the_block_that_is_not_gaussian_is_learned(ot):
    blocks = ot.BlockIndependentCopula([ot.FrankCopula(1), ot.NormalCopula(ot.CorrelationMatrix(2, [1, 0.6, 0.6, 1]))])
    joint = surrogate.Joint(ot.JointDistribution([ot.Normal()] * 4, blocks))
    assert "x3 with x4 at 0.6; x1, x2 as in 16,384 rows" in repr(joint)


@pytest.mark.parametrize(
    ("family", "parameters"),
    [
        (stats.poisson, {"mu": 3}),
        (stats.poisson, {"mu": 1e6}),
        (stats.geom, {"p": 0.001}),
        (stats.randint, {"low": 2, "high": 7}),
        (stats.triang, {"c": 0.3}),
    ],
)
def test_scipys_made_distributions(family, parameters, tmp_path):
    inputs = {"n": stats.make_distribution(family)(**parameters), "beside": stats.norm()}
    runs, classic = asked(inputs, tmp_path, 256).n, family(**parameters)
    assert runs.mean() == pytest.approx(classic.mean(), abs=0.02 * classic.std())
    assert runs.std() == pytest.approx(classic.std(), rel=0.03)
    assert (runs.dtype.kind == "i") == isinstance(family, stats.rv_discrete)


def test_a_seed_that_alone_varies_is_named():
    with pytest.raises(surrogate.InputError, match="only the seed 'stream' varies"):
        surrogate.analyze(lambda a, stream: a, {"a": 1.0, "stream": surrogate.Seed()})
