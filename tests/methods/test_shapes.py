"""Moving series and hidden maxima, against fresh runs of the model and against the method without each."""

import numpy as np
import pytest
from scipy import stats

import surrogate
from surrogate.features.networks import Embedding
from surrogate.inputs import as_inputs
from surrogate.methods.default.alignment import learn_warp
from surrogate.methods.default.soft_maxima import SoftMaximum

pytestmark = pytest.mark.filterwarnings("ignore::surrogate.errors.UnreliableResultWarning")

TIMES = np.linspace(0, 1, 40)
FRESH = np.random.default_rng(0).random((300, 6))


def pulse(x):
    return (1 + x[:, [1]]) * np.exp(-(((TIMES - 0.3 - 0.4 * x[:, [0]]) / 0.06) ** 2))


def test_the_warp_holds_a_travelling_peak_still():
    x = stats.qmc.Sobol(2, rng=0).random(32)
    warped = learn_warp(as_inputs([stats.uniform()] * 2), x, pulse(x))(FRESH[:, :2])
    peaks = 0.3 + 0.4 * FRESH[:, 0]
    assert np.std([np.interp(peak, TIMES, each) for peak, each in zip(peaks, warped, strict=True)]) < peaks.std() / 10


def test_a_travelling_pulse_is_predicted_with_honest_error_bars_and_saved(tmp_path):
    x = stats.qmc.Sobol(2, rng=0).random(32)
    fitted = surrogate.AdaptiveFeatures([stats.uniform()] * 2).fit(x, pulse(x))
    mean, sd = fitted.predict(FRESH[:, :2], return_std=True)
    errors = (mean - pulse(FRESH))[:, 10:30]
    assert errors.std() < 0.02 * pulse(FRESH)[:, 10:30].std()
    assert np.mean(np.abs(errors) < 2 * sd[:, 10:30]) > 0.85
    fitted.save(tmp_path / "pulse.npz")
    np.testing.assert_array_equal(surrogate.load(tmp_path / "pulse.npz").predict(FRESH[:, :2]), mean)


def shortest_route(x):
    return np.minimum.reduce([x[:, 0] + x[:, 1], x[:, 2] + x[:, 3], 0.5 * x[:, 0] + 1.5 * x[:, 4]])


def test_a_hidden_minimum_is_found_and_saved(tmp_path):
    x = stats.qmc.Sobol(6, rng=0).random(64)
    fitted = surrogate.AdaptiveFeatures([stats.uniform()] * 6).fit(x, shortest_route(x))
    assert np.std(fitted.predict(FRESH) - shortest_route(FRESH)) < 0.05 * shortest_route(FRESH).std()
    fitted.save(tmp_path / "route.npz")
    np.testing.assert_array_equal(surrogate.load(tmp_path / "route.npz").predict(FRESH), fitted.predict(FRESH))


def test_the_slopes_of_a_soft_maximum():
    embedding = Embedding.of(as_inputs([stats.uniform()] * 3).marginals, range(3), eager_logs=False)
    network, embedded = SoftMaximum(embedding, -1, np.random.default_rng(0)).network, embedding(FRESH[:5, :3])
    steps = 1e-6 * np.eye(4)[1:, :, None]
    differences = [(network(embedded + step) - network(embedded - step)) / 2e-6 for step in steps]
    np.testing.assert_allclose(network.gradients(embedded), differences, atol=1e-6)
