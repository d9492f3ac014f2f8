"""Heckman's two-step estimator: a probit, then least squares with its inverse Mills ratio as a further regressor.

Its indices are mu, the probit's, and that ratio's coefficient.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regbook.arrays import Floats, Numbers
from regbook.design.blocks import total
from regbook.design.design import Design
from regbook.design.matrix import Matrix
from regbook.design.response import Response
from regbook.errors import NoEstimateError
from regbook.estimators.selection import with_selection
from regbook.estimators.two_parts import (
    EQUATIONS,
    SELECTED_ROWS,
    FirstStep,
    fit_first,
    two_part_scales,
)
from regbook.model import normal
from regbook.model.estimates import AS_IS
from regbook.model.estimator import Estimator
from regbook.model.fit import Equation, Fit
from regbook.model.jet import Jet
from regbook.model.newton import Solver
from regbook.model.symmetric import inverse, require_definite, solve_symmetric
from regbook.results.records import Label, Note, Traits

NO_EXCLUSION = Note(
    "The first equation has no variable that the outcome's lacks, so only the assumption of normality tells the "
    "effects of selection from those of the regressors."
)
REDUNDANT = "The first equation's Mills ratio is collinear with the regressors. Add to it a variable that they lack."


@dataclass(frozen=True)
class SecondStep:
    """On the selected rows, with W = [Z, m], m the Mills ratio and delta = m (m + first index)."""

    coefficients: Floats  # on Z, then on m
    gram: Floats  # W'W
    delta: Floats
    mills: Floats
    residuals: Floats
    variance: float  # sigma^2 = mean(e^2) + lambda^2 mean(delta)

    @property
    def rho(self) -> float:
        return float(self.coefficients[-1] / np.sqrt(self.variance))


def second_step(first: FirstStep) -> SecondStep:
    selected, matrix = first.selected, first.selected.regressors.matrix
    probit = normal.log_cdf(first.probit_index(slice(None))[first.design.response.selected])
    mills, delta = np.asarray(probit.first[0]), -np.asarray(probit.second[0][0])
    gram = _bordered_gram(matrix, mills, selected.weights)
    try:
        require_definite(gram)
    except NoEstimateError:
        raise NoEstimateError(REDUNDANT) from None
    mean = selected.mean(selected.response.y)
    centred = selected.response.y - mean
    weighted = selected.weighted(centred)
    coefficients = solve_symmetric(gram, np.append(matrix.full_cross(weighted), mills @ weighted))
    residuals = centred - matrix.dot(coefficients[:-1]) - coefficients[-1] * mills
    square = selected.mean(residuals**2)
    coefficients[0] += mean
    variance = square + coefficients[-1] ** 2 * selected.mean(delta)
    return SecondStep(coefficients, gram, delta, mills, residuals, variance)


def _bordered_gram(matrix: Matrix, mills: Floats, weights: Floats | None) -> Floats:
    weighted = mills if weights is None else mills * weights
    border = matrix.full_cross(weighted)
    return np.block([[matrix.full_gram(weights), border[:, None]], [border, weighted @ mills]])


def _first_step_slopes(first: FirstStep, second: SecondStep) -> tuple[Floats, Floats]:
    """lambda W' diag(delta) Z_first, and e' diag(delta) Z_first.

    The first is how W'e moves with the probit's coefficients through the residuals. The second is
    what the Mills ratio's own row loses through that ratio, and is zero in expectation.
    """
    selected = first.selected
    main = selected.regressors.matrix
    own = first.regressors.matrix[np.flatnonzero(first.design.response.selected)]
    delta = selected.weighted(second.delta)
    (cross,) = total(lambda rows: [main[rows].gram(delta[rows], own[rows])], main.blocks)
    through_residuals = np.vstack([cross, own.full_cross(delta * second.mills)])
    return second.coefficients[-1] * through_residuals, own.full_cross(delta * second.residuals)


def _information(first: FirstStep, second: SecondStep) -> Floats:
    """Minus the slope of both steps' estimating equations: the second step's, then the probit's."""
    through_residuals, through_ratio = _first_step_slopes(first, second)
    coupling = -through_residuals
    coupling[-1] += through_ratio
    return np.block(
        [[second.gram, coupling], [np.zeros(coupling.T.shape), first.probit.information]]
    )


def _classical(first: FirstStep, second: SecondStep) -> Floats:
    """Heckman's covariance of the second step's coefficients, then the probit's, whose own is V.

    The former move with the latter by G = lambda (W'W)^-1 W' diag(delta) Z_first. So they have the
    covariance (W'W)^-1 W' diag(sigma^2 - lambda^2 delta) W (W'W)^-1 + G V G', and G V with those.
    """
    selected, slope = first.selected, second.coefficients[-1]
    bread, probit = inverse(second.gram), inverse(first.probit.information)
    moves = bread @ _first_step_slopes(first, second)[0]
    delta = selected.weighted(second.delta)
    shrinkage = slope**2 * _bordered_gram(selected.regressors.matrix, second.mills, delta)
    # Where rho is outside -1 to 1, Stata takes sigma as |lambda|, so that no variance is negative.
    meat = max(second.variance, slope**2) * second.gram - shrinkage
    own = bread @ meat @ bread + moves @ probit @ moves.T
    return np.block([[own, moves @ probit], [probit @ moves.T, probit]])


def selected_mean(eta: Sequence[Floats], slope: Jet) -> Jet:
    """E[y | selected] = mu + lambda m(first index), where `slope` is lambda = rho sigma."""
    jet = normal.log_cdf(eta[1])
    mills, minus_delta = jet.first[0], jet.second[0][0]
    ratio = Jet.of_one(mills, minus_delta, -minus_delta * (eta[1] + 2 * mills) - mills)
    return Jet.index(eta, 0) + slope * ratio.of(Jet.index(eta, 1))


def identification_notes(first: FirstStep) -> tuple[Note, ...]:
    excluded = set(first.regressors.specification.variables) - set(
        first.design.regressors.specification.variables
    )
    return () if excluded else (NO_EXCLUSION,)


def uncorrelated(fit: Fit) -> dict[str, tuple[Floats, Floats]]:
    """The restriction that the last parameter, and so rho, is zero."""
    return {"rho_chi2": (fit.parameters[-1:], np.eye(len(fit.parameters))[-1:])}


def _conditional_mean(_: Response, eta: Sequence[Floats]) -> Jet:
    return selected_mean(eta, Jet.index(eta, 2))


def _fit(whole: Design, solve: Solver) -> Fit:
    first = fit_first(whole, solve)
    design, second = first.design, second_step(first)
    parameters = np.concatenate([second.coefficients, first.probit.parameters])
    # Lambda is estimated with the outcome's coefficients, but as an index it comes last.
    columns = design.regressors.matrix.width
    order = np.r_[:columns, columns + 1 : len(parameters), columns]
    reordered = np.ix_(order, order)
    residuals, mills = np.zeros((2, design.rows))
    residuals[design.response.selected] = second.residuals
    mills[design.response.selected] = second.mills

    def scores(rows: slice) -> list[Numbers]:
        return [residuals[rows], first.scores(rows), residuals[rows] * mills[rows]]

    notes = [*first.notes, *identification_notes(first)]
    if abs(second.rho) > 1 and design.model.se.kind == "classical":
        text = f"The implied ρ is {second.rho:.2f}, outside −1 to 1"
        notes.append(Note(f"{text}; standard errors take it as at that bound."))
    fit: Fit = Fit(
        design,
        [*first.equations, Equation.parameter(design, {"(lambda)": AS_IS})],
        parameters[order],
        _information(first, second)[reordered],
        scores,
        two_part_scales(design, _conditional_mean),
        statistics=lambda: {"n_selected": first.selected.n},
        restrictions=lambda: uncorrelated(fit),
        classical=_classical(first, second)[reordered],
        separation=first.separation,
        notes=tuple(notes),
    )
    return fit


HECKMAN_TWOSTEP = Estimator(
    "heckman_twostep",
    "Heckman two-step",
    "Heckman's two-step estimator: a probit for being selected, then least squares on the selected rows with the "
    "inverse Mills ratio added. Errors allow for the first step; classical ones are Heckman's.",
    "amount",
    _fit,
    traits=Traits(
        classical="corrected for the first step, as in Heckman (1979)",
        equations=EQUATIONS,
        parameters={"(lambda)": "λ"},
        statistics={
            **SELECTED_ROWS,
            "rho_chi2": Label("Test of ρ = 0, χ²", by_default=True),
        },
    ),
    adapt=with_selection,
    reports_mean="without_limits",
    maximizes_likelihood=False,
)
