"""Heat and electricity."""

import numpy as np

from .case import integer, lognormal, loguniform, normal, simulator, triangular, uniform


@simulator(
    thickness=uniform(0.02, 0.032),
    conductivity=triangular(0.15, 0.25, 0.4),
    heat_capacity=normal(9e5, 6e4),
    emissivity=uniform(0.6, 0.95),
    peak_flux=lognormal(2.5e5, 0.3),
    duration=uniform(100, 260),
    ablation_point=uniform(1200, 1600),
    backing=loguniform(2e3, 1.2e4),
    back_cooling=loguniform(3, 40),
)
def heat_shield(
    thickness, conductivity, heat_capacity, emissivity, peak_flux, duration, ablation_point, backing, back_cooling
):
    """The peak temperature (K) behind a slab that radiates and ablates under a heat pulse, by finite volumes."""
    cells, dt = 6, 7.0
    temperature, peak = np.full((cells, len(thickness)), 300.0), 300.0
    capacity = np.tile(heat_capacity * thickness / cells / dt, (cells, 1))
    capacity[-1] += backing / dt
    conductance = conductivity * cells / thickness
    for step in range(100):
        flow = conductance * (temperature[:-1] - temperature[1:])
        temperature[:-1] -= flow / capacity[:-1]
        temperature[1:] += flow / capacity[1:]
        phase = np.minimum((step + 0.5) * dt / duration, 1)
        heating, face = 16 * peak_flux * (phase * (1 - phase)) ** 2, temperature[0]
        radiating = 5.67e-8 * emissivity * face * face * face
        temperature[0] = np.minimum(face + (heating - radiating * face) / (capacity[0] + 4 * radiating), ablation_point)
        temperature[-1] -= back_cooling * (temperature[-1] - 300) / capacity[-1]
        peak = np.maximum(peak, temperature[-1])
    return peak


@simulator(
    panels=integer(14, 34),
    sunshine=normal(1, 0.1),
    overcast=uniform(0.15, 0.7),
    inverter=uniform(4, 8),
    battery=uniform(8, 30),
    charger=loguniform(2, 6),
    efficiency=triangular(0.8, 0.92, 0.96),
    reserve=uniform(0.1, 0.35),
    base_load=lognormal(0.9, 0.2),
    evening_load=lognormal(2.2, 0.25),
    fuel_price=lognormal(0.45, 0.15),
    generator=uniform(2, 4),
    outage_price=loguniform(1, 5),
)
def microgrid(
    panels,
    sunshine,
    overcast,
    inverter,
    battery,
    charger,
    efficiency,
    reserve,
    base_load,
    evening_load,
    fuel_price,
    generator,
    outage_price,
):
    """The cost of four days of a solar microgrid that draws on its battery, then on diesel, and then sheds load."""
    usable = battery * (1 - reserve)
    stored, cost = usable / 2, 0.3 * panels + 0.3 * battery
    for sky in (1, overcast, (1 + overcast) / 2, 1):
        for hour in range(24):
            sun = np.minimum(0.4 * max(np.sin(np.pi * (hour - 6) / 12), 0) * panels * sunshine * sky, inverter)
            surplus = sun - base_load - np.exp(-(((hour - 19) / 2.5) ** 2)) * evening_load
            charge = np.clip(surplus, -np.minimum(charger, stored), np.minimum(charger, (usable - stored) / efficiency))
            stored = stored + np.minimum(charge, efficiency * charge)
            short = np.maximum(charge - surplus, 0)
            diesel = np.minimum(short, generator)
            cost = cost + fuel_price * diesel + outage_price * (short - diesel)
    return cost


@simulator(
    wind=triangular(9.5, 11, 12.5),
    direction=normal(12, 14),
    spacing=uniform(4, 8),
    wake_growth=loguniform(0.025, 0.07),
    thrust=uniform(0.65, 0.88),
)
def wind_farm(wind, direction, spacing, wake_growth, thrust):
    """The output (MW) of three rows of four turbines in each other's Gaussian wakes, each capped at its rating."""
    cos, sin = np.cos(np.deg2rad(direction)), np.sin(np.deg2rad(direction))
    wakes = {}
    for behind in range(1, 4):
        for aside in range(-2, 3):
            downwind = np.maximum(behind * spacing * cos + 4 * aside * sin, 0)
            crosswind = 4 * aside * cos - behind * spacing * sin
            width = 0.35 + wake_growth * downwind
            deficit = 1 - np.sqrt(1 - thrust / (8 * width**2))
            wakes[behind, aside] = deficit**2 * np.exp(-np.minimum((crosswind / width) ** 2, 60))
    output = 0
    for place in range(4):
        for row in range(3):
            shade = sum(wakes[place - ahead, row - other] for ahead in range(place) for other in range(3))
            output = output + 3 * np.minimum((wind * (1 - np.sqrt(shade)) / 11) ** 3, 1)
    return output


@simulator(
    capacity=[triangular(0.55 * size, size, 1.05 * size) for size in (9, 6, 5, 5, 4, 4, 3, 3, 3, 3, 2, 2, 2, 2, 2, 2)],
    efficiency=[normal(mean, 0.015) for mean in (*np.linspace(0.45, 0.33, 8), *np.linspace(0.6, 0.32, 8))],
    coal_price=lognormal(13, 0.2),
    gas_price=lognormal(26, 0.22),
    carbon_price=uniform(20, 70),
    demand=normal(46, 3),
    daily_swing=uniform(0.12, 0.3),
    wind=uniform(2, 14),
    solar=uniform(0, 10),
    scarcity_price=loguniform(200, 400),
)
def power_market(
    capacity, efficiency, coal_price, gas_price, carbon_price, demand, daily_swing, wind, solar, scarcity_price
):
    """The mean price over a day on which eight coal and eight gas plants clear in merit order, or run short."""
    fuel = np.repeat([coal_price + 0.34 * carbon_price, gas_price + 0.2 * carbon_price], 8, axis=0)
    bids = np.ascontiguousarray((fuel / efficiency).T)
    order = bids.argsort(axis=1)
    bids, sizes = np.take_along_axis(bids, order, 1).T, np.take_along_axis(capacity.T, order, 1).T
    rises = np.ascontiguousarray(np.diff(bids, axis=0, append=[np.maximum(scarcity_price, bids[-1])]))
    supply, price = np.ascontiguousarray(sizes.cumsum(axis=0)), 0
    for shape, sun in ((-1, 0), (-0.7, 0), (0.4, 0.4), (0.6, 1), (0.5, 0.7), (1, 0.1), (0.7, 0), (-0.3, 0)):
        residual = demand * (1 + daily_swing * shape) - wind - sun * solar
        price = price + bids[0] + (rises * np.clip((residual - supply) / 3 + 0.5, 0, 1)).sum(axis=0)
    return price / 8
