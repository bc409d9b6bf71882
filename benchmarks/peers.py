"""What a user would pick instead. Each takes a case, its runs x and y, and returns (first order, total)."""

import itertools
import warnings

import numpy as np
from scipy import linalg, optimize, special, stats


def salib(case, runs, seed):
    """SALib's own estimator, on as much of its own design as the budget pays for."""
    from SALib.analyze.sobol import analyze
    from SALib.sample.sobol import sample

    d = len(case.inputs)
    problem = {"num_vars": d, "names": list(map(str, range(d))), "bounds": [(0, 1)] * d}
    with warnings.catch_warnings(action="ignore"):
        unit = sample(problem, max(2, runs // (d + 2)), calc_second_order=False, seed=seed + 1)
        y = case.simulator(seed)(case.from_unit(unit))
        found = analyze(problem, y, calc_second_order=False, num_resamples=2, seed=1)
    return found["S1"], found["ST"]


def _is_integer(law):
    return isinstance(law.dist, stats.rv_discrete)


def _levels(law):
    values = np.arange(law.support()[0], law.support()[1] + 1)
    return values, law.pmf(values)


def _germs(case, x):
    """Each input as a standard normal where it is unbounded, and as a standard uniform where it is not."""
    unit = np.column_stack([law.cdf(column) for law, column in zip(case.inputs, x.T, strict=True)])
    for j, law in enumerate(case.inputs):
        if _is_integer(law):
            unit[:, j] -= law.pmf(x[:, j]) / 2
    normal = np.array([np.isinf(law.support()).any() for law in case.inputs])
    return np.where(normal, special.ndtri(unit), unit), normal


def chaospy_regression(case, x, y):
    """Least squares on chaospy's normed polynomials, of the total degree with the best leave-one-out error."""
    import chaospy

    germs, normal = _germs(case, x)
    n, d = x.shape
    families = {
        is_normal: chaospy.generate_expansion(10, chaospy.Normal() if is_normal else chaospy.Uniform(), normed=True)
        for is_normal in set(normal)
    }
    tables = [families[is_normal](column) for is_normal, column in zip(normal, germs.T, strict=True)]
    fits = []
    for degree in range(1, 11):
        if degree > 1 and special.comb(d + degree, d) > 0.8 * n:
            break
        picks = itertools.combinations_with_replacement(range(d + 1), degree)
        powers = np.array([np.bincount(pick, minlength=d + 1)[:d] for pick in picks])
        matrix = np.prod([table[power] for table, power in zip(tables, powers.T, strict=True)], axis=0).T
        inverse = np.linalg.pinv(matrix)
        left_out = (y - matrix @ inverse @ y) / (1 - np.einsum("ij,ji->i", matrix, inverse))
        fits.append((np.mean(left_out**2), powers > 0, (inverse @ y) ** 2))
    _, used, energy = min(fits, key=lambda fit: fit[0])
    variance = energy[used.any(axis=1)].sum()
    return (energy * (used.sum(axis=1) == 1)) @ used / variance, energy @ used / variance


def sparse_chaos(case, x, y):
    """OpenTURNS' LARS. Corrected leave-one-out picks the degree and the hyperbolic norm."""
    import openturns as ot

    ot.Log.Show(ot.Log.NONE)
    germs, normal = _germs(case, x)
    d = len(normal)
    laws = [ot.Normal() if is_normal else ot.Uniform(0, 1) for is_normal in normal]
    for j, law in enumerate(case.inputs):
        if _is_integer(law):
            values, mass = _levels(law)
            laws[j] = ot.UserDefined((law.cdf(values) - mass / 2)[:, None], mass)
        elif law.dist.name in ("beta", "triang"):  # OpenTURNS has polynomials in the value for these
            laws[j] = ot.Beta(*law.args[:2], 0, 1) if law.dist.name == "beta" else ot.Triangular(0, law.args[0], 1)
            germs[:, j] = (x[:, j] - law.support()[0]) / np.ptp(law.support())
    polynomials = list(map(ot.StandardDistributionPolynomialFactory, laws))
    lars = ot.LeastSquaresStrategy(ot.LeastSquaresMetaModelSelectionFactory(ot.LARS(), ot.CorrectedLeaveOneOut()))

    def fits(norm):
        terms = ot.HyperbolicAnisotropicEnumerateFunction(d, norm)
        basis = ot.OrthogonalProductPolynomialFactory(polynomials, terms)
        best, best_degree = np.inf, 0
        for degree in range(1, 5 if d > 50 else 15):
            size = terms.getBasisSizeFromTotalDegree(degree)
            if size > 6000 or degree > best_degree + 3:
                return
            chaos = ot.FunctionalChaosAlgorithm(
                germs, y[:, None], ot.JointDistribution(laws), ot.FixedStrategy(basis, size), lars
            )
            chaos.run()
            error = min(chaos.getResult().getErrorHistory())
            if error < best:
                best, best_degree = error, degree
            yield error, chaos.getResult()

    norms = [0.5] if d > 20 else [0.5, 0.75, 1.0]  # wider bases exhaust the memory
    _, winner = min(itertools.chain.from_iterable(map(fits, norms)), key=lambda fit: fit[0])
    sobol = ot.FunctionalChaosSobolIndices(winner)
    return list(map(sobol.getSobolIndex, range(d))), list(map(sobol.getSobolTotalIndex, range(d)))


def _matern(distance):
    scaled = np.sqrt(5) * distance
    return (1 + scaled * (1 + scaled / 3)) * np.exp(-scaled)


def kriging(case, x, y):
    """A product of Matérn 5/2 kernels, with lengths and nugget by likelihood, and the exact indices of its mean."""
    n, d = x.shape
    y, sd = stats.zscore(y), x.std(axis=0)
    distances = [np.abs(np.subtract.outer(column, column)) for column in (x / sd).T]

    def covariance(logs):
        product = np.ones((n, n))
        for distance, length in zip(distances, np.exp(logs[:d]), strict=True):
            product *= _matern(distance / length)
        return product, product + np.exp(logs[d]) * np.eye(n)

    def deviance(logs):
        product, full = covariance(logs)
        root = linalg.cholesky(full, lower=True)
        precision = linalg.cho_solve((root, True), np.eye(n))
        weights = precision @ y
        pull = precision - n * np.outer(weights, weights) / (weights @ y)
        gradient, through = np.empty(d + 1), pull * product
        for j in range(d):
            s = distances[j] * (np.sqrt(5) / np.exp(logs[j]))
            gradient[j] = np.sum(through * s * s * (1 + s) / (3 + s * (3 + s)))
        gradient[d] = pull.trace() * np.exp(logs[d])
        return (n * np.log(weights @ y) + 2 * np.log(root.diagonal()).sum()) / 2, gradient / 2

    search = {"jac": True, "method": "L-BFGS-B", "bounds": [(-2, 7)] * d + [(-20, 0)], "options": {"maxiter": 80}}
    tries = [optimize.minimize(deviance, [np.log(reach * d**0.5)] * d + [-8], **search) for reach in (1, 4)]
    logs = min(tries, key=lambda found: found.fun).x
    weights = linalg.solve(covariance(logs)[1], y, assume_a="pos")
    return _kriging_indices(case, x, weights, sd * np.exp(logs[:d]))


def robust_kriging(case, x, y):
    """libKriging's Matérn 5/2 model, with lengths at the mode of RobustGaSP's marginal posterior."""
    import pylibkriging

    y, widths = stats.zscore(y), np.ptp(x, axis=0)
    boxed = np.asfortranarray((x - x.min(axis=0)) / widths)
    model = pylibkriging.Kriging(y, boxed, "matern5_2", objective="LMP")
    lengths, correlation = model.theta().ravel(), 1.0
    for column in (boxed / lengths).T:
        correlation *= _matern(np.abs(np.subtract.outer(column, column)))
    weights = linalg.solve(correlation + 1e-11 * np.eye(len(y)), y - model.beta().item())
    return _kriging_indices(case, x, weights, widths * lengths)


def _kriging_indices(case, x, weights, lengths):
    """The indices of a weighted sum of product kernels centred on the runs, by quadrature in each input."""
    nodes, node_mass = special.roots_sh_legendre(200)
    relative = []
    for j, law in enumerate(case.inputs):
        values, mass = _levels(law) if _is_integer(law) else (law.ppf(nodes), node_mass)
        factor = _matern(np.abs(np.subtract.outer(values, x[:, j])) / lengths[j])
        mean = mass @ factor
        weights = weights * mean
        relative.append((factor / mean - 1).T * mass @ (factor / mean - 1))
    excess = np.expm1(sum(map(np.log1p, relative)))
    first = [weights @ each @ weights for each in relative]
    total = [weights @ ((1 + excess) * each / (1 + each)) @ weights for each in relative]
    return np.array([first, total]) / (weights @ excess @ weights)
