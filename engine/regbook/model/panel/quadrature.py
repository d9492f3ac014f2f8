"""Adaptive Gauss-Hermite quadrature, for a binary outcome with a normal effect for each unit.

With l a row's log likelihood, a unit's likelihood is the integral of exp g(v), where

    g(v) = sum_t l(y_t, eta_t + sigma v) + log phi(v).

Its nodes are v_q = mode + width x_q, at the mode of g and with width = (-g'')^-1/2 there (Liu and
Pierce 1994). They are placed anew in each evaluation, so the result depends on the parameters
alone.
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
MODE_TOLERANCE = 1e-6  # of the last step squared, in widths
LEAST_REACH = 1e-300  # keeps a step of zero from being divided by zero


@dataclass(frozen=True)
class Latent:
    """The distribution of one row's error in the latent outcome."""

    link: Link
    # d3 l / d eta3, from y, eta and the link's log likelihood there.
    third: Callable[[Floats, Floats, Jet], Floats]
    variance: float
    # The error as a mixture of centred normals: each one's share and variance.
    mixture: tuple[tuple[float, float], ...]


@cache
def hermite(count: int) -> tuple[Floats, Floats]:
    """The nodes x and log weights of the Gauss-Hermite rule with `count` nodes.

    They are for the integral of f(x) / sqrt(2 pi), where f is near a normal density times a
    constant. The weights are 1 / sum_k psi_k(x)^2 over the orthonormal Hermite functions, which
    stay finite at any count.
    """
    # The nodes are the eigenvalues of the recurrence's tridiagonal matrix.
    roots = np.sqrt(np.arange(count))
    x = np.linalg.eigvalsh(np.diag(roots[1:], -1))
    x = x[np.abs(x) < FARTHEST_NODE]

    previous_psi = np.zeros_like(x)
    psi = np.exp(-x * x / 4)
    squares = np.zeros_like(x)
    for k in range(count):
        squares += psi * psi
        next_psi = (x * psi - roots[k] * previous_psi) / np.sqrt(k + 1)
        previous_psi = psi
        psi = next_psi
    return x, -np.log(squares)


class Integral:
    """The likelihoods of some units of one length, from y and eta of shape (units, periods).

    Attributes:
        mode, width: where each unit's nodes are centred, and their spread, (units, 1).
        peak: l and its derivatives at the mode, (units, periods).
        x: the standard nodes, (nodes,).
        v: each unit's nodes, (units, nodes).
        slopes, bends: l' and l'' at each node, (units, periods, nodes).
        posterior: each node's share of its unit's likelihood, (units, nodes).
        logliks: each unit's log likelihood, (units,).
    """

    def __init__(self, latent: Latent, y: Floats, eta: Floats, sigma: float, nodes: int) -> None:
        self.latent = latent
        self.y = y
        self.eta = eta
        self.sigma = sigma

        # Place the nodes.
        self.mode = self._find_modes()
        self.peak = latent.link.loglik(y, eta + sigma * self.mode)
        self.width = self._precision(self.peak) ** -0.5
        self.x, log_weights = hermite(nodes)
        self.v = self.mode + self.width * self.x

        # Evaluate g there.
        at_nodes = latent.link.loglik(y[:, :, None], eta[:, :, None] + sigma * self.v[:, None])
        self.slopes = np.asarray(at_nodes.first[0])
        self.bends = np.asarray(at_nodes.second[0][0])
        loglik_given_v = np.ones(y.shape[1]) @ np.asarray(at_nodes.value)
        log_masses = loglik_given_v - self.v * self.v / 2 + log_weights

        # Add up, relative to the largest mass, so that the sum cannot underflow.
        largest = log_masses.max(axis=1, keepdims=True)
        masses = np.exp(log_masses - largest)
        total_mass = masses.sum(axis=1, keepdims=True)
        self.posterior = masses / total_mass
        self.logliks = (largest + np.log(total_mass * self.width))[:, 0]

    def _precision(self, loglik: Jet) -> Floats:
        """-g''(v), (units, 1), from the rows' log likelihoods at v."""
        return 1 - self.sigma**2 * _over_periods(loglik.second[0][0])

    def _find_modes(self) -> Floats:
        """The mode of each unit's g, (units, 1), by Newton's method."""
        mode = np.zeros((len(self.y), 1))
        for _ in range(MOST_MODE_STEPS):
            loglik = self.latent.link.loglik(self.y, self.eta + self.sigma * mode)
            slope = self.sigma * _over_periods(loglik.first[0]) - mode
            precision = self._precision(loglik)
            step = slope / precision

            # Long steps are cut to their logarithm, which keeps them from overshooting.
            reach = np.abs(self.sigma * step) + LEAST_REACH
            mode += step * (np.log1p(reach) / reach)

            still_moving = (step * step * precision).max() > MODE_TOLERANCE
            if not still_moving:  # a NaN stops it too
                break
        return mode

    @cached_property
    def summed_slopes(self) -> Floats:
        """sum_t l' at each node, (units, nodes)."""
        return np.ones(self.y.shape[1]) @ self.slopes

    @cached_property
    def _pulls(self) -> tuple[Floats, Floats]:
        """The log likelihood's derivatives in the mode and in log width, (units, 1) each.

        An exact rule would feel neither.
        """
        slope_of_g = self.sigma * self.summed_slopes - self.v
        weighted = self.posterior * slope_of_g
        on_mode = weighted.sum(axis=1, keepdims=True)
        on_width = 1 + self.width * (weighted @ self.x)[:, None]
        return on_mode, on_width

    @property
    def defects(self) -> Floats:
        """A gauge of the rule's error, (units,): how much the result depends on where nodes lie."""
        on_mode, on_width = self._pulls
        return np.hypot(on_mode * self.width, on_width)[:, 0]

    def scores(self) -> tuple[Floats, Floats]:
        """Each row's part in its unit's derivatives in eta and in sigma, (units, periods) each.

        They are the posterior means of l' and l' v, plus the pull of the nodes' own motion. That
        pull is as small as the rule's error, but a line search needs the exact gradient.
        """
        means = self.slopes @ np.stack([self.posterior, self.posterior * self.v], axis=2)
        motion_in_eta, motion_in_sigma = self._through_the_nodes()
        in_eta = means[:, :, 0] + motion_in_eta
        in_sigma = means[:, :, 1] + motion_in_sigma
        return in_eta, in_sigma

    def _through_the_nodes(self) -> tuple[Floats, Floats]:
        """The derivatives in eta and in sigma that come from moving the mode and the width."""
        sigma = self.sigma
        first = self.peak.first[0]
        second = self.peak.second[0][0]
        third = self.latent.third(self.y, self.eta + sigma * self.mode, self.peak)

        # A change in g'' at the mode moves the width. One in g' moves the mode, and so g'' too.
        on_mode, on_width = self._pulls
        per_bend = self.width**2 / 2 * on_width  # per unit of g''
        per_tilt = self.width**2 * (on_mode + per_bend * sigma**3 * _over_periods(third))  # of g'

        in_eta = sigma * (per_tilt * second + per_bend * sigma * third)
        in_sigma = in_eta * self.mode + per_tilt * first + 2 * sigma * per_bend * second
        return in_eta, in_sigma

    def information(self, z: Floats, weights: Floats) -> Floats:
        """The units' weighted information, (p + 1, p + 1), with sigma as the last parameter.

        It is the posterior mean of the information given v, less the posterior variance of the
        score given v (Louis 1982). `z` is the regressors, (p, units, periods).
        """
        shares = self.posterior * weights[:, None]
        given_v = self._information_given_v(z, shares)

        # The scores given v, (p + 1, units, nodes), times the root of each node's share.
        scores = np.empty((len(z) + 1, *self.v.shape))
        np.matmul(z.transpose(1, 0, 2), self.slopes, out=scores[:-1].transpose(1, 0, 2))
        np.multiply(self.summed_slopes, self.v, out=scores[-1])
        scores *= np.sqrt(shares)

        # Their variance is E[s s'] - E[s] E[s]'.
        by_node = scores.reshape(len(scores), -1)
        means = np.einsum("puq,uq->pu", scores, np.sqrt(self.posterior))
        return given_v - by_node @ by_node.T + means @ means.T

    def _information_given_v(self, z: Floats, shares: Floats) -> Floats:
        """-sum l'' (z, v) (z, v)' over rows and nodes: given v, sigma is the coefficient of v."""
        powers_of_v = np.stack([shares, shares * self.v, shares * self.v * self.v], axis=2)
        bend, bend_v, bend_v_squared = (self.bends @ powers_of_v).reshape(-1, 3).T  # by row

        columns = z.reshape(len(z), -1)
        theta_theta = (columns * bend) @ columns.T
        theta_sigma = (columns @ bend_v)[:, None]
        sigma_sigma = bend_v_squared.sum()
        return -np.block([[theta_theta, theta_sigma], [theta_sigma.T, sigma_sigma]])


def _over_periods(values: Floats | float) -> Floats:
    """Sums (units, periods) to (units, 1)."""
    values = np.asarray(values)
    return values @ np.ones((values.shape[1], 1))
