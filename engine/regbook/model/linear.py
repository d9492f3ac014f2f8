"""Least squares."""

from collections.abc import Mapping

import numpy as np

from regbook.arrays import Floats
from regbook.design.absorbed.within import sweep
from regbook.design.blocks import in_order
from regbook.design.design import Design
from regbook.design.matrix import Matrix
from regbook.errors import NoEstimateError
from regbook.model.absorbed.eliminated import Eliminated
from regbook.model.absorbed.groups import count_groups, count_parameters, count_singletons
from regbook.model.fit import Fit, Index, SmallSample, Statistic
from regbook.model.jet import RowFunction
from regbook.model.newton import require_definite, solve_symmetric
from regbook.model.statistics import information_criteria

EXACT_FIT = (
    1e-26  # residuals this small are rounding, and standard errors made of them would mean nothing
)


def least_squares(design: Design) -> tuple[Floats, Floats, Floats]:
    """theta, Z'WZ and the residuals. The outcome is centred first, so that a large mean costs no digits."""
    mean, effects = design.mean(design.response.y), design.regressors.effects
    residuals = design.response.y - mean
    if effects is None:
        parameters, gram = _regress(design, design.regressors.matrix, residuals)
        parameters[0] += mean
        return parameters, gram, residuals
    levels = sweep(residuals[None], effects)[0][:, 0]
    levels[effects.largest] += mean
    slopes, gram = _regress(design, design.regressors.absorbing.slopes, residuals)
    return np.concatenate([slopes, levels]), gram, residuals


def _regress(design: Design, matrix: Matrix, residuals: Floats) -> tuple[Floats, Floats]:
    """Takes the fitted values out of `residuals`."""
    known = design.regressors.gram
    gram = (
        known if design.weights is None and known is not None else matrix.full_gram(design.weights)
    )
    if gram is not known:
        require_definite(gram)
    parameters = solve_symmetric(gram, matrix.full_cross(design.weighted(residuals)))

    def subtract_fitted(rows: slice) -> None:
        residuals[rows] -= matrix[rows].dot(parameters)

    in_order(subtract_fitted, matrix.blocks)
    return parameters, gram


def fit_linear(design: Design, scales: Mapping[str, RowFunction]) -> Fit:
    design = design.swept()
    parameters, gram, residuals = least_squares(design)
    columns, effects = count_parameters(design), design.regressors.effects
    df = design.n - columns
    if df <= 0:
        raise NoEstimateError("There are no more rows than coefficients.")
    squares = float(design.weighted(residuals) @ residuals)
    if squares <= EXACT_FIT * design.total_weight * np.ptp(design.response.y) ** 2:
        residuals[:], squares = 0, 0.0
    return Fit(
        design,
        [Index(design.regressors)],
        parameters,
        gram,
        scores=lambda rows: (residuals[rows],),
        scales=scales,
        statistics=lambda: (
            _statistics(design, squares, columns)
            | _within_statistics(design, squares, parameters, gram)
        ),
        rule=SmallSample(
            count_parameters(design, design.model.se.cluster), df, df_from_clusters=True
        ),
        dispersion=squares / df,
        # Z is orthogonal to the effects already.
        effects=Eliminated(effects, np.zeros((effects.dummies.width, len(gram))))
        if effects
        else None,
    )


def _within_statistics(
    design: Design, squares: float, parameters: Floats, gram: Floats
) -> dict[str, float]:
    if not design.regressors.absorbs:
        return {}
    explained = float(parameters[: len(gram)] @ gram @ parameters[: len(gram)])
    within = float(np.divide(explained, explained + squares))
    return {
        "r2_within": within,
        "groups": count_groups(design),
        "singletons": count_singletons(design),
    }


def _statistics(design: Design, squares: float, columns: int) -> dict[str, float | Statistic]:
    """Weights are scaled to sum to N, as in Stata's regress."""
    n, y = design.n, design.response.y
    unexplained, variance = (
        np.float64(squares / design.total_weight),
        design.mean((y - design.mean(y)) ** 2),
    )
    loglik, null = (-n / 2 * (np.log(2 * np.pi * spread) + 1) for spread in (unexplained, variance))
    return {
        "r2": 1 - unexplained / variance,
        "adj_r2": 1 - unexplained / variance * (n - 1) / (n - columns),
        "rmse": np.sqrt(unexplained * n / (n - columns)),
        "loglik_null": null,
        **information_criteria(loglik, columns, n),
    }
