"""The normal distribution, exact far into its tails.

phi is the standard normal density, and Phi its distribution function (SciPy's `ndtr`).
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import erfcx, ndtr

from regbook.arrays import Floats, Numbers
from regbook.design.response import Response
from regbook.model.jet import Jet

LOG_ROOT_TWO_PI = 0.5 * float(np.log(2 * np.pi))
FAR_TAIL = -10.0
LEAST_MASS = 1e-300  # keeps a log finite, in rows that are then redone as the far tail


def density(z: Floats) -> Floats:
    """phi(z)."""
    return np.exp(-0.5 * z * z - LOG_ROOT_TWO_PI)


def cdf(z: Floats) -> Jet:
    """Phi(z), as a function of z."""
    slope = density(z)
    return Jet.of_one(ndtr(z), slope, -z * slope)


def log_cdf(z: Floats) -> Jet:
    """log Phi(z), as a function of z. Its slope is the inverse Mills ratio, phi / Phi."""
    mass = np.maximum(ndtr(z), LEAST_MASS)
    value = np.log(mass)
    mills = density(z) / mass

    # Far in the lower tail, both come from the slower Phi(z) = erfcx(-z / √2) exp(-z^2 / 2) / 2.
    far = z < FAR_TAIL
    if far.any():
        scaled = erfcx(z[far] * -np.sqrt(0.5))
        value[far] = np.log(0.5 * scaled) - 0.5 * z[far] ** 2
        mills[far] = np.sqrt(2 / np.pi) / scaled

    # mills + z is positive, but for rounding.
    curvature = -mills * np.maximum(mills + z, 0)
    return Jet.of_one(value, mills, curvature)


def log_between(a: Floats, b: Floats) -> Jet:
    """log (Phi(b) - Phi(a)), as a function of the finite ends a < b."""
    # The ends are reflected so that the difference is between small numbers.
    near = np.minimum(b, -a)
    far = np.minimum(a, -b)
    value = np.log(ndtr(near) - ndtr(far))
    remote = near < FAR_TAIL
    if remote.any():
        value[remote] = _log_difference(near[remote], far[remote])

    log_divisor = value + LOG_ROOT_TWO_PI
    at_a = np.exp(-0.5 * a * a - log_divisor)  # phi(a) over the mass
    at_b = np.exp(-0.5 * b * b - log_divisor)
    mixed = at_a * at_b
    return Jet(value, (-at_a, at_b), ((at_a * (a - at_a), mixed), (mixed, -at_b * (b + at_b))))


def _log_difference(near: Floats, far: Floats) -> Floats:
    """log (Phi(near) - Phi(far)), even where both underflow."""
    log_near = log_cdf(near).value
    return log_near + np.log(-np.expm1(log_cdf(far).value - log_near))


def of_standardized(g: Jet, z: Floats, precision: Floats) -> Jet:
    """g(z) at z = (y - mu) / sigma, as a function of (mu, log sigma).

    `g` comes as a function of z, and `precision` is 1 / sigma.
    """
    slope = g.first[0]
    curvature = g.second[0][0]
    mixed = curvature * z + slope  # d(z g') / dz
    return _in_mu_and_s(
        g.value,
        mu=-slope * precision,
        s=-slope * z,
        mu_mu=curvature * precision**2,
        mu_s=mixed * precision,
        s_s=mixed * z,
    )


def log_density(y: Floats, eta: Sequence[Floats]) -> Jet:
    """log phi(z) - log sigma at z = (y - mu) / sigma, as a function of eta = (mu, log sigma)."""
    mu = eta[0]
    log_sigma = eta[1]
    precision = np.exp(-log_sigma)
    z = (y - mu) * precision
    square = z * z
    slope = z * precision
    return _in_mu_and_s(
        -0.5 * square - (log_sigma + LOG_ROOT_TWO_PI),
        mu=slope,
        s=square - 1,
        mu_mu=np.broadcast_to(-precision * precision, z.shape),
        mu_s=-2 * slope,
        s_s=-2 * square,
    )


def _in_mu_and_s(
    value: Numbers, *, mu: Numbers, s: Numbers, mu_mu: Numbers, mu_s: Numbers, s_s: Numbers
) -> Jet:
    """A function of mu and s = log sigma. Each keyword says in what its derivative is taken."""
    return Jet(value, (mu, s), ((mu_mu, mu_s), (mu_s, s_s)))


class _End(NamedTuple):
    """One limit of a window."""

    sign: float  # 1 for the lower, -1 for the upper
    limit: Numbers
    z: Floats  # (limit - mu) / sigma


class Window:
    """y* ~ N(mu, sigma^2) between a row's limits L and U, as functions of eta = (mu, log sigma).

    With a and b the standardized limits, the chance of the window is P = Phi(b) - Phi(a). All
    derivatives are polynomials in M_k = a^k phi(a) - b^k phi(b), or in m_k = M_k / P.
    """

    def __init__(self, response: Response, eta: Sequence[Floats]) -> None:
        self.mu = eta[0]
        self.sigma = np.exp(eta[1])
        self.ends: list[_End] = []
        if response.has_lower:
            self.ends.append(self._end(1.0, response.lower))
        if response.has_upper:
            self.ends.append(self._end(-1.0, response.upper))

    def _end(self, sign: float, limit: Numbers) -> _End:
        return _End(sign, limit, z=(limit - self.mu) / self.sigma)

    def _tails(self) -> tuple[Floats, Floats | None]:
        """The points with P = Phi(near) - Phi(far). With one limit there is no far one.

        They are reflected so that the difference is between small numbers.
        """
        if len(self.ends) == 1:
            end = self.ends[0]
            return -end.sign * end.z, None
        lower, upper = self.ends
        near = np.minimum(upper.z, -lower.z)
        far = np.minimum(lower.z, -upper.z)
        return near, far

    @cached_property
    def _mass(self) -> Floats:
        """P."""
        near, far = self._tails()
        if far is None:
            return ndtr(near)
        return ndtr(near) - ndtr(far)

    @cached_property
    def _log_mass(self) -> Numbers:
        """log P, even where P underflows."""
        near, far = self._tails()
        return log_cdf(near).value if far is None else _log_difference(near, far)

    def _moments(self, count: int, log_divisor: Numbers = 0.0) -> list[Floats]:
        """M_0 to M_(count - 1), each divided by exp(log_divisor). With log P, they are the m_k."""
        log_constant = LOG_ROOT_TWO_PI + log_divisor
        terms = []  # each end's part of M_k
        for end in self.ends:
            terms.append(end.sign * np.exp(-0.5 * end.z * end.z - log_constant))

        moments = [sum(terms[1:], start=terms[0])]
        while len(moments) < count:
            for place, end in enumerate(self.ends):
                terms[place] = terms[place] * end.z
            moments.append(sum(terms[1:], start=terms[0]))
        return moments

    def probability(self) -> Jet:
        """P = Pr(L < y* < U)."""
        m0, m1, m2, m3 = self._moments(4)
        return _in_mu_and_s(
            self._mass,
            mu=m0 / self.sigma,
            s=m1,
            mu_mu=m1 / self.sigma**2,
            mu_s=(m2 - m0) / self.sigma,
            s_s=m3 - m1,
        )

    def log_probability(self) -> Jet:
        """log P."""
        m0, m1, m2, m3 = self._moments(4, self._log_mass)
        return _in_mu_and_s(
            self._log_mass,
            mu=m0 / self.sigma,
            s=m1,
            mu_mu=(m1 - m0 * m0) / self.sigma**2,
            mu_s=(m2 - m0 - m0 * m1) / self.sigma,
            s_s=m3 - m1 - m1 * m1,
        )

    def censored_mean(self) -> Jet:
        """The mean of y* censored at the limits: E[y] = L Phi(a) + U Phi(-b) + mu P + sigma M_0."""
        m0, m1, m2 = self._moments(3)
        at_limits: Numbers = 0.0
        for end in self.ends:
            if np.any(end.limit):  # the usual limit, zero, adds nothing
                at_limits = at_limits + end.limit * ndtr(end.sign * end.z)
        return _in_mu_and_s(
            at_limits + self.mu * self._mass + self.sigma * m0,
            mu=self._mass,
            s=self.sigma * m0,
            mu_mu=m0 / self.sigma,
            mu_s=m1,
            s_s=self.sigma * (m0 + m2),
        )

    def conditional_mean(self) -> Jet:
        """The mean within the limits: E[y | L < y* < U] = mu + sigma m_0."""
        m0, m1, m2, m3, m4 = self._moments(5, self._log_mass)
        m0_mu = m1 - m0 * m0  # sigma d m_0 / d mu
        m0_s = m2 - m0 * m1  # d m_0 / d log sigma
        m1_s = m3 - m1 - m1 * m1  # d m_1 / d log sigma
        spread = m0 + m0_s  # d (sigma m_0) / d sigma
        return _in_mu_and_s(
            self.mu + self.sigma * m0,
            mu=1 + m0_mu,
            s=self.sigma * spread,
            mu_mu=(m0_s - m0 - 2 * m0 * m0_mu) / self.sigma,
            mu_s=m1_s - 2 * m0 * m0_s,
            s_s=self.sigma * (spread + m0_s * (1 - m1) + m4 - m2 * (2 + m1) - m0 * m1_s),
        )
