"""Each estimator's outcome, likelihood and scales. All take complex numbers, for derivatives."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, loggamma, ndtr


def logistic(index):
    return 1 / (1 + np.exp(-index))


def normal_density(value):
    return np.exp(-(value**2) / 2) / np.sqrt(2 * np.pi)


@dataclass(frozen=True)
class Family:
    """`limits` holds the model's `lower` and `upper`, where it has them."""

    limits: dict

    is_linear = False
    is_count = False
    has_sigma = False  # a scalar parameter, estimated by its log
    scalar = "(sigma)"

    def outcome(self, y):
        """By default an event: with limits, being strictly inside them."""
        if not self.limits:
            return y
        return 1.0 * ((y > self.lower) & (y < self.upper))

    def sides(self, y):
        """+1 or -1 in the rows whose likelihood rises for ever as the index goes that way."""
        return 2 * y - 1

    def scale(self, name, index, log_sigma):
        if name == "index":
            return index
        probability = self.probability(index)
        return probability / self.probability(-index) if name == "odds" else probability

    def limit(self, name, side):
        """A scale's value as the index goes to plus or minus infinity."""
        ends = {"probability": (0, 1), "odds": (0, np.inf)}.get(name, (-np.inf, np.inf))
        return ends[side > 0]

    @property
    def lower(self):
        return self.limits.get("lower", -np.inf)

    @property
    def upper(self):
        return self.limits.get("upper", np.inf)


class LinearProbability(Family):
    is_linear = True

    def sides(self, y):
        return np.zeros(len(y))

    def loglik(self, y, index, log_sigma):
        return -((y - index) ** 2) / 2

    def scale(self, name, index, log_sigma):
        return index


class LeastSquares(LinearProbability):
    def outcome(self, y):
        return y.clip(self.lower, self.upper)


class Logit(Family):
    probability = staticmethod(logistic)

    def loglik(self, y, index, log_sigma):
        return -np.log(1 + np.exp(-(2 * y - 1) * index))


class Probit(Family):
    probability = staticmethod(ndtr)

    def loglik(self, y, index, log_sigma):
        return log_ndtr((2 * y - 1) * index)


class Tobit(Family):
    has_sigma = True

    def outcome(self, y):
        return y.clip(self.lower, self.upper)

    def sides(self, y):
        return 1.0 * (y == self.upper) - (y == self.lower)

    def loglik(self, y, index, log_sigma):
        residual = (y - index) / np.exp(log_sigma)
        inside = -(residual**2) / 2 - log_sigma - np.log(2 * np.pi) / 2
        side = self.sides(y)
        return np.where(side == 0, inside, log_ndtr(-side * residual))

    def scale(self, name, index, log_sigma):
        if name == "index":
            return index
        sigma = np.exp(log_sigma)
        below = above = at_limits = pull = 0
        if "lower" in self.limits:
            below = ndtr((self.lower - index) / sigma)
            at_limits += self.lower * below
            pull += normal_density((self.lower - index) / sigma)
        if "upper" in self.limits:
            above = ndtr((index - self.upper) / sigma)
            at_limits += self.upper * above
            pull -= normal_density((self.upper - index) / sigma)
        inside = 1 - below - above
        return {
            "probability": inside,
            "conditional_mean": index + sigma * pull / inside,
            "mean": at_limits + inside * index + sigma * pull,
        }[name]

    def limit(self, name, side):
        end = self.upper if side > 0 else self.lower
        if name == "probability":
            return float(np.isinf(end))
        return side * np.inf if name == "index" else end


class Poisson(Family):
    is_count = True

    def sides(self, y):
        return -1.0 * (y == 0)

    def loglik(self, y, index, log_alpha):
        return y * index - np.exp(index) - loggamma(y + 1)

    def scale(self, name, index, log_alpha):
        if name == "probability":
            return 1 - np.exp(self.loglik(0, index, log_alpha))
        return index if name == "index" else np.exp(index)

    def limit(self, name, side):
        return (0, np.inf)[side > 0] if name == "mean" else super().limit(name, side)


class NegativeBinomial(Poisson):
    has_sigma = True
    scalar = "(alpha)"

    def loglik(self, y, index, log_alpha):
        size = np.exp(-log_alpha)
        ways = loggamma(y + size) - loggamma(size) - loggamma(y + 1)
        log_odds = index + log_alpha
        return ways + y * log_odds - (y + size) * np.log(1 + np.exp(log_odds))


FAMILIES = {
    "ols": LeastSquares,
    "lpm": LinearProbability,
    "logit": Logit,
    "probit": Probit,
    "tobit": Tobit,
    "poisson": Poisson,
    "negative_binomial": NegativeBinomial,
}
