"""Queues, schedules and investments."""

import numpy as np

from .case import integer, lognormal, loguniform, normal, simulator, triangular, uniform


@simulator(
    agents=integer(20, 38),
    calls=lognormal(5, 0.15),
    handling=triangular(3.5, 4.5, 6.5),
    patience=loguniform(1, 10),
    surge=uniform(0.1, 0.7),
    redial=uniform(0, 0.6),
)
def call_centre(agents, calls, handling, patience, surge, redial):
    """The mean wait (minutes) over four hours of an Erlang queue whose callers hang up, and some redial later."""
    waited = offered = returning = 0.0
    for busy in (-0.5, 0.4, 1, 0.2):
        arriving = calls * (1 + surge * busy) + returning
        weight, mass, queue = 1.0, 1.0, 0.0
        for present in range(1, 100):
            waiting = np.maximum(present - agents, 0)
            weight = weight * arriving / ((present - waiting) / handling + waiting / patience)
            mass, queue = mass + weight, queue + waiting * weight
        returning = redial * queue / mass / patience
        waited, offered = waited + queue / mass, offered + arriving
    return waited / offered


@simulator(
    rate=[normal(mean, 0.07) for mean in (1.1, 1.05, 1.1, 1.0, 1.08)],
    repair=[lognormal(9, 0.45)] * 5,
    buffer=[loguniform(2, 16)] * 4,
    scrap=[uniform(0, 0.06)] * 4,
    rework=uniform(0, 0.2),
    supply=triangular(0.8, 1.05, 1.3),
)
def production_line(rate, repair, buffer, scrap, rework, supply):
    """A shift's output from five machines that starve and block each other as each breaks down in turn."""
    rate[0], rate[3] = np.minimum(rate[0], supply), rate[3] / (1 + 0.5 * rework)
    stock, good, made, dt = buffer / 2, 1 - scrap, 0.0, 2.0
    failures = np.array([[50], [14], [76], [32], [62]])
    for step in range(55):
        now = step * dt
        down = np.clip(repair - (now - failures), 0, dt) * (now >= failures)
        work = rate * (dt - down)
        for k in range(4):
            work[k + 1] = np.minimum(work[k + 1], stock[k] + good[k] * work[k])
        for k in reversed(range(4)):
            work[k] = np.minimum(work[k], (buffer[k] - stock[k] + work[k + 1]) / good[k])
        stock += good * work[:-1] - work[1:]
        made = made + work[-1]
    return made


_DAYS = np.random.default_rng(5).integers(8, 30, (9, 5))
_DAYS = np.round(_DAYS * 160 / _DAYS.sum(axis=0))  # five trades, any of which may turn out critical


@simulator(
    task=[
        lognormal(days, 0.35) if k % 3 == 0 else triangular(0.7 * days, days, 1.8 * days)
        for k, days in enumerate(_DAYS.flat)
    ],
    permit=lognormal(25, 0.5),
    delivery=uniform(60, 150),
    winter_start=normal(150, 12),
    winter_slowdown=uniform(0, 0.7),
    overtime=uniform(0, 0.3),
)
def construction(task, permit, delivery, winter_start, winter_slowdown, overtime):
    """The days to finish 45 linked tasks in five trades, slowed by winter, and hurried when behind the plan."""
    finish = np.zeros((5, len(permit)))
    finish[:2] = permit - 15
    for stage, (days, planned) in enumerate(zip(task.reshape(9, 5, -1), _DAYS.cumsum(axis=0) - _DAYS, strict=True)):
        start = np.maximum(finish, np.roll(finish, stage // 3 + 1, axis=0)) if stage % 3 == 2 else np.maximum(finish, 0)
        if stage == 4:
            start[2] = np.maximum(start[2], delivery)
        days = days * (1 - overtime * np.clip((start - planned[:, None] - 30) / 30, 0, 1))
        days[:3] += winter_slowdown * np.clip(start[:3] + days[:3] - winter_start, 0, days[:3])
        finish = start + days
    return finish.max(axis=0)


@simulator(
    price=lognormal(8, 0.15),
    price_trend=normal(0, 0.015),
    cycle=uniform(0, 0.35),
    cycle_phase=uniform(0, 2 * np.pi),
    grade=lognormal(0.9, 0.12),
    dilution=uniform(0.01, 0.04),
    recovery=triangular(0.78, 0.88, 0.92),
    reserves=lognormal(150, 0.3),
    throughput=uniform(8, 13),
    mining_cost=triangular(30, 38, 55),
    standing_cost=uniform(20, 50),
    capital=lognormal(700, 0.18),
    delay=uniform(0, 2.5),
    tax=uniform(0.2, 0.4),
    discount=uniform(0.05, 0.11),
)
def copper_mine(
    price,
    price_trend,
    cycle,
    cycle_phase,
    grade,
    dilution,
    recovery,
    reserves,
    throughput,
    mining_cost,
    standing_cost,
    capital,
    delay,
    tax,
    discount,
):
    """The present value (millions) of a mine that idles at a loss, carries losses forward and pays a windfall tax."""
    value, losses, worth = -capital, capital, 1.0
    rising, falling = cycle * np.cos(cycle_phase), cycle * np.sin(cycle_phase)
    for year in range(25):
        price, worth = price * (1 + price_trend), worth / (1 + discount)
        quoted = price * (1 + rising * np.sin(0.6 * year) + falling * np.cos(0.6 * year))
        margin = 10 * quoted * grade * recovery - mining_cost
        ore = np.minimum(throughput * np.clip(year - delay, 0, 1) * np.clip(margin / 3, 0, 1), reserves)
        profit = ore * (margin - 0.4 * np.maximum(margin - 35, 0)) - standing_cost * np.minimum(reserves / 10, 1)
        value = value + worth * (profit - tax * np.maximum(profit - losses, 0))
        losses, reserves = np.maximum(losses - profit, 0), reserves - ore
        grade = grade * (1 - dilution * ore / 10)
    return value
