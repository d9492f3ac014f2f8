"""The complementary log-log model: p = 1 - exp(-exp(eta))."""

from functools import partial

import numpy as np

from regbook.arrays import Floats
from regbook.estimators.logit import TRY_FIRTH
from regbook.estimators.fixed_effects import fit_event
from regbook.model.binary import Link
from regbook.model.estimator import Estimator
from regbook.model.jet import Jet

BOUND = 700.0  # exp overflows beyond


def _probability(eta: Floats) -> Jet:
    hazard = np.exp(np.minimum(eta, BOUND))
    slope = hazard * np.exp(-hazard)
    return Jet.of_one(-np.expm1(-hazard), slope, slope * (1 - hazard))


def _loglik(y: Floats, eta: Floats) -> Jet:
    """With h = exp(eta): -h without the event; with it log(1 - exp(-h)), whose slope is r = h / (exp(h) - 1)."""
    bounded = np.clip(eta, -BOUND, BOUND)
    hazard = np.exp(bounded)
    capped = np.minimum(hazard, BOUND)
    p = -np.expm1(-capped)
    r = capped * np.exp(-capped) / p
    survival = (y - 1) * hazard
    value = y * (np.log(p) + np.minimum(eta - bounded, 0)) + survival
    return Jet.of_one(value, y * r + survival, y * r * np.minimum(1 - capped - r, 0) + survival)


EXTREME_VALUE = Link(_probability, _loglik, lambda p: float(np.log(-np.log1p(-p))), TRY_FIRTH)

CLOGLOG = Estimator(
    "cloglog",
    "Cloglog",
    "Complementary log-log: maximum likelihood, with the probability of the event 1 − exp(−exp(index)).",
    "event",
    partial(fit_event, EXTREME_VALUE, "cloglog"),
    expected_information=True,
    absorbs=True,
)
