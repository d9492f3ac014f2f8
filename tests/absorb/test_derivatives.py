"""Analytic derivatives against numerical ones; the weighted bias correction by simulation."""

import numpy as np
import pandas as pd
import pytest

from fitted import fit
from regbook.design.absorbed.dummies import Dummies, Effect
from regbook.design.absorbed.within import AbsorbingMatrix
from regbook.design.response import Response
from regbook.estimators.probit import NORMAL
from regbook.model.absorbed.likelihood import AbsorbingLikelihood
from regbook.model.absorbed.noise import Noise


def test_the_gradient_and_the_eliminated_information():
    random = np.random.default_rng(0)
    effects = tuple(
        Effect((), random.integers(size, size=200), size, at) for at, size in enumerate((6, 3))
    )
    matrix = AbsorbingMatrix(random.normal(size=(2, 200)), dummies=Dummies(effects))
    response = Response(random.integers(2, size=200).astype(float))
    likelihood = AbsorbingLikelihood(
        NORMAL.row_loglik, response, [matrix], random.uniform(1, 2, 200)
    )
    point = 0.2 * random.normal(size=11)
    here, pairs = (
        likelihood(point),
        [(likelihood(point + h), likelihood(point - h)) for h in 1e-5 * np.eye(11)],
    )
    np.testing.assert_allclose(
        here.gradient, [(up.loglik - down.loglik) / 2e-5 for up, down in pairs], rtol=1e-6
    )
    information = np.array([(down.gradient - up.gradient) / 2e-5 for up, down in pairs])
    slopes = np.linalg.solve(here.information, here.effects.reduce(here.gradient))
    step = here.effects.expand(slopes, here.gradient)
    np.testing.assert_allclose(information @ step, here.gradient, rtol=1e-6)
    assert slopes @ here.information @ slopes + here.effects.quadratic(step) == pytest.approx(
        step @ information @ step
    )


def test_a_scale_less_its_noise():
    eta = np.linspace(-3, 3, 13)
    scale = Noise(np.full(13, 0.2), np.full(13, 0.6)).removed_from(
        lambda _, eta: NORMAL.probability(eta[0])
    )
    here, up, down = (scale(None, [eta + step]) for step in (0, 1e-4, -1e-4))
    np.testing.assert_allclose(here.first[0], (up.value - down.value) / 2e-4, atol=1e-6)
    np.testing.assert_allclose(here.second[0][0], (up.first[0] - down.first[0]) / 2e-4, atol=1e-6)


def test_sampling_weights_that_vary_within_units_add_bias_which_is_corrected_too():
    random = np.random.default_rng(2)
    unit = np.arange(120_000) // 20
    own = 0.5 * random.normal(size=6_000)[unit]
    frame = pd.DataFrame({"unit": unit, "x": 0.5 * own + 0.7 * random.normal(size=len(unit))})
    frame = frame.assign(
        y=(frame.x + own > random.normal(size=len(unit))).astype(int),
        w=random.choice([1, 5], len(unit)),
    )
    estimators = ["probit", "probit_bc"]
    found = fit(
        frame,
        {},
        outcome="y",
        regressors=["x"],
        absorb=["unit"],
        estimators=estimators,
        weights={"sampling": "w"},
    )
    assert found.pair("probit", "coefficients", "x")[0] > 1.07
    assert found.pair("probit_bc", "coefficients", "x")[0] == pytest.approx(1, abs=0.02)
