"""Reactors, reaction networks and their control."""

from functools import cache

import numpy as np

from .case import lognormal, loguniform, normal, simulator, triangular, uniform


@simulator(
    rate=lognormal(0.5, 0.25),
    activation=normal(8000, 500),
    adiabatic_rise=triangular(60, 90, 130),
    cooling=lognormal(2.6, 0.25),
    jacket=uniform(310, 326),
    charge_temperature=normal(315, 4),
    trip=uniform(340, 360),
    quench=uniform(2, 8),
)
def batch_runaway(rate, activation, adiabatic_rise, cooling, jacket, charge_temperature, trip, quench):
    """The peak temperature (K) of an exothermic batch that may run away, with emergency cooling above a trip point."""
    temperature, peak, left, dt = charge_temperature, charge_temperature, 1.0, 0.02
    for _ in range(110):
        pace = dt * rate * np.exp(activation * (1 / 320 - 1 / temperature))
        burnt = left * pace / (1 + pace)
        loss = dt * (cooling + quench * np.clip((temperature - trip) / 5, 0, 1))
        temperature = (temperature + adiabatic_rise * burnt + loss * jacket) / (1 + loss)
        left, peak = left - burnt, np.maximum(peak, temperature)
    return peak


@simulator(
    growth=normal(0.4, 0.035),
    affinity=loguniform(0.1, 1.5),
    inhibition=lognormal(45, 0.35),
    cell_yield=uniform(0.4, 0.55),
    maintenance=uniform(0.01, 0.05),
    inoculum=lognormal(0.8, 0.3),
    feed=uniform(1.5, 5),
    feed_start=uniform(4, 12),
    aeration=triangular(1.0, 1.8, 3.0),
    productivity=lognormal(0.05, 0.12),
    repression=loguniform(0.5, 5),
)
def fermenter(
    growth,
    affinity,
    inhibition,
    cell_yield,
    maintenance,
    inoculum,
    feed,
    feed_start,
    aeration,
    productivity,
    repression,
):
    """The titre (g/l) of a fed batch whose growth is limited by sugar or oxygen, and whose product sugar represses."""
    cells, sugar, product, dt = inoculum, 12.0, 0.0, 0.25
    for step in range(112):
        sugar = sugar + feed * np.clip(step * dt - feed_start, 0, dt)
        growing = np.minimum(growth * cells * sugar / (affinity + sugar + sugar**2 / inhibition), aeration)
        wanted = dt * (growing / cell_yield + maintenance * cells)
        eaten = np.minimum(wanted, sugar)
        cells = cells + dt * growing * eaten / wanted
        sugar = sugar - eaten
        product = product + dt * productivity * cells * repression / (repression + sugar)
    return product


@simulator(
    activation=[lognormal(1.5, 0.2)] * 6,
    deactivation=[lognormal(0.6, 0.2)] * 6,
    kinase_saturation=[loguniform(0.25, 1)] * 6,
    phosphatase_saturation=[loguniform(0.25, 1)] * 6,
    signal=loguniform(0.2, 0.8),
    signal_decay=uniform(0.03, 0.2),
    feedback=loguniform(0.5, 8),
    bypass=uniform(0, 0.3),
)
def kinase_cascade(
    activation, deactivation, kinase_saturation, phosphatase_saturation, signal, signal_decay, feedback, bypass
):
    """The integrated response of six saturable phosphorylation cycles, with a bypass and negative feedback."""
    active, drive = np.zeros((2, *activation.shape))
    response, dt = 0.0, 0.25
    for _ in range(56):
        signal = signal * (1 - dt * signal_decay)
        drive[0], drive[1:] = signal / (1 + feedback * active[-1] ** 2), active[:-1]
        drive[3] += bypass * active[0]
        on = dt * activation * drive / (kinase_saturation + 1 - active)
        off = dt * deactivation / (phosphatase_saturation + active)
        active = (active + on) / (1 + on + off)
        response = response + dt * active[-1]
    return response


@simulator(
    process_gain=lognormal(1.0, 0.18),
    tank_lag=uniform(6, 14),
    sensor_lag=uniform(0.5, 3),
    transport_delay=triangular(1, 2, 4),
    controller_gain=loguniform(0.8, 3),
    reset_time=loguniform(5, 16),
    valve_limit=uniform(1.3, 2.2),
    valve_speed=loguniform(0.15, 1),
    load=normal(0.2, 0.15),
)
def control_loop(
    process_gain, tank_lag, sensor_lag, transport_delay, controller_gain, reset_time, valve_limit, valve_speed, load
):
    """The integrated absolute error of a PI loop that winds up on a slow, saturating valve, after a step and a load."""
    level, reading, valve, integral, cost = np.zeros((5, len(load)))
    pipe, dt = np.zeros((3, len(load))), 0.4
    passing, sensing, stride = -np.expm1(-3 * dt / transport_delay), -np.expm1(-dt / sensor_lag), dt * valve_speed
    for step in range(150):
        integral += dt * (1 - reading) / reset_time
        demand = np.clip(controller_gain * (1 - reading + integral), 0, valve_limit)
        valve += np.clip(demand - valve, -stride, stride)
        upstream = valve
        for section in pipe:
            section += passing * (upstream - section)
            upstream = section
        level += dt * (process_gain * upstream - level - (step >= 80) * load) / tank_lag
        reading += sensing * (level - reading)
        cost += dt * np.abs(1 - level)
    return cost


@cache
def _hydrogen():
    import cantera

    return cantera, cantera.Solution("h2o2.yaml", transport_model=None)


def _ignition_delay(multipliers):
    cantera, gas = _hydrogen()
    for reaction, multiplier in enumerate(multipliers):
        gas.set_multiplier(multiplier, reaction)
    gas.TPX = 1000, 2 * cantera.one_atm, "H2:2, O2:1, N2:3.76"
    reactor = cantera.IdealGasConstPressureReactor(gas, clone=False)
    network = cantera.ReactorNet([reactor])
    network.rtol, network.atol = 1e-5, 1e-13  # the delay is then good to about 1e-5 of itself
    now = 0.0, reactor.T
    while now[1] < 1400:
        before, now = now, (network.step(), reactor.T)
    return 1e3 * np.interp(1400, (before[1], now[1]), (before[0], now[0]))


@simulator(multiplier=[lognormal(1, 0.3466)] * 29)
def ignition(multiplier):
    """Cantera's time (ms) for hydrogen and air at 1,000 K and 2 atm to warm by 400 K, against its 29 rates."""
    return np.array([_ignition_delay(row) for row in multiplier.T])
