"""A test function in which x3 acts only together with x1.

Ishigami and Homma, "An importance quantification technique in uncertainty analysis for computer models" (1990),
with the customary constants 7 and 0.1.
"""

import numpy as np


def ishigami(x1, x2, x3):
    return np.sin(x1) + 7 * np.sin(x2) ** 2 + 0.1 * x3**4 * np.sin(x1)
