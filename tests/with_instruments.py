"""Simulated data with endogenous regressors."""

import numpy as np
import pandas as pd


def endogenous(rows=500, strength=0.6, seed=1):
    """`x`, `x2` and `d` share an error with `y`. `event` is y > 0, and `amount` is y above 0."""
    random = np.random.default_rng(seed)
    z1, z2, z3, w, shared = random.normal(size=(5, rows))
    firm, year = random.integers(40, size=rows), random.integers(6, size=rows)
    x = strength * (z1 + 0.5 * z2) + 0.3 * w + 0.6 * shared + 0.8 * random.normal(size=rows)
    x2 = strength * (z3 - z2) + 0.3 * shared + random.normal(size=rows)
    y = 0.2 + 0.5 * x - 0.3 * w + 0.2 * x2 + 0.6 * shared + 0.8 * random.normal(size=rows)
    columns = {"z1": z1, "z2": z2, "z3": z3, "w": w, "x": x, "x2": x2, "y": y}
    return pd.DataFrame(columns).assign(
        d=(x > 0).astype(int),
        event=(y > 0).astype(int),
        amount=y.clip(0),
        firm=firm,
        year=year,
        n=random.integers(1, 4, rows),
    )
