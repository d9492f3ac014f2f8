"""Each row's prediction, change or slope, as its limit under separation.

Each function returns the rows' values and their gradients. A value is NaN where it has no limit, or
depends on a column that was dropped. On a linear scale such parts may yet cancel in an average or a
difference, so there the gradient goes on, past the parameters, into the directions left open.
"""

import numpy as np

from differential.brute.fit import COMPLEX_STEP

STEP = 1e-4


def prediction(fit, scale, matrix):
    values, gradients = _follow_fit(fit, scale, matrix)
    if is_linear(fit, scale):
        return values, np.hstack([gradients, matrix @ fit.directions.free])
    sides = fit.directions.sides(matrix)
    for side in 1, -1:
        values[sides == side] = fit.family.limit(scale, side)
    values[np.isnan(sides)] = np.nan
    gradients[sides != 0] = 0
    return values, gradients


def change(fit, scale, before, after):
    start, start_gradients = prediction(fit, scale, before)
    end, end_gradients = prediction(fit, scale, after)
    return end - start, end_gradients - start_gradients


def slope(fit, scale, matrix, derivative):
    """`derivative` is that of the matrix in the variable."""
    if is_linear(fit, scale):
        return prediction(fit, scale, derivative)
    below, below_gradients = _follow_fit(fit, scale, matrix - STEP * derivative)
    above, above_gradients = _follow_fit(fit, scale, matrix + STEP * derivative)
    values = (above - below) / (2 * STEP)
    gradients = (above_gradients - below_gradients) / (2 * STEP)

    # A row at a finite limit is flat. A row that follows the fit needs a finite slope of its index.
    is_at_limit = fit.directions.sides(matrix) != 0
    values[fit.directions.sides(derivative) != 0] = np.nan
    values[is_at_limit] = 0 * prediction(fit, scale, matrix[is_at_limit])[0]
    gradients[is_at_limit] = 0
    return values, gradients


def is_linear(fit, scale):
    return fit.family.is_linear or scale == "index"


def _follow_fit(fit, scale, matrix):
    matrix = matrix[:, fit.kept]
    index = matrix @ fit.parameters[: len(fit.kept)]
    log_sigma = fit.parameters[-1]  # only a family that has one reads it
    in_index = fit.family.scale(scale, index + 1j * COMPLEX_STEP, log_sigma)
    gradients = in_index.imag[:, None] * matrix
    if fit.family.has_sigma:
        in_sigma = fit.family.scale(scale, index, log_sigma + 1j * COMPLEX_STEP)
        gradients = np.column_stack([gradients, in_sigma.imag])
    return in_index.real.copy(), gradients / COMPLEX_STEP
