"""Logit and probit with a normal random effect for each unit."""

from functools import partial

import numpy as np

from regbook.arrays import Floats
from regbook.estimators.logit import LOGISTIC
from regbook.estimators.probit import NORMAL
from regbook.model.estimator import Estimator
from regbook.model.jet import Jet
from regbook.model.panel.quadrature import Latent
from regbook.model.panel.random_effects import fit_random_effects
from regbook.results.records import Label, Traits


def _logistic_third(y: Floats, eta: Floats, loglik: Jet) -> Floats:
    """l'' (1 - 2p), where p = y - l'."""
    return np.multiply(loglik.second[0][0], 1 - 2 * (y - loglik.first[0]))


def _normal_third(y: Floats, eta: Floats, loglik: Jet) -> Floats:
    """From l'' = -l' (l' + eta)."""
    return -loglik.second[0][0] * (eta + 2 * loglik.first[0]) - loglik.first[0]


def _logistic_as_normals() -> tuple[tuple[float, float], ...]:
    """The logistic distribution as a mixture of normals: each one's share and variance.

    It is normal with the standard deviation 2K, where K has Kolmogorov's distribution (Andrews and
    Mallows 1974). The trapezoid rule in log K is as accurate at any sigma, unlike a rule in the
    unit's effect.
    """
    k = 0.22 * np.exp(0.14 * np.arange(23))
    j = np.arange(1, 40)[:, None]
    shares = k * k * ((-1.0) ** (j - 1) * j * j * np.exp(-2 * j * j * k * k)).sum(axis=0)
    return tuple(zip((shares / shares.sum()).tolist(), (4 * k * k).tolist(), strict=True))


LOGISTIC_ERROR = Latent(LOGISTIC, _logistic_third, np.pi**2 / 3, _logistic_as_normals())
NORMAL_ERROR = Latent(NORMAL, _normal_third, variance=1.0, mixture=((1.0, 1.0),))


def _estimator(name: str, error: Latent) -> Estimator:
    return Estimator(
        f"re_{name}",
        f"RE {name}",
        f"Random-effects {name}: maximum likelihood with a normal effect for each unit, by "
        "adaptive Gauss-Hermite quadrature. Probabilities and their effects have the unit effect "
        "integrated out.",
        "event",
        partial(fit_random_effects, error),
        Traits(
            f"Random-effects {name}",
            parameters={"(sigma_u)": "σᵤ", "(rho)": "ρ"},
            statistics={"rho_chi2": Label("Test of ρ = 0, χ²", by_default=True)},
        ),
        needs_panel=True,
        logistic=error is LOGISTIC_ERROR,
    )


RE_LOGIT = _estimator("logit", LOGISTIC_ERROR)
RE_PROBIT = _estimator("probit", NORMAL_ERROR)
