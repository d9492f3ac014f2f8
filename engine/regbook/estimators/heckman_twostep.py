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
from regbook.estimators.first_equation import FirstStep, fit_first, two_part_scales
from regbook.model import normal
from regbook.model.estimator import Estimator
from regbook.model.fit import AS_IS, Fit, Index
from regbook.model.jet import Jet
from regbook.model.newton import Solver, require_definite, solve_symmetric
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
    variance: float  # sigma^2 = mean(e^2) + lambda^2 mean(delta)

    @property
    def rho(self) -> float:
        return float(self.coefficients[-1] / np.sqrt(self.variance))


def second_step(first: FirstStep) -> SecondStep:
    selected, matrix = first.selected, first.selected.regressors.matrix
    probit = normal.log_cdf(first.probit_index(slice(None))[first.design.response.is_selected])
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
    square = selected.mean(
        (centred - matrix.dot(coefficients[:-1]) - coefficients[-1] * mills) ** 2
    )
    coefficients[0] += mean
    variance = square + coefficients[-1] ** 2 * selected.mean(delta)
    return SecondStep(coefficients, gram, delta, mills, variance)


def _bordered_gram(matrix: Matrix, mills: Floats, weights: Floats | None) -> Floats:
    weighted = mills if weights is None else mills * weights
    border = matrix.full_cross(weighted)
    return np.block([[matrix.full_gram(weights), border[:, None]], [border, weighted @ mills]])


def _covariance(first: FirstStep, second: SecondStep) -> Floats:
    """Of the second step's coefficients, then the probit's, whose own covariance is V.

    The former move with the latter by G = lambda (W'W)^-1 W' diag(delta) Z_first, so they have the covariance
    (W'W)^-1 W' diag(sigma^2 - lambda^2 delta) W (W'W)^-1 + G V G', and G V with the probit's.
    """
    selected, slope = first.selected, second.coefficients[-1]
    main, own = (
        selected.regressors.matrix,
        first.regressors.matrix[np.flatnonzero(first.design.response.is_selected)],
    )
    delta = selected.weighted(second.delta)
    (cross,) = total(lambda rows: [main[rows].gram(delta[rows], own[rows])], main.blocks)
    bread = solve_symmetric(second.gram, np.eye(len(second.gram)))
    moves = slope * bread @ np.vstack([cross, own.full_cross(delta * second.mills)])
    probit = solve_symmetric(first.probit.information, np.eye(own.width))
    # Where rho is outside -1 to 1, sigma is taken as |lambda|, as Stata does, so that no variance is negative.
    meat = max(second.variance, slope**2) * second.gram - slope**2 * _bordered_gram(
        main, second.mills, delta
    )
    return np.block(
        [
            [bread @ meat @ bread + moves @ probit @ moves.T, moves @ probit],
            [probit @ moves.T, probit],
        ]
    )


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
    columns, width = (
        design.regressors.matrix.width,
        len(second.coefficients) + len(first.probit.parameters),
    )
    order = np.r_[:columns, columns + 1 : width, columns]

    def scores(rows: slice) -> list[Numbers]:
        """The two steps' estimating equations."""
        response, eta = design.response[rows], fit.eta(rows)
        fitted = fit.scales["conditional_mean"](response, eta)
        residuals = np.where(response.is_selected, response.y - fitted.value, 0)
        return [residuals, first.scores(rows), residuals * fitted.first[2]]

    outside = Note(
        f"The implied ρ is {second.rho:.2f}, outside −1 to 1; standard errors take it as at that bound."
    )
    fit: Fit = Fit(
        design,
        [*first.indices, Index(design.constant, scalars={"(lambda)": AS_IS})],
        np.concatenate([second.coefficients, first.probit.parameters])[order],
        solve_symmetric(_covariance(first, second)[np.ix_(order, order)], np.eye(width)),
        scores,
        two_part_scales(design, _conditional_mean),
        statistics=lambda: {"n_selected": first.selected.n},
        restrictions=lambda: uncorrelated(fit),
        separated=first.separated,
        notes=(
            *first.notes,
            *identification_notes(first),
            *([outside] if abs(second.rho) > 1 else []),
        ),
    )
    return fit


HECKMAN_TWOSTEP = Estimator(
    "heckman_twostep",
    "Heckman two-step",
    "Heckman's two-step estimator: a probit for being selected, then least squares on the selected rows with the "
    "inverse Mills ratio added. Classical errors are Heckman's, corrected for the first step.",
    "amount",
    _fit,
    traits=Traits(
        classical="corrected for the first step, as in Heckman (1979)",
        equations={"selection": "Selection equation"},
        parameters={"(lambda)": "λ"},
        statistics={
            "n_selected": Label("Selected observations", count=True, by_default=True),
            "rho_chi2": Label("Test of ρ = 0, χ²", by_default=True),
        },
    ),
    errors=("classical", "bootstrap"),
    selects=True,
    maximizes_likelihood=False,
)
