"""Epidemics, ecology and pharmacology."""

import numpy as np

from .case import lognormal, loguniform, normal, simulator, triangular, uniform


@simulator(
    reproduction=triangular(1.5, 2.3, 3.4),
    latent_days=uniform(2.5, 6),
    infectious_days=uniform(4, 8),
    seeded=loguniform(1e-4, 2e-3),
    immune=uniform(0, 0.3),
    admitted=lognormal(0.025, 0.25),
    stay_days=normal(10, 1.2),
    trigger=loguniform(2e-4, 1e-3),
    distancing=uniform(0.3, 0.75),
    response_days=uniform(3, 14),
    vaccine_day=uniform(20, 120),
    vaccine_pace=loguniform(0.002, 0.015),
)
def lockdown(
    reproduction,
    latent_days,
    infectious_days,
    seeded,
    immune,
    admitted,
    stay_days,
    trigger,
    distancing,
    response_days,
    vaccine_day,
    vaccine_pace,
):
    """The peak beds per 100,000 in an SEIR epidemic, with vaccination and distancing that full wards set off."""
    susceptible, exposed, infectious = 1 - immune - 2 * seeded, seeded, seeded
    beds, caution, peak = np.zeros((3, len(seeded)))
    for day in range(170):
        caution += (distancing * np.clip(4 * (beds / trigger - 1), 0, 1) - caution) / response_days
        leaving, falling_ill = infectious / infectious_days, exposed / latent_days
        infected = reproduction * (1 - caution) * susceptible * leaving
        susceptible = (susceptible - infected) * (1 - vaccine_pace * np.clip(day - vaccine_day, 0, 1))
        exposed, infectious = exposed + infected - falling_ill, infectious + falling_ill - leaving
        beds += admitted * leaving - beds / stay_days
        peak = np.maximum(peak, beds)
    return 1e5 * peak


@simulator(
    growth=lognormal(0.45, 0.22),
    capacity=normal(1000, 100),
    depensation=uniform(0.02, 0.2),
    target_rate=uniform(0.1, 0.4),
    closure_stock=uniform(80, 350),
    survey_bias=lognormal(1, 0.2),
    poaching=loguniform(3, 30),
)
def fishery(growth, capacity, depensation, target_rate, closure_stock, survey_bias, poaching):
    """The mean yearly catch from a stock that can collapse, under a harvest rule fed by a late, biased survey."""
    stock = surveyed = 0.6 * capacity
    landed = 0.0
    for year in range(40):
        estimate = survey_bias * surveyed
        quota = target_rate * estimate * np.clip(estimate / closure_stock - 1, 0, 1)
        catch, surveyed = np.minimum(quota, 0.7 * stock), stock
        fill, climate = stock / capacity, 1 + 0.4 * np.sin(0.7 * year)
        recruits = climate * growth * stock * (1 - fill) * (fill - depensation) / (fill + depensation)
        stock = np.maximum(stock + recruits - catch - poaching * fill / (0.1 + fill), 0)
        landed = landed + catch
    return landed / 40


@simulator(
    nutrients=lognormal(4, 0.2),
    mixing=loguniform(0.01, 0.06),
    algal_growth=triangular(0.7, 1.0, 1.4),
    nutrient_affinity=loguniform(0.2, 1),
    light_affinity=uniform(0.3, 0.8),
    self_shading=uniform(0.05, 0.4),
    algal_loss=uniform(0.05, 0.15),
    grazing=lognormal(0.7, 0.2),
    grazing_affinity=uniform(0.7, 1.6),
    assimilation=uniform(0.3, 0.5),
    grazer_loss=lognormal(0.06, 0.25),
    fish=loguniform(0.005, 0.05),
    refuge=uniform(0.2, 0.6),
    recycling=uniform(0.3, 0.8),
    first_grazers=loguniform(0.05, 0.4),
    spring_day=normal(25, 6),
)
def algal_bloom(
    nutrients,
    mixing,
    algal_growth,
    nutrient_affinity,
    light_affinity,
    self_shading,
    algal_loss,
    grazing,
    grazing_affinity,
    assimilation,
    grazer_loss,
    fish,
    refuge,
    recycling,
    first_grazers,
    spring_day,
):
    """The mean algae of a lake's season, limited by light or nutrients, and grazed by plankton that fish eat."""
    free, algae, grazers, total = nutrients, 0.1, first_grazers, 0.0
    for day in range(120):
        light = np.clip(0.6 + (day - spring_day) / 50, 0.2, 1) / (1 + self_shading * algae)
        limit = np.minimum(free / (nutrient_affinity + free), light / (light_affinity + light))
        grown = np.minimum(algal_growth * limit * algae, 0.9 * free)
        pressure = grazing * grazers * algae / (grazing_affinity**2 + algae**2)
        grazed, dead = algae * pressure / (1 + pressure), algal_loss * algae
        eaten = fish * grazers**2 / (refuge**2 + grazers**2)
        free = free + mixing * (nutrients - free) - grown + recycling * (dead + (1 - assimilation) * grazed)
        algae = np.maximum(algae + grown - grazed - dead, 1e-3)
        grazers = grazers * (1 - grazer_loss) + assimilation * grazed - eaten
        total = total + algae
    return total / 120


@simulator(
    clearance=lognormal(7, 0.35),
    volume=lognormal(25, 0.3),
    inhibitory_level=loguniform(1, 12),
    kill_rate=uniform(0.8, 1.6),
)
def antibiotic(clearance, volume, inhibitory_level, kill_rate):
    """The log10 bacterial count after three doses, where a resistant few take over once the rest are killed."""
    drug, susceptible, resistant, dt = 0.0, 1e7, 1e2, 0.25
    remaining = np.exp(-dt * clearance / volume)
    for step in range(96):
        drug = drug * remaining + (step % 32 < 2) * 400 / volume
        exposure, growth = (drug / inhibitory_level) ** 2, 0.55 * (1 - (susceptible + resistant) / 1e9)
        susceptible = susceptible * np.exp(dt * (growth - kill_rate * exposure / (1 + exposure)))
        resistant = resistant * np.exp(dt * (0.8 * growth - kill_rate * exposure / (30 + exposure)))
    return np.log10(1 + susceptible + resistant)
