"""A number with its test and interval; and coefficients, fit statistics and joint tests."""

from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import expit, logit

NAN = np.nan

# A function, its derivative and its inverse.
LOG_ODDS = logit, lambda value: 1 / (value * (1 - value)), expit
LOGS = np.log, lambda value: 1 / value, np.exp


class Key(NamedTuple):
    sample: str
    estimator: str
    quantity: str
    term: str = ""
    at: str = ""
    by: str = ""


class Number(NamedTuple):
    estimate: float = NAN
    se: float = NAN
    p: float = NAN
    low: float = NAN
    high: float = NAN


def tested(estimate, se, df, null=0):
    """A two-sided test and a 95% interval, by t or, where `df` is NaN, by z."""
    if not se > 0:
        return Number(estimate)
    law = (stats.norm, ()) if np.isnan(df) else (stats.t, (df,))
    margin = law[0].ppf(0.975, *law[1]) * se
    p = 2 * law[0].sf(abs(estimate - null) / se, *law[1])
    return Number(estimate, se, p, estimate - margin, estimate + margin)


def tested_in_logs(estimate, se, df):
    logged = tested(np.log(estimate), se / estimate, df)
    return Number(estimate, logged.se * estimate, logged.p, np.exp(logged.low), np.exp(logged.high))


def tested_within(bounded, estimate, se, df):
    """The test stays, and the interval comes from a scale without bounds."""
    forward, slope, back = bounded
    free = tested(forward(estimate), se * slope(estimate), df)
    return tested(estimate, se, df)._replace(low=back(free.low), high=back(free.high))


def coefficients(fit, errors):
    for place, name in enumerate(fit.names):
        value = fit.parameters[place]
        se = errors.of_parameter(place)
        if name == fit.family.scalar:
            sigma = np.exp(value)
            yield [name], tested_in_logs(sigma, sigma * se, errors.df)._replace(p=NAN)
        elif name:
            unit = fit.design.units[fit.kept[place]]
            yield [name], tested(value / unit, se / unit, errors.df)


def fit_statistics(fit):
    yield ["n"], Number(fit.is_fitted.sum())
    yield ["outcome_mean"], Number(np.average(fit.y, weights=fit.design.weights))
    if not fit.family.is_linear:
        yield ["loglik"], Number(fit.loglik)


def joint_test(fit, errors, quantity):
    """Wald's test that the coefficients of some terms are zero."""
    names = [column.name for column in fit.design.columns if column.term in quantity["terms"]]
    places = [place for place, name in enumerate(fit.names) if name in names]
    if not places or not all(map(errors.can_test, places)):
        return
    block = np.ix_(places, places)
    sizes = np.linalg.eigvals(np.linalg.solve(errors.bread[block], errors.covariance[block])).real
    if sizes.min() < 1e-9 * sizes.max():
        return

    values, count = fit.parameters[places], len(places)
    chi2 = values @ np.linalg.solve(errors.covariance[block], values)
    p_of_chi2 = stats.chi2.sf(chi2, count)
    p_of_f = p_of_chi2 if np.isnan(errors.df) else stats.f.sf(chi2 / count, count, errors.df)
    yield ["chi2"], Number(chi2, p=p_of_chi2)
    yield ["f"], Number(chi2 / count, p=p_of_f)
