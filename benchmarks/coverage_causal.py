"""The studies of `interval_coverage.py` that have instruments or a staggered treatment."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

import regbook
from regbook.results.records import Estimate

SLOPE = 0.5
RHO = 0.6

# A data set, and by quantity the true value of its first number.
Drawn = tuple[pd.DataFrame, dict[str, float]]


@dataclass(frozen=True)
class Causal:
    """One estimator, with a way to draw its data."""

    estimator: str
    label: str
    spec: dict
    draw: Callable[[np.random.Generator], Drawn]

    def hits(self, random: np.random.Generator, datasets: int) -> dict[str, list[bool]]:
        """By quantity, whether each interval that was given held the truth."""
        found = defaultdict(list)
        for _ in range(datasets):
            data, truth = self.draw(random)
            estimates = regbook.run(self.spec, data=data, threads=1).results.estimates
            for quantity, true in truth.items():
                row = next((each for each in estimates if each.quantity == quantity), None)
                if row and (row.low is not None or row.pieces is not None):
                    found[quantity].append(_holds(row, true))
        return found


def _holds(row: Estimate, true: float) -> bool:
    pieces = ((row.low, row.high),) if row.pieces is None else row.pieces
    return any((low or -np.inf) <= true <= (high or np.inf) for low, high in pieces)


def _endogenous(estimator: str, strength: float, random: np.random.Generator) -> Drawn:
    z1, z2, w, first_error, own_error = random.normal(size=(5, 1_000))
    x = strength * (z1 + z2) + 0.3 * w + first_error
    if estimator == "bivariate_probit":
        x = 1.0 * (x > 0)
    spread = np.sqrt(1 - RHO**2)
    mean = SLOPE * x + 0.3 * w + RHO * first_error
    y = mean + spread * own_error

    truth = {"coefficients": SLOPE}
    if estimator == "ols":
        # The usual interval is not expected to hold with weak instruments.
        truth = {"weak": SLOPE} | (truth if strength > 0.1 else {})
    elif estimator == "bivariate_probit":
        truth["effects"] = np.mean(ndtr(SLOPE + 0.3 * w) - ndtr(0.3 * w))
    else:
        density = np.exp(-((mean / spread) ** 2) / 2) / np.sqrt(2 * np.pi)
        truth["effects"] = SLOPE * density.mean() / spread
    outcome = {"ols": y, "tobit": y.clip(0)}.get(estimator, 1 * (y > 0))
    return pd.DataFrame({"y": outcome, "x": x, "w": w, "z1": z1, "z2": z2}), truth


def _adoption(estimator: str, random: np.random.Generator) -> Drawn:
    """200 units in 5 periods, of which a fifth of the rows are missing."""
    unit, period = np.divmod(np.flatnonzero(random.random(1_000) > 0.2), 5)
    start = random.choice([0, 3, 4, 5], 200)[unit]
    x = random.normal(size=200)[unit]
    treated = (start > 0) & (period + 1 >= start)
    untreated = 0.3 * x + 0.1 * period - 0.1 * start
    index = untreated + treated * (0.4 + 0.2 * (period + 1 - start) + 0.1 * x)
    shock = np.sqrt(0.3) * random.normal(size=200)[unit] + np.sqrt(0.7) * random.normal(size=len(x))
    if estimator == "ols":
        y, effects = index + shock, index - untreated
    else:
        y, effects = 1 * (ndtr(shock) < expit(index)), expit(index) - expit(untreated)
    data = pd.DataFrame({"y": y, "x": x, "unit": unit, "period": period + 1, "start": start})
    return data, {"treatment_effects": effects[treated].mean()}


def causal_studies() -> Iterator[Causal]:
    """Each estimator with strong instruments, weak ones, and then staggered adoption."""
    strong = [(name, "instruments", 0.5) for name in ("ols", "probit", "tobit", "bivariate_probit")]
    for name, label, strength in [*strong, ("ols", "weak instruments", 0.02)]:
        model = {"outcome": "y", "regressors": ["x", "w"], "estimators": [name]}
        model |= {"endogenous": ["x"], "instruments": ["z1", "z2"]}
        model |= {"limits": {"lower": 0}} if name == "tobit" else {}
        asked = {"weak": {"type": "weak_iv"}} if name == "ols" else {"effects": {"type": "effects"}}
        spec = {"models": {"m": model}, "quantities": asked}
        yield Causal(name, label, spec, partial(_endogenous, name, strength))
    for name, comparison in ("ols", "not_yet"), ("ols", "never"), ("logit", "not_yet"):
        model = {"outcome": "y", "regressors": ["x"], "estimators": [name]}
        model["treatment"] = {"start": "start", "comparison": comparison}
        spec = {"data": {"panel": "unit", "time": "period"}, "models": {"m": model}}
        yield Causal(name, f"staggered, {comparison}", spec, partial(_adoption, name))
