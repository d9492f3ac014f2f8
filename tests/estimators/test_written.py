"""Starting values for a likelihood that a user wrote."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fitted import fit_spec

NORMAL = {"loglik": "-0.5 * ((y - xb) / exp(s))^2 - s", "parameters": ["s"]}


@pytest.mark.parametrize("mean", [0, 1])
def test_an_outcome_whose_mean_has_no_log_odds(mean):
    frame = pd.DataFrame({"y": [-1, 1, -2, 2, 0, 0], "x": [1, 2, 0, 5, 3, 1]})
    frame["y"] += mean
    model = {"outcome": "y", "regressors": ["x"], "estimators": ["normal", "ols"]}
    found = fit_spec({"likelihoods": {"normal": NORMAL}, "models": {"m": model}}, frame)
    for term in ("x", "(intercept)"):
        written = found.row("normal", "coefficients", term)
        least_squares = found.row("ols", "coefficients", term)
        assert_allclose(written.estimate, least_squares.estimate, rtol=1e-8)
