"""An estimator is one file, and so is a kind of error: the rest comes with it."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy.special import softmax

import regbook
import regbook.estimators
import regbook.inference.kinds
from fitted import simulated
from regbook.estimators.registry import built_in
from regbook.inference.rules import rules

FILES = Path(__file__).parent / "one_file"


@pytest.fixture
def add(tmp_path, monkeypatch):
    """Puts a file into a package, for one test."""
    added = []

    def add(package, name):
        shutil.copy(FILES / f"{name}.py", tmp_path)
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path)])
        added.append(f"{package.__name__}.{name}")
        built_in.cache_clear()
        rules.cache_clear()

    yield add
    built_in.cache_clear()
    rules.cache_clear()
    for module in added:
        sys.modules.pop(module, None)


def clustered(scores, information, clusters):
    sums = np.array([scores[clusters == each].sum(axis=0) for each in np.unique(clusters)])
    influence = sums @ np.linalg.inv(information)
    return len(sums) / (len(sums) - 1) * influence.T @ influence


def gradient(function, at):
    steps = 1e-6 * np.eye(len(at))
    return np.array([(function(at + step) - function(at - step)) / 2e-6 for step in steps]).T


def run(estimator, outcome, se, **keys):
    model = {"outcome": outcome, "regressors": ["x"], "estimators": [estimator], "se": se}
    return regbook.run({"models": {"m": model}, **keys}, data=simulated())


def assert_shown(study, numbers):
    for text in study.tables["main"].latex, study.tables["main"].html:
        for number in numbers:
            assert f"{abs(number):.3f}" in text


def test_an_estimator_gets_clustered_errors_effects_and_tables(add):
    add(regbook.estimators, "exponential_mean")
    study, frame = run("exponential_mean", "amount", {"cluster": "firm"}), simulated()
    x, b = np.column_stack([frame.x, np.ones(len(frame))]), study.coefficients.estimate.to_numpy()
    mean = np.exp(x @ b)
    scores = x * (frame.amount.to_numpy() - mean)[:, None]
    assert scores.sum(axis=0) == approx(0, abs=1e-8)
    covariance = clustered(scores, x.T * mean @ x, frame.firm)
    assert study.coefficients.se.to_numpy() == approx(np.sqrt(covariance.diagonal()))
    slopes = gradient(lambda b: b[0] * np.exp(x @ b).mean(), b)
    effect = study.estimates.query("quantity == 'effects'").iloc[0]
    assert effect.estimate == approx(b[0] * mean.mean())
    assert effect.se == approx(np.sqrt(slopes @ covariance @ slopes))
    assert_shown(study, [effect.estimate])


def test_so_does_one_with_an_equation_and_a_prediction_for_each_category(add):
    add(regbook.estimators, "choice")
    study, frame = run("choice", "g", {"cluster": "firm"}), simulated()
    found = study.estimates.query("quantity == 'coefficients'")
    assert list(zip(found.category, found.term, strict=True)) == [
        (level, term) for level in "bc" for term in ("x", "(intercept)")
    ]
    x, b = np.column_stack([frame.x, np.ones(len(frame))]), found.estimate.to_numpy()
    chosen = np.array([frame.g == level for level in "abc"]).T

    def chances(b, x=x):
        return softmax(x @ np.r_[0, 0, b].reshape(3, 2).T, axis=1)

    def scores(b):
        return ((chosen - chances(b))[:, 1:, None] * x[:, None]).reshape(len(x), 4)

    def effects(b):
        slopes = np.r_[0, b[::2]]
        return (chances(b) * (slopes - (chances(b) @ slopes)[:, None])).mean(axis=0)

    assert scores(b).sum(axis=0) == approx(0, abs=1e-8)
    covariance = clustered(scores(b), -gradient(lambda b: scores(b).sum(axis=0), b), frame.firm)
    assert found.se.to_numpy() == approx(np.sqrt(covariance.diagonal()))
    jacobian, rows = gradient(effects, b), study.estimates.query("quantity == 'effects'")
    assert list(rows.category) == ["a", "b", "c"]
    assert rows.estimate.to_numpy() == approx(effects(b))
    assert rows.se.to_numpy() == approx(np.sqrt((jacobian @ covariance @ jacobian.T).diagonal()))
    assert_shown(study, [*rows.estimate, *rows.se, *b[::2]])
    assert "selection" not in study.tables["main"].text


def test_a_kind_of_error_serves_coefficients_effects_and_population_averages(add):
    add(regbook.inference.kinds, "blocks")
    asked = {"ame": {"type": "effects"}, "level": {"type": "predictions", "population": True}}
    own = run("logit", "y", {"blocks": "firm", "times": 4 * 30 / 29}, quantities=asked)
    usual = run("logit", "y", {"cluster": "firm"}, quantities=asked)
    errors = [study.estimates.query("quantity != 'fit'").se.to_numpy() for study in (own, usual)]
    assert errors[0] == approx(2 * errors[1])
    assert f"{errors[0][2]:.3f}" in own.tables["ame"].text
    with pytest.raises(regbook.RegbookError, match="take no 'tims'"):
        run("logit", "y", {"blocks": "firm", "tims": 1})
