"""Fit statistics that estimators share."""

import numpy as np
from scipy.special import chdtrc

from regbook.design.design import Design
from regbook.model.fit import Statistic


def information_criteria(loglik: float, parameters: int, n: float) -> dict[str, float]:
    return {
        "loglik": loglik,
        "aic": 2 * parameters - 2 * loglik,
        "bic": parameters * np.log(n) - 2 * loglik,
    }


def likelihood_statistics(
    design: Design, loglik: float, loglik_null: float, parameters: int, slopes: int
) -> dict[str, float | Statistic]:
    """McFadden's pseudo R2, and the LR test where the errors are classical: with others it is not chi-squared."""
    statistics: dict[str, float | Statistic] = {
        "loglik_null": loglik_null,
        "pseudo_r2": 1 - loglik / loglik_null,
    }
    if slopes and design.model.se.kind == "classical":
        statistics["lr_chi2"] = likelihood_ratio(loglik, loglik_null, slopes)
    return {**information_criteria(loglik, parameters, design.n), **statistics}


def likelihood_ratio(loglik: float, restricted: float, df: int) -> Statistic:
    chi2 = max(2 * (loglik - restricted), 0.0)
    return Statistic(chi2, df, float(chdtrc(df, chi2)))
