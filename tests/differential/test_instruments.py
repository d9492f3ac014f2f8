"""Random two-stage least squares models, against the formulas with every column written out."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fitted import fit
from with_instruments import endogenous


def drawn_model(random):
    instrumented = [["x"], ["x", "x2"]][random.integers(2)]
    kind = random.choice(["", "analytic", "sampling"])
    errors = ["robust", {"cluster": "firm"}] + ["classical"] * (kind != "sampling")
    model = {
        "outcome": "y",
        "estimators": ["ols"],
        "regressors": [*instrumented, "w"],
        "endogenous": instrumented,
        "instruments": ["z1", "z2", "z3"][: random.integers(len(instrumented), 4)],
        "absorb": [[], ["year"]][random.integers(2)],
        "se": errors[random.integers(len(errors))],
    }
    return model | ({"weights": {str(kind): "n"}} if kind else {})


def brute_force(frame, model):
    """The slopes and their errors. Weights multiply the rows by their square roots."""
    root = np.sqrt(frame.n.to_numpy() if "weights" in model else np.ones(len(frame)))[:, None]
    intercepts = pd.get_dummies(frame.year if model["absorb"] else 0 * frame.year)

    def columns(names):
        return root * np.hstack([frame[names], intercepts.to_numpy(float)])

    y, regressors = root[:, 0] * frame.y.to_numpy(), columns(model["regressors"])
    exogenous = columns([*model["instruments"], "w"])
    projected = exogenous @ np.linalg.lstsq(exogenous, regressors)[0]
    bread = np.linalg.inv(projected.T @ projected)
    slopes = bread @ projected.T @ y
    residuals, (n, k) = y - regressors @ slopes, regressors.shape

    if model["se"] == "classical":
        covariance = bread * (residuals @ residuals) / (n - k)
    else:
        units = np.arange(n) if model["se"] == "robust" else frame.firm.to_numpy()
        sums = pd.DataFrame(projected * residuals[:, None]).groupby(units).sum().to_numpy()
        factor = len(sums) / (len(sums) - 1) * (n - 1) / (n - k)
        covariance = factor * bread @ sums.T @ sums @ bread
    return np.c_[slopes, np.sqrt(covariance.diagonal())][: len(model["regressors"])]


@pytest.mark.parametrize("seed", range(16))
def test_two_stage_least_squares(seed):
    random = np.random.default_rng(seed)
    frame, model = endogenous(300, seed=seed), drawn_model(random)
    frame.loc[random.integers(300, size=20), "z1"] = np.nan
    wanted = brute_force(frame.dropna(), model)
    assert_allclose(fit(frame, **model).numbers("ols")[: len(wanted)], wanted, rtol=1e-7)
