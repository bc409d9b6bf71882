"""The stresses in a roof truss of seven bars, which form three equilateral triangles.

      D-----E
     / \\   / \\
    A---- B ----C

It is pinned at A and rests on a roller at C. Snow loads D and E, and the wind pushes D sideways.
"""

import numpy as np
import pandas as pd

JOINTS = {"A": (0, 0), "B": (2, 0), "C": (4, 0), "D": (1, 3**0.5), "E": (3, 3**0.5)}
AREAS = {"AB": 150, "BC": 130, "DE": 120, "AD": 230, "CE": 250, "BD": 70, "BE": 70}  # mm², as drawn
CHORDS = ("AB", "BC", "DE")


def stresses(snow_left, snow_right, wind, chord_area, web_area):
    """In MPa, with tension positive. Loads are in kN, and areas are factors on those of the drawing."""
    pulls = {joint: np.zeros((2, len(AREAS))) for joint in JOINTS}
    for bar, (start, end) in enumerate(AREAS):
        direction = np.subtract(JOINTS[end], JOINTS[start]) / 2
        pulls[start][:, bar], pulls[end][:, bar] = direction, -direction
    # Each joint is in balance, in every direction in which no support holds it.
    equations = np.vstack([pulls["B"], pulls["C"][:1], pulls["D"], pulls["E"]])
    forces = np.linalg.solve(equations, [0, 0, 0, -wind, snow_left, 0, snow_right])
    areas = [area * (chord_area if bar in CHORDS else web_area) for bar, area in AREAS.items()]
    return {"stress": pd.Series(1000 * forces / areas, list(AREAS))}
