"""The normal distribution, exact far into its tails."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import erfcx, ndtr

from regbook.arrays import Floats, Numbers
from regbook.design.response import Response
from regbook.model.jet import Jet

LOG_ROOT_TWO_PI = 0.5 * float(np.log(2 * np.pi))
FAR_TAIL = -10.0


def density(z: Floats) -> Floats:
    return np.exp(-0.5 * z * z - LOG_ROOT_TWO_PI)


def cdf(z: Floats) -> Jet:
    slope = density(z)
    return Jet.of_one(ndtr(z), slope, -z * slope)


def log_cdf(z: Floats) -> Jet:
    """log Phi(z) and its slope, the Mills ratio phi / Phi.

    Far in the lower tail both come from the slower Phi(z) = erfcx(-z / sqrt 2) exp(-z^2 / 2) / 2.
    """
    mass = np.maximum(ndtr(z), 1e-300)
    value, mills = np.log(mass), density(z) / mass
    if (far := z < FAR_TAIL).any():
        scaled = erfcx(z[far] * -np.sqrt(0.5))
        value[far], mills[far] = (
            np.log(0.5 * scaled) - 0.5 * z[far] ** 2,
            np.sqrt(2 / np.pi) / scaled,
        )
    return Jet.of_one(value, mills, -mills * np.maximum(mills + z, 0))


def of_standardized(g: Jet, z: Floats, precision: Floats) -> Jet:
    """g(z) at z = (y - mu) / sigma, as a function of (mu, log sigma). `precision` is 1 / sigma."""
    slope, curvature = g.first[0], g.second[0][0]
    mixed = curvature * z + slope
    cross = mixed * precision
    return Jet(
        g.value,
        (-slope * precision, -slope * z),
        ((curvature * precision**2, cross), (cross, mixed * z)),
    )


def log_density(y: Floats, eta: Sequence[Floats]) -> Jet:
    """log phi(z) - log sigma, as a function of (mu, log sigma)."""
    precision = np.exp(-eta[1])
    z = (y - eta[0]) * precision
    square, slope = z * z, z * precision
    second = (
        (np.broadcast_to(-precision * precision, z.shape), -2 * slope),
        (-2 * slope, -2 * square),
    )
    return Jet(-0.5 * square - (eta[1] + LOG_ROOT_TWO_PI), (slope, square - 1), second)


class Window:
    """y* ~ N(mu, sigma^2) between a row's limits, as functions of eta = (mu, log sigma).

    With a and b the standardized limits, all derivatives are polynomials in M_k = a^k phi(a) - b^k phi(b),
    or in m_k = M_k / P where P = Phi(b) - Phi(a).
    """

    def __init__(self, response: Response, eta: Sequence[Floats]) -> None:
        self.mu, self.sigma = eta[0], np.exp(eta[1])
        limits = (
            (1.0, response.lower, response.has_lower),
            (-1.0, response.upper, response.has_upper),
        )
        self.ends = [
            (sign, limit, (limit - self.mu) / self.sigma)
            for sign, limit, present in limits
            if present
        ]

    def _tails(self) -> tuple[Floats, Floats | None]:
        """P = Phi(near) - Phi(far), reflected so that the difference is between small numbers."""
        if len(self.ends) == 1:
            sign, _, z = self.ends[0]
            return -sign * z, None
        a, b = self.ends[0][2], self.ends[1][2]
        return np.minimum(b, -a), np.minimum(a, -b)

    @cached_property
    def _mass(self) -> Floats:
        near, far = self._tails()
        return ndtr(near) if far is None else ndtr(near) - ndtr(far)

    @cached_property
    def _log_mass(self) -> Numbers:
        near, far = self._tails()
        upper = log_cdf(near).value
        return upper if far is None else upper + np.log(-np.expm1(log_cdf(far).value - upper))

    def _moments(self, count: int, log_divisor: Numbers = 0.0) -> list[Floats]:
        powers = [
            sign * np.exp(-0.5 * z * z - (LOG_ROOT_TWO_PI + log_divisor))
            for sign, _, z in self.ends
        ]
        moments = [sum(powers[1:], powers[0])]
        for _ in range(count - 1):
            powers = [power * z for power, (_, _, z) in zip(powers, self.ends, strict=True)]
            moments.append(sum(powers[1:], powers[0]))
        return moments

    def probability(self) -> Jet:
        m0, m1, m2, m3 = self._moments(4)
        cross = (m2 - m0) / self.sigma
        return Jet(
            self._mass, (m0 / self.sigma, m1), ((m1 / self.sigma**2, cross), (cross, m3 - m1))
        )

    def log_probability(self) -> Jet:
        m0, m1, m2, m3 = self._moments(4, self._log_mass)
        cross = (m2 - m0 - m0 * m1) / self.sigma
        second = ((m1 - m0 * m0) / self.sigma**2, cross), (cross, m3 - m1 - m1 * m1)
        return Jet(self._log_mass, (m0 / self.sigma, m1), second)

    def censored_mean(self) -> Jet:
        """E[y] = L Phi(a) + U Phi(-b) + mu P + sigma M_0."""
        m0, m1, m2 = self._moments(3)
        at_limits = sum(limit * ndtr(sign * z) for sign, limit, z in self.ends if np.any(limit))
        value = at_limits + self.mu * self._mass + self.sigma * m0
        return Jet(
            value,
            (self._mass, self.sigma * m0),
            ((m0 / self.sigma, m1), (m1, self.sigma * (m0 + m2))),
        )

    def conditional_mean(self) -> Jet:
        """E[y | inside] = mu + sigma m_0."""
        m0, m1, m2, m3, m4 = self._moments(5, self._log_mass)
        m0_mu, m0_s, m1_s = m1 - m0 * m0, m2 - m0 * m1, m3 - m1 - m1 * m1
        spread = m0 + m0_s
        cross = m1_s - 2 * m0 * m0_s
        in_mu = (m0_s - m0 - 2 * m0 * m0_mu) / self.sigma
        in_s = self.sigma * (spread + m0_s * (1 - m1) + m4 - m2 * (2 + m1) - m0 * m1_s)
        return Jet(
            self.mu + self.sigma * m0,
            (1 + m0_mu, self.sigma * spread),
            ((in_mu, cross), (cross, in_s)),
        )
