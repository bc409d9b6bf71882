"""The steady temperature of a cooled plate that carries two chips, by scikit-fem's finite elements.

It needs `pip install scikit-fem`. The left edge is clamped to a rail, and both faces lose heat to the air.
"""

import numpy as np
import skfem
from skfem.helpers import dot, grad

ACROSS, ALONG, THICKNESS = np.linspace(0, 0.06, 25), np.linspace(0, 0.1, 41), 0.002  # m
CHIP = 0.008  # m, the sd of a chip's footprint
BASIS = skfem.Basis(skfem.MeshQuad.init_tensor(ALONG, ACROSS), skfem.ElementQuad1())


def footprint(x, along, across):
    return np.exp(-((x[0] - along) ** 2 + (x[1] - across) ** 2) / (2 * CHIP**2)) / (2 * np.pi * CHIP**2)


def temperature(conductivity, convection, air, rail, processor, regulator, position):
    @skfem.BilinearForm
    def losses(u, v, _):
        return conductivity * THICKNESS * dot(grad(u), grad(v)) + 2 * convection * u * v

    @skfem.LinearForm
    def gains(v, w):
        chips = processor * footprint(w.x, position, 0.02) + regulator * footprint(w.x, 0.08, 0.045)
        return (chips + 2 * convection * air) * v

    clamped = BASIS.get_dofs(lambda x: x[0] == 0)
    nodes = skfem.solve(
        *skfem.condense(losses.assemble(BASIS), gains.assemble(BASIS), x=BASIS.zeros() + rail, D=clamped)
    )
    field = nodes[np.lexsort(BASIS.doflocs)].reshape(len(ACROSS), len(ALONG))
    return {"hottest": field.max(), "T": field}
