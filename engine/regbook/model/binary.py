"""Models in which the probability of an event is a function of one index."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from regbook.arrays import Floats, Numbers
from regbook.design.design import Design
from regbook.design.response import Response
from regbook.model.absorbed import groups
from regbook.model.absorbed.likelihood import AbsorbingLikelihood
from regbook.model.fit import Equation, Fit, Statistics
from regbook.model.jet import Jet, RowFunction, linear_index
from regbook.model.likelihood import (
    FEWEST_THINNED_ROWS,
    THINNING,
    IndexLikelihood,
    likelihood_statistics,
)
from regbook.model.linear import least_squares
from regbook.model.newton import Solver
from regbook.model.separation import absorbed
from regbook.model.separation.finding import Problem, solve_without_separated

FARTHEST_START = 6.0


@dataclass(frozen=True)
class Link:
    probability: Callable[[Floats], Jet]
    loglik: Callable[[Floats, Floats], Jet]  # of y in {0, 1}, and the index
    inverse: Callable[[float], float]  # the index at a probability
    separation_remedy: str = ""  # what to do when no estimates exist

    @classmethod
    def symmetric(
        cls,
        cdf: Callable[[Floats], Jet],
        log_cdf: Callable[[Floats], Jet],
        inverse: Callable[[float], float],
        separation_remedy: str = "",
    ) -> "Link":
        """For F(-z) = 1 - F(z), where the log likelihood is log F((2y - 1) eta)."""

        def loglik(y: Floats, eta: Floats) -> Jet:
            sign = 2 * y - 1
            jet = log_cdf(sign * eta)
            return Jet(jet.value, (sign * jet.first[0],), jet.second)

        return cls(cdf, loglik, inverse, separation_remedy)

    def row_loglik(self, response: Response, eta: Sequence[Floats]) -> Jet:
        return self.loglik(response.y, eta[0])

    def both(self, eta: Floats) -> tuple[Jet, Jet]:
        """log p and log (1 - p)."""
        return self.loglik(np.ones_like(eta), eta), self.loglik(np.zeros_like(eta), eta)

    def odds(self, eta: Floats) -> Jet:
        event, other = self.both(eta)
        return (event - other).exp()

    def expected(self, _: Response, eta: Sequence[Floats]) -> Jet:
        """A jet whose curvature is the log likelihood's, averaged over y."""
        return Jet.of_one(
            0.0, 0.0, sum(np.exp(jet.value) * jet.second[0][0] for jet in self.both(eta[0]))
        )

    def scales(self, design: Design) -> dict[str, RowFunction]:
        scales: dict[str, RowFunction] = {
            "probability": lambda _, eta: self.probability(eta[0]),
            "odds": lambda _, eta: self.odds(eta[0]),
            "index": linear_index,
        }
        return scales if design.model.limits else {**scales, "mean": scales["probability"]}

    def start(self, design: Design) -> Floats:
        """With fixed effects, an intercept for each group of the largest."""
        start = np.zeros(design.regressors.matrix.width)
        if design.regressors.absorbs:
            shares, first = groups.group_shares(design), len(design.regressors.matrix.dense)
            grid = np.linspace(0.01, 0.99, 50)
            start[first : first + len(shares)] = np.interp(
                shares, grid, [self.inverse(share) for share in grid]
            )
        else:
            start[0] = self.inverse(design.mean(design.response.y))
            # Large samples start from a subsample instead, and replicates from the whole sample's solution.
            if design.regressors.gram is not None and design.rows < THINNING * FEWEST_THINNED_ROWS:
                start += self._discriminant(design, start[:1])
        return start

    def _discriminant(self, design: Design, intercept: Floats) -> Numbers:
        """The LPM's slopes over f (1 - R2), with f the density at the mean: Fisher's estimate of the logit's, which
        saves a step or two. Nothing if it would throw some row far into a tail."""
        y, share = design.response.y, design.mean(design.response.y)
        slopes, _, residuals = least_squares(design)
        slopes[0] -= share
        unexplained = design.mean(residuals * residuals) / design.mean((y - share) ** 2)
        divisor = self.probability(intercept).first[0] * unexplained
        return (
            slopes / divisor
            if np.abs(y - share - residuals).max() < FARTHEST_START * divisor
            else 0.0
        )


def fit_binary(link: Link, whole: Design, solve: Solver, loglik: RowFunction | None = None) -> Fit:
    """`loglik` replaces the link's, for an outcome that may lie between 0 and 1."""
    row_loglik, absorbs = loglik or link.row_loglik, whole.regressors.absorbs
    kind = AbsorbingLikelihood if absorbs else IndexLikelihood
    problem = Problem(
        sides=lambda design: np.trunc(2 * design.response.y - 1),
        likelihood=lambda design: kind.on(design, row_loglik, design.regressors),
        start=link.start,
        screen=absorbed.screen if absorbs else None,
        search=absorbed.search if absorbs else None,
        remedy=link.separation_remedy,
    )
    solution = solve_without_separated(whole, problem, solve)
    design, parameters = solution.design, solution.optimum.parameters
    expected = design.model.information == "expected"
    curvature = (
        kind.on(design, link.expected, design.regressors)(parameters)
        if expected
        else solution.optimum
    )
    return Fit(
        design,
        [Equation(design.regressors)],
        parameters,
        curvature.information,
        scores=lambda rows: solution.likelihood.jet(parameters, rows).first,
        scales=link.scales(design),
        statistics=lambda: binary_statistics(design, whole, solution.optimum.loglik),
        separation=solution.separation,
        notes=solution.notes,
        effects=curvature.effects,
    )


def binary_statistics(design: Design, whole: Design, loglik: float) -> Statistics:
    share, columns = design.mean(design.response.y), groups.count_parameters(design)
    null = design.total_weight * float(xlogy(share, share) + xlogy(1 - share, 1 - share))
    statistics = likelihood_statistics(design, loglik, null, columns, columns - 1)
    return (
        statistics | groups.group_statistics(design, whole)
        if design.regressors.absorbs
        else statistics
    )
