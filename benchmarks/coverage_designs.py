"""The simulated studies of `interval_coverage.py`, each with the truth about it.

Every estimator gets data from its own model. A unit's rows share a shock through a normal copula,
which leaves each row's own distribution as the model says.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr, ndtri, softmax
from scipy.stats import nbinom, poisson

COEFFICIENTS = {"x": 0.6, "d": 0.5, "female": -0.3}
INTERCEPT = -0.2
SELECTION_CORRELATION = 0.4
LINEAR_PROBABILITY_SLOPE = 0.1
NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(20)

Rows = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Family:
    """How an outcome follows from a row's index and its standard normal shock."""

    outcome: Callable[[np.ndarray, np.ndarray], np.ndarray]
    scale: str  # of the averages; empty where the estimator has none
    mean: Rows  # on that scale, given the index
    slope: float = 1.0  # of the estimator's own index in ours
    keys: dict = field(default_factory=dict)
    category: str = ""  # the one that `mean` is the chance of


def _event(chance: Rows, slope: float = 1.0) -> Family:
    return Family(lambda index, e: 1 * (ndtr(e) < chance(index)), "probability", chance, slope)


def _share(mean: Rows) -> Family:
    """The mean is right, and the spread is less than an event's."""

    def outcome(index: np.ndarray, shock: np.ndarray) -> np.ndarray:
        return (mean(index) + (ndtr(shock) < mean(index))) / 2

    return Family(outcome, "mean", mean)


def _integrated(chance: Rows) -> Rows:
    return lambda index: chance(index[:, None] + NODES) @ NODE_WEIGHTS / NODE_WEIGHTS.sum()


def _mills(index: np.ndarray) -> np.ndarray:
    return np.exp(-(index**2) / 2) / np.sqrt(2 * np.pi) / ndtr(index)


def _truncated(index: np.ndarray, shock: np.ndarray) -> np.ndarray:
    return index - ndtri(ndtr(shock) * ndtr(index))


def _ordered(cdf: Rows) -> Family:
    """Three levels, with cuts at -0.5 and 0.5."""

    def outcome(index: np.ndarray, shock: np.ndarray) -> np.ndarray:
        return 1 * (ndtr(shock) < cdf(index + 0.5)) + (ndtr(shock) < cdf(index - 0.5))

    return Family(outcome, "probability", lambda index: cdf(index - 0.5), category="2")


def _choices(index: np.ndarray) -> np.ndarray:
    return softmax(np.outer([0, 1, -0.5], index), axis=0)


def _chosen(index: np.ndarray, shock: np.ndarray) -> np.ndarray:
    return (ndtr(shock) > _choices(index).cumsum(axis=0)[:2]).sum(axis=0)


def _two_part(index: np.ndarray, shock: np.ndarray) -> np.ndarray:
    """An exponential amount, with the chance of a probit."""
    return np.exp(index) * np.maximum(-np.log(ndtr(shock) / ndtr(index)), 0)


def _spread(index: np.ndarray) -> np.ndarray:
    """A standard deviation that is 1 where all the regressors are 0."""
    return np.exp(0.3 * (index - INTERCEPT))


def _censored_mean(index: np.ndarray, sigma: np.ndarray | float) -> np.ndarray:
    return ndtr(index / sigma) * (index + sigma * _mills(index / sigma))


_AMOUNT = Family(np.add, "mean", lambda index: index)
_CENSORED = Family(
    lambda index, shock: np.maximum(index + shock, 0),
    "mean",
    lambda index: ndtr(index) * (index + _mills(index)),
    keys={"limits": {"lower": 0}},
)
_SELECTION = {"selection": {"outcome": "selected", "regressors": ["x", "instrument"]}}
_SELECTED = Family(np.add, "mean", lambda index: index, keys=_SELECTION)
FAMILIES = {
    "ols": _AMOUNT,
    "lpm": _event(lambda index: 0.5 + LINEAR_PROBABILITY_SLOPE * index, LINEAR_PROBABILITY_SLOPE),
    "logit": _event(expit),
    "probit": _event(ndtr),
    "cloglog": _event(lambda index: 1 - np.exp(-np.exp(index))),
    "firth": _event(expit),
    "fractional_logit": _share(expit),
    "fractional_probit": _share(ndtr),
    "tobit": _CENSORED,
    "hurdle": _CENSORED,
    "truncated": Family(
        _truncated, "conditional_mean", lambda i: i + _mills(i), keys={"limits": {"lower": 0}}
    ),
    "heckman": _SELECTED,
    "heckman_twostep": _SELECTED,
    "logit_bc": _event(expit),
    "probit_bc": _event(ndtr),
    "conditional_logit": Family(_event(expit).outcome, "", expit),
    "re_logit": Family(_event(expit).outcome, "probability", _integrated(expit)),
    "re_probit": Family(_event(ndtr).outcome, "probability", _integrated(ndtr)),
    "re_tobit": replace(_CENSORED, mean=lambda index: _censored_mean(index, np.sqrt(2))),
    "ordered_logit": _ordered(expit),
    "ordered_probit": _ordered(ndtr),
    "multinomial_logit": Family(_chosen, "probability", lambda i: _choices(i)[1], category="1"),
    "poisson": Family(lambda i, e: poisson.ppf(ndtr(e), np.exp(i)), "mean", np.exp),
    "negative_binomial": Family(lambda i, e: nbinom.ppf(ndtr(e), 1, expit(-i)), "mean", np.exp),
    "interval": replace(_AMOUNT, keys={"outcome": [], "bounds": ["floor", "ceiling"]}),
    "two_part": replace(_CENSORED, outcome=_two_part, mean=lambda i: ndtr(i) * np.exp(i)),
}
HETEROSKEDASTIC = {
    "probit": _event(lambda index: ndtr(index / _spread(index))),
    "tobit": replace(
        _CENSORED,
        outcome=lambda index, shock: np.maximum(index + _spread(index) * shock, 0),
        mean=lambda index: _censored_mean(index, _spread(index)),
    ),
}


@dataclass(frozen=True)
class Study:
    """One estimator on one shape of panel. `keys` are the model's own."""

    estimator: str
    label: str
    keys: dict
    units: int = 30
    periods: int = 20
    shared: float = 0.0  # the share of a shock's variance that a unit's rows have in common
    shared_in_period: float = 0.0
    unit_effects: bool = False
    singletons: float = 0.0  # the share of units that have one row
    women: float = 0.5  # the share of units in the group of `by`
    level: float = 0.0  # added to the index; below zero, events are rare

    @property
    def family(self) -> Family:
        return (HETEROSKEDASTIC if "variance" in self.keys else FAMILIES)[self.estimator]

    @property
    def has_random_effects(self) -> bool:
        return self.estimator.startswith("re_")

    @property
    def has_fixed_effects(self) -> bool:
        return self.unit_effects and not self.has_random_effects

    @property
    def regressors(self) -> list[str]:
        return ["x", "d"] if self.has_fixed_effects else ["x", "d", "female"]

    def draw(self, random: np.random.Generator, times: int = 1) -> pd.DataFrame:
        """A data set, or one with so many times the units. `effect` is each unit's true effect."""
        units = self.units * times
        unit, period = np.divmod(np.arange(units * self.periods), self.periods)
        rows = len(unit)
        data = pd.DataFrame({"unit": unit, "period": period})
        effect = 0.8 * random.normal(size=units)[unit] * self.has_fixed_effects
        data["effect"] = effect
        data["x"] = (
            random.uniform(-1, 1, rows) + random.uniform(-0.5, 0.5, units)[unit] + effect / 4
        )
        data["d"] = 1 * (random.random(rows) < random.uniform(0.2, 0.8, units)[unit])
        data["female"] = 1 * (unit % self.units < self.women * self.units)
        data["weight"] = random.uniform(0.5, 2, rows)
        data["instrument"] = random.normal(size=rows)

        shock = self._shock(random, unit, period)
        index = self.index(data) + random.normal(size=units)[unit] * self.has_random_effects
        data["y"] = self.family.outcome(index, shock)
        if "bounds" in self.family.keys:
            data["floor"], data["ceiling"] = np.floor(data.y), np.ceil(data.y)
        if "selection" in self.family.keys:
            own = np.sqrt(1 - SELECTION_CORRELATION**2) * self._shock(random, unit, period)
            pull = 0.5 + 0.3 * data.x + data.instrument + SELECTION_CORRELATION * shock + own
            data["selected"] = 1 * (pull > 0)
            data["y"] = data.y.where(pull > 0)
        is_singleton = random.random(units) < self.singletons
        return data[~is_singleton[unit] | (period == 0)]

    def index(self, data: pd.DataFrame | dict) -> np.ndarray:
        terms = sum(slope * np.asarray(data[name]) for name, slope in COEFFICIENTS.items())
        return INTERCEPT + self.level + terms + np.asarray(data["effect"])

    def _shock(
        self, random: np.random.Generator, unit: np.ndarray, period: np.ndarray
    ) -> np.ndarray:
        own = 1 - self.shared - self.shared_in_period
        return (
            np.sqrt(own) * random.normal(size=len(unit))
            + np.sqrt(self.shared) * random.normal(size=unit.max() + 1)[unit]
            + np.sqrt(self.shared_in_period) * random.normal(size=self.periods)[period]
        )


def studies() -> list[Study]:
    """Every estimator, then every kind of error, then the panels that strain fixed effects."""
    return [*_estimators(), *_errors(), *_panels()]


BY_UNIT = {"se": {"cluster": "unit"}}
ABSORBED = {"absorb": ["unit"], **BY_UNIT}


def _estimators() -> list[Study]:
    pooled = ["ols", "lpm", "logit", "probit", "cloglog", "firth", "fractional_logit"]
    pooled += ["fractional_probit", "tobit", "truncated", "hurdle", "heckman"]
    pooled += ["ordered_logit", "ordered_probit", "multinomial_logit", "poisson"]
    pooled += ["negative_binomial", "interval", "two_part"]
    varying = {"variance": list(COEFFICIENTS)}
    in_panels = ["conditional_logit", "re_logit", "re_probit", "re_tobit"]
    return [
        *(Study(name, "30 clusters", BY_UNIT, shared=0.2) for name in pooled),
        *(Study(name, "a variance equation", varying, 100) for name in HETEROSKEDASTIC),
        Study("heckman_twostep", "classical", {"se": "classical"}),
        *(Study(name, "100 × 4", {}, 100, 4, unit_effects=True) for name in in_panels),
    ]


def _errors() -> list[Study]:
    two_way = {"se": {"cluster": ["unit", "period"]}}
    bootstrap = {"se": {"bootstrap": 49, "cluster": "unit"}}
    wild = {"se": {"wild": 399, "cluster": "unit"}}
    return [
        *(Study("ols", rule, {"se": rule}, 30, 5) for rule in ("classical", "hc2", "hc3")),
        *(Study(name, "robust", {"se": "robust"}) for name in ("lpm", "logit", "tobit")),
        Study("probit", "classical", {"se": "classical"}),
        Study("logit", "robust, rare event", {"se": "robust"}, 50, 20, level=logit(0.04)),
        Study("logit", "sampling weights", {"weights": {"sampling": "weight"}}),
        Study("ols", "30 × 30 clusters", two_way, 30, 30, shared=0.2, shared_in_period=0.1),
        Study("logit", "30 × 30 clusters", two_way, 30, 30, shared=0.2, shared_in_period=0.1),
        Study("ols", "jackknife, 12 clusters", {"se": {"jackknife": "unit"}}, 12, 30, shared=0.2),
        *(Study(name, "wild, 12 clusters", wild, 12, 30, shared=0.2) for name in ("ols", "logit")),
        Study("ols", "cluster bootstrap", bootstrap, 50, 10, shared=0.2),
    ]


def _panels() -> list[Study]:
    def panel(estimator, label, units, periods, keys=ABSORBED, **shape) -> Study:
        label = f"{units} × {periods}, {label}"
        return Study(estimator, label, keys, units, periods, unit_effects=True, **shape)

    dummies = {"controls": ["factor(unit)"], **BY_UNIT}
    two_effects = ABSORBED | {"absorb": ["unit", "period"]}
    return [
        panel("ols", "absorbed", 30, 10),
        panel("ols", "dummies", 30, 10, dummies),
        panel("lpm", "half singletons", 200, 3, singletons=0.5),
        panel("ols", "a group of 4 units", 40, 5, women=0.1),
        panel("ols", "a group of 6 units", 60, 5, women=0.1),
        panel("logit", "a group of 12 units", 120, 8, women=0.1),
        panel("logit", "absorbed", 500, 2),
        panel("logit", "half singletons", 300, 4, singletons=0.5),
        panel("logit", "rare event", 500, 6, level=-2.5),
        panel("probit", "two effects", 100, 8, two_effects),
        panel("poisson", "absorbed", 100, 4),
        panel("logit_bc", "absorbed", 300, 5),
        panel("probit_bc", "two effects", 100, 10, two_effects),
    ]
