"""Measures of how well probabilities class an event, from their tally."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, betaincinv, xlogy

from regbook.arrays import Bools, Floats, Numbers
from regbook.inference.uncertainty import UPPER_QUANTILE
from regbook.quantities.observed import Tally

DECILES = 10
ROUNDING = 1e-12


def classed_as_event(probabilities: Floats, threshold: float) -> Bools:
    """From the threshold on, as in Stata."""
    return probabilities >= threshold - ROUNDING


@dataclass(frozen=True)
class Confusion:
    tn: float
    fp: float
    fn: float
    tp: float

    @classmethod
    def of(cls, tally: Tally, threshold: float) -> "Confusion":
        positive, others = classed_as_event(tally.x, threshold), tally.weights - tally.sums
        return cls(
            *(
                counts[rows].sum()
                for counts in (others, tally.sums)
                for rows in (~positive, positive)
            )
        )

    def rates(self) -> dict[str, float]:
        """NaN where one has nothing to divide by."""
        tn, fp, fn, tp = self.tn, self.fp, self.fn, self.tp
        sensitivity, specificity = tp / (tp + fn), tn / (tn + fp)
        return {
            "sensitivity": sensitivity,
            "specificity": specificity,
            "precision": tp / (tp + fp),
            "npv": tn / (tn + fn),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "kappa": 2 * (tp * tn - fn * fp) / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)),
            "balanced_accuracy": (sensitivity + specificity) / 2,
        }


def _hits(tally: Tally) -> tuple[Floats, Floats]:
    """True and false positives as the threshold falls through each probability."""
    return np.cumsum(tally.sums[::-1]), np.cumsum((tally.weights - tally.sums)[::-1])


def roc(tally: Tally) -> tuple[Floats, Floats]:
    """False and true positive rates, from (0, 0) to (1, 1)."""
    true, false = _hits(tally)
    return np.append(0, false / false[-1]), np.append(0, true / true[-1])


def precision_recall(tally: Tally) -> tuple[Floats, Floats]:
    """Recall and precision."""
    true, false = _hits(tally)
    return true / true[-1], true / (true + false)


def probability_measures(tally: Tally) -> dict[str, float]:
    """The trapezoids under the ROC curve count a tie as half. Log loss takes a prediction beyond 0 or 1 as at it."""
    p, events, others, n = tally.x, tally.sums, tally.weights - tally.sums, tally.weights.sum()
    (false, true), (recall, precision) = roc(tally), precision_recall(tally)
    bounded = np.clip(p, 0, 1)
    return {
        "auc": float(np.trapezoid(true, false)),
        "average_precision": float(np.diff(recall, prepend=0) @ precision),
        "log_loss": 0.0 - (xlogy(events, bounded) + xlogy(others, 1 - bounded)).sum() / n,
        "brier": (events @ (1 - p) ** 2 + others @ p**2) / n,
    }


def hosmer_lemeshow(tally: Tally) -> tuple[float, int]:
    """sum_g (O_g - n_g p_g)^2 / (n_g p_g (1 - p_g)) over deciles, and their number.

    Rows that are predicted perfectly say nothing about calibration, and are left out as in Stata.
    """
    shares = tally.sums / tally.weights
    open_rows = (np.abs(tally.x - shares) > ROUNDING) | ((shares > 0) & (shares < 1))
    if not open_rows.any():
        return np.nan, 0
    deciles = Tally(
        tally.x[open_rows], tally.weights[open_rows], tally.sums[open_rows]
    ).in_quantiles(DECILES)
    expected = deciles.weights * deciles.x
    variances = expected * (1 - deciles.x)
    return float(
        np.where(variances > 0, (deciles.sums - expected) ** 2 / variances, np.nan).sum()
    ), len(expected)


def exact_interval(share: Numbers, n: Numbers) -> tuple[Floats, Floats]:
    """Clopper and Pearson's, through the beta distribution, so that n need not be whole."""
    hits, misses = share * n, (1 - share) * n
    low = np.where(hits > 0, betaincinv(hits, misses + 1, 1 - UPPER_QUANTILE), 0.0)
    return low, np.where(misses > 0, betaincinv(hits + 1, misses, UPPER_QUANTILE), 1.0)


def chance_of_at_least(share: float, n: float, rate: float) -> float:
    """The one-sided binomial test of a share against a rate."""
    return float(betainc(share * n, (1 - share) * n + 1, rate)) if share > 0 else 1.0
