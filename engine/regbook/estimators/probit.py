"""Probit."""

from functools import partial

from scipy.special import ndtri

from regbook.model import normal
from regbook.model.binary import Link, fit_binary
from regbook.model.estimator import Estimator
from regbook.results.records import Label, Traits

NORMAL = Link.symmetric(normal.cdf, normal.log_cdf, lambda p: float(ndtri(p)))

PROBIT = Estimator(
    "probit",
    "Probit",
    "Probit: maximum likelihood, with a normal probability of the event.",
    "event",
    partial(fit_binary, NORMAL),
    traits=Traits(
        checks={
            "tobit_check": Label(
                "Tobit coefficients over σ, beside probit coefficients",
                note="If one equation governs both the event and the amount, as Tobit assumes, the two are close.",
            )
        }
    ),
    expected_information=True,
    absorbs=True,
)
