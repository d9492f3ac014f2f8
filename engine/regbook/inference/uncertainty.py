"""Estimates with their sampling distribution, and the rows and tests that follow from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtr, ndtri, stdtr, stdtrit

from regbook.arrays import Floats
from regbook.inference.estimates import Estimates
from regbook.inference.sandwich import Variance, noise_share
from regbook.model.fit import Fit, Statistic
from regbook.results.records import ColumnKey, Estimate

NOT_ESTIMABLE = "Not estimable: it depends on a term that was dropped."
UNDEFINED = "Not defined: the formula has no finite value in some rows."
NO_ERROR = "The data do not determine its standard error."
FIXED = "It has no standard error: the model's form fixes it, whatever the coefficients."
UPPER_QUANTILE = 0.975
ROUNDING = 1e-14  # a smaller error, relative to its estimate, is none: as when all replicates agree


@dataclass(frozen=True)
class Uncertain:
    estimates: Estimates
    variances: Floats
    covariance: Callable[[Sequence[int]], Floats]  # of the estimates at these places
    df: float | None  # of t tests; None for z

    @property
    def critical(self) -> float:
        """Half an interval's width, in standard errors."""
        return float(ndtri(UPPER_QUANTILE) if self.df is None else stdtrit(self.df, UPPER_QUANTILE))

    def rows(self, column: ColumnKey, quantity: str) -> list[Estimate]:
        critical = self.critical
        return [self._row(column, quantity, at, critical) for at in range(len(self.variances))]

    def _row(self, column: ColumnKey, quantity: str, at: int, critical: float) -> Estimate:
        subject, value, transform = (
            self.estimates.subjects[at],
            self.estimates.values[at],
            self.estimates.transforms[at],
        )
        shown, slope = transform.apply(float(value))
        if not np.isfinite(shown):
            return Estimate(
                column, quantity, subject, reason=self.estimates.reasons[at] or UNDEFINED
            )
        if not self.estimates.jacobian[at].any():
            return Estimate(column, quantity, subject, shown, reason=FIXED)
        if not (ROUNDING * value) ** 2 < self.variances[at] < np.inf or slope == 0:
            return Estimate(column, quantity, subject, shown, reason=NO_ERROR)
        se = float(np.sqrt(self.variances[at]))
        low, high = sorted(
            transform.apply(float(value) + side * critical * se)[0] for side in (-1, 1)
        )
        if transform.null is None:
            return Estimate(column, quantity, subject, shown, abs(slope) * se, low=low, high=high)
        statistic = (float(value) - transform.null) / se
        p = 2 * float(ndtr(-abs(statistic)) if self.df is None else stdtr(self.df, -abs(statistic)))
        return Estimate(
            column, quantity, subject, shown, abs(slope) * se, statistic, self.df, p, low, high
        )

    def wald(self, places: Sequence[int] | None = None) -> tuple[Statistic, Statistic] | None:
        """chi2 and F for all these estimates being zero. None if their covariance is singular, as with few clusters."""
        places = range(len(self.variances)) if places is None else places
        values, covariance = self.estimates.values[list(places)], self.covariance(places)
        if (
            not len(values)
            or not np.isfinite(covariance.sum() + values.sum())
            or self.variances[list(places)].min() <= 0
        ):
            return None
        scale = np.sqrt(covariance.diagonal())
        sizes, axes = np.linalg.eigh(covariance / np.outer(scale, scale))
        if sizes[0] < 1e-13 * sizes[-1]:
            return None
        count, chi2 = len(values), float(((values / scale @ axes) ** 2 / sizes).sum())
        p = float(chdtrc(count, chi2))
        f_p = p if self.df is None else float(fdtrc(count, self.df, chi2 / count))
        return Statistic(chi2, count, p), Statistic(chi2 / count, count, f_p)


def estimable(estimates: Estimates, fit: Fit) -> Estimates:
    """No number for what moves along a direction that the data leave open."""
    undetermined = np.zeros(len(estimates.values), bool)
    for index, span, open_span in zip(fit.indices, fit.spans, fit.open_spans, strict=True):
        size = (np.abs(estimates.jacobian[:, span]) / index.regressors.spreads).max(axis=1)
        undetermined |= (
            np.abs(estimates.jacobian[:, open_span]).max(axis=1, initial=0) > 1e-7 * size + 1e-14
        )
    return estimates.without(list(undetermined), NOT_ESTIMABLE)


def by_delta_method(
    estimates: Estimates, fit: Fit, variance: Variance, df: float | None
) -> Uncertain:
    jacobian = estimates.jacobian[:, : len(fit.parameters)]
    variances = variance.variances(jacobian)
    return Uncertain(
        estimates, variances, lambda places: variance.covariance(jacobian[list(places)]), df
    )


def by_replicates(estimates: Estimates, fit: Fit, draws: Floats) -> Uncertain:
    """`draws` is (replicates, q), with NaN where a replicate has no such number."""
    present = np.isfinite(draws)
    counts = present.sum(axis=0)
    centred = np.where(present, draws - np.where(present, draws, 0).sum(axis=0) / counts, 0)

    def covariance(places: Sequence[int]) -> Floats:
        complete = draws[present[:, list(places)].all(axis=1)][:, list(places)]
        return (
            np.atleast_2d(np.cov(complete.T))
            if len(complete) > 1
            else np.full((len(places),) * 2, np.nan)
        )

    variances = (centred * centred).sum(axis=0) / (counts - 1)
    # Replicates that agree but for rounding give no error. Near zero only the model's own precision can tell that.
    noise = estimates.jacobian[:, : len(fit.information)] ** 2 @ (
        noise_share(fit) / fit.information.diagonal()
    )
    return Uncertain(estimates, np.where(variances <= noise, 0, variances), covariance, None)
