import numpy as np
import pandas as pd


def simulate(a, b, c, seed):
    noise = np.random.default_rng(seed).standard_normal()
    hours = pd.Index(np.linspace(0, 2, 8 + int(4 * c)), name="hours")
    return {"sum": a + b + 2 * c + 0.1 * noise, "T": pd.Series(a + c * hours, hours)}
