"""A gene is transcribed and translated, molecule by molecule, by libRoadRunner's Gillespie solver.

It needs `pip install libroadrunner`. The mean number of proteins, and its variance, have closed forms.
"""

from functools import cache

import roadrunner

HOURS = 12
REACTIONS = {  # its rate constant, the species that its rate grows with, and the one that it makes or removes
    "transcription": (None, "messenger", 1),
    "messenger_decay": ("messenger", "messenger", -1),
    "translation": ("messenger", "protein", 1),
    "protein_decay": ("protein", "protein", -1),
}


@cache
def _cell():
    cell = roadrunner.RoadRunner()
    cell.addCompartment("cell", 1, False)
    for species in ("messenger", "protein"):
        cell.addSpecies(species, "cell", initAmount=0, hasOnlySubstanceUnits=True, forceRegenerate=False)
    for name, (source, target, change) in REACTIONS.items():
        cell.addParameter(name, 1, False)
        reactants, products = ([], [target]) if change > 0 else ([target], [])
        cell.addReaction(f"by_{name}", reactants, products, f"{name} * {source or 1}", False)
    cell.regenerateModel()
    cell.setIntegrator("gillespie")
    return cell


def proteins(seed, **rates):
    """After 12 hours, in one cell that starts with none. The rates are per hour."""
    cell = _cell()
    cell.reset()
    for name, rate in rates.items():
        cell[name] = rate
    cell.integrator.seed = seed
    return {"proteins": cell.simulate(0, HOURS, 2, ["protein"])[-1, 0]}
