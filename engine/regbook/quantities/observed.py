"""Weighted sums of an outcome at each value of a variable, or in its quantiles."""

from dataclasses import dataclass

import numpy as np

from regbook.arrays import Floats, Ints


@dataclass(frozen=True)
class Tally:
    """By distinct x, ascending: the weight of its rows, and their weighted sum of y."""

    x: Floats
    weights: Floats
    sums: Floats

    @classmethod
    def of(cls, x: Floats, y: Floats, weights: Floats) -> "Tally":
        """Values that differ by rounding alone are ties: equal rows need not get equal bits from a matrix product."""
        order = np.argsort(x)
        x, weights = x[order], weights[order]
        starts = np.flatnonzero(
            np.append(True, np.diff(x) > 1e-12 * np.abs(x[1:]) + 1e-15 * np.abs(x).max())
        )
        if len(starts) == len(x):
            return cls(x, weights, weights * y[order])
        return cls(
            x[starts], np.add.reduceat(weights, starts), np.add.reduceat(weights * y[order], starts)
        )

    def in_quantiles(self, count: int) -> "Tally":
        """Groups as Stata's xtile makes them, each at its mean x. Ties stay together, so there may be fewer."""
        cumulative = np.cumsum(self.weights)
        last: Ints = np.searchsorted(
            cumulative, cumulative[-1] * np.arange(1, count) / count * (1 - 1e-12)
        )
        starts = np.unique(np.append(0, last[last < len(self.x) - 1] + 1))
        x, weights, sums = (
            np.add.reduceat(each, starts)
            for each in (self.x * self.weights, self.weights, self.sums)
        )
        return Tally(x / weights, weights, sums)
