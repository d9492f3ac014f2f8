"""Likelihoods written in a spec."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fitted import example, fit_spec, simulated
from regbook.errors import RegbookError

PROBIT = {"loglik": "y * log(normal_cdf(xb)) + (1 - y) * log(normal_cdf(-xb))"}
LOGITS = [
    "y * xb - log(1 + exp(xb))",
    "log(ifelse(y == 1, logistic(xb), 1 - logistic(xb)))",
    "y * log(1 / (1 + exp(-xb))) + (1 - y) * log(1 - 1 / (1 + exp(-xb)))",
]
HOURS = {
    "outcome": "hours",
    "limits": {"lower": 0},
    "regressors": ["educ", "exper", "expersq", "kidslt6", "city"],
}
EFFECTS = {scale: {"type": "effects", "scale": scale} for scale in ("probability", "mean")}


def tobit(sigma="exp(s)", limit="lower"):
    inside = f"log(normal_pdf((y - xb) / {sigma}) / {sigma})"
    return {
        "loglik": f"ifelse(y <= {limit}, log(normal_cdf(({limit} - xb) / {sigma})), {inside})",
        "parameters": ["s"],
        "scales": {
            "probability": f"normal_cdf(xb / {sigma})",
            "mean": f"normal_cdf(xb / {sigma}) * xb + {sigma} * normal_pdf(xb / {sigma})",
        },
    }


def beside(built_in, likelihood, frame, quantities=None, **model):
    models = {"m": {**model, "estimators": ["mine", *built_in]}}
    spec = {"likelihoods": {"mine": likelihood}, "models": models}
    return fit_spec(spec | ({"quantities": quantities} if quantities else {}), frame)


def assert_same(found, built_in, *quantities):
    for quantity in quantities:
        assert_allclose(
            found.numbers("mine", quantity), found.numbers(built_in, quantity), rtol=1e-6
        )
    for statistic in "n", "loglik", "loglik_null", "aic":
        assert_allclose(
            found.statistic("mine", statistic), found.statistic(built_in, statistic), rtol=1e-9
        )


@pytest.mark.parametrize("size", [1, 1e-6, 1e4])
@pytest.mark.parametrize(
    "likelihood", [tobit(), tobit(limit="0"), tobit("s"), tobit("sqrt(s)"), tobit("(1 / s)")]
)
def test_a_written_tobit_is_the_built_in_one(likelihood, size):
    found = beside(
        ["tobit"], likelihood, example("mroz").eval(f"hours = hours * {size}"), EFFECTS, **HOURS
    )
    assert_allclose(found.numbers("mine")[:-1], found.numbers("tobit")[:-1], rtol=1e-6)
    assert_same(found, "tobit", *EFFECTS)
    assert found.rows("mine")[-1].subject.term == "(s)"


@pytest.mark.parametrize(
    "model", [HOURS, {"outcome": "kidslt6", "event": "1", "regressors": ["age"]}]
)
def test_a_likelihood_for_an_event_gets_the_y_that_probit_does(model):
    assert_same(
        beside(["probit"], PROBIT, example("mroz"), **model), "probit", "coefficients", "effects"
    )


def test_a_likelihood_that_is_linear_in_y_takes_a_share():
    found = beside(
        ["fractional_probit"],
        PROBIT,
        simulated().eval("s = amount / 3"),
        outcome="s",
        regressors=["x"],
    )
    assert_same(found, "fractional_probit", "coefficients", "effects")


def test_poisson_on_large_counts():
    frame = example("mroz")
    found = beside([], {"loglik": "y * xb - exp(xb)"}, frame, outcome="faminc", regressors=["city"])
    rural, urban = frame.groupby("city").faminc.mean()
    assert_allclose(found.numbers("mine")[:, 0], np.log([urban / rural, rural]))


@pytest.mark.parametrize("loglik", LOGITS)
@pytest.mark.parametrize("regressors", [["x", "sure"], ["x", "left", "right"]])
def test_separation_is_handled_as_in_logit(loglik, regressors):
    frame = simulated()
    frame["sure"] = ((frame.y == 1) & (frame.firm < 4)).astype(int)
    frame = frame.assign(left=frame.z + frame.sure * frame.w, right=frame.z)
    found = beside(["logit"], {"loglik": loglik}, frame, outcome="y", regressors=regressors)
    assert found.statistic("mine", "n") == (frame.sure == 0).sum()
    assert_same(found, "logit", "coefficients")
    assert_allclose(
        found.pair("mine", "effects", "x"), found.pair("logit", "effects", "x"), rtol=1e-6
    )


@pytest.mark.parametrize("loglik", [PROBIT["loglik"], *LOGITS])
def test_complete_separation_gives_no_numbers(loglik):
    frame = simulated().eval("y = x > 0.2")
    found = beside([], {"loglik": loglik}, frame, outcome="y", regressors=["x", "z"])
    assert "predicted perfectly in every row" in found.column("mine").failure


def test_a_group_that_is_always_censored_is_separated():
    frame = example("mroz").eval("city = (hours == 0) & (age > 50)")
    found = beside(["tobit"], tobit(), frame, EFFECTS, **HOURS)
    assert found.statistic("mine", "n") == (~frame.city).sum()
    assert_allclose(
        found.pair("mine", "mean", "educ"), found.pair("tobit", "mean", "educ"), rtol=1e-6
    )


@pytest.mark.parametrize("loglik", ["xb * y", "(y - xb)^2", "-abs(y - xb)"])
def test_a_likelihood_without_a_smooth_maximum_gives_no_numbers(loglik):
    assert (
        beside([], {"loglik": loglik}, simulated(), outcome="z", regressors=["x"])
        .column("mine")
        .failure
    )


@pytest.mark.parametrize(
    ("likelihood", "message"),
    [
        (
            {"loglik": "-(log(y) - xb)^2"},
            "no finite value in 325 rows of model 'm' .* where y is 0",
        ),
        ({"loglik": "-(y - xb)^2 / sigma"}, "'sigma'"),
        ({"loglik": "-(y - xb)^2", "scales": {"mean": "xb + y"}}, "'y'"),
        (tobit(), "has no `limits`, which the likelihood 'mine' uses"),
        (PROBIT, "is not a share between 0 and 1"),
        ({"loglik": LOGITS[1]}, "is not 0/1"),
    ],
)
def test_refusals(likelihood, message):
    with pytest.raises(RegbookError, match=message):
        beside([], likelihood, example("mroz"), outcome="hours", regressors=["age"])


def test_a_built_in_name_is_refused():
    spec = {"likelihoods": {"probit": PROBIT}, "models": {"m": {"outcome": "y", "regressors": []}}}
    with pytest.raises(RegbookError, match="already a built-in estimator"):
        fit_spec(spec, pd.DataFrame({"y": [0, 1, 1]}))
