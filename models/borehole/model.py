"""The flow of water through a borehole that joins two aquifers.

Harper and Gupta, "Sensitivity/uncertainty analysis of a borehole scenario comparing Latin Hypercube Sampling and
deterministic sensitivity approaches" (1983).
"""

import numpy as np


def flow(rw, r, Tu, Hu, Tl, Hl, L, Kw):
    """In cubic metres a year. study.toml says what each input is."""
    log_radii = np.log(r / rw)
    # The water passes three resistances in a row: the upper aquifer, the hole, and the lower aquifer.
    resistance = log_radii / (2 * np.pi * Tu) + L / (np.pi * rw**2 * Kw) + log_radii / (2 * np.pi * Tl)
    return (Hu - Hl) / resistance
