"""Simulators of the kinds that engineers bring: compositions, with thresholds, resonances, maxima and regimes.

They are cheap caricatures, whose coarse steps are part of their definition. After changing one, run
`python -m simulators.write_indices NAME` in benchmarks/, which stores its right indices in indices.json.
"""

from pathlib import Path

from . import biology, energy, operations, process, structures, water

INDICES = Path(__file__).parent / "indices.json"
SIMULATORS = {
    case.model.__name__: case
    for field in (
        (structures.tuned_damper, structures.shear_building, structures.wound_pipe, structures.speed_hump),
        (process.batch_runaway, process.fermenter, process.kinase_cascade, process.control_loop, process.ignition),
        (energy.heat_shield, energy.microgrid, energy.wind_farm, energy.power_market),
        (water.dam_release, water.oxygen_sag, water.plume, water.water_mains, water.hymod),
        (biology.lockdown, biology.fishery, biology.algal_bloom, biology.antibiotic),
        (operations.call_centre, operations.production_line, operations.construction, operations.copper_mine),
    )
    for case in field
}
THIRD_PARTY = {"hymod": "spotpy", "ignition": "cantera"}

# One from each of nine strata by number of inputs, drawn by NumPy's default generator with seed 0, and listed here
# so that a new simulator cannot change the draw. No method is tuned on these: they are scored once it is fixed.
_DRAWN = {
    "wind_farm",
    "fishery",
    "speed_hump",
    "heat_shield",
    "fermenter",
    "wound_pipe",
    "oxygen_sag",
    "water_mains",
    "power_market",
}
_BY_SIZE = sorted(SIMULATORS, key=lambda name: (len(SIMULATORS[name].inputs), name))
TUNING = {name: SIMULATORS[name] for name in _BY_SIZE if name not in _DRAWN}
HELD_BACK = {name: SIMULATORS[name] for name in _BY_SIZE if name in _DRAWN}
