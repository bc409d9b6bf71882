def simulate(a, n, c):
    if 0.5 < a < 0.53:
        raise RuntimeError("no convergence")
    return {"sum": 2 * a + n + {"x": 0, "y": 1, "z": 3}[c], "product": (1 + a) ** 1.5 / n}
