"""Rivers, reservoirs, aquifers and pipes."""

from functools import cache

import numpy as np

from .case import lognormal, loguniform, normal, simulator, triangular, uniform


@simulator(
    rain=lognormal(110, 0.14),
    storm_hours=uniform(6, 20),
    retention=triangular(30, 70, 150),
    catchment_lag=lognormal(4, 0.3),
    start_level=uniform(-3, -0.3),
    lake_area=normal(2.4, 0.2),
    gate_capacity=uniform(60, 160),
    gate_trigger=uniform(-1.5, 0),
    weir_width=uniform(30, 60),
    base_flow=loguniform(5, 40),
)
def dam_release(
    rain,
    storm_hours,
    retention,
    catchment_lag,
    start_level,
    lake_area,
    gate_capacity,
    gate_trigger,
    weir_width,
    base_flow,
):
    """The peak release (m³/s) of a dam in a storm: curve-number runoff, routed through gates and a spillway."""
    level, dt = start_level, 0.4
    run_off, upper, lower, peak = np.zeros((4, len(rain)))
    draining = -np.expm1(-dt / catchment_lag)
    for step in range(1, 100):
        phase = np.minimum(step * dt / storm_hours, 1)
        excess = np.maximum(rain * phase**2 * (3 - 2 * phase) - 0.2 * retention, 0)
        before, run_off = run_off, excess**2 / (excess + retention)
        upper += draining * (60 * (run_off - before) / dt - upper)
        lower += draining * (upper - lower)
        head = np.maximum(level, 0)
        release = gate_capacity * np.clip(2 * (level - gate_trigger), 0, 1) + 1.7 * weir_width * head * np.sqrt(head)
        level = level + dt * 0.0036 * (base_flow + lower - release) / lake_area
        peak = np.maximum(peak, release)
    return peak


@simulator(
    river_flow=lognormal(12, 0.3),
    temperature=triangular(12, 20, 27),
    depth=lognormal(1.8, 0.15),
    carbon_decay=uniform(0.2, 0.45),
    nitrification=loguniform(0.1, 0.5),
    bed_demand=uniform(0.5, 2.5),
    algae=uniform(0, 1.5),
    upstream_load=lognormal(2, 0.3),
    weir_aeration=uniform(0.1, 0.6),
    effluent=[lognormal(flow, 0.25) for flow in (1.0, 0.6, 1.3)],
    carbon=[lognormal(load, 0.35) for load in (80, 110, 60)],
    ammonia=[uniform(4, 24)] * 3,
)
def oxygen_sag(
    river_flow,
    temperature,
    depth,
    carbon_decay,
    nitrification,
    bed_demand,
    algae,
    upstream_load,
    weir_aeration,
    effluent,
    carbon,
    ammonia,
):
    """The lowest dissolved oxygen (mg/l) along a river with three outfalls and a weir; decay stalls without oxygen."""
    saturation, warming = 468 / (31.6 + temperature), 1.05 ** (temperature - 20)
    flow, organic, nitrogen, oxygen = river_flow, upstream_load, 0.1, 0.9 * saturation
    lowest, background = oxygen, algae - warming * bed_demand / depth
    for reach in range(3):
        flow = flow + effluent[reach]
        share = effluent[reach] / flow
        organic, nitrogen = organic + share * (carbon[reach] - organic), nitrogen + share * (ammonia[reach] - nitrogen)
        oxygen = oxygen + share * (2 - oxygen) + (reach == 2) * weir_aeration * (saturation - oxygen)
        speed = flow / (30 * depth)
        dt, aeration = 2000 / 86400 / speed, 3.9 * np.sqrt(speed) / depth**1.5
        for _ in range(20):
            decayed = organic * np.minimum(dt * warming * carbon_decay * oxygen / (0.5 + oxygen), 1)
            nitrified = nitrogen * np.minimum(dt * warming * nitrification * oxygen / (1.5 + oxygen), 1)
            organic, nitrogen = organic - decayed, nitrogen - nitrified
            oxygen = oxygen - decayed - 4.57 * nitrified + dt * (background + aeration * saturation)
            oxygen = np.maximum(oxygen / (1 + dt * aeration), 0)
            lowest = np.minimum(lowest, oxygen)
    return lowest


@simulator(
    conductivity=loguniform(4, 20),
    gradient=uniform(0.003, 0.006),
    porosity=triangular(0.22, 0.3, 0.38),
    dispersivity=uniform(1, 8),
    sorption=lognormal(1.5, 0.4),
    sorption_sites=loguniform(2, 20),
    degradation=loguniform(3e-4, 3e-3),
    half_saturation=loguniform(1, 10),
    source=lognormal(10, 0.25),
    leak_days=uniform(200, 900),
)
def plume(
    conductivity,
    gradient,
    porosity,
    dispersivity,
    sorption,
    sorption_sites,
    degradation,
    half_saturation,
    source,
    leak_days,
):
    """The peak concentration (mg/l) at a well 120 m from a leak, with Langmuir sorption and saturating decay."""
    cells, dx, dt = 8, 15.0, 12.0
    courant = conductivity * gradient / porosity * dt / dx
    mixing, decay = courant * dispersivity / dx, dt * degradation * half_saturation
    held, water = np.zeros((cells, len(source))), np.zeros((cells + 2, len(source)))
    peak, offset = 0.0, sorption_sites * (1 + sorption)
    for step in range(110):
        water[0], water[-1] = source * np.clip(leak_days / dt - step, 0, 1), water[-2]
        flux = (courant + mixing) * water[:-1] - mixing * water[1:]
        held += flux[:-1] - flux[1:] - decay * water[1:-1] / (half_saturation + water[1:-1])
        gap = held - offset
        water[1:-1] = (gap + np.sqrt(gap * gap + 4 * sorption_sites * held)) / 2
        peak = np.maximum(peak, water[-2])
    return peak


# Two mains of five pipes leave one pump, and three cross pipes join them at their second, fourth and fifth nodes.
_LOOPS = np.array(
    [
        [1, 1, 0, 0, 0, -1, -1, 0, 0, 0, 1, 0, 0],
        [0, 0, 1, 1, 0, 0, 0, -1, -1, 0, -1, 1, 0],
        [0, 0, 0, 0, 1, 0, 0, 0, 0, -1, 0, -1, 1],
    ]
)
_BORES = np.array([0.25, 0.22, 0.2, 0.17, 0.13, 0.25, 0.2, 0.18, 0.15, 0.13, 0.12, 0.12, 0.1])[:, None]
_GROUND = np.array([18, 20, 17, 12, 9, 22, 19, 15, 13, 7])[:, None]


@simulator(
    smoothness=[triangular(45, 115, 140)] * 13,
    demand=[lognormal(0.008, 0.3)] * 10,
    peaking=uniform(0.85, 1.0),
    fire_flow=uniform(0, 0.01),
    pump_head=normal(70, 2),
    pump_droop=lognormal(600, 0.25),
)
def water_mains(smoothness, demand, peaking, fire_flow, pump_head, pump_droop):
    """The lowest pressure head (m) in a pumped network of three loops, balanced by Hardy Cross's method."""
    drawn = demand * peaking
    drawn[8] += fire_flow
    flow = np.zeros(smoothness.shape)
    for main in (slice(0, 5), slice(5, 10)):
        flow[main] = drawn[main][::-1].cumsum(axis=0)[::-1]
    resistance = 6000 / _BORES**4.87 / smoothness**1.852 * 1.7
    for _ in range(10):
        for loop in _LOOPS:
            pipes = np.flatnonzero(loop)
            carried = flow[pipes]
            slope = resistance[pipes] * np.abs(carried)
            flow[pipes] -= loop[pipes, None] * (loop[pipes] @ (slope * carried) / (2 * slope.sum(axis=0)))
    loss = resistance * flow * np.abs(flow)
    lost = np.vstack([loss[:5].cumsum(axis=0), loss[5:10].cumsum(axis=0)])
    return pump_head - pump_droop * drawn.sum(axis=0) ** 2 - (lost + _GROUND).max(axis=0)


_HYMOD_INPUTS = {
    "cmax": uniform(1, 500),
    "bexp": uniform(0.1, 2),
    "alpha": uniform(0.1, 0.99),
    "ks": uniform(0.001, 0.1),
    "kq": uniform(0.1, 0.99),
}


@cache
def _catchment():
    from spotpy.examples.spot_setup_hymod_python import spot_setup

    return spot_setup()


@simulator(**_HYMOD_INPUTS)
def hymod(cmax, bexp, alpha, ks, kq):
    """The rms error (l/s) of spotpy's HYMOD against four years of its bundled gauge, over its own parameter ranges."""
    setup = _catchment()
    flows = np.array([setup.simulation(row) for row in np.column_stack([cmax, bexp, alpha, ks, kq]).tolist()])
    return np.sqrt(np.mean((flows - setup.evaluation()) ** 2, axis=1))


@simulator(**_HYMOD_INPUTS)
def vectorised_hymod(cmax, bexp, alpha, ks, kq):
    """The same as `hymod`, on all rows at once, which makes its reference affordable."""
    setup = _catchment()
    soil, slow, squares, *quick = np.zeros((6, len(cmax)))
    shape, warm_up = bexp + 1, len(setup.Precip) - len(setup.evaluation())
    full, keep_slow, keep_quick = cmax / shape, 1 - ks, 1 - kq
    for day, (rain, evaporation, gauged) in enumerate(zip(setup.Precip, setup.PET, setup.trueObs, strict=True)):
        excess = 0.0
        if rain > 0:
            room = np.maximum(np.abs(1 - soil / full) ** (1 / shape) - rain / cmax, 0)
            before, soil = soil, full * (1 - room**shape)
            excess = np.maximum(rain - (soil - before), 0)
        soil = soil * np.maximum(1 - evaporation / full, 0)
        flow = alpha * excess
        slow += excess - flow
        for tank in quick:
            tank += flow
            flow = kq * tank
            tank *= keep_quick
        if day >= warm_up:
            squares += (setup.Factor * (flow + ks * slow) - gauged) ** 2
        slow *= keep_slow
    return np.sqrt(squares / len(setup.evaluation()))
