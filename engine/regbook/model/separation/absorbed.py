"""Separation where some of the directions are fixed effects: too many for a linear program."""

import numpy as np

from regbook.arrays import Bools, Floats
from regbook.design.absorbed.idle import one_sided_groups
from regbook.design.absorbed.system import LevelSystem
from regbook.design.absorbed.within import AbsorbingMatrix
from regbook.design.design import Design
from regbook.errors import NoEstimateError
from regbook.model.absorbed.eliminated import eliminate
from regbook.model.likelihood import IndexLikelihood
from regbook.model.newton import Optimum
from regbook.model.separation.finding import NEARLY_CERTAIN, Finding, along_direction, screen_terms
from regbook.model.symmetric import solve_symmetric

HELD = 1e6  # the weight of a row whose index must stay where it is
MOST_ROUNDS = 1_000
ON_THE_PLANE, OFF_THE_PLANE = 1e-7, 1e-3


def screen(design: Design, sides: Floats) -> Finding | None:
    rows = one_sided_groups(design.regressors.absorbing.dummies, sides)
    if rows.any():
        return Finding((), rows, subject="Groups whose outcome never varies are predicted")
    return screen_terms(design, sides)


def search(
    design: Design, sides: Floats, likelihood: IndexLikelihood, stalled: Optimum
) -> Finding | None:
    matrix = design.regressors.absorbing
    margins = sides * matrix.dot(stalled.parameters)
    if (margins > 0).all():
        return _finding(design, stalled.parameters, margins > 0)
    suspects = (margins > 0) & (
        likelihood.jet(stalled.parameters, slice(None)).value > NEARLY_CERTAIN
    )
    direction = (
        _rectified(matrix, sides, np.where(suspects, margins, 0)) if suspects.any() else None
    )
    if direction is None:
        return None
    return _finding(design, direction, sides * matrix.dot(direction) > OFF_THE_PLANE)


def _rectified(matrix: AbsorbingMatrix, sides: Floats, first: Floats) -> Floats | None:
    """A direction that separates some of the rows whose `first` margin is positive, and leaves the others alone.

    The iterative rectifier (Correia, Guimarães and Zylkin 2019): fit the wanted margins by least squares, set those
    of the wrong sign to zero, and fit again. The margins' inner product with those of any separating direction never
    falls, so there is none once all are below their first values.
    """
    suspects = first > 0
    weights = np.where(suspects, 1.0, HELD)
    system = LevelSystem(matrix.dummies, weights)
    gram, effects = eliminate(matrix.full_gram(weights), matrix.level_sums(weights), system)
    direction, wanted, reached = np.zeros(matrix.width), first, np.zeros(len(first))
    for _ in range(MOST_ROUNDS):
        right = matrix.full_cross(weights * sides * wanted - weights * reached)
        direction += effects.expand(solve_symmetric(gram, effects.reduce(right)), right)
        reached = matrix.dot(direction)
        wanted = np.where(suspects, np.maximum(sides * reached, 0), 0)
        if (wanted <= 0.99 * first).all():
            return None
        if np.abs(reached - sides * wanted).max() < ON_THE_PLANE:
            return direction
    raise NoEstimateError(
        "The likelihood did not converge to a maximum: the outcome is all but predicted perfectly."
    )


def _finding(design: Design, direction: Floats, rows: Bools) -> Finding:
    spreads = design.regressors.spreads * np.sqrt(design.rows)
    found = along_direction(
        design, np.where(np.abs(direction) * spreads > OFF_THE_PLANE, direction, 0), rows
    )
    return (
        found
        if found.terms
        else Finding((), rows, subject="Together the fixed effects predict the outcome")
    )
