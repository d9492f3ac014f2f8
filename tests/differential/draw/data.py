"""A small unbalanced panel with every kind of column that a drawn model may use."""

import numpy as np
import pandas as pd

from differential.draw.chance import happens, pick
from differential.draw.models import COUNTS

DERIVED = {
    "old": "age >= 62",
    "z_cubed": "z^3",
    "old_x": "old * x",
    "is_b": 'g == "b"',
    "is_c": 'g == "c"',
    "both": "d * e",
}
READY_MADE = {
    "agesq": "age^2",
    "log_z": "log(z)",
    "x_d": "x * d",
    "treat_post": "treat * post",
}


def draw_data(random, model):
    """The regressors, an outcome of the kind that the model fits, and then some gaps."""
    data = _panel(random)
    _add_regressors(random, data)
    _add_weights(random, data)
    _add_outcome(random, data, model)
    for name in "y", "x", "g", "d", "w", "state":
        if happens(random, 0.15):
            data[name] = data[name].mask(random.random(len(data)) < 0.04)
    data["agesq"] = data.age**2
    data["log_z"] = np.log(data.z)
    data["x_d"] = data.x * data.d
    data["treat_post"] = data.treat * data.post
    return data.sample(frac=1, random_state=random).reset_index(drop=True)


def _panel(random):
    """Units within states, over periods. Some units are singletons."""
    units = random.integers(20, 36)
    periods = random.integers(7, 11)
    unit, period = np.divmod(np.arange(units * periods), periods)
    seen = random.random(len(unit)) < pick(random, [1, 0.85])
    singletons = pick(random, [0, 0, 3])
    seen &= (unit < units - singletons) | (period == unit % periods)
    data = pd.DataFrame({"unit": unit[seen], "period": period[seen]})
    data["state"] = data.unit % pick(random, [3, 5, 8, 12])
    data["shop"] = random.integers(9, size=len(data))
    data["k"] = data.period // 3
    return data


def _add_regressors(random, data):
    rows = len(data)

    def indicator(share):
        return (random.random(rows) < share).astype(int)

    def of_units(values):
        return values[data.unit]

    units = data.unit.max() + 1
    data["x"] = random.normal(size=rows) + of_units(random.normal(0, 0.5, units))
    data["z"] = random.uniform(0.5, 3, rows)
    data["age"] = random.integers(50, 71, rows)
    data["d"] = indicator(0.5)
    data["e"] = indicator(0.4)
    data["g"] = random.choice(["a", "b", "c"], rows)
    data["h"] = random.choice(["p", "q", "r"], rows, p=pick(random, [[0.45, 0.45, 0.1], None]))
    schooling = random.integers(3, size=rows)
    data["school"] = (schooling == 1).astype(int)
    data["college"] = (schooling == 2).astype(int)
    data["treat"] = data.unit % 2
    data["post"] = (data.period >= 4).astype(int)
    data["female"] = of_units(random.permutation(units) % 2)
    data["team"] = (data.unit < pick(random, [3, 7, 7])).astype(int)
    data["half"] = indicator(0.5)
    data["rare"] = indicator(0.08)
    data["dose"] = indicator(0.12) * random.uniform(0.5, 2, rows)
    data["law"] = ((data.unit == 1) & (data.period >= 3)).astype(int)
    data["lone"] = (np.arange(rows) == 5).astype(int)


def _add_weights(random, data):
    data["w"] = random.uniform(0.3, 3, len(data)).round(2)
    data["copies"] = random.choice([1, 1, 2, 3], len(data))


def _add_outcome(random, data, model):
    """Where an event is rare, some units never have it. Some regressors separate it too."""
    units = data.unit.max() + 1
    latent = (
        pick(random, [0, 0, 0, -0.9])
        + 0.4 * data.x
        + 0.4 * data.d
        + 0.3 * (data.g == "b")
        + random.normal(0, 0.4, units)[data.unit]
        + random.normal(size=len(data))
    )
    separated = {
        "rare": data.rare == 1,
        "dose": data.dose > 0,
        "h": data.h == pick(random, ["r", "r", "p"]),
    }
    for name, rows in separated.items():
        if name in model["regressors"] and happens(random, 0.7):
            latent = latent.mask(rows, pick(random, [-3, -3, 3]) + 0.1 * data.z)

    if model["estimators"][0] in COUNTS:
        spread = random.gamma(1, 1, len(data))
        data["y"] = random.poisson(np.exp(1 + latent / 2) * spread) * (latent > -2)
        return
    is_event = "limits" not in model and "ols" not in model["estimators"]
    data["y"] = (latent > 0).astype(int) if is_event else latent + 1
