"""What 0.1.0 stored about a model and its inputs is no edit, though modules and tables have changed since."""

import hashlib
import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from scipy import stats

from surrogate import Command, Study
from surrogate.simulators.function_fingerprint import fingerprint_function
from surrogate.storage.store import open_store


def histogram(*counts):
    return stats.rv_histogram((counts, np.arange(len(counts) + 1)), density=False)


def tabulate_as_released(directory, distribution):
    """The quantiles at 801 normal scores, with equal ones pooled."""
    scores = np.linspace(-8, 8, 801)
    values = np.where(scores <= 0, distribution.ppf(stats.norm.cdf(scores)), distribution.isf(stats.norm.sf(scores)))
    nodes, place = np.unique(values, return_inverse=True)
    weights = np.bincount(place, stats.norm.pdf(scores))
    table = {"nodes": nodes, "weights": weights / weights.sum()}
    table["scores"] = np.bincount(place, stats.norm.pdf(scores) * scores) / weights
    with closing(sqlite3.connect(directory / "runs.sqlite")) as connection, connection:
        stored = json.loads(connection.execute("SELECT value FROM settings WHERE name = 'inputs'").fetchone()[0])
        stored["marginals"][0] |= {name: array.tolist() for name, array in table.items()}
        connection.execute("UPDATE settings SET value = ? WHERE name = 'inputs'", [json.dumps(stored)])


@pytest.mark.parametrize(
    ("declared", "edited"), [(stats.geom(0.01), stats.geom(0.0101)), (histogram(1, 0, 2, 5), histogram(1, 0, 2, 5.01))]
)
def test_an_input_that_is_now_tabulated_otherwise_is_unchanged(tmp_path, declared, edited):
    Study(tmp_path, {"a": declared}).ask(4)
    tabulate_as_released(tmp_path, declared)
    for inputs, edits in ((declared, 0), (edited, 1)):
        assert Study(tmp_path, {"a": inputs}).status().pending == 4
        with open_store(tmp_path, write=False) as store:
            assert len(store.setting("remarks", [])) == edits


def test_our_own_classes_keep_their_first_address():
    parts = fingerprint_function(lambda a: Command(["echo", "{{ a }}"])(a=a)).parts
    assert parts["Command in model"] == hashlib.sha256(b"('surrogate.simulation.command', 'Command')").hexdigest()
