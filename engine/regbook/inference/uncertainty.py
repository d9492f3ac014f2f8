"""Estimates with their sampling distribution, and the rows and tests that follow from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtr, ndtri, stdtr, stdtrit

from regbook.arrays import Floats
from regbook.model.estimates import Estimates
from regbook.model.fit import Statistic
from regbook.results.records import ColumnKey, Estimate

UNDEFINED = "Not defined: the formula has no finite value in some rows."
UPPER_QUANTILE = 0.975


@dataclass(frozen=True)
class Uncertain:
    """Estimates and their covariance. One that has a reason has no error."""

    estimates: Estimates
    variances: Floats
    covariance: Callable[[Sequence[int]], Floats]  # of the estimates at these places
    df: float | None  # of t tests; None for z
    scaled_variances: Floats | None = None  # on their interval scales, if not by the delta method
    counts_rows: bool = False  # some of the errors include the sampling of the rows averaged

    @cached_property
    def critical(self) -> float:
        """Half an interval's width, in standard errors."""
        if self.df is None:
            return float(ndtri(UPPER_QUANTILE))
        return float(stdtrit(self.df, UPPER_QUANTILE))

    def rows(self, column: ColumnKey, quantity: str) -> list[Estimate]:
        """Each estimate as a row of results."""
        return [self._row(column, quantity, at) for at in range(len(self.estimates))]

    def wald(self, places: Sequence[int] | None = None) -> tuple[Statistic, Statistic] | None:
        """chi2 and F for all these estimates being zero.

        None if one has no error, or if their covariance is singular, as with few clusters.
        """
        places = list(range(len(self.estimates)) if places is None else places)
        if not places or not np.isfinite(self.variances[places]).all():
            return None
        covariance = self.covariance(places)
        if not np.isfinite(covariance).all():
            return None
        errors = np.sqrt(covariance.diagonal())
        sizes, axes = np.linalg.eigh(covariance / np.outer(errors, errors))
        if sizes[0] < 1e-13 * sizes[-1]:
            return None
        count = len(places)
        chi2 = float(((self.estimates.values[places] / errors @ axes) ** 2 / sizes).sum())
        p = float(chdtrc(count, chi2))
        f_p = p if self.df is None else float(fdtrc(count, self.df, chi2 / count))
        return Statistic(chi2, count, p), Statistic(chi2 / count, count, f_p)

    def _row(self, column: ColumnKey, quantity: str, at: int) -> Estimate:
        subject, reason = self.estimates.subjects[at], self.estimates.reasons[at]
        value, transform = float(self.estimates.values[at]), self.estimates.transforms[at]
        shown, slope = transform.apply(value)
        if not np.isfinite(shown):
            return Estimate(column, quantity, subject, reason=reason or UNDEFINED)
        if reason:
            return Estimate(column, quantity, subject, shown, reason=reason)
        se = float(np.sqrt(self.variances[at]))
        ends, statistic = self._interval(at, value, se)
        low, high = sorted(transform.apply(end)[0] for end in ends)
        if statistic is None:
            return Estimate(column, quantity, subject, shown, abs(slope) * se, low=low, high=high)
        tail = ndtr(-abs(statistic)) if self.df is None else stdtr(self.df, -abs(statistic))
        numbers = shown, abs(slope) * se, statistic, self.df, 2 * float(tail), low, high
        return Estimate(column, quantity, subject, *numbers)

    def _interval(self, at: int, value: float, se: float) -> tuple[list[float], float | None]:
        """The interval's ends before the transform, and the test statistic."""
        null, scale = self.estimates.transforms[at].null, self.estimates.transforms[at].interval
        statistic = None if null is None else (value - null) / se
        if scale is None:
            return [value - self.critical * se, value + self.critical * se], statistic
        centre, spread = float(scale.forward(np.array(value))), scale.slope(value) * se
        if scale.tests and null is not None:
            if self.scaled_variances is not None and self.scaled_variances[at] > 0:
                spread = float(np.sqrt(self.scaled_variances[at]))
            statistic = (centre - float(scale.forward(np.array(null)))) / spread
        ends = centre - self.critical * spread, centre + self.critical * spread
        return [float(scale.back(end)) for end in ends], statistic
