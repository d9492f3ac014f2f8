"""Seeded data for the benchmarks. Each has the regressor x0, whose numbers are compared across programs."""

import numpy as np
import pandas as pd

TEN = [f"x{number}" for number in range(10)]


def cross_section(rows=1_000_000, normals=10, regions=9, shift=0.0):
    """`y` is 0/1, `hours` is censored at 0, and `share` at 0 and 1."""
    random = np.random.default_rng(0)
    columns = {f"x{number}": random.normal(size=rows) for number in range(normals)}
    slopes = np.linspace(0.3, -0.25, normals) * np.sqrt(10 / normals)
    latent = sum(
        slope * x for slope, x in zip(slopes, columns.values(), strict=True)
    ) + random.normal(size=rows)
    columns |= {
        "female": random.integers(2, size=rows),
        "age": random.uniform(18, 65, rows),
        "region": random.integers(regions, size=rows),
        "firm": random.integers(10_000, size=rows),
        "weight": random.uniform(0.5, 2, rows),
    }
    latent += 0.3 * columns["female"] + 0.05 * columns["age"] - 0.0006 * columns["age"] ** 2
    latent += 0.4 * columns["region"] / regions - 1.2 + shift
    return pd.DataFrame(
        {**columns, "y": (latent > 0) * 1, "hours": latent.clip(0), "share": latent.clip(0, 1)},
        copy=False,
    )


def _with_outcomes(ids, effect, random, regressors=10):
    x = random.normal(size=(regressors, len(effect))) + 0.3 * effect
    index = np.linspace(0.4, -0.3, regressors) @ x + effect
    outcomes = {
        "y": (index + random.logistic(size=len(effect)) > 0) * 1,
        "wage": index + random.normal(size=len(effect)),
    }
    return pd.DataFrame({**ids, **dict(zip(TEN, x, strict=False)), **outcomes})


def firm_year(rows=1_000_000, firms=10_000, years=20):
    random = np.random.default_rng(1)
    firm, year = random.integers(firms, size=rows), random.integers(years, size=rows)
    effect = 0.7 * random.normal(size=firms)[firm] + 0.3 * random.normal(size=years)[year]
    return _with_outcomes({"firm": firm, "year": year}, effect, random)


def worker_firm(workers=100_000, firms=10_000, years=10):
    """Poorly connected: each year only 3% of workers move."""
    random = np.random.default_rng(2)
    steps = random.integers(firms, size=(workers, years)) * (random.random((workers, years)) < 0.03)
    steps[:, 0] = random.integers(firms, size=workers)
    firm, worker = (steps.cumsum(axis=1) % firms).ravel(), np.repeat(np.arange(workers), years)
    effect = 0.6 * random.normal(size=workers)[worker] + 0.4 * random.normal(size=firms)[firm]
    return _with_outcomes({"worker": worker, "firm": firm}, effect, random)


def union_like():
    """The size of Stata's union panel: 26,200 rows of 4,434 people, seen 1 to 12 times, with six regressors."""
    random = np.random.default_rng(3)
    slots = np.sort(random.choice(4_434 * 11, 26_200 - 4_434, replace=False))
    person = np.sort(np.concatenate([np.arange(4_434), slots // 11]))
    frame = _with_outcomes({"person": person}, np.zeros(len(person)), random, regressors=6)
    latent = 0.3 * (frame.x0 - frame.x5) - 2.2 + 2.4 * random.normal(size=4_434)[person]
    return frame.assign(y=(latent + random.logistic(size=len(person)) > 0) * 1)


def union(file):
    """The real panel, under the names of `union_like`."""
    real = (
        pd.read_stata(file, convert_categoricals=False)
        .astype(float)
        .sort_values(["idcode", "year"])
    )
    regressors = real.grade, real.age, real.not_smsa, real.south, real.year, real.south * real.year
    return pd.DataFrame(
        {"person": real.idcode, **dict(zip(TEN, regressors, strict=False)), "y": real.union}
    )
