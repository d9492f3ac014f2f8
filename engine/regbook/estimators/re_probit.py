"""Probit with a normal random effect for each unit."""

from functools import partial

from regbook.arrays import Floats
from regbook.estimators.probit import NORMAL
from regbook.model.estimator import Estimator
from regbook.model.jet import Jet
from regbook.model.panel.quadrature import Latent
from regbook.model.panel.random_effects import fit_random_effects
from regbook.results.records import Label, Traits


def _third(y: Floats, eta: Floats, loglik: Jet) -> Floats:
    """From l'' = -l' (l' + eta)."""
    return -loglik.second[0][0] * (eta + 2 * loglik.first[0]) - loglik.first[0]


NORMAL_ERROR = Latent(NORMAL, _third, variance=1.0, mixture=((1.0, 1.0),))

RE_PROBIT = Estimator(
    "re_probit",
    "RE probit",
    "Random-effects probit: maximum likelihood with a normal effect for each unit, by adaptive Gauss-Hermite "
    "quadrature. Probabilities and their effects have the unit effect integrated out.",
    "event",
    partial(fit_random_effects, NORMAL_ERROR),
    traits=Traits(
        "Random-effects probit",
        parameters={"(sigma_u)": "σᵤ", "(rho)": "ρ"},
        statistics={"rho_chi2": Label("Test of ρ = 0, χ²", by_default=True)},
    ),
    needs_panel=True,
)
