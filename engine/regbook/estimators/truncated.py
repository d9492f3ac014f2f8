"""Truncated regression: a normal outcome that is seen only inside its limits.

Its indices are mu and log sigma.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regbook.arrays import Floats
from regbook.design.design import Design
from regbook.design.designer import Designer
from regbook.design.matrix import Matrix
from regbook.design.response import Response
from regbook.errors import NoEstimateError
from regbook.estimators import tobit
from regbook.model import normal
from regbook.model.estimates import POSITIVE
from regbook.model.estimator import Estimator
from regbook.model.fit import Equation, Fit, Statistics
from regbook.model.jet import Jet
from regbook.model.likelihood import IndexLikelihood, likelihood_statistics
from regbook.model.newton import Bounded, Optimum, Solver, maximize
from regbook.results.records import Traits

WIDEST_SIGMA = 50  # times the residual spread; a tail that far out is an exponential distribution
NO_MAXIMUM = (
    "The truncated normal likelihood has no maximum, as happens when the outcome piles up against "
    "a limit with a long tail, or is fitted exactly. If it is skewed, try its log."
)


def loglik(response: Response, eta: Sequence[Floats]) -> Jet:
    """Each row's log likelihood: log phi(z) - log sigma - log P(inside), z = (y - mu) / sigma."""
    log_density = normal.log_density(response.y, eta)
    log_inside = normal.Window(response, eta).log_probability()
    return log_density - log_inside


def solve_truncated(design: Design, solve: Solver) -> Optimum:
    """The maximum in the coefficients and log sigma, on rows that are all inside their limits."""
    likelihood = IndexLikelihood.on(design, loglik, design.regressors, design.constant)
    start = tobit.normal_start(design)
    widest_log_sigma = start[-1] + np.log(WIDEST_SIGMA)

    def too_wide(parameters: Floats) -> bool:
        return parameters[-1] > widest_log_sigma

    optimum = solve(Bounded(likelihood, too_wide), start)
    if not optimum.converged:
        raise NoEstimateError(NO_MAXIMUM)
    return optimum


def null_loglik(design: Design) -> float:
    """The maximum with an intercept alone; NaN if none is found."""
    response = design.response
    weights = design.weights
    mean = design.mean(response.y)
    spread = np.sqrt(design.mean((response.y - mean) ** 2))
    if isinstance(response.lower, float) and isinstance(response.upper, float):
        # Between fixed limits, rows count only by their mean and variance, so two stand for all.
        two_outcomes = np.array([mean - spread, mean + spread])
        response = Response(two_outcomes, response.lower, response.upper)
        weights = np.full(2, design.total_weight / 2)

    ones = Matrix(np.ones((1, len(response.y))))
    likelihood = IndexLikelihood(loglik, response, [ones, ones], weights)
    optimum = maximize(likelihood, np.array([mean, np.log(spread)]))
    return optimum.loglik if optimum.converged else np.nan


def _inside_only(_: Designer, design: Design) -> Design:
    inside = design.response.inside
    if inside.all():
        return design
    reason = f"{design.model.outcome} is not inside its limits"
    # Values beyond a limit leave, so the note that they count as at it goes too.
    return replace(design.subsample(np.flatnonzero(inside), reason), notes=())


def _fit(design: Design, solve: Solver) -> Fit:
    optimum = solve_truncated(design, solve)

    def statistics() -> Statistics:
        columns = design.regressors.matrix.width
        return likelihood_statistics(
            design, optimum.loglik, null_loglik(design), parameters=columns + 1, slopes=columns - 1
        )

    fit: Fit = Fit(
        design,
        [Equation(design.regressors), Equation.parameter(design, {"(sigma)": POSITIVE})],
        optimum.parameters,
        optimum.information,
        scores=lambda rows: loglik(design.response[rows], fit.eta(rows)).first,
        curvatures=lambda rows: loglik(design.response[rows], fit.eta(rows)).second,
        scales={name: tobit.SCALES[name] for name in ("conditional_mean", "index")},
        statistics=statistics,
    )
    return fit


TRUNCATED = Estimator(
    name="truncated",
    title="Truncated",
    method=(
        "Truncated regression: maximum likelihood for a normal outcome, on the rows strictly "
        "inside its limits."
    ),
    outcome="censored",
    fit=_fit,
    traits=Traits(at_limits="truncated", parameters={"(sigma)": "σ"}),
    adapt=_inside_only,
)
