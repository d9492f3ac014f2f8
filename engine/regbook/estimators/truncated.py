"""Truncated regression: a normal outcome that is seen only inside its limits. Its indices are mu and log sigma."""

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
    "The truncated normal likelihood has no maximum, as happens when the outcome piles up against a limit with a long "
    "tail, or is fitted exactly. If it is skewed, try its log."
)


def loglik(response: Response, eta: Sequence[Floats]) -> Jet:
    """log phi(z) - log sigma - log P(inside), with z = (y - mu) / sigma."""
    return normal.log_density(response.y, eta) - normal.Window(response, eta).log_probability()


def solve_truncated(design: Design, solve: Solver) -> Optimum:
    likelihood = IndexLikelihood.on(design, loglik, design.regressors, design.constant)
    start = tobit.normal_start(design)
    optimum = solve(
        Bounded(likelihood, lambda parameters: parameters[-1] > start[-1] + np.log(WIDEST_SIGMA)),
        start,
    )
    if not optimum.converged:
        raise NoEstimateError(NO_MAXIMUM)
    return optimum


def null_loglik(design: Design) -> float:
    """With no regressors and fixed limits, rows count only by their mean and variance, so two stand for all."""
    response, weights = design.response, design.weights
    mean = design.mean(response.y)
    spread = np.sqrt(design.mean((response.y - mean) ** 2))
    if isinstance(response.lower, float) and isinstance(response.upper, float):
        response = Response(
            np.array([mean - spread, mean + spread]), response.lower, response.upper
        )
        weights = np.full(2, design.total_weight / 2)
    ones = Matrix(np.ones((1, len(response.y))))
    optimum = maximize(
        IndexLikelihood(loglik, response, [ones, ones], weights), np.array([mean, np.log(spread)])
    )
    return optimum.loglik if optimum.converged else np.nan


def _inside_only(_: Designer, design: Design) -> Design:
    inside = design.response.inside
    if inside.all():
        return design
    reason = f"{design.model.outcome} is not inside its limits"
    # Values beyond a limit leave, so the note that they count as at it goes too.
    return replace(design.subsample(np.flatnonzero(inside), reason), notes=())


def _fit(design: Design, solve: Solver) -> Fit:
    optimum, columns = solve_truncated(design, solve), design.regressors.matrix.width

    def statistics() -> Statistics:
        return likelihood_statistics(
            design, optimum.loglik, null_loglik(design), columns + 1, columns - 1
        )

    fit: Fit = Fit(
        design,
        [Equation(design.regressors), Equation.parameter(design, {"(sigma)": POSITIVE})],
        optimum.parameters,
        optimum.information,
        scores=lambda rows: loglik(design.response[rows], fit.eta(rows)).first,
        scales={name: tobit.SCALES[name] for name in ("conditional_mean", "index")},
        statistics=statistics,
    )
    return fit


TRUNCATED = Estimator(
    "truncated",
    "Truncated",
    "Truncated regression: maximum likelihood for a normal outcome, on the rows strictly inside its limits.",
    "censored",
    _fit,
    traits=Traits(at_limits="truncated", parameters={"(sigma)": "σ"}),
    adapt=_inside_only,
)
