"""The constants of the intervals."""

from typing import NamedTuple


class IntervalScaling(NamedTuple):
    """What turns the parts of an index's error into a 95% interval. benchmarks/interval_scaling.py derives these."""

    spread: float = 1.0  # posterior sds, once held-out runs have set their scale
    chance: float = 2.0  # sds by which residuals may line up with an effect, which no fit can know
    unexplained: float = 0.7  # of the folds' squared error, since the fit has more runs and networks than a fold


class Guards(NamedTuple):
    """For what no held-out run can check.

    e is the cross-validated error. An error of a given size moves an index S in proportion to its leverage √(S(1 − S)).
    """

    # The variance beyond the runs may be off by the share min(1, least + growth · e), since a close fit is no proof.
    least_tail: float = 0.015
    tail_growth: float = 15.0
    straight: float = 2.0  # times what a straight tail would add to features that level off; a model may rise faster
    # Times leverage · share³, for the share of the variance that lies beyond every run, unless the fit is exact.
    unreached: float = 2.0  # the cube leaves ordinary outputs alone
    inexact_decades: float = 3.0  # from an exact fit to one that says nothing of what lies beyond
    unexplained_sds: float = 2.0  # e² is a mean of n squares, with a relative sd of √(2 / n)
    noise: float = 1.5  # times the fitted noise, which a fit understates and more runs would not lower
    random: float = 0.75  # more chance for noise: it takes two sds in all, where a fit's own error takes fewer
    elsewhere: float = 1.25  # times the spread under other inputs, where no held-out run has checked its scale
    bootstrap: float = 2.1  # Student's t for the resamples of an input's sample
    narrowest: float = 2e-5  # what the quadrature and the tabulated maps can promise


SCALING, GUARDS = IntervalScaling(), Guards()
