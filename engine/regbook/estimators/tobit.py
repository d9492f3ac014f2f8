"""Tobit: a normal outcome, censored at one limit or two. Its indices are mu and log sigma."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regbook.arrays import Floats
from regbook.design.design import Design
from regbook.design.matrix import Matrix
from regbook.design.response import Response
from regbook.errors import NoEstimateError
from regbook.estimators.probit import TOBIT_CHECK
from regbook.model import normal
from regbook.model.coefficients import slopes
from regbook.model.estimates import POSITIVE, Estimates
from regbook.model.estimator import Check, Estimator
from regbook.model.fit import Equation, Fit, SmallSample, Statistics
from regbook.model.jet import Jet, RowFunction, linear_index
from regbook.model.likelihood import IndexLikelihood, likelihood_statistics
from regbook.model.linear import least_squares
from regbook.model.newton import Solver, maximize
from regbook.model.separation.finding import Problem, solve_without_separated
from regbook.results.records import Traits
from regbook.spec.defaults import has_tobit_check

FAR = 1e6  # sigmas; the conditional mean nears its limit only as one over the distance
LEAST_SIGMA = 1e-7  # of the outcome's range: what storing it as float32 can leave


def loglik(response: Response, eta: Sequence[Floats]) -> Jet:
    """log phi(z) - log sigma inside, log Phi(z) at the lower limit, log Phi(-z) at the upper; z = (y - mu) / sigma."""
    precision = np.exp(-eta[1])
    z = (response.y - eta[0]) * precision
    value, slope, curvature = (
        -0.5 * z * z - (eta[1] + normal.LOG_ROOT_TWO_PI),
        -z,
        np.full_like(z, -1.0),
    )
    sides = response.sides
    censored = np.flatnonzero(sides != 0)
    sign = -sides[censored]
    tail = normal.log_cdf(sign * z[censored])
    value[censored], slope[censored], curvature[censored] = (
        tail.value,
        sign * tail.first[0],
        tail.second[0][0],
    )
    jet = normal.of_standardized(Jet.of_one(value, slope, curvature), z, precision)
    return Jet(value, (jet.first[0], jet.first[1] + (np.abs(sides) - 1)), jet.second)


def _odds(response: Response, eta: Sequence[Floats]) -> Jet:
    log_p = normal.Window(response, eta).log_probability()
    odds = 1 / np.expm1(-log_p.value)
    slope = odds * (1 + odds)
    return Jet.of_one(odds, slope, slope * (1 + 2 * odds)).of(log_p)


def _conditional_mean(response: Response, eta: Sequence[Floats]) -> Jet:
    """So far beyond a limit that the formula has no digits left, it is that limit."""
    jet = normal.Window(response, eta).conditional_mean()
    nearest = np.clip(eta[0], response.lower, response.upper)
    far = np.abs(eta[0] - nearest) > FAR / 10 * np.exp(eta[1])
    return jet.constant_where(far, nearest) if far.any() else jet


SCALES: dict[str, RowFunction] = {
    "probability": lambda response, eta: normal.Window(response, eta).probability(),
    "mean": lambda response, eta: normal.Window(response, eta).censored_mean(),
    "conditional_mean": _conditional_mean,
    "odds": _odds,
    "index": linear_index,
}


def normal_start(design: Design) -> Floats:
    """Least squares, and the log of its residual standard deviation."""
    parameters, _, residuals = least_squares(design)
    return np.append(parameters, 0.5 * np.log(design.mean(residuals * residuals)))


PROBLEM = Problem(
    sides=lambda design: design.response.sides,
    likelihood=lambda design: IndexLikelihood.on(
        design, loglik, design.regressors, design.constant
    ),
    start=normal_start,
)


def _fit(whole: Design, solve: Solver) -> Fit:
    solution = solve_without_separated(whole, PROBLEM, solve)
    design, optimum = solution.design, solution.optimum
    sigma, separation = np.exp(optimum.parameters[-1]), solution.separation
    if sigma < LEAST_SIGMA * np.ptp(design.response.y):
        raise NoEstimateError("The regressors fit the outcome exactly, so sigma is zero.")
    return Fit(
        design,
        [Equation(design.regressors), Equation.parameter(design, {"(sigma)": POSITIVE})],
        optimum.parameters,
        optimum.information,
        scores=lambda rows: solution.likelihood.jet(optimum.parameters, rows).first,
        scales=SCALES,
        statistics=lambda: _statistics(design, optimum.loglik),
        small_sample=SmallSample(df=design.n - (design.regressors.matrix.width - 1)),
        separation=separation and replace(separation, far=FAR * sigma),
        notes=solution.notes,
    )


def _as_probit(fit: Fit) -> Estimates:
    """beta / sigma, with the sign of the probit on being inside the one limit."""
    found, log_sigma = slopes(fit), fit.spans[1].start
    sign = 1 if fit.design.response.has_lower else -1
    factor = sign * np.exp(-fit.parameters[log_sigma])
    values, jacobian = factor * found.values, factor * found.jacobian
    jacobian[:, log_sigma] = -values
    return replace(found, values=values, jacobian=jacobian)


def _sign_note(fit: Fit) -> str:
    if fit.design.response.has_lower:
        return ""
    return "Tobit's signs are reversed, since a higher index leaves the range below an upper limit."


def _statistics(design: Design, fitted: float) -> Statistics:
    columns, sides = design.regressors.matrix.width, design.response.sides
    counts = {"n_lower": design.count(sides < 0), "n_upper": design.count(sides > 0)}
    return {
        **counts,
        **likelihood_statistics(
            design, fitted, _null_loglik(design, sides), columns + 1, columns - 1
        ),
    }


def _null_loglik(design: Design, sides: Floats) -> float:
    """With no regressors, uncensored rows count only by their mean and variance, and censored ones by their limit,
    so a few weighted rows stand for all."""
    y, weight = design.response.y, np.broadcast_to(design.weighted(np.ones(1)), design.rows)
    inside = sides == 0
    mean = np.average(y[inside], weights=weight[inside])
    spread = np.sqrt(np.average((y[inside] - mean) ** 2, weights=weight[inside]))
    rows = [
        (
            np.array([mean - spread, mean + spread]),
            np.full(2, weight[inside].sum() / 2),
            np.zeros(2),
        )
    ]
    for side, limit in (-1, design.response.lower), (1, design.response.upper):
        if (at := sides == side).any():
            fixed = isinstance(limit, float)
            values, weights = (
                (np.array([limit]), weight[at].sum(keepdims=True)) if fixed else (y[at], weight[at])
            )
            rows.append((values, weights, np.full(len(values), side)))
    values, weights, ends = map(np.concatenate, zip(*rows, strict=True))
    response = Response(
        values, np.where(ends < 0, values, -np.inf), np.where(ends > 0, values, np.inf)
    )
    ones = Matrix(np.ones((1, len(values))))
    centre = np.average(values, weights=weights)
    start = np.array([centre, 0.5 * np.log(np.average((values - centre) ** 2, weights=weights))])
    optimum = maximize(IndexLikelihood(loglik, response, [ones, ones], weights), start)
    return optimum.loglik if optimum.converged else np.nan


TOBIT = Estimator(
    "tobit",
    "Tobit",
    "Tobit: maximum likelihood for a normal outcome that is censored at its limits.",
    "censored",
    _fit,
    Traits(at_limits="censored", parameters={"(sigma)": "σ"}, checks=TOBIT_CHECK),
    checks={"tobit_check": Check(has_tobit_check, _as_probit, _sign_note)},
)
