"""An estimator is one file: errors, effects and tables come with it."""

import sys

import numpy as np
import pytest
from pytest import approx

import regbook
import regbook.estimators
from fitted import simulated
from regbook.estimators.registry import built_in

POISSON = """
import numpy as np

from regbook.model.estimator import Estimator
from regbook.model.fit import Fit, Index
from regbook.model.jet import Jet
from regbook.model.likelihood import IndexLikelihood


def mean(response, eta):
    return Jet.index(eta, 0).exp()


def loglik(response, eta):
    return Jet.index(eta, 0).times(response.y) - mean(response, eta)


def fit(design, solve):
    likelihood = IndexLikelihood.on(design, loglik, design.regressors)
    optimum = solve(likelihood, np.zeros(design.regressors.matrix.width)).required()
    return Fit(
        design,
        [Index(design.regressors)],
        optimum.parameters,
        optimum.information,
        scores=lambda rows: likelihood.jet(optimum.parameters, rows).first,
        scales={"mean": mean},
        statistics=dict,
    )


POISSON = Estimator("poisson", "Poisson", "Poisson regression.", "amount", fit)
"""


@pytest.fixture
def with_poisson(tmp_path, monkeypatch):
    (tmp_path / "poisson.py").write_text(POISSON)
    monkeypatch.setattr(
        regbook.estimators, "__path__", [*regbook.estimators.__path__, str(tmp_path)]
    )
    built_in.cache_clear()
    yield
    built_in.cache_clear()
    sys.modules.pop("regbook.estimators.poisson", None)


def test_one_file_gets_clustered_errors_effects_and_both_formats(with_poisson):
    frame = simulated()
    model = {
        "outcome": "amount",
        "regressors": ["x"],
        "estimators": ["poisson"],
        "se": {"cluster": "firm"},
    }
    study = regbook.run({"models": {"m": model}}, data=frame)
    x, b = np.column_stack([frame.x, np.ones(len(frame))]), study.coefficients.estimate.to_numpy()
    mean = np.exp(x @ b)
    scores = x * (frame.amount.to_numpy() - mean)[:, None]
    assert scores.sum(axis=0) == approx(0, abs=1e-8)
    influence = np.array(
        [scores[frame.firm == firm].sum(axis=0) for firm in range(30)]
    ) @ np.linalg.inv(x.T * mean @ x)
    covariance = 30 / 29 * influence.T @ influence
    assert study.coefficients.se.to_numpy() == approx(np.sqrt(covariance.diagonal()))
    gradient = b[0] * mean @ x / len(x) + [mean.mean(), 0]
    effect = study.estimates.query("quantity == 'effects'").iloc[0]
    assert (effect.estimate, effect.se) == approx(
        (b[0] * mean.mean(), np.sqrt(gradient @ covariance @ gradient))
    )
    for text in study.tables["main"].latex, study.tables["main"].html:
        assert "Poisson" in text
        assert f"{effect.estimate:.3f}".split(".")[1] in text
