"""Groups that say nothing about the slopes.

Dropping one can make another, so both searches repeat until they find none.
"""

from collections.abc import Callable

import numpy as np

from regbook.arrays import Bools, Floats, Ints
from regbook.design.absorbed.dummies import Dummies, Effect

# From an effect and a value for each row, which of the effect's levels are idle.
IdleLevels = Callable[[Effect, Floats | None], Bools]


def singletons(dummies: Dummies, frequencies: Floats | None) -> Bools:
    """Which rows are alone in some level (Correia 2015), (n,).

    With `frequencies`, a row that stands for several observations is not alone.
    """
    return _idle_rows(dummies, frequencies, _has_one_row)


def one_sided_groups(dummies: Dummies, sides: Floats) -> Bools:
    """Which rows are in a level whose rows all have the side 1, or all -1, (n,)."""
    return _idle_rows(dummies, sides, _is_one_sided)


def _has_one_row(effect: Effect, frequencies: Floats | None) -> Bools:
    return effect.sums(frequencies) == 1


def _is_one_sided(effect: Effect, sides: Floats | None) -> Bools:
    rows = effect.sums()
    all_alike = np.abs(effect.sums(sides)) == rows
    return (rows > 0) & all_alike


def _idle_rows(dummies: Dummies, values: Floats | None, idle_levels: IdleLevels) -> Bools:
    """Which rows go when the rows of idle levels are dropped, round after round."""
    dropped = np.zeros(dummies.rows, bool)
    remaining: Ints | None = None  # the numbers of the rows still in; None while all are
    while True:
        idle_by_effect = []
        for effect in dummies.effects:
            levels = idle_levels(effect, values)
            if levels.any():
                idle_by_effect.append(levels.take(effect.levels))
        if not idle_by_effect:
            return dropped

        idle = np.logical_or.reduce(idle_by_effect)
        stay = np.flatnonzero(~idle)
        if remaining is None:
            dropped[idle] = True
            remaining = stay
        else:
            dropped[remaining[idle]] = True
            remaining = remaining[stay]

        dummies = dummies[stay]
        if values is not None:
            values = values[stay]
