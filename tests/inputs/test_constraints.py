"""Exact relations among draws: linear ones are kept in every point, and others are refused."""

import numpy as np
import pandas as pd
import pytest

import surrogate
from surrogate import InputError, Joint
from surrogate.inputs.design import sobol_points, sobol_scores

ROWS = 100  # few, as the copula takes most of the time


def fractions(shapes, rows=ROWS, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).dirichlet(shapes, rows), columns=list("abcdefgh"[: len(shapes)]))


def normals(names, rows=ROWS):
    return pd.DataFrame(np.random.default_rng(1).normal(size=(rows, len(names))), columns=list(names))


def with_zeros():
    parts = fractions([2, 2, 2]).mask(lambda each: each < 0.15, 0)
    return parts.div(parts.sum(axis=1), axis=0)


def counts(trials, chances):
    return pd.DataFrame(np.random.default_rng(0).multinomial(trials, chances, ROWS), columns=list("abc"))


SUM = {"a + b + c": 1}
KEPT = {
    "exact": (fractions([0.3, 1, 5]), SUM),
    "three decimals": (fractions([5, 5, 5]).round(3), SUM),
    "two decimals and a trace": (fractions([20, 10, 0.5]).round(2), SUM),
    "four digits": (fractions([0.2, 0.2, 1]).map(lambda value: float(f"{value:.4g}")), SUM),
    "single precision": (fractions([5, 5, 5]).astype(np.float32), SUM),
    "whole percentages": ((100 * fractions([5, 5, 5])).round().astype(int), {"a + b + c": 100}),
    "zeros": (with_zeros(), SUM),
    "a pair": (fractions([2, 3]), {"a + b": 1}),
    "some columns": (normals("t").join(fractions([5, 5, 5]).round(4)).assign(kind=["u", "v"] * (ROWS // 2)), SUM),
    "two sums": (
        fractions([2, 2, 2]).join(100 * fractions([3, 1], seed=1).set_axis(["p", "q"], axis=1)).round(3),
        {"a + b + c": 1, "p + q": 100},
    ),
    "overlapping": (fractions([1, 2, 3, 4]).eval("mass = 12 * a + 16 * b"), {"a+b+c+d": 1, "mass - 12*a - 16*b": 0}),
    "both signs": (normals("pq").eval("r = p / 3 - 1.8 * q + 32"), {"r - p / 3 + 1.8 * q": 32}),
    "counts": (counts(12, [0.1, 0.3, 0.6]), {"a + b + c": 12}),
    "large counts": (counts(500, [0.1, 0.3, 0.6]), {"a + b + c": 500}),
    "one of three": (counts(1, [0.2, 0.3, 0.5]), SUM),
}


@pytest.mark.parametrize("case", KEPT)
def test_linear_constraints_hold_in_every_point(case, tmp_path):
    draws, sums = KEPT[case]
    joint = Joint.from_sample(draws)
    surrogate.Study(tmp_path, joint)
    inputs, numbers = joint.inputs, draws.select_dtypes("number")
    runs = surrogate.Study(tmp_path).ask(256)
    fresh = sobol_scores(len(inputs), 512, 0)
    far = [inputs.from_latent(each) for each in (3 * inputs.latent(fresh), inputs.latent(3 * fresh))]
    for points in (runs, *map(inputs.to_frame, far)):
        for terms, total in sums.items():
            assert points.eval(terms).to_numpy() == pytest.approx(total, rel=1e-10, abs=1e-10)
        assert (points[numbers.columns[(numbers >= 0).all()]] >= 0).all(axis=None)
    usual = inputs.to_frame(sobol_points(inputs, 0, 0, 2048))[numbers.columns]
    assert ((usual.mean() - numbers.mean()).abs() < 0.06 * numbers.std()).all()
    assert (usual.std() / numbers.std(ddof=0)).to_numpy() == pytest.approx(1, abs=0.08)
    assert (runs.get("a", runs.iloc[:, 1]).dtype.kind == "i") == (case in ("counts", "large counts", "one of three"))


def test_a_fraction_that_is_often_absent_is_exactly_zero_as_often(tmp_path):
    runs = surrogate.Study(tmp_path, Joint.from_sample(with_zeros())).ask(512)
    assert (runs.a == 0).mean() == pytest.approx((with_zeros().a == 0).mean(), abs=0.02)


def test_a_constraint_goes_with_its_inputs(tmp_path):
    joint = Joint.from_sample(KEPT["two sums"][0])
    some = Joint({name: joint[name] for name in "qabp"})
    assert repr(some).endswith("rows, with q + p = 100)") or repr(some).endswith("rows, with p + q = 100)")
    runs = surrogate.Study(tmp_path, some).ask(64)
    assert (runs.p + runs.q).to_numpy() == pytest.approx(100) and (runs.a + runs.b).std() > 0.1


def circle(rows):
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, rows)
    return normals("t", rows).assign(a=np.cos(angle), b=np.sin(angle))


@pytest.mark.parametrize(
    ("draws", "named"),
    [
        (circle(60), "'a', 'b'"),
        (circle(2000).round(2), "'a', 'b'"),
        (normals("abt", 200).eval("c = a * b").round(4), "'a', 'b', 'c'"),
        (np.exp(normals("abct") / 4).eval("d = a * b ** 2.5 / c").round(5), "'a', 'b', 'c', 'd'"),
        (normals("abcde", 500).pipe(lambda x: x.div(np.linalg.norm(x, axis=1), axis=0)), "'a', 'b', 'c', 'd', 'e'"),
        (normals("at", 500).eval("b = exp(a)"), "'a', 'b'"),
        (normals("abt", 2000).eval("c = sin(a) + exp(b / 2)"), "'a', 'b', 'c'"),
        (normals("abt", 2000).assign(c=lambda x: np.maximum(x.a, x.b)), "'a', 'b', 'c'"),
        (fractions([2, 2, 2]).eval("d = a / b"), "'d'"),
    ],
)
def test_other_exact_relations_are_refused_by_name(draws, named):
    with pytest.raises(InputError, match=f"{named} meet an exact relation .* compute it inside the model") as refusal:
        Joint.from_sample(draws)
    assert "'t'" not in str(refusal.value)


def test_counts_that_cannot_stay_whole_are_refused():
    with pytest.raises(InputError, match="cannot be kept while whole numbers stay whole"):
        Joint.from_sample(counts(30, [0.3, 0.3, 0.4])[["a", "b"]].eval("c = 2 * a + 5 * b"))


CLOSE = {
    "a ridge": normals("ab").eval("b = a + 0.003 * b"),
    "a banana": normals("ab").eval("b = a ** 2 + 0.02 * b"),
    "coarse": normals("abc").round(),
    "sparse": normals("abc").clip(lower=1.2) - 1.2,
    "heavy tails": np.exp(4 * normals("abc")),
    "repeated rows": normals("abc", 20).loc[np.arange(20).repeat(5)],
    "two counts": counts(900, [0.3, 0.3, 0.4])[["a"]].assign(b=lambda x: x.a + (np.arange(ROWS) % 4 == 0)),
}


@pytest.mark.parametrize("case", CLOSE)
def test_what_is_no_constraint_is_not_taken_for_one(case):
    assert repr(Joint.from_sample(CLOSE[case])).endswith(" rows)")
