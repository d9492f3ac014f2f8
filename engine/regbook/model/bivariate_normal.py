"""The log of the bivariate normal distribution function, with its derivatives."""

import numpy as np
from scipy.special import log_ndtr, logsumexp, ndtr, owens_t, roots_laguerre

from regbook.arrays import Floats
from regbook.model.jet import Jet, symmetric
from regbook.model.normal import LOG_ROOT_TWO_PI

SMALL = 1e-7  # of the margins; Owen's formula is a difference, and keeps nine digits that far
NODES = 48


def log_cdf(h: Floats, k: Floats, rho: Floats) -> Jet:
    """log Phi2(h, k; rho), as a function of (h, k, rho)."""
    spread = np.sqrt(1 - rho * rho)
    k_given_h = (k - rho * h) / spread
    h_given_k = (h - rho * k) / spread
    value = _log_probability(h, k, rho, spread)

    # The first derivatives of Phi2, each over Phi2. That in rho is the density.
    in_h = np.exp(_log_density(h) + log_ndtr(k_given_h) - value)
    in_k = np.exp(_log_density(k) + log_ndtr(h_given_k) - value)
    in_rho = np.exp(_log_density(h) + _log_density(k_given_h) - value) / spread

    rho_rho = (rho + h_given_k * k_given_h) / spread**2
    lower = [
        [-(h + in_h) * in_h - rho * in_rho],
        [in_rho - in_h * in_k, -(k + in_k) * in_k - rho * in_rho],
        [
            -(h_given_k / spread + in_h) * in_rho,
            -(k_given_h / spread + in_k) * in_rho,
            (rho_rho - in_rho) * in_rho,
        ],
    ]
    return Jet(value, (in_h, in_k, in_rho), symmetric(lower))


def _log_density(z: Floats) -> Floats:
    return -0.5 * z * z - LOG_ROOT_TWO_PI


def _log_probability(h: Floats, k: Floats, rho: Floats, spread: Floats) -> Floats:
    """Owen's (1956) formula, and quadrature far in the tail."""
    h, k = np.where(h == 0, 1e-100, h), np.where(k == 0, 1e-100, k)  # it divides by both
    margins = (ndtr(h) + ndtr(k)) / 2
    probability = (
        margins
        - owens_t(h, (k - rho * h) / (h * spread))
        - owens_t(k, (h - rho * k) / (k * spread))
        - 0.5 * (h * k < 0)
    )
    is_far = probability <= SMALL * margins
    value = np.log(np.where(is_far, 1.0, probability))
    far = np.flatnonzero(is_far)
    if len(far):
        value[far] = _in_tail(np.minimum(h, k)[far], np.maximum(h, k)[far], rho[far], spread[far])
    return value


def _in_tail(low: Floats, high: Floats, rho: Floats, spread: Floats) -> Floats:
    """The integral of phi(x) Phi((high - rho x) / spread) up to `low`, in logs.

    The integrand falls off about exponentially from there, which suits Laguerre's rule.
    """

    def log_integrand(x: Floats) -> Floats:
        return _log_density(x) + log_ndtr((high - rho * x) / spread)

    given = (high - rho * low) / spread
    mills = np.exp(_log_density(given) - log_ndtr(given))
    rate = np.maximum(-low - rho / spread * mills, 1.0)
    nodes, weights = (each[:, None] for each in roots_laguerre(NODES))
    terms = log_integrand(low - nodes / rate) + nodes + np.log(weights)
    return np.asarray(logsumexp(terms, axis=0) - np.log(rate))
