"""Groups that say nothing about the slopes. Dropping one can make another, so both searches repeat."""

from collections.abc import Callable

import numpy as np

from regbook.arrays import Bools, Floats
from regbook.design.absorbed.dummies import Dummies, Effect


def singletons(dummies: Dummies, frequencies: Floats | None) -> Bools:
    """Rows that are alone in some level (Correia 2015)."""
    return _peeled(dummies, frequencies, lambda effect, counts: effect.sums(counts) == 1)


def one_sided_groups(dummies: Dummies, sides: Floats) -> Bools:
    """Rows of levels whose rows all have the side 1, or all -1."""

    def one_sided(effect: Effect, sides: Floats | None) -> Bools:
        rows = effect.sums()
        return (rows > 0) & (np.abs(effect.sums(sides)) == rows)

    return _peeled(dummies, sides, one_sided)


def _peeled(
    dummies: Dummies, values: Floats | None, doomed: Callable[[Effect, Floats | None], Bools]
) -> Bools:
    dropped = np.zeros(dummies.rows, bool)
    rows = None
    while True:
        verdicts = ((effect, doomed(effect, values)) for effect in dummies.effects)
        hits = [levels.take(effect.levels) for effect, levels in verdicts if levels.any()]
        if not hits:
            return dropped
        hit = np.logical_or.reduce(hits)
        dropped[hit if rows is None else rows[hit]] = True
        stay = np.flatnonzero(~hit)
        rows = stay if rows is None else rows[stay]
        dummies, values = dummies[stay], None if values is None else values[stay]
