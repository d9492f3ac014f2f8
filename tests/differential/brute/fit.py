"""Newton's method on the rows that separation leaves, with numerical derivatives."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from differential.brute.algebra import independent_columns
from differential.brute.design import Design
from differential.brute.families import FAMILIES, Family
from differential.brute.separation import Directions, separated_rows

COMPLEX_STEP = 1e-20  # f(x + ih).imag / h is f'(x), with no cancellation
STEP = 1e-4


class NoFit(Exception):
    """The column has no numbers."""


@dataclass(frozen=True)
class Fit:
    """`parameters` are the coefficients of the `kept` columns and then, for Tobit, log sigma."""

    design: Design
    family: Family
    y: np.ndarray  # in all the design's rows
    is_fitted: np.ndarray
    kept: list[int]
    directions: Directions
    matrix: np.ndarray  # the fitted rows of the kept columns
    parameters: np.ndarray
    scores: np.ndarray  # weighted, for each fitted row
    information: np.ndarray
    loglik: float

    @property
    def names(self):
        """Of the parameters; empty for an absorbed effect."""
        return [self.design.names[place] for place in self.kept] + [
            self.family.scalar
        ] * self.family.has_sigma

    @cached_property
    def curvatures(self):
        """Each fitted row's information about its index, in a model without sigma."""
        ones = np.ones((len(self.matrix), 1))
        alone = Likelihood(self.family, self.y[self.is_fitted], ones, self.weights)
        index = np.array([self.matrix @ self.parameters] * 2)
        return (alone.scores(index - STEP) - alone.scores(index + STEP))[:, 0] / (2 * STEP)

    @property
    def weights(self):
        return self.design.weights[self.is_fitted]


def fit_model(design, estimator):
    family = FAMILIES[estimator](design.model.get("limits", {}))
    y = family.outcome(design.data[design.model["outcome"]].to_numpy(float))
    whole = design.matrix(design.observed)
    sides = family.sides(y)
    is_fitted = ~separated_rows(whole, sides)
    if not is_fitted.any():
        raise NoFit

    kept = independent_columns(whole[is_fitted])
    matrix = whole[is_fitted][:, kept]
    likelihood = Likelihood(family, y[is_fitted], matrix, design.weights[is_fitted])
    parameters = _maximize(likelihood)
    scores, information = likelihood.derivatives(parameters)
    directions = Directions(whole, sides, ~is_fitted)
    loglik = likelihood.value(parameters)
    return Fit(
        design,
        family,
        y,
        is_fitted,
        kept,
        directions,
        matrix,
        parameters,
        scores,
        information,
        loglik,
    )


class Likelihood:
    """A sum over rows of a function of the index and, for Tobit, of log sigma."""

    def __init__(self, family, y, matrix, weights):
        self.family, self.y, self.weights = family, y, weights
        columns = matrix.shape[1]
        self.size = columns + family.has_sigma
        # Each argument of a row's likelihood is one of these matrices times the parameters.
        self.maps = np.zeros((2, len(y), self.size))
        self.maps[0, :, :columns] = matrix
        self.maps[1, :, columns:] = 1

    def value(self, parameters):
        return self.weights @ self.family.loglik(self.y, *self.maps @ parameters)

    def derivatives(self, parameters):
        """Each row's weighted score, and minus the Hessian of the sum."""
        arguments = self.maps @ parameters
        scores = self.scores(arguments)
        information = np.zeros((self.size, self.size))
        for shift, rows in zip(STEP * np.eye(2)[:, :, None], self.maps, strict=True):
            change = self.scores(arguments + shift) - self.scores(arguments - shift)
            information -= rows.T @ change / (2 * STEP)
        return scores, (information + information.T) / 2

    def scores(self, arguments):
        scores = 0
        for shift, rows in zip(np.eye(2)[:, :, None], self.maps, strict=True):
            shifted = arguments + 1j * COMPLEX_STEP * shift
            slopes = self.family.loglik(self.y, *shifted).imag / COMPLEX_STEP
            scores += (self.weights * slopes)[:, None] * rows
        return scores


def _maximize(likelihood):
    parameters = np.zeros(likelihood.size)
    for _ in range(200):
        scores, information = likelihood.derivatives(parameters)
        # Far from its maximum Tobit's likelihood is not concave. Absolute values keep steps uphill.
        curvatures, axes = np.linalg.eigh(information)
        step = axes @ (axes.T @ scores.sum(axis=0) / np.abs(curvatures))
        if np.abs(likelihood.maps @ step).max() < 1e-9:
            return parameters + step
        floor = likelihood.value(parameters) - 1e-9
        while not likelihood.value(parameters + step) >= floor:
            step /= 2
        parameters = parameters + step
    raise NoFit
