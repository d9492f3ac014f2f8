"""The estimators with several indices, against likelihoods that are retyped from the manual.

Each case draws its own data, and all derivatives are numerical.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, gammaln, ndtr, softmax
from scipy.stats import norm

import regbook

UNITS, PERIODS = 60, 5
NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(120)


def columns(data):
    return np.column_stack([data.x, data.d, data.x * data.d, np.ones(len(data))])


def ordered(cdf, b, data):
    index = columns(data)[:, :3] @ b[:3]
    return np.diff(cdf(np.r_[-np.inf, b[3:], np.inf] - index[:, None]))


def multinomial(b, data):
    return softmax(columns(data) @ np.r_[np.zeros(4), b].reshape(-1, 4).T, axis=1)


def of_chosen(chances):
    return lambda b, data: np.log(chances(b, data)[np.arange(len(data)), data.grade])


def tobit_loglik(y, mu, sigma):
    return np.where(y > 0, norm.logpdf(y, mu, sigma), norm.logcdf(-mu / sigma))


def tobit_mean(mu, sigma):
    return mu * ndtr(mu / sigma) + sigma * norm.pdf(mu / sigma)


def interval_loglik(b, data):
    mu = columns(data) @ b[:4]
    mass = ndtr((data.high.fillna(np.inf) - mu) / b[4]) - ndtr(
        (data.low.fillna(-np.inf) - mu) / b[4]
    )
    exact = data.low == data.high
    return np.log(np.where(exact, norm.pdf(data.low, mu, b[4]), mass))


def two_part_loglik(b, data):
    eta, first = columns(data) @ b[:4], columns(data) @ b[4:]
    positive = norm.logcdf(first) - data.amount * np.exp(-eta) - eta
    return np.where(data.amount > 0, positive, norm.logcdf(-first))


def re_tobit_loglik(b, data):
    """A unit's log likelihood, shared equally among its rows."""
    mu = (columns(data) @ b[:4])[:, None] + b[4] * NODES
    by_row = tobit_loglik(data.amount.to_numpy()[:, None], mu, b[5])
    by_unit = np.exp(by_row.reshape(UNITS, PERIODS, -1).sum(axis=1)) @ NODE_WEIGHTS
    return np.repeat(np.log(by_unit / NODE_WEIGHTS.sum()) / PERIODS, PERIODS)


def rate(b, data):
    return data.years * np.exp(columns(data) @ b[:4])


def spread(g, data):
    return np.exp(g[0] * data.x + g[1] * data.z)


def standardized(b, data):
    return columns(data) @ b[:4] / spread(b[4:], data)


@dataclass
class Family:
    """`loglik` and `predict` take the first `size` coefficients, as they are shown."""

    estimator: str
    keys: dict
    size: int
    loglik: Callable
    scale: str
    predict: Callable


def of_categories(estimator, size, chances):
    return Family(estimator, {"outcome": "grade"}, size, of_chosen(chances), "probability", chances)


AMOUNT = {"outcome": "amount", "limits": {"lower": 0}}
FAMILIES = [
    of_categories("ordered_logit", 6, lambda b, data: ordered(expit, b, data)),
    of_categories("ordered_probit", 6, lambda b, data: ordered(ndtr, b, data)),
    of_categories("multinomial_logit", 12, multinomial),
    Family(
        "poisson",
        {"outcome": "amount", "exposure": "years"},
        4,
        lambda b, data: (
            data.amount * np.log(rate(b, data)) - rate(b, data) - gammaln(data.amount + 1)
        ),
        "mean",
        rate,
    ),
    Family(
        "interval",
        {"bounds": ["low", "high"]},
        5,
        interval_loglik,
        "mean",
        lambda b, data: columns(data) @ b[:4],
    ),
    Family(
        "two_part",
        AMOUNT,
        8,
        two_part_loglik,
        "mean",
        lambda b, data: np.exp(columns(data) @ b[:4]) * ndtr(columns(data) @ b[4:]),
    ),
    Family(
        "re_tobit",
        AMOUNT,
        6,
        re_tobit_loglik,
        "mean",
        lambda b, data: tobit_mean(columns(data) @ b[:4], np.hypot(b[4], b[5])),
    ),
    Family(
        "probit",
        AMOUNT | {"variance": ["x", "z"]},
        6,
        lambda b, data: norm.logcdf(np.sign(data.amount - 1e-12) * standardized(b, data)),
        "probability",
        lambda b, data: ndtr(standardized(b, data)),
    ),
    Family(
        "tobit",
        AMOUNT | {"variance": ["x", "z"]},
        7,
        lambda b, data: tobit_loglik(
            data.amount, columns(data) @ b[:4], b[6] * spread(b[4:], data)
        ),
        "mean",
        lambda b, data: tobit_mean(columns(data) @ b[:4], b[6] * spread(b[4:], data)),
    ),
]


def draw(random):
    rows = UNITS * PERIODS
    unit = np.arange(rows) // PERIODS
    data = pd.DataFrame(
        {"unit": unit, "x": random.normal(1, 1, rows), "z": random.uniform(1, 3, rows)}
    )
    data["d"] = random.integers(2, size=rows)
    data["years"] = random.uniform(0.5, 2, rows)
    data["w"] = random.uniform(0.5, 2, UNITS)[unit]
    latent = 0.6 * data.x - 0.5 * data.d + 0.7 * random.normal(size=UNITS)[unit]
    latent += random.normal(size=rows)
    data["grade"] = np.digitize(latent, [-0.6, 0.3, 1.2])
    data["amount"] = latent.clip(lower=0)
    is_exact = random.random(rows) < 0.2
    data["low"] = np.array([np.nan, -0.6, 0.3, 1.2])[data.grade]
    data["high"] = np.array([-0.6, 0.3, 1.2, np.nan])[data.grade]
    data.loc[is_exact, "low"] = data.loc[is_exact, "high"] = latent[is_exact]
    return data


def derivatives(function, at, step=1e-4):
    shifts = step * np.eye(len(at))
    return np.stack([np.subtract(function(at + h), function(at - h)) for h in shifts], -1) / (
        2 * step
    )


def averages(family, b, data, weights):
    """By category: the slope of x, the change in d, and the prediction."""

    def mean(**values):
        return np.atleast_1d(np.average(family.predict(b, data.assign(**values)), 0, weights))

    slope = (mean(x=data.x + 1e-4) - mean(x=data.x - 1e-4)) / 2e-4
    return np.r_[np.column_stack([slope, mean(d=1) - mean(d=0)]).ravel(), mean()]


def fitted(family, data, keys):
    model = {"regressors": ["x", "d", "x:d"], "estimators": [family.estimator]}
    spec = {
        "data": {"panel": "unit"} if family.estimator == "re_tobit" else None,
        "models": {"m": model | family.keys | keys},
        "quantities": {
            "effects": {"type": "effects", "scale": family.scale, "of": ["x", "d"]},
            "level": {"type": "predictions", "scale": family.scale},
        },
    }
    return regbook.run(spec, data=data, threads=1).estimates


@pytest.mark.parametrize("kind", ["robust", "weighted clusters"])
@pytest.mark.parametrize("place", range(len(FAMILIES)), ids=lambda at: FAMILIES[at].estimator)
def test_regbook_agrees_with_the_retyped_likelihood(place, kind):
    family = FAMILIES[place]
    data = draw(np.random.default_rng([place, len(kind)]))
    keys, weights = {}, np.ones(len(data))
    if kind != "robust":
        keys, weights = {"se": {"cluster": "unit"}, "weights": {"sampling": "w"}}, data.w.to_numpy()
    found = fitted(family, data, keys)
    coefficients = found[found.quantity == "coefficients"][: family.size]
    b = coefficients.estimate.to_numpy()

    def scores(at):
        return weights[:, None] * derivatives(lambda each: family.loglik(each, data), at)

    bread = np.linalg.inv(-derivatives(lambda at: scores(at).sum(axis=0), b, 2e-4))
    sums = scores(b)
    assert_allclose(bread @ sums.sum(axis=0), 0, atol=1e-6)  # b is the maximum
    if keys or family.estimator == "re_tobit":
        sums = sums.reshape(UNITS, PERIODS, -1).sum(axis=1)
    covariance = bread @ sums.T @ sums @ bread.T * len(sums) / (len(sums) - 1)
    assert_allclose(coefficients.se, np.sqrt(covariance.diagonal()), rtol=1e-4)

    shown = found[found.quantity.isin(["effects", "level"])]
    jacobian = derivatives(lambda at: averages(family, at, data, weights), b)
    assert_allclose(shown.estimate, averages(family, b, data, weights), atol=1e-7)
    assert_allclose(shown.se, np.sqrt((jacobian @ covariance @ jacobian.T).diagonal()), rtol=1e-4)
    if family.estimator != "two_part":
        (loglik,) = found[found.term == "loglik"].estimate
        assert loglik == pytest.approx(weights @ family.loglik(b, data), rel=1e-9)
