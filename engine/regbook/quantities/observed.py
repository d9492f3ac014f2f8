"""Weighted sums of an outcome at each value of a variable, or in its quantiles."""

from dataclasses import dataclass

import numpy as np

from regbook.arrays import Floats, Ints

# Values of x are tied within this share of their own size, plus this share of the largest.
TIED = 1e-12
TIED_NEAR_ZERO = 1e-15
SHORT_BY_ROUNDING = 1 - 1e-12  # a weight that is this share of a quantile's has reached it


@dataclass(frozen=True)
class Tally:
    """By distinct x, ascending: the weight of its rows, and their weighted sum of y."""

    x: Floats
    weights: Floats
    sums: Floats

    @classmethod
    def of(cls, x: Floats, y: Floats, weights: Floats) -> "Tally":
        """Tallies rows with these values of x and y, and these weights."""
        order = np.argsort(x)
        x = x[order]
        weights = weights[order]
        weighted_y = weights * y[order]

        # Values that differ by rounding alone are ties: equal rows need not get equal bits from a
        # matrix product.
        rounding = TIED * np.abs(x[1:]) + TIED_NEAR_ZERO * np.abs(x).max()
        is_new_value = np.append(True, np.diff(x) > rounding)
        if is_new_value.all():
            return cls(x, weights, weighted_y)
        starts = np.flatnonzero(is_new_value)
        return cls(x[starts], np.add.reduceat(weights, starts), np.add.reduceat(weighted_y, starts))

    def in_quantiles(self, count: int) -> "Tally":
        """The tally in `count` groups, as Stata's xtile makes them, each at its mean x.

        Ties stay together, so there may be fewer.
        """
        cumulative = np.cumsum(self.weights)
        cuts = cumulative[-1] * np.arange(1, count) / count * SHORT_BY_ROUNDING
        ends: Ints = np.searchsorted(cumulative, cuts)  # the last value in each group
        inner_ends = ends[ends < len(self.x) - 1]
        starts = np.unique(np.append(0, inner_ends + 1))

        weights = np.add.reduceat(self.weights, starts)
        sums = np.add.reduceat(self.sums, starts)
        mean_x = np.add.reduceat(self.x * self.weights, starts) / weights
        return Tally(mean_x, weights, sums)
