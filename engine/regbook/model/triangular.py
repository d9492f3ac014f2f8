"""A latent outcome and its endogenous regressors, with jointly normal errors.

    y* = x'b + u,    E_k = z'pi_k + v_k.

The errors are taken one after another, so that any values of the parameters give a valid
covariance matrix:

    e_k = v_k - sum_{j<k} c_kj v_j       independent, with the standard deviations s_k
    u = sigma (sum_k r_k e_k / s_k) + a remainder, with the standard deviation sigma prod sech t_k
    r_k = tanh t_k prod_{j<k} sech t_j

With one endogenous regressor, t is atanh rho and s is the first stage's standard deviation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations
from operator import add

import numpy as np

from regbook.arrays import Floats, Numbers
from regbook.model import normal
from regbook.model.jet import Jet


def tanh(t: Jet) -> Jet:
    """A correlation, from its atanh."""
    value = np.tanh(t.value)
    slope = np.cosh(t.value) ** -2.0
    return Jet.of_one(value, slope, -2 * value * slope).of(t)


def _log_sech(t: Jet) -> Jet:
    cosh = np.cosh(t.value)
    return Jet.of_one(-np.log(cosh), -np.tanh(t.value), -(cosh**-2.0)).of(t)


def _atanh(rho: Jet) -> Jet:
    slope = 1 / (1 - rho.value * rho.value)
    return Jet.of_one(np.arctanh(rho.value), slope, 2 * rho.value * slope * slope).of(rho)


@dataclass(frozen=True)
class Triangular:
    """The places of the indices: x'b, each z'pi, any log sigma, then t, log s and c."""

    count: int  # of endogenous columns
    has_sigma: bool  # else it is 1, as in a probit

    @property
    def first_scalar(self) -> int:
        """The place of the first index that is the same in all rows."""
        return 1 + self.count

    @property
    def correlations(self) -> range:
        """The places of t."""
        start = self.first_scalar + self.has_sigma
        return range(start, start + self.count)

    @property
    def spreads(self) -> range:
        """The places of log s."""
        return range(self.correlations.stop, self.correlations.stop + self.count)

    @cached_property
    def loadings(self) -> dict[tuple[int, int], int]:
        """The place of c_kj, by (j, k)."""
        pairs = combinations(range(self.count), 2)
        return {pair: place for place, pair in enumerate(pairs, self.spreads.stop)}

    @property
    def indices(self) -> int:
        """How many there are."""
        return self.spreads.stop + len(self.loadings)

    def at(self, eta: Sequence[Floats]) -> "Errors":
        """The model at some rows' indices."""
        scalars = [each[0] for each in eta[self.first_scalar :]]
        return Errors(self, [*eta[: self.first_scalar], *scalars])


class Errors:
    """The distribution of the errors, as functions of all the indices."""

    def __init__(self, model: Triangular, eta: Sequence[Floats]) -> None:
        self.model = model
        self.index = [Jet.index(eta, place) for place in range(len(eta))]
        self.zero = self.index[-1].times(0.0)
        self.log_sigma = self.index[model.first_scalar] if model.has_sigma else self.zero

        self.shares: list[Jet] = []  # r
        log_left = self.zero  # of u's standard deviation, the share that e does not explain
        for place in model.correlations:
            self.shares.append(tanh(self.index[place]) * log_left.exp())
            log_left = log_left + _log_sech(self.index[place])
        self.log_remainder = self.log_sigma + log_left

    def innovations(self, endogenous: Floats) -> list[Jet]:
        """e, from the rows' endogenous columns."""
        errors = []
        for k, observed in enumerate(endogenous):
            fitted = self.index[1 + k]
            errors.append(Jet.of_one(observed - fitted.value, -1.0, 0.0).of(fitted))
        innovations = list(errors)
        for (j, k), place in self.model.loadings.items():
            innovations[k] = innovations[k] - self.index[place] * errors[j]
        return innovations

    def conditional_mean(self, innovations: Sequence[Jet]) -> Jet:
        """The mean of y* given the first stages' errors."""
        mean = self.index[0]
        for share, place, error in zip(self.shares, self.model.spreads, innovations, strict=True):
            mean = mean + share * (self.log_sigma - self.index[place]).exp() * error
        return mean

    def log_density(self, innovations: Sequence[Jet]) -> Jet:
        """That of the first stages' errors."""
        parts = []
        for place, error in zip(self.model.spreads, innovations, strict=True):
            log_spread = self.index[place]
            centre: Numbers = 0.0
            density = normal.log_density(centre, (error.value, log_spread.value))  # type: ignore[arg-type]
            parts.append(density.of(error, log_spread))
        return reduce(add, parts)

    def first_stage_moments(self) -> list[tuple[Jet, Jet]]:
        """For each v_k, its log standard deviation and the atanh of its correlation with u."""
        count = self.model.count
        weights = [[self.zero] * count for _ in range(count)]  # [k][j]: of e_j / s_j in v_k
        for k, place in enumerate(self.model.spreads):
            weights[k][k] = self.index[place].exp()
            for earlier in range(k):
                loading = self.index[self.model.loadings[earlier, k]]
                for j in range(earlier + 1):
                    weights[k][j] = weights[k][j] + loading * weights[earlier][j]

        moments = []
        for own in weights:
            log_spread = reduce(add, (each * each for each in own)).log().times(0.5)
            covariance = reduce(add, (a * b for a, b in zip(own, self.shares, strict=True)))
            moments.append((log_spread, _atanh(covariance * log_spread.times(-1.0).exp())))
        return moments
