"""The likelihood of a binary outcome with a normal effect for each unit, by adaptive Gauss-Hermite quadrature.

A unit's likelihood is the integral of exp g(v), with g(v) = sum_t l(y_t, eta_t + sigma v) + log phi(v). Its nodes are
v_q = mode + width x_q, at the mode of g and with width = (-g'')^-1/2 there (Liu and Pierce 1994). They are placed anew
in each evaluation, so the result depends on the parameters alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from regbook.arrays import Floats
from regbook.model.binary import Link
from regbook.model.jet import Jet

FARTHEST_NODE = 50.0  # exp(-x^2 / 4) underflows soon after
MOST_MODE_STEPS = 100


@dataclass(frozen=True)
class Latent:
    """The error of one row."""

    link: Link
    third: Callable[
        [Floats, Floats, Jet], Floats
    ]  # d3 l / d eta3, from y, eta and the link's log likelihood there
    variance: float
    mixture: tuple[
        tuple[float, float], ...
    ]  # the error as a mixture of centred normals: each one's share and variance


@cache
def hermite(count: int) -> tuple[Floats, Floats]:
    """Nodes x and log weights for the integral of f(x) / sqrt(2 pi), where f is near a normal density times a constant.

    The weights are 1 / sum_k psi_k(x)^2 over the orthonormal Hermite functions, which stay finite at any count.
    """
    roots = np.sqrt(np.arange(count))
    x = np.linalg.eigvalsh(np.diag(roots[1:], -1))
    x = x[np.abs(x) < FARTHEST_NODE]
    before, psi, squares = np.zeros_like(x), np.exp(-x * x / 4), np.zeros_like(x)
    for k in range(count):
        squares += psi * psi
        before, psi = psi, (x * psi - roots[k] * before) / np.sqrt(k + 1)
    return x, -np.log(squares)


class Integral:
    """Units of one length. Arrays are (units, periods, nodes), less the axes along which they do not vary."""

    def __init__(self, latent: Latent, y: Floats, eta: Floats, sigma: float, nodes: int) -> None:
        self.latent, self.y, self.eta, self.sigma = latent, y, eta, sigma
        self.mode = self._find_modes()
        self.peak = latent.link.loglik(y, eta + sigma * self.mode)
        self.width = (1 - sigma**2 * _over_periods(self.peak.second[0][0])) ** -0.5
        self.x, log_weights = hermite(nodes)
        self.v = self.mode + self.width * self.x
        jet = latent.link.loglik(y[:, :, None], eta[:, :, None] + sigma * self.v[:, None])
        self.slopes, self.bends = np.asarray(jet.first[0]), np.asarray(jet.second[0][0])
        heights = np.ones(y.shape[1]) @ np.asarray(jet.value) - self.v * self.v / 2 + log_weights
        highest = heights.max(axis=1, keepdims=True)
        masses = np.exp(heights - highest)
        mass = masses.sum(axis=1, keepdims=True)
        self.posterior, self.logliks = masses / mass, (highest + np.log(mass * self.width))[:, 0]

    def _find_modes(self) -> Floats:
        """Newton's method, with long steps cut to their logarithm, which keeps it from overshooting."""
        mode, sigma = np.zeros((len(self.y), 1)), self.sigma
        for _ in range(MOST_MODE_STEPS):
            jet = self.latent.link.loglik(self.y, self.eta + sigma * mode)
            precision = 1 - sigma**2 * _over_periods(jet.second[0][0])
            step = (sigma * _over_periods(jet.first[0]) - mode) / precision
            reach = np.abs(sigma * step) + 1e-300
            mode += step * (np.log1p(reach) / reach)
            if not (step * step * precision).max() > 1e-6:
                break
        return mode

    @cached_property
    def summed_slopes(self) -> Floats:
        return np.ones(self.y.shape[1]) @ self.slopes

    @cached_property
    def _pulls(self) -> tuple[Floats, Floats]:
        """The log likelihood's derivatives in the mode and in log width, which an exact rule would not feel."""
        pull = self.posterior * (self.sigma * self.summed_slopes - self.v)
        return pull.sum(axis=1, keepdims=True), 1 + self.width * (pull @ self.x)[:, None]

    @property
    def defects(self) -> Floats:
        return np.hypot(self._pulls[0] * self.width, self._pulls[1])[:, 0]

    def scores(self) -> tuple[Floats, Floats]:
        """Each row's part in the derivatives in eta and in sigma: posterior means of l' and l' v, and the pull of the
        nodes' own motion. That pull is as small as the rule's error, but a line search needs the exact gradient."""
        sigma, mode, width, posterior = self.sigma, self.mode, self.width, self.posterior
        means = self.slopes @ np.stack([posterior, posterior * self.v], axis=2)
        first, second = self.peak.first[0], self.peak.second[0][0]
        third = self.latent.third(self.y, self.eta + sigma * mode, self.peak)
        per_bend = width**2 / 2 * self._pulls[1]  # through the width, per unit of g''
        per_tilt = width**2 * (self._pulls[0] + per_bend * sigma**3 * _over_periods(third))  # of g'
        in_eta = sigma * (per_tilt * second + per_bend * sigma * third)
        in_sigma = in_eta * mode + per_tilt * first + 2 * sigma * per_bend * second
        return means[:, :, 0] + in_eta, means[:, :, 1] + in_sigma

    def information(self, z: Floats, weights: Floats) -> Floats:
        """The posterior mean of the information given v, less the posterior variance of the score given v (Louis 1982).

        `z` is (p, units, periods), and sigma is the last of the p + 1 parameters.
        """
        shares, flat = self.posterior * weights[:, None], z.reshape(len(z), -1)
        powers = np.stack([shares, shares * self.v, shares * self.v * self.v], axis=2)
        plain, once, twice = (self.bends @ powers).reshape(-1, 3).T
        mixed = (flat @ once)[:, None]
        given = -np.block([[(flat * plain) @ flat.T, mixed], [mixed.T, twice.sum()]])
        scores = np.empty((len(z) + 1, *self.v.shape))
        np.matmul(z.transpose(1, 0, 2), self.slopes, out=scores[:-1].transpose(1, 0, 2))
        np.multiply(self.summed_slopes, self.v, out=scores[-1])
        scores *= np.sqrt(shares)
        means = np.einsum("puq,uq->pu", scores, np.sqrt(self.posterior))
        roots = scores.reshape(len(scores), -1)
        return given - roots @ roots.T + means @ means.T


def _over_periods(values: Floats | float) -> Floats:
    values = np.asarray(values)
    return values @ np.ones((values.shape[1], 1))
