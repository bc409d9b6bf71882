"""The tip of a cantilever beam under two loads, after Demange-Chryst, Bachoc and Morio (2023)."""

import math


def deflection(side_load, top_load, modulus, width, thickness, length):
    bending = math.hypot(side_load / width**2, top_load / thickness**2)
    return {"deflection": 4 * length**3 / (modulus * width * thickness) * bending}
