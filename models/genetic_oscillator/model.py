"""A circadian clock: an activator A and a repressor R, which bind into a complex C.

The equations are those of Vilar, Kueh, Barkai and Leibler, "Mechanisms of noise-resistance in genetic oscillators"
(2002). The output and the 5% ranges follow Darges, Alexanderian and Gremaud, "Extreme learning machines for
variance-based global sensitivity analysis". The end time is inferred: with it, their published indices come out.
"""

import numpy as np
from scipy.integrate import odeint

NOMINAL = {
    "alpha_A": 50.0,
    "alpha_R": 0.01,
    "beta_A": 50.0,
    "beta_R": 5.0,
    "gamma_C": 20.0,
    "gamma_A": 1.0,
    "theta_A": 50.0,
    "gamma_R": 1.0,
    "theta_R": 100.0,
    "delta_A": 1.0,
    "delta_R": 0.2,
    "delta_MA": 10.0,
    "delta_MR": 0.5,
    "delta_C": 1.0,
    "alpha_a": 10.0,
    "alpha_r": 5000.0,
}
END_TIME = 50.0
TIMES = np.linspace(0, END_TIME, 101)
_REPRESSOR, _INTEGRAL = 2, 7  # positions in the state


def mean_repressor(**rates):
    """The mean of R from time 0 to END_TIME. A rate that is not given has its nominal value."""
    return _solve(rates, [0, END_TIME])[-1, _INTEGRAL] / END_TIME


def repressor_over_time(**rates):
    """R at each of TIMES."""
    return _solve(rates, TIMES)[:, _REPRESSOR]


def _solve(rates, times):
    if unknown := rates.keys() - NOMINAL.keys():
        raise TypeError(f"no such rates: {sorted(unknown)}")
    values = tuple(float(rates.get(name, nominal)) for name, nominal in NOMINAL.items())
    states, report = odeint(
        _derivatives, np.zeros(8), times, args=(values,), rtol=1e-8, atol=1e-8, mxstep=100_000, full_output=True
    )
    if report["message"] != "Integration successful.":
        raise RuntimeError(report["message"])
    return states


def _derivatives(state, time, rates):
    """pa and pr are the shares of bound promoters, ma and mr the messengers. The last state integrates R."""
    alpha_A, alpha_R, beta_A, beta_R, gamma_C, gamma_A, theta_A, gamma_R = rates[:8]
    theta_R, delta_A, delta_R, delta_MA, delta_MR, delta_C, alpha_a, alpha_r = rates[8:]
    A, C, R, pa, pr, ma, mr, _ = state.tolist()
    binding_a = gamma_A * (1 - pa) * A - theta_A * pa
    binding_r = gamma_R * (1 - pr) * A - theta_R * pr
    capture = gamma_C * A * R
    return (
        beta_A * ma - capture - binding_a - binding_r - delta_A * A,
        capture - delta_C * C,
        beta_R * mr - capture + delta_C * C - delta_R * R,
        binding_a,
        binding_r,
        alpha_A * (1 - pa + alpha_a * pa) - delta_MA * ma,
        alpha_R * (1 - pr + alpha_r * pr) - delta_MR * mr,
        R,
    )
