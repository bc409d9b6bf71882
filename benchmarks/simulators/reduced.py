"""Simulators whose answer is a maximum, a range, a norm, a crossing time, an integral or a misfit of raw outputs.

Each has that reduction twice: as the text that a user would give, and in NumPy, from which the right indices come.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .case import Case, lognormal, normal, simulator, uniform


class Reduced(NamedTuple):
    raw: Case  # its model gives (n, values)
    text: str  # of the raw outputs `y`
    reduce: Callable[[np.ndarray], np.ndarray]

    @property
    def case(self):
        """As a user has it who returns the one number."""
        return replace(self.raw, model=lambda x: self.reduce(self.raw.model(x)))


def reduced(text, reduce):
    return lambda raw: Reduced(raw, text, reduce)


def largest_size(y):
    return np.abs(y).max(axis=1)


def steps_above(y, level):
    """How many steps a polyline lies above the level."""
    low, high = np.sort([y[:, :-1], y[:, 1:]], axis=0)
    return np.clip((high - level) / (high - low + 1e-300), 0, 1).sum(axis=1)


# The raw outputs of these six are smooth in the inputs.

_NODES = np.array([[2, 1], [2, 0], [1, 1], [1, 0], [0, 1], [0, 0]], float)
_BARS = np.array([[4, 2], [2, 0], [5, 3], [3, 1], [2, 3], [0, 1], [4, 3], [5, 2], [2, 1], [3, 0]])
_SECTIONS = np.array([8.2, 1.9, 8.4, 2.6, 1.6, 1.9, 5.8, 5.6, 3.4, 2.6])
_BATCH_OF_BAR = np.array([0, 1, 2, 3, 4, 4, 5, 6, 7, 1])


@reduced("max(abs(y))", largest_size)
@simulator(area=[lognormal(1, 0.1)] * 8, load=[lognormal(100, 0.12)] * 2)
def ten_bars(area, load):
    """The stresses in a cantilevered truss of two bays."""
    spans = _NODES[_BARS[:, 1]] - _NODES[_BARS[:, 0]]
    lengths, strains = np.linalg.norm(spans, axis=1), np.zeros((10, 6, 2))
    strains[np.arange(10), _BARS[:, 1]], strains[np.arange(10), _BARS[:, 0]] = spans, -spans
    strains = (strains / lengths[:, None, None] ** 2).reshape(10, 12)[:, :8]
    stiffness = np.einsum("bi,bn,bj->nij", strains, (_SECTIONS * lengths)[:, None] * area[_BATCH_OF_BAR], strains)
    forces = np.zeros((load.shape[1], 8, 1))
    forces[:, [3, 7], 0] = -load.T
    return np.linalg.solve(stiffness, forces)[..., 0] @ strains.T


@reduced("max(y) - min(y)", lambda y: np.ptp(y, axis=1))
@simulator(coil=[normal(1, 0.03)] * 2, capacitor=[normal(1, 0.04)] * 3, load=normal(1, 0.05), loss=uniform(0, 0.03))
def ladder_filter(coil, capacitor, load, loss):
    """The gain in decibels over the pass band of a Chebyshev low-pass filter of the fifth order."""
    s = 1j * np.linspace(0.02, 0.9, 48)[:, None]
    volts, amps = np.ones_like(s * load), np.ones_like(s) / load
    for k, size in enumerate((1.706, 2.541, 1.706)):
        amps = amps + s * size * capacitor[k] * volts
        volts = volts + amps * ((s + loss) * 1.23 * coil[k] if k < 2 else 1)
    return (20 * np.log10(2 / np.abs(volts))).T


@reduced("max(abs(y))", largest_size)
@simulator(length=[normal(1, 0.004)] * 4, crank_zero=normal(0, 0.004), rocker_zero=normal(0, 0.003))
def four_bar(length, crank_zero, rocker_zero):
    """How far a linkage's rocker is from its intended angle, in degrees, over a turn of the crank."""

    def rocker_angle(ground, crank, coupler, rocker, offset):
        pin = crank * np.exp(1j * (np.linspace(0, 2 * np.pi, 36, endpoint=False)[:, None] + offset)) - ground
        reach = np.abs(pin)
        return np.pi + np.angle(-pin) - np.arccos((rocker**2 + reach**2 - coupler**2) / (2 * rocker * reach))

    sizes = np.array([[100], [40], [110], [80]])
    return np.degrees(rocker_angle(*sizes * length, crank_zero) + rocker_zero - rocker_angle(*sizes, 0)).T


_PATHS = ([0, 1, 4, 8], [0, 2, 5, 8], [0, 2, 6], [3, 5, 8], [3, 6], [3, 7], [0, 1, 7])
_WORK = np.array([5, 9, 8, 13.5, 7, 8, 14, 13.5, 6])


@reduced("max(y)", lambda y: y.max(axis=1))
@simulator(effort=[lognormal(1, 0.2)] * 9, crew=uniform(0.9, 1.1))
def critical_path(effort, crew):
    """The length of each path through a project's tasks. Every other task is done by one crew."""
    days = _WORK[:, None] * effort / crew ** (np.arange(9)[:, None] % 2)
    return np.column_stack([days[path].sum(axis=0) for path in _PATHS])


@reduced("norm(y)", lambda y: np.linalg.norm(y, axis=1))
@simulator(shift=[normal(0, 0.05)] * 4, focus=[normal(1, 0.03)] * 2, tilt=[normal(2e-4, 4e-4)] * 2)
def lens_pair(shift, focus, tilt):
    """Where a laser's spot lands behind two lenses that are off centre, across and up, in millimetres."""
    spot = []
    for first, second, angle in ((*shift[:2], tilt[0]), (0.6 * shift[2], 1.3 * shift[3], tilt[1])):
        height = 100 * angle
        angle = angle - (height - first) / (80 * focus[0])
        height = height + 50 * angle
        spot.append(height + 120 * (angle - (height - second) / (150 * focus[1])))
    return np.column_stack(spot)


@reduced("integral(maximum(y - 26, 0))", lambda y: np.trapezoid(np.maximum(y - 26, 0), axis=1))
@simulator(
    outside=normal(21, 1),
    swing=uniform(4, 8),
    sun=lognormal(900, 0.2),
    people=uniform(150, 350),
    walls=lognormal(60, 0.15),
    airing=uniform(40, 120),
    mass=lognormal(2500, 0.25),
)
def warm_room(outside, swing, sun, people, walls, airing, mass):
    """A room's temperature at each hour of a summer day, once the days repeat."""
    hours, conductance = np.arange(24.0)[:, None], walls + airing
    gains = sun * np.maximum(np.cos((hours - 13) * np.pi / 13), 0) + people * ((hours >= 8) & (hours < 18))
    driving = outside + swing * np.cos((hours - 15) * np.pi / 12) + gains / conductance
    lag = 1 + 2j * np.pi * np.arange(13)[:, None] / 24 * mass / conductance
    return np.fft.irfft(np.fft.rfft(driving, axis=0) / lag, axis=0).T


# These six have moving peaks, fronts or oscillations.


def _breakthrough(velocity, dispersion, sorption, decay, bypass, bypass_speed):
    days = np.linspace(0.25, 15, 60)[:, None]

    def pulse(speed):
        spread = dispersion * days / sorption
        return 10 / np.sqrt(4 * np.pi * spread) / days * np.exp(-((10 - speed * days / sorption) ** 2) / (4 * spread))

    return (np.exp(-decay * days) * ((1 - bypass) * pulse(velocity) + bypass * pulse(velocity * bypass_speed))).T


_MEASURED = _breakthrough(*np.array([[2.1], [0.3], [1.3], [0.03], [0.15], [1.8]]))[0].round(4)


@reduced(f"rms(y - {_MEASURED.tolist()})", lambda y: np.sqrt(np.mean((y - _MEASURED) ** 2, axis=1)))
@simulator(
    velocity=lognormal(2, 0.1),
    dispersion=lognormal(0.3, 0.3),
    sorption=uniform(1.15, 1.45),
    decay=uniform(0, 0.08),
    bypass=uniform(0.05, 0.3),
    bypass_speed=uniform(1.5, 2.2),
)
def tracer(**inputs):
    """A dye's concentration at a well, which it reaches through the soil and through a crack."""
    return _breakthrough(**inputs)


@reduced("time_above(y, 4)", lambda y: steps_above(y, 4))
@simulator(
    reproduction=uniform(1.6, 2.6),
    latent=uniform(2.5, 5),
    infectious=uniform(3.5, 6.5),
    seeded=lognormal(1e-3, 0.6),
    severe=lognormal(0.045, 0.2),
    stay=uniform(6, 11),
    caution=uniform(0, 80),
)
def epidemic(reproduction, latent, infectious, seeded, severe, stay, caution):
    """Hospital beds in use for each thousand people, every third day. People meet less while the wards are full."""
    healthy, exposed, ill, beds, found = 1 - seeded, seeded, 0 * seeded, 0 * seeded, []
    for day in range(180):
        infected = reproduction / infectious * healthy * ill / (1 + caution * beds)
        healthy, exposed, ill, beds = (
            healthy - infected,
            exposed + infected - exposed / latent,
            ill + exposed / latent - ill / infectious,
            beds + severe * ill / infectious - beds / stay,
        )
        found += [1000 * beds] * (day % 3 == 2)
    return np.column_stack(found)


@reduced("max(abs(y[24:] - 1))", lambda y: np.abs(y[:, 24:] - 1).max(axis=1))
@simulator(
    inductance=lognormal(1, 0.08),
    capacitance=lognormal(1, 0.08),
    resistance=uniform(0.18, 0.32),
    divider=normal(1, 0.025),
    driver=uniform(0.2, 0.8),
    hum=uniform(0, 0.04),
)
def ringing(inductance, capacitance, resistance, divider, driver, hum):
    """A supply's voltage after it is switched on."""
    times, decay = 0.4 * np.arange(1, 65)[:, None], resistance / inductance / 2
    pole = -decay + 1j * np.sqrt(1 / inductance / capacitance - decay**2)
    swing = (np.abs(pole) ** 2 / (pole * 1j * pole.imag * (1 + driver * pole)) * np.exp(pole * times)).real
    lag = np.abs(pole * driver / (1 + driver * pole)) ** 2 * np.exp(-times / driver)
    return (divider * (1 + swing - lag) + hum * np.sin(1.7 * times)).T


@reduced("first_above(y, 425)", lambda y: y.shape[1] - 1 - steps_above(y, 425))
@simulator(
    oven=normal(415, 3),
    start=normal(300, 8),
    transfer=lognormal(0.12, 0.15),
    heat=uniform(110, 170),
    rate=lognormal(0.06, 0.25),
    activation=normal(7000, 400),
)
def curing(oven, start, transfer, heat, rate, activation):
    """The highest temperature so far of a resin in an oven, minute by minute. It heats itself once it reacts."""
    temperature, left, found = start, np.ones_like(start), [start]
    for step in range(240):
        reacted = -left * np.expm1(-rate / 4 * np.exp(activation * (1 / 400 - 1 / temperature)))
        temperature, left = temperature + transfer / 4 * (oven - temperature) + heat * reacted, left - reacted
        if step % 4 == 3:
            found.append(np.maximum(found[-1], temperature))
    return np.column_stack(found)


@reduced("max(y)", lambda y: y.max(axis=1))
@simulator(
    rain=[lognormal(1, 0.2)] * 2,
    travel=[lognormal(1, 0.15)] * 2,
    storm_delay=uniform(0, 12),
    sharpness=uniform(6, 12),
    base=uniform(5, 25),
)
def confluence(rain, travel, storm_delay, sharpness, base):
    """The hourly flow below the meeting of two rivers, over which a storm passes one after the other."""
    hours = np.arange(1.0, 61)[:, None]

    def flood(start, peak):
        share = np.maximum(hours - start, 1e-9) / peak
        return (share * np.exp(1 - share)) ** sharpness

    return (
        base + 100 * rain[0] / travel[0] * flood(0, 12 * travel[0]) + 95 * rain[1] * flood(storm_delay, 20 * travel[1])
    ).T


@reduced("max(abs(y))", largest_size)
@simulator(
    frame=lognormal(1, 0.07),
    mount=lognormal(1.7, 0.1),
    damping=[lognormal(0.06, 0.3)] * 2,
    impulse=lognormal(1, 0.08),
    duration=uniform(0.4, 1.2),
    coupling=uniform(0.5, 1),
)
def shock_mount(frame, mount, damping, impulse, duration, coupling):
    """The motion of an instrument after a blow to its frame, as the sum of two modes."""
    times = 0.25 * np.arange(1, 65)[:, None]

    def mode(frequency, ratio):
        return np.exp(-((frequency * duration) ** 2) / 8 - ratio * frequency * times) * np.sin(frequency * times)

    return (impulse * (mode(frame, damping[0]) / frame - coupling * mode(mount, damping[1]))).T


SMOOTH = {
    each.raw.model.__name__: each for each in (ten_bars, ladder_filter, four_bar, critical_path, lens_pair, warm_room)
}
MOVING = {each.raw.model.__name__: each for each in (tracer, epidemic, ringing, curing, confluence, shock_mount)}
REDUCED = SMOOTH | MOVING

# Every second one, as they were written. No method is tuned on these: they are scored once it is fixed.
HELD_BACK = list(REDUCED)[1::2]
TUNING = list(REDUCED)[::2]
