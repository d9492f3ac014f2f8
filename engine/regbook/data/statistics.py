"""`mean`, `sd`, `sum`, `quantile` and `count` within groups, with frequency weights."""

from dataclasses import dataclass

import numpy as np

from regbook.arrays import Floats, Ints


@dataclass(frozen=True)
class Grouped:
    """The rows that a statistic counts. A weight stands for so many copies of its row.

    Each method gives one number for each group: NaN where a group has too few rows.
    """

    values: Floats  # none is missing
    weights: Floats  # all are positive
    groups: Ints  # from 0 to size - 1
    size: int

    def count(self) -> Floats:
        """The number of rows."""
        return self._total(1.0)

    def sum(self) -> Floats:
        """The sum; unlike in Stata, that of no values is missing."""
        return np.where(self.count() > 0, self._total(self.values), np.nan)

    def mean(self) -> Floats:
        """The mean; exactly the value where all are equal, so that `x - mean(x, g)` is zero."""
        one_value = np.full(self.size, np.nan)
        one_value[self.groups] = self.values
        varies = self._total(self.values != one_value[self.groups]) > 0
        with np.errstate(invalid="ignore"):
            return np.where(varies, self._total(self.values) / self.count(), one_value)

    def sd(self) -> Floats:
        """The standard deviation, with divisor n - 1."""
        count = self.count()
        with np.errstate(invalid="ignore", divide="ignore"):
            deviations = self.values - self.mean()[self.groups]
            return np.where(count > 1, np.sqrt(self._total(deviations**2) / (count - 1)), np.nan)

    def quantile(self, share: float) -> Floats:
        """The value below which this share of the rows lie."""
        if not self.values.size:
            return np.full(self.size, np.nan)
        order = np.lexsort((self.values, self.groups))
        count = self.count()
        before = np.cumsum(count) - count  # the rows of earlier groups
        ranks = before + np.clip(share * count, 0.5, count - 0.5)  # within the group's own rows
        found = at_ranks(self.values[order], np.cumsum(self.weights[order]), ranks)
        return np.where(count > 0, found, np.nan)

    def _total(self, values: np.ndarray | float) -> Floats:
        if self.size == 1:  # pairwise, which rounds less
            return np.sum(self.weights * values, keepdims=True)
        return np.bincount(self.groups, self.weights * values, self.size).astype(np.float64)


def at_ranks(ordered: Floats, passed: Floats, ranks: Floats) -> Floats:
    """Quantiles by the rule of Stata's `summarize`, which is R's type 2.

    `passed` is the weight up to and including each of the `ordered` values. A quantile is the first
    value at which that exceeds its rank or, where it equals the rank, the mean of that value and
    the next.
    """
    rounding = 1e-12 * ranks  # 0.29 * 100 is not quite 29 in floating point
    reaches = ordered.take(np.searchsorted(passed, ranks - rounding), mode="clip")
    exceeds = ordered.take(np.searchsorted(passed, ranks + rounding), mode="clip")
    return reaches / 2 + exceeds / 2
