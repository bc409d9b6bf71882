"""A simply supported truss of 23 bars, 24 m long and 2 m high, with six loads on its top chord.

It is the truss example of UQLab (Marelli and Sudret, ETH Zurich). The structure is statically determinate, so the
unit-load method gives its deflection in closed form.
"""

import math

# For each load, the sum over bars of (force from that load) * (force from a unit load at mid-span) * length.
_CHORDS = (36, 100, 140, 140, 100, 36)
_DIAGONALS = tuple(math.sqrt(2) * factor for factor in (2, 6, 10, 10, 6, 2))


def deflection(E1, E2, A1, A2, P1, P2, P3, P4, P5, P6):
    """At mid-span, in metres, negative downwards. E1 and A1 are the chords', E2 and A2 the diagonals'."""
    loads = (P1, P2, P3, P4, P5, P6)
    return -sum(
        load * (chords / (E1 * A1) + diagonals / (E2 * A2))
        for load, chords, diagonals in zip(loads, _CHORDS, _DIAGONALS, strict=True)
    )
