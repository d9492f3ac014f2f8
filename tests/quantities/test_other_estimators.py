"""The quantities on estimators with several indices, panels and fixed effects."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from fitted import Found, example, fit, fit_spec, simulated
from regbook.errors import RegbookError
from regbook.pipeline.estimate import estimate
from regbook.spec.load import load_spec

CENSORED = {"outcome": "amount", "limits": {"lower": 0}}
MODELS = {
    "hurdle": CENSORED,
    "truncated": CENSORED,
    "heckman": {
        "outcome": "seen",
        "selection": {"outcome": "y", "regressors": ["x", "g", "d", "z"]},
    },
    "heckman_twostep": {
        "outcome": "seen",
        "selection": {"outcome": "y", "regressors": ["x", "g", "d", "z"]},
        "se": "classical",
    },
    "cloglog": {"outcome": "y"},
    "firth": {"outcome": "y"},
    "re_probit": {"outcome": "y"},
}


def panel():
    frame = simulated()
    noise = np.random.default_rng(5).normal(size=len(frame))
    frame["x"] += np.sin(frame.firm)
    return frame.assign(seen=(frame.x + noise).where(frame.y == 1))


@pytest.mark.parametrize("estimator", MODELS)
def test_each_quantity_agrees_with_the_margins_and_coefficients(estimator, tmp_path):
    point = {"x": panel().x.max(), "g": "b"} | (
        {"d": 1, "z": 2} if "selection" in MODELS[estimator] else {}
    )
    pd.DataFrame([point]).to_csv(tmp_path / "new.csv", index=False)
    model = {"regressors": ["x", "g"], "estimators": [estimator], **MODELS[estimator]}
    quantities = {
        "s": {"type": "scores", "data": str(tmp_path / "new.csv")},
        "at": {"type": "predictions", "at": point},
        "end": {"type": "predictions", "at": {"x": point["x"]}},
        "twice": {"type": "combination", "of": "2 * x"},
        "zero": {"type": "test", "terms": ["x"]},
    }
    spec = {
        "models": {"m": model},
        "quantities": quantities,
        "figures": {"f": {"type": "curve", "of": "x"}},
    }
    spec["data"] = {"panel": "firm" if estimator.startswith("re_") else None}
    estimation = estimate(load_spec(spec), panel())
    found, scores = Found(estimation.results), estimation.scores["s"]
    x = found.row(estimator, "coefficients", "x")
    assert [scores[f"m.{estimator}.{field}"][0] for field in ("prediction", "se")] == approx(
        found.pair(estimator, "at")
    )
    assert found.pair(estimator, "twice") == approx((2 * x.estimate, 2 * x.se))
    assert found.row(estimator, "zero", "chi2").estimate == approx(x.statistic**2)
    curve = found.results.curves[0]
    assert curve.x[-1] < point["x"] or curve.y[-1] == approx(found.row(estimator, "end").estimate)


@pytest.mark.parametrize("validate", [None, {"folds": 3}])
def test_a_first_equation_classes_as_its_probit_even_where_the_outcomes_regressors_are_missing(
    validate,
):
    frame = panel().assign(tenure=lambda each: each.w.where(each.y == 1))
    asked = {"q": {"type": "classification", "validate": validate}}
    first = {"outcome": "y", "regressors": ["x", "g", "d"]}
    both = {"outcome": "seen", "regressors": ["x", "tenure"], "selection": first, "se": "classical"}
    heckman, probit = (
        fit(frame, asked, estimators=["heckman_twostep"], **both),
        fit(frame, asked, **first),
    )
    assert heckman.numbers("heckman_twostep", "q")[:, 0] == approx(
        probit.numbers("probit", "q")[:, 0]
    )


def test_a_hurdle_is_tested_against_a_smaller_one_in_both_equations():
    spec = {
        "defaults": {"estimators": ["hurdle"], **CENSORED},
        "models": {"small": {"regressors": ["x"]}, "m": {"regressors": ["x", "g"]}},
        "quantities": {"q": {"type": "test", "against": "small"}},
    }
    assert fit_spec(spec, panel()).row("hurdle", "q", "chi2").df == 4


def test_absorbed_effects_class_as_dummies_do_but_cannot_be_validated():
    frame, asked = example("wagepan").head(800), {"q": {"type": "classification"}}
    model = {"outcome": "union", "estimators": ["logit"]}
    absorbed = fit(frame, asked, regressors=["lwage"], absorb=["nr"], **model)
    dummies = fit(frame, asked, regressors=["lwage", "factor(nr)"], **model)
    assert absorbed.numbers("logit", "q")[:, 0] == approx(dummies.numbers("logit", "q")[:, 0])
    with pytest.raises(RegbookError, match="absorbs fixed effects"):
        fit(
            frame,
            {"q": {"type": "classification", "validate": {"folds": 2}}},
            regressors=[],
            absorb=["nr"],
            **model,
        )


def test_panel_likelihoods():
    quantities = {
        "odds": {"type": "odds_ratios"},
        "folds": {"type": "classification", "validate": {"folds": 2}},
        "added": {"type": "test", "against": "small"},
    }
    spec = {
        "data": {"panel": "nr"},
        "defaults": {
            "outcome": "union",
            "estimators": ["conditional_logit", "re_logit"],
            "se": "classical",
        },
        "models": {"small": {"regressors": ["lwage"]}, "m": {"regressors": ["lwage", "married"]}},
        "quantities": quantities,
    }
    found = fit_spec(spec, example("wagepan").head(800))
    for estimator in ("conditional_logit", "re_logit"):
        gain = found.statistic(estimator, "loglik") - found.statistic(estimator, "loglik", "small")
        assert found.row(estimator, "added", "chi2", contrast="LR").estimate == approx(2 * gain)
        assert found.numbers(estimator, "odds")[:, 0] == approx(
            np.exp(found.numbers(estimator)[:2, 0])
        )
    assert not found.rows("conditional_logit", "folds")
    assert (
        sum(found.row("re_logit", "folds", cell).estimate for cell in ("tn", "fp", "fn", "tp"))
        == 800
    )
