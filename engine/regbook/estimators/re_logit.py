"""Logit with a normal random effect for each unit."""

from functools import partial

import numpy as np

from regbook.arrays import Floats
from regbook.estimators.logit import LOGISTIC
from regbook.model.estimator import Estimator
from regbook.model.jet import Jet
from regbook.model.panel.quadrature import Latent
from regbook.model.panel.random_effects import fit_random_effects
from regbook.results.records import Label, Traits


def _third(y: Floats, eta: Floats, loglik: Jet) -> Floats:
    """l'' (1 - 2p), where p = y - l'."""
    return np.multiply(loglik.second[0][0], 1 - 2 * (y - loglik.first[0]))


def _as_normals() -> tuple[tuple[float, float], ...]:
    """A logistic error is normal with the standard deviation 2K, where K has Kolmogorov's distribution (Andrews and
    Mallows 1974). The trapezoid rule in log K is as accurate at any sigma, unlike a rule in the unit's effect."""
    k = 0.22 * np.exp(0.14 * np.arange(23))
    j = np.arange(1, 40)[:, None]
    shares = k * k * ((-1.0) ** (j - 1) * j * j * np.exp(-2 * j * j * k * k)).sum(axis=0)
    return tuple(zip((shares / shares.sum()).tolist(), (4 * k * k).tolist(), strict=True))


LOGISTIC_ERROR = Latent(LOGISTIC, _third, variance=np.pi**2 / 3, mixture=_as_normals())

RE_LOGIT = Estimator(
    "re_logit",
    "RE logit",
    "Random-effects logit: maximum likelihood with a normal effect for each unit, by adaptive Gauss-Hermite "
    "quadrature. Probabilities and their effects have the unit effect integrated out.",
    "event",
    partial(fit_random_effects, LOGISTIC_ERROR),
    traits=Traits(
        "Random-effects logit",
        parameters={"(sigma_u)": "σᵤ", "(rho)": "ρ"},
        statistics={"rho_chi2": Label("Test of ρ = 0, χ²", by_default=True)},
    ),
    needs_panel=True,
    logistic=True,
)
