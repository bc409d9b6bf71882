import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surrogate
from surrogate import ELM, InputError
from surrogate.methods.archive import files as archive
from surrogate.runs.runs import Runs

X = np.random.default_rng(0).random((30, 2))
Y = X[:, 0] + X[:, 1] ** 2


@pytest.fixture
def saved(tmp_path):
    ELM(n_features=10).fit(X, Y).save(tmp_path / "model.surrogate")
    return tmp_path / "model.surrogate"


def rewrite(path, change):
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    header = json.loads(members["surrogate.json"])
    change(header)
    with zipfile.ZipFile(path, "w") as new:
        for name, content in {**members, "surrogate.json": json.dumps(header)}.items():
            new.writestr(name, content)


def test_one_file_of_json_and_plain_arrays_at_exactly_the_path(saved):
    assert list(saved.parent.iterdir()) == [saved]
    with np.load(saved, allow_pickle=False) as members:
        header = json.loads(members["surrogate.json"])
        assert all(members[name].dtype.kind in "fib" for name in members if name != "surrogate.json")
    assert header["version"] == 3
    assert [each["class"] for each in header["objects"]].count("marginal") == 2


def test_labels_names_groups_options_and_missing_outputs_come_back(tmp_path):
    laws = {"Δp": stats.Normal(), "c": surrogate.Categorical(["1", 2, None]), "k": "steel"}
    inputs = surrogate.inputs.as_inputs(laws, {"both": ["Δp", "c"]})
    x = pd.DataFrame({"Δp": X[:, 0], "c": np.array(["1", 2, None] * 10, object), "k": "steel"})
    y = np.column_stack([Y, np.where(X[:, 0] > 0.8, np.nan, X[:, 0]), np.ones(30), np.full(30, np.nan)])
    estimator = ELM(inputs, n_features=20, interactions=[("Δp", "c")], weight_law=stats.norm())
    estimator.holding(estimator.fit_runs(Runs.of(inputs, inputs.encode(x), y)))
    checks = estimator.assessed(learns_dependence=False)[0].checks
    estimator.save(tmp_path / "m")
    loaded = surrogate.load(tmp_path / "m")
    np.testing.assert_array_equal(loaded.predict(x[["k", "c", "Δp"]]), estimator.predict(x))
    np.testing.assert_equal(vars(loaded.assessment_.checks), vars(checks))
    assert loaded.fit_.inputs.groups == inputs.groups and loaded.inputs is loaded.fit_.inputs
    assert (loaded.n_features, loaded.interactions, loaded.weight_law) == (20, [("Δp", "c")], None)
    assert all(
        each.expansion.features.marginals == loaded.fit_.inputs.marginals for _, each in loaded.fit_.posterior.parts
    )
    assert not len(loaded.fit_.runs)


def test_a_function_as_activation_must_be_passed_again(tmp_path):
    estimator = ELM(n_features=10, activation=np.arctan).fit(X, Y)
    estimator.save(tmp_path / "m")
    with pytest.raises(InputError, match="'arctan'; pass that again"):
        surrogate.load(tmp_path / "m")
    with pytest.raises(InputError, match="has other values"):
        surrogate.load(tmp_path / "m", activation=np.tanh)
    np.testing.assert_array_equal(surrogate.load(tmp_path / "m", np.arctan).predict(X), estimator.predict(X))


def test_a_newer_format_is_refused(saved):
    rewrite(saved, lambda header: header.update(version=4))
    with pytest.raises(InputError, match="format version 4.*upgrade"):
        surrogate.load(saved)


@pytest.mark.parametrize(
    "change",
    [
        lambda header: header["objects"][0].update({"class": "collections.Counter"}),
        lambda header: next(each for each in header["objects"] if each["class"] == "expansion")["fields"].update(
            coefficients={"array": 0}
        ),
        lambda header: header["state"].pop("scaling"),
        lambda header: header.update(format="other"),
    ],
)
def test_an_edited_header_is_refused(saved, change):
    rewrite(saved, change)
    with pytest.raises(InputError, match="is damaged"):
        surrogate.load(saved)


def test_a_changed_byte_is_refused_or_harmless(saved):
    content, expected, refused = saved.read_bytes(), surrogate.load(saved).predict(X), 0
    for position in range(0, len(content), 13):
        saved.write_bytes(content[:position] + bytes([content[position] ^ 0x55]) + content[position + 1 :])
        try:
            np.testing.assert_array_equal(surrogate.load(saved).predict(X), expected)
        except InputError:
            refused += 1
    assert refused > len(content) / 13 / 2


@pytest.mark.parametrize("kept", [0, 10, -10])
def test_a_file_cut_short_is_refused(saved, kept):
    saved.write_bytes(saved.read_bytes()[:kept])
    with pytest.raises(InputError, match="is damaged"):
        surrogate.load(saved)


def test_paths_that_cannot_work_are_named(saved):
    with pytest.raises(InputError, match="cannot read .*absent"):
        surrogate.load(saved.parent / "absent")
    for path in (saved.parent / "absent" / "m", saved / "m"):
        with pytest.raises(InputError, match="cannot save"):
            surrogate.load(saved).save(path)


def test_an_interrupted_save_leaves_the_earlier_file(saved, monkeypatch):
    def interrupt(file, *_):
        file.write(b"half")
        raise KeyboardInterrupt

    content = saved.read_bytes()
    monkeypatch.setattr(archive, "_write", interrupt)
    with pytest.raises(KeyboardInterrupt):
        surrogate.load(saved).save(saved)
    assert saved.read_bytes() == content and list(saved.parent.iterdir()) == [saved]
