"""Logit."""

from functools import partial

import numpy as np

from regbook.arrays import Floats
from regbook.estimators.fixed_effects import fit_event
from regbook.model.binary import Link
from regbook.model.estimator import Estimator
from regbook.model.jet import Jet

TRY_FIRTH = "The `firth` estimator gives finite ones."
FLOOR = -700.0  # exp overflows beyond


def _cdf(z: Floats) -> Jet:
    against = np.exp(-np.maximum(z, FLOOR))
    p = 1 / (1 + against)
    q = against * p
    slope = p * q
    return Jet.of_one(p, slope, slope * (q - p))


def _log_cdf(z: Floats) -> Jet:
    bounded = np.maximum(z, FLOOR)
    against = np.exp(-bounded)
    minus_p = -1 / (1 + against)
    q = -against * minus_p
    return Jet.of_one(z - bounded - np.log1p(against), q, minus_p * q)


LOGISTIC = Link.symmetric(_cdf, _log_cdf, lambda p: float(np.log(p) - np.log1p(-p)), TRY_FIRTH)

LOGIT = Estimator(
    "logit",
    "Logit",
    "Logit: maximum likelihood, with a logistic probability of the event.",
    "event",
    partial(fit_event, LOGISTIC, "logit"),
    expected_information=True,
    absorbs=True,
    logistic=True,
)
