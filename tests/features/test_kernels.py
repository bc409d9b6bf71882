import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.gaussian_process.kernels import RBF, Matern

from surrogate import Categorical, KernelRidge, RandomFourierFeatures

REFERENCES = {"gaussian": RBF(), "matern": Matern(nu=2.5), "matern32": Matern(nu=1.5), "laplace": Matern(nu=0.5)}


@pytest.mark.parametrize("kernel", REFERENCES)
def test_a_kernel_is_the_product_of_its_one_dimensional_forms(kernel):
    x, lengths = np.sort(np.random.default_rng(0).random((20, 2)), axis=0), [0.3, 0.9]
    ours = KernelRidge([stats.uniform()] * 2, kernel=kernel, length_scale=lengths).fit(x, x[:, 0]).transform(x)
    product = np.prod([REFERENCES[kernel](x[:, [j]] / lengths[j]) for j in range(2)], axis=0)
    np.testing.assert_allclose(ours, product, atol=1e-12)


@pytest.mark.parametrize("kernel", REFERENCES)
def test_fourier_features_approach_their_own_kernel_and_no_other(kernel):
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"a": np.sort(rng.random(30)), "b": rng.normal(size=30), "c": rng.choice(list("xyz"), 30)})
    inputs = {"a": stats.uniform(), "b": stats.norm(), "c": Categorical(list("xyz"))}
    options = {"inputs": inputs, "length_scale": 0.5, "input_map": "cdf"}
    values = RandomFourierFeatures(kernel=kernel, n_features=20_000, **options).fit_transform(x)
    gaps = {
        name: np.abs(values @ values.T - KernelRidge(kernel=name, **options).fit(x, x.a).transform(x)).mean()
        for name in REFERENCES
    }
    assert gaps[kernel] < 1.5 / np.sqrt(20_000) and min(gaps, key=gaps.get) == kernel
