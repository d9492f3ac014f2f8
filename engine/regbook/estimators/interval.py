"""Interval regression: a normal outcome that is known to lie between two bounds.

Its indices are mu and log sigma, as Tobit's are.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regbook.arrays import Floats
from regbook.design.design import Design
from regbook.design.response import Bounds, Response
from regbook.errors import NoEstimateError
from regbook.estimators import tobit
from regbook.model import normal
from regbook.model.estimates import POSITIVE
from regbook.model.estimator import Estimator
from regbook.model.fit import Equation, Fit, Statistics
from regbook.model.jet import Jet, linear_index
from regbook.model.likelihood import IndexLikelihood, likelihood_statistics
from regbook.model.newton import Solver, maximize
from regbook.model.separation.finding import Problem, solve_without_separated
from regbook.results.records import Label, Traits

OPEN_END = 1e100  # sigmas: a bound that stands for none
NARROW = 1e-4  # sigmas: a width below which density times width has more digits than the difference


def loglik(response: Response, eta: Sequence[Floats]) -> Jet:
    """Each row's log likelihood, as a function of (mu, log sigma).

    With a and b the standardized bounds, it is log (Phi(b) - Phi(a)), or the log density where
    they are equal.
    """
    assert isinstance(response, Bounds)
    mu = eta[0]
    log_sigma = eta[1][:1]  # the same in all rows
    precision = np.exp(-log_sigma)
    a = np.maximum((response.low - mu) * precision, -OPEN_END)
    b = np.minimum((response.high - mu) * precision, OPEN_END)
    in_ends = normal.log_between(a, b)
    in_a, in_b = in_ends.first
    (a_a, a_b), (_, b_b) = in_ends.second

    # Each end falls by 1 / sigma with mu, and by its own size with log sigma.
    slope = in_a + in_b
    pull_on_a = a * a_a + b * a_b + in_a
    pull_on_b = a * a_b + b * b_b + in_b
    parts = [
        np.asarray(in_ends.value),
        -precision * slope,
        -(a * in_a + b * in_b),
        precision * precision * (a_a + 2 * a_b + b_b),
        precision * (pull_on_a + pull_on_b),
        a * pull_on_a + b * pull_on_b,
    ]
    widths = response.high - response.low
    exact = widths * precision < NARROW
    if exact.any():
        point = normal.log_density(response.y[exact], (mu[exact], log_sigma))
        log_widths = np.log(np.where(widths[exact] > 0, widths[exact], 1))
        of_points = (point.value + log_widths, *point.first, *point.second[0], point.second[1][1])
        for part, of_point in zip(parts, of_points, strict=True):
            part[exact] = of_point
    value, in_mu, in_s, mu_mu, mu_s, s_s = parts
    return Jet(value, (in_mu, in_s), ((mu_mu, mu_s), (mu_s, s_s)))


def _bounds(design: Design) -> Bounds:
    assert isinstance(design.response, Bounds)
    return design.response


def _start(design: Design) -> Floats:
    """Least squares on a point in each interval, with the intervals' widths added to sigma."""
    bounds = _bounds(design)
    if bounds.low.max() <= bounds.high.min():
        raise NoEstimateError(
            "One value lies within every observation’s bounds, so σ cannot be told from the "
            "slopes. Fit a probit for being above it."
        )
    start = tobit.normal_start(design)
    widths = np.nan_to_num(bounds.high - bounds.low, posinf=0)
    start[-1] = 0.5 * np.log(np.exp(2 * start[-1]) + np.median(widths) ** 2 / 12)
    return start


PROBLEM = Problem(
    sides=lambda design: design.response.sides,
    likelihood=lambda design: IndexLikelihood.on(
        design, loglik, design.regressors, design.constant
    ),
    start=_start,
    stalled="The likelihood has no maximum, as when the regressors fit all bounds and σ is 0.",
)


def _fit(whole: Design, solve: Solver) -> Fit:
    solution = solve_without_separated(whole, PROBLEM, solve)
    design = solution.design
    optimum = solution.optimum
    sigma = np.exp(optimum.parameters[-1])
    tobit.require_spread(sigma, design)
    separation = solution.separation
    return Fit(
        design,
        [Equation(design.regressors), Equation.parameter(design, {"(sigma)": POSITIVE})],
        optimum.parameters,
        optimum.information,
        scores=lambda rows: solution.likelihood.jet(optimum.parameters, rows).first,
        curvatures=lambda rows: solution.likelihood.jet(optimum.parameters, rows).second,
        scales={"mean": linear_index, "index": linear_index},
        statistics=lambda: _statistics(design, optimum.loglik),
        separation=separation and replace(separation, far=separation.far * sigma),
        notes=solution.notes,
    )


def _statistics(design: Design, fitted: float) -> Statistics:
    columns = design.regressors.matrix.width
    statistics = likelihood_statistics(
        design, fitted, _null_loglik(design), columns + 1, columns - 1
    )
    del statistics["pseudo_r2"]  # with exact values the log likelihood depends on their units
    return tobit.censored_counts(design) | statistics


def _null_loglik(design: Design) -> float:
    """The maximum with an intercept and a sigma; NaN if none is found."""
    alone = replace(design, regressors=design.constant)
    optimum = maximize(PROBLEM.likelihood(alone), _start(alone))
    return optimum.loglik if optimum.converged else np.nan


INTERVAL = Estimator(
    name="interval",
    title="Interval",
    method=(
        "Interval regression: maximum likelihood for a normal outcome that is known to lie "
        "between two bounds."
    ),
    outcome="bounded",
    fit=_fit,
    traits=Traits(
        "Interval regression",
        parameters={"(sigma)": "σ"},
        statistics={
            "n_lower": Label("Left-censored", count=True),
            "n_upper": Label("Right-censored", count=True),
        },
    ),
    reports_mean="always",
)
