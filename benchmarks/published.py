"""Reproduce the published results. Prints the tables of docs/published-results.md, and draws its plots.

python benchmarks/published.py [sparsity] [oscillator] [srfe] [kernels]
"""

import runpy
from pathlib import Path

import numpy as np
from markdown_table import print_table
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter
from parts import chosen_parts
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge

import surrogate
from surrogate.assessment.assessment import assess
from surrogate.sensitivity import products

ROOT = Path(__file__).parents[1]
SEEDS = range(5)
# Read off a bar chart of Darges, Alexanderian and Gremaud, to about 0.001, in the order of the model's rates.
OSCILLATOR_TOTALS = np.array([1515, 528, 1517, 531, 8, 47, 45, 4, 4, 141, 500, 1488, 1002, 448, 1696, 536]) / 1e4


def panels(count, **options):
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    return figure, np.atleast_1d(figure.subplots(1, count, **options))


def save(figure, name):
    (ROOT / "docs/images").mkdir(exist_ok=True)
    figure.savefig(ROOT / f"docs/images/published-{name}.png", dpi=100)


def label_x(axes, values):
    axes.set_xticks(values)
    axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())


def totals_without_intercept(method, x, y):
    """The same features, fitted to the raw outputs as published. Our own fits have a free intercept."""
    values = method.fit_transform(x)
    coefficients = Ridge(method.ridge, fit_intercept=False, solver="svd").fit(values, y).coef_
    parts = products.decompose(method.features_, coefficients[:, None], method.fit_.inputs)
    return parts.total[0] / parts.variance[0]


def totals_with_intercept(method, x, y):
    parts = assess(method.fit(x, y).fit_).route.parts
    return parts.total[0] / parts.variance[0]


def exact_total(delta, d):
    """Of sum(x) + delta prod(1 + x), in which every input has the same."""
    squared_mean, variance = 9 / 4, 1 / 12  # of 1 + x
    main = variance * (1 + delta * 1.5 ** (d - 1)) ** 2
    joint = variance * ((squared_mean + variance) ** (d - 1) - squared_mean ** (d - 1))
    all_joint = (squared_mean + variance) ** d - squared_mean**d - d * variance * squared_mean ** (d - 1)
    return (main + delta**2 * joint) / (d * main + delta**2 * all_joint)


def sparsity():
    cube, grid = [stats.uniform()] * 15, [0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95]
    published = {1e-8: (0.04, 1e-5), 1e-3: (0.03, 0.002), 1e8: (0.02, 0.012)}

    def error(delta, totals=totals_with_intercept, **options):
        errors = []
        for seed in SEEDS:
            x = stats.qmc.LatinHypercube(15, rng=seed).random(900)
            method = surrogate.SparseWeightELM(cube, n_features=300, random_state=seed, **options)
            y = x.sum(axis=1) + delta * (1 + x).prod(axis=1)
            errors.append(np.abs(totals(method, x, y) - exact_total(delta, 15)).max())
        return np.median(errors)

    (figure, all_axes), rows = panels(3, sharey=True), []
    for axes, (delta, (dense, sparse)) in zip(all_axes, published.items(), strict=True):
        usual, small = ([error(delta, sparsity=p, scale=scale, ridge=1e-3) for p in grid] for scale in (1, 0.1))
        axes.semilogy(grid, usual, "o-", label="ours, weights of sd 1")
        axes.semilogy(grid, small, "s-", label="ours, weights of sd 0.1")
        bare = error(delta, totals_without_intercept, sparsity=0, scale=1, ridge=1e-3)
        axes.plot(0, bare, "D", color="C3", label="ours, dense, no intercept")
        axes.axhline(dense, color="black", linestyle="--", label="published, dense")
        axes.axhline(sparse, color="black", linestyle=":", label="published, best sparsity")
        axes.set(title=f"δ = {delta:g}", xlabel="chance that a weight is zero")
        rows.append(
            [f"{delta:g}", dense, bare, usual[0], sparse, min(usual), grid[np.argmin(usual)], small[0], error(delta)]
        )
    all_axes[0].set_ylabel("largest error in a total index")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    save(figure, "sparsity")
    header = [
        "δ",
        "dense, published",
        "dense, no intercept",
        "dense, ours",
        "sparse, published",
        "sparse, ours",
        "our best sparsity",
    ]
    print_table([*header, "dense, weights × 0.1", "all chosen by validation"], rows)


def oscillator():
    model = runpy.run_path(str(ROOT / "models/genetic_oscillator/model.py"))
    inputs = {name: stats.uniform(0.95 * rate, 0.1 * rate) for name, rate in model["NOMINAL"].items()}
    x = (0.95 + 0.1 * stats.qmc.LatinHypercube(16, rng=0).random(3000)) * list(model["NOMINAL"].values())
    y = np.array([model["mean_repressor"](**dict(zip(inputs, row, strict=True))) for row in x])
    authors = {"n_features": 1000, "ridge": 1e-4, "scale": 1}
    found = {
        label: totals_with_intercept(surrogate.SparseWeightELM(inputs, **options), x, y)
        for label, options in {
            "sparsity 0.9": {**authors, "sparsity": 0.9},
            "dense": {**authors, "sparsity": 0},
            "all chosen by validation": {},
        }.items()
    }
    found["dense, no intercept"] = totals_without_intercept(surrogate.ELM(inputs, **authors), x, y)
    idle = OSCILLATOR_TOTALS < 0.001
    print_table(
        ["SW-ELM", "largest gap to the published totals", "mean total of the three idle rates"],
        [[label, np.abs(ours - OSCILLATOR_TOTALS).max(), ours[idle].mean()] for label, ours in found.items()],
    )
    figure, (axes,) = panels(1)
    bars = {f"ours, {label}": found[label] for label in ("sparsity 0.9", "dense", "dense, no intercept")}
    for at, (label, values) in enumerate({"published": OSCILLATOR_TOTALS, **bars}.items()):
        axes.bar(np.arange(16) + 0.2 * (at - 1.5), values, 0.2, label=label, color=("0.3", "C0", "C1", "C3")[at])
    axes.set_xticks(range(16), inputs, rotation=40, ha="right")
    axes.set_ylabel("total index")
    axes.legend(frameon=False)
    save(figure, "oscillator")


def srfe():
    def model(x):
        return (np.exp(-(x[:, :-1] ** 2)) / (1 + x[:, 1:] ** 2)).sum(axis=1) / 10

    def errors(sd, bound, seed):
        """Over the output's norm, as published, and over its standard deviation."""
        x, fresh = np.split(np.random.default_rng(seed).uniform(-1, 1, (5250, 10)), [250])
        y, truth = model(x), model(fresh)
        method = surrogate.SparseRandomFeatures(
            [stats.uniform(-1, 2)] * 10,
            n_features=5000,
            inputs_per_feature=2,
            scale=2 * sd,  # the unit cube is half as wide as the inputs' range
            residual=bound and bound * np.sqrt(np.mean(y**2)) / y.std(),
            random_state=seed,
        )
        miss = np.sqrt(np.mean((method.fit(x, y).predict(fresh) - truth) ** 2))
        return miss / np.sqrt(np.mean(truth**2)), miss / truth.std()

    (figure, (axes,)), rows, sds = panels(1), [], [0.5, 1, 2, 3, 4]
    for label, bound in {"2% of the norm": 0.02, "chosen by validation": None}.items():
        found = 100 * np.median([[errors(sd, bound, seed) for seed in SEEDS] for sd in sds], axis=1)
        axes.plot(sds, found[:, 0], "o-", label=f"ours, residual {label}")
        rows.append([label, *(f"{norm:.2f}% ({spread:.1f}%)" for norm, spread in found)])
    axes.axhline(2.5, color="black", linestyle="--", label="published")
    axes.set(xlabel="standard deviation of the weights", ylabel="test error, % of the output's norm", ylim=0)
    axes.legend(frameon=False)
    save(figure, "srfe")
    print_table(["residual bound", *(f"sd {sd}" for sd in sds)], rows)


def kernels():
    figure, (left, right) = panels(2)
    kernel_error(left)
    enough_features(right)
    save(figure, "kernels")


def kernel_error(axes):
    cube, counts, rows = [stats.uniform()] * 5, np.array([16, 64, 256, 1024, 4096, 16384]), []
    x = np.random.default_rng(0).random((200, 5))
    gaps = np.stack([cdist(column[:, None], column[:, None]) for column in x.T]) / 0.5
    exact = {
        "gaussian": np.exp(-(gaps**2) / 2),
        "matern": (1 + 5**0.5 * gaps + 5 * gaps**2 / 3) * np.exp(-(5**0.5) * gaps),
        "laplace": np.exp(-gaps),
    }
    for kernel, factors in exact.items():

        def error(count, seed, kernel=kernel, factors=factors):
            method = surrogate.RandomFourierFeatures(cube, kernel=kernel, length_scale=0.5, n_features=count)
            values = method.set_params(random_state=seed).fit_transform(x)
            return np.sqrt(np.mean((values @ values.T - factors.prod(axis=0)) ** 2))

        errors = [np.median([error(count, seed) for seed in SEEDS]) for count in counts]
        axes.loglog(counts, errors, "o-", label=kernel)
        rows.append([kernel, errors[1], errors[-1], np.polyfit(np.log(counts), np.log(errors), 1)[0]])
    axes.loglog(counts, counts**-0.5, "--", color="black", label="1 / √features")
    axes.set(xlabel="features", ylabel="root-mean-square error in the kernel")
    axes.legend(frameon=False)
    label_x(axes, counts)
    print_table(["kernel", "error, 64 features", "error, 16,384 features", "slope (published: -0.5)"], rows)


def enough_features(axes):
    """Test error on noisy rows, noise included, of random features over that of the kernel that they stand for."""

    def squared_error(method, rows, count, seed):
        rng = np.random.default_rng(seed)
        x = rng.random((rows + 4000, 3))
        truth = np.sin(6 * x[:, 0]) * x[:, 1] + 2 * np.abs(x[:, 2] - 0.4)
        fitted = method([stats.uniform()] * 3, kernel="matern", length_scale=0.7, n_features=count, random_state=seed)
        fitted.fit(x[:rows], truth[:rows] + 0.3 * rng.standard_normal(rows))
        return np.mean((fitted.predict(x[rows:]) - truth[rows:]) ** 2) + 0.3**2

    shares, table = np.array([1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2]), []
    for rows in (250, 1000, 3000):
        counts = np.round(shares * np.sqrt(rows) * np.log(rows)).astype(int)
        exact = np.array([squared_error(surrogate.KernelRidge, rows, rows, seed) for seed in SEEDS])
        found = [[squared_error(surrogate.RandomFourierFeatures, rows, m, seed) for seed in SEEDS] for m in counts]
        ratios = np.median(found / exact, axis=1)
        axes.semilogx(shares, ratios, "o-", label=f"n = {rows:,}")
        table.append([f"{rows:,}", str(counts[4]), *(f"{ratios[at]:.3f}" for at in (0, 2, 4))])
    axes.axhline(1, color="black", linestyle="--")
    axes.set(xlabel="features / (√n log n)", ylabel="squared test error over kernel ridge's")
    axes.legend(frameon=False)
    label_x(axes, shares)
    axes.set_xticklabels(["1/16", "1/8", "1/4", "1/2", "1", "2"])
    print_table(["rows n", "√n log n", "ratio at 1/16 of that", "at 1/4", "at √n log n"], table)


if __name__ == "__main__":
    for part in chosen_parts(__doc__, sparsity, oscillator, srfe, kernels):
        part()
