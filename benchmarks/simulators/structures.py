"""Vibration and strength."""

import numpy as np

from .case import lognormal, loguniform, normal, simulator, triangular, uniform


@simulator(
    mass=normal(1000, 60),
    stiffness=lognormal(1e6, 0.1),
    damping_ratio=uniform(0.02, 0.06),
    absorber_mass=uniform(40, 120),
    absorber_frequency=triangular(24, 29, 35),
    absorber_damping_ratio=loguniform(0.05, 0.25),
    speed=uniform(24, 38),
)
def tuned_damper(mass, stiffness, damping_ratio, absorber_mass, absorber_frequency, absorber_damping_ratio, speed):
    """The amplitude (mm) of an unbalanced machine that carries a tuned mass damper, between its two resonances."""
    link = absorber_mass * absorber_frequency * (absorber_frequency + 2j * absorber_damping_ratio * speed)
    inertia = absorber_mass * speed**2
    mount = stiffness - mass * speed**2 + 2j * damping_ratio * np.sqrt(stiffness * mass) * speed
    return 1e3 * 0.5 * speed**2 / np.abs(mount - link * inertia / (link - inertia))


@simulator(
    mass=[normal(2e5, 1.6e4)] * 10,
    stiffness=[lognormal(median, 0.18) for median in np.linspace(4.2e8, 1.8e8, 10)],
    loss_factor=uniform(0.12, 0.24),
    shaking=lognormal(1.0, 0.12),
    soil_frequency=triangular(4, 8, 16),
    soil_damping=uniform(0.25, 0.6),
    roof_plant=uniform(0, 2e5),
)
def shear_building(mass, stiffness, loss_factor, shaking, soil_frequency, soil_damping, roof_plant):
    """The largest rms storey drift (mm) of ten storeys on soil that filters an earthquake, by Holzer's recursion."""
    mass[-1] += roof_plant
    compliance = 1 / (stiffness * (1 + 1j * loss_factor))
    power, drift = np.zeros(mass.shape), np.empty(mass.shape, complex)
    for frequency in np.geomspace(3, 20, 28):
        sway, shear = np.ones_like(drift[0]), 0
        for storey in reversed(range(len(mass))):
            shear = shear + frequency**2 * mass[storey] * sway
            drift[storey] = shear * compliance[storey]
            sway -= drift[storey]
        ratio = (frequency / soil_frequency) ** 2
        soil = (1 + 4 * soil_damping**2 * ratio) / ((1 - ratio) ** 2 + 4 * soil_damping**2 * ratio)
        power += (drift.real**2 + drift.imag**2) * (soil / (frequency**3 * np.abs(sway) ** 2))
    return 10 * shaking * np.sqrt(power.max(axis=0))


@simulator(
    fibre_modulus=normal(140e3, 9e3),
    matrix_modulus=lognormal(9.5e3, 0.1),
    shear_modulus=lognormal(5.5e3, 0.12),
    poisson=uniform(0.26, 0.34),
    fibre_strength=lognormal(1500, 0.1),
    tensile_strength=lognormal(50, 0.14),
    crushing_strength=lognormal(190, 0.1),
    shear_strength=lognormal(75, 0.1),
    winding_angle=uniform(42, 60),
    hoop_share=uniform(0.05, 0.3),
    pressure=triangular(4, 8, 10),
    axial_load=normal(0, 40),
    torque=normal(0, 60),
)
def wound_pipe(
    fibre_modulus,
    matrix_modulus,
    shear_modulus,
    poisson,
    fibre_strength,
    tensile_strength,
    crushing_strength,
    shear_strength,
    winding_angle,
    hoop_share,
    pressure,
    axial_load,
    torque,
):
    """The utilisation of the worst ply of a composite pipe in its worst failure mode, by laminate theory."""
    scale = 1 / (1 - poisson**2 * matrix_modulus / fibre_modulus)
    q11, q22, q12 = scale * fibre_modulus, scale * matrix_modulus, scale * poisson * matrix_modulus
    cos, sin = np.cos(np.deg2rad(winding_angle)), np.sin(np.deg2rad(winding_angle))
    helical, mixed = 1 - hoop_share, (cos * sin) ** 2
    coupling = 2 * (q12 + 2 * shear_modulus) * mixed
    a11 = helical * (q11 * cos**4 + q22 * sin**4 + coupling) + hoop_share * q22
    a22 = helical * (q11 * sin**4 + q22 * cos**4 + coupling) + hoop_share * q11
    extra = helical * mixed * (q11 + q22 - 2 * q12 - 4 * shear_modulus)
    a12, a66 = q12 + extra, shear_modulus + extra
    along, around = 15 * pressure + axial_load, 30 * pressure
    determinant = a11 * a22 - a12**2
    axial, hoop = (a22 * along - a12 * around) / determinant, (a11 * around - a12 * along) / determinant
    twist, worst = torque / a66, 0
    for c, s in ((cos, sin), (cos, -sin), (0, 1)):
        fibre = c * c * axial + s * s * hoop + c * s * twist
        across = axial + hoop - fibre
        shear = shear_modulus * (2 * c * s * (hoop - axial) + (c * c - s * s) * twist)
        transverse = q12 * fibre + q22 * across
        strength = np.where(transverse > 0, tensile_strength, crushing_strength)
        cracking = np.hypot(transverse / strength, shear / shear_strength)
        worst = np.maximum(worst, np.maximum(cracking, np.abs(q11 * fibre + q12 * across) / fibre_strength))
    return worst


@simulator(
    body_mass=uniform(260, 420),
    wheel_mass=normal(40, 3),
    spring=lognormal(2.2e4, 0.15),
    damper=loguniform(800, 2800),
    tyre=normal(2e5, 1.8e4),
    travel=uniform(0.04, 0.08),
    hump_height=triangular(0.05, 0.075, 0.1),
    speed=uniform(3, 10),
)
def speed_hump(body_mass, wheel_mass, spring, damper, tyre, travel, hump_height, speed):
    """The peak body acceleration (m/s²) of a quarter car over a hump, with bump stops and a tyre that can lift."""
    body, wheel, body_speed, wheel_speed, peak = np.zeros((5, len(speed)))
    dt, weight = 0.005, 9.81 * (body_mass + wheel_mass)
    for step in range(1, 150):
        along = np.minimum(speed * (step * dt / 2.5), 1)
        road = 16 * hump_height * (along * (1 - along)) ** 2
        stroke = wheel - body
        stop = stroke - np.clip(stroke, -1.6 * travel, travel)
        strut = spring * stroke + 8e4 * stop + damper * (wheel_speed - body_speed)
        body_speed += dt * strut / body_mass
        wheel_speed += dt * (np.maximum(tyre * (road - wheel), -weight) - strut) / wheel_mass
        body += dt * body_speed
        wheel += dt * wheel_speed
        peak = np.maximum(peak, np.abs(strut))
    return peak / body_mass
