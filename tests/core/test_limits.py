"""Under separation every average is its limit as the separating coefficients grow."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit

from fitted import fit


def shares(rng=None):
    """Three levels with their own chances, of which the last has no events."""
    rng = rng or np.random.default_rng(3)
    frame = pd.DataFrame({"g": rng.choice(["a", "b", "c"], 500), "x": rng.normal(size=500)})
    chance = expit(frame.x + frame.g.map({"a": -0.5, "b": 0.8, "c": -np.inf}))
    return frame.assign(y=(rng.random(500) < chance) * 1, firm=np.arange(500) % 40)


def nearly_separated_logit(y, X):
    """Newton's method, left to run until the separating coefficients are far out."""
    b = np.zeros(X.shape[1])
    for _ in range(28):
        p = expit(X @ b)
        b += np.linalg.solve(X.T * (p * (1 - p)) @ X, X.T @ (y - p))
    return b


def columns(frame, g=None):
    level = frame.g if g is None else pd.Series(g, frame.index)
    return np.column_stack([np.ones(len(frame)), frame.x, level == "b", level == "c"])


def logit(frame, quantities=None, regressors=("x", "g"), **model):
    return fit(frame, quantities, outcome="y", regressors=regressors, estimators=["logit"], **model)


def test_every_row_is_set_to_each_level():
    frame = shares()
    b = nearly_separated_logit(frame.y, columns(frame))
    risks = {level: expit(columns(frame, level) @ b).mean() for level in "abc"}
    found = logit(frame)
    assert found.row("logit", "effects", "g=b").estimate == approx(risks["b"] - risks["a"])
    assert found.row("logit", "effects", "g=b").se > 0
    assert found.pair("logit", "effects", "g=c") == (approx(-risks["a"]), None)


def test_a_prediction_at_a_separating_level_is_exact_and_has_no_error():
    found = logit(shares(), {"q": {"type": "predictions", "at": {"g": "c"}}})
    (row,) = found.rows("logit", "q")
    assert (row.estimate, row.se) == (0, None) and "perfectly" in row.reason


def test_the_limit_does_not_depend_on_the_base():
    asked = {"q": {"type": "predictions", "at": {"g": ["a", "b"]}}}
    usual = logit(shares(), asked)
    rebased = logit(shares(), asked, variables={"g": {"base": "c"}})
    assert rebased.numbers("logit", "q") == approx(usual.numbers("logit", "q"))


def test_an_infinite_limit_is_withheld_and_a_finite_change_in_it_is_not():
    asked = {
        "level": {"type": "predictions", "scale": "index"},
        "change": {"type": "effects", "scale": "index", "of": {"x": [0, 2]}},
    }
    found = logit(shares(), asked)
    assert found.row("logit", "level").estimate is None
    slope = np.array(found.pair("logit", "coefficients", "x"))
    assert found.pair("logit", "change", "x") == approx(2 * slope)


def test_directions_that_disagree_withhold_the_average():
    """Level c has no events, and s has only events. No row has both, so nothing says which wins."""
    frame = shares()
    frame["s"] = ((frame.y == 1) & (frame.index % 9 == 0)) * 1
    asked = {name: {"type": "predictions", "at": {"s": at}} for name, at in [("on", 1), ("off", 0)]}
    found = logit(frame, asked, ["x", "g", "s"], variables={"s": {"linked": False}})
    assert found.row("logit", "on").estimate is None
    assert "which way" in found.row("logit", "on").reason
    assert found.row("logit", "off").se > 0


@pytest.mark.parametrize("absorb", [["firm"], ["firm", "shift"]])
def test_absorbed_effects_have_the_limits_of_dummies(absorb):
    frame = shares().assign(shift=lambda frame: frame.index % 3)
    frame.loc[frame.firm < 5, "y"] = 0
    asked = {"q": {"type": "predictions", "at": {"g": ["a", "b"]}}}
    absorbed = logit(frame, asked, absorb=absorb)
    dummies = logit(frame, asked, ["x", "g", *(f"factor({name})" for name in absorb)])
    assert absorbed.numbers("logit", "q") == approx(dummies.numbers("logit", "q"), rel=1e-6)
    X = np.column_stack([columns(frame)[:, 1:], pd.get_dummies(frame.firm)]).astype(float)
    if len(absorb) == 1:
        b = nearly_separated_logit(frame.y, X)
        assert absorbed.numbers("logit", "q")[0, 0] == approx(
            expit(X[:, 0] * b[0] + X[:, 3:] @ b[3:]).mean()
        )


def test_a_censored_level_is_at_its_limit_on_each_scale():
    frame = shares().assign(amount=lambda frame: 1 + frame.y * (2 + np.cos(frame.index)))
    scales = "mean", "conditional_mean", "probability"
    asked = {scale: {"type": "predictions", "scale": scale, "at": {"g": "c"}} for scale in scales}
    model = {"outcome": "amount", "regressors": ["x", "g"], "limits": {"lower": 1}}
    found = fit(frame, asked, estimators=["tobit"], **model)
    assert [found.pair("tobit", scale) for scale in scales] == [(1, None), (1, None), (0, None)]


def test_the_baseline_covers_the_rows_of_the_effect():
    frame = shares().assign(big=lambda frame: frame.firm // 20)
    found = logit(frame, {"q": {"type": "effects", "of": "x", "by": "big"}})
    assert found.statistic("logit", "outcome_mean") == approx(frame.y.mean())
    baselines = [row.baseline for row in found.rows("logit", "q")]
    assert baselines == approx(frame.groupby("big").y.mean().tolist())


def test_a_subsample_with_nothing_to_fit_loses_only_its_columns():
    split = {"some": 'g == "a"', "constant": 'g == "c"', "empty": "x > 99"}
    columns = logit(shares(), None, ["x"], split=split).results.columns
    failures = [column.failure for column in columns]
    assert failures == [
        "",
        "In this sample the outcome is always 0.",
        "No rows are left in this subsample.",
    ]


def test_at_means_a_separated_share_withholds_what_it_would_send_to_zero():
    asked = {
        "ame": {"type": "effects", "at": "means"},
        "index": {"type": "effects", "at": "means", "of": "x", "scale": "index"},
        "at": {"type": "predictions", "at": {"g": ["a", "c"], "others": "means"}},
    }
    found = logit(shares(), asked)
    assert "mean index is infinite" in found.row("logit", "ame", "x").reason
    assert found.pair("logit", "index", "x") == approx(found.pair("logit", "coefficients", "x"))
    at_a, at_c = found.rows("logit", "at")
    assert at_a.se > 0 and (at_c.estimate, at_c.se) == (0, None)
    assert found.pair("logit", "ame", "g=c") == (approx(-at_a.estimate), None)


def test_a_ratio_of_two_infinite_averages_has_no_number():
    frame = shares().assign(y=lambda frame: frame.y.mask(frame.g == "c", 1))
    ratio = {"type": "predictions", "scale": "odds", "at": {"x": [0, 1]}, "compare": "ratio"}
    (row,) = logit(frame, {"q": ratio}).rows("logit", "q")
    assert row.estimate is None
    assert "infinite" in row.reason


def test_rows_at_a_limit_do_not_hide_that_a_variable_is_collinear():
    """The last firm's dummy is the one dropped for `large`, and that firm has no events."""
    frame = shares().assign(firm=lambda frame: frame.firm % 6)
    frame = frame.assign(large=1 * (frame.firm >= 3), y=frame.y * (frame.firm != 5))
    risk = {"type": "predictions", "at": {"large": [0, 1]}}
    found = logit(frame, {"q": risk}, ["x", "large", "factor(firm)"])
    assert [row.estimate for row in found.rows("logit", "q")] == [None, None]


def test_at_means_an_infinite_absorbed_effect_leaves_no_number():
    frame = shares().assign(y=lambda frame: frame.y * (frame.firm != 0))
    risk = {"type": "predictions", "at": {"g": ["a", "c"], "others": "means"}}
    found = logit(frame, {"q": risk}, absorb=["firm"])
    assert [row.estimate for row in found.rows("logit", "q")] == [None, None]


def test_infinite_absorbed_effects_do_not_cancel_between_groups_at_means():
    frame = shares().query("g != 'c'").assign(y=lambda frame: frame.y * (frame.firm != 0))
    gap = {"type": "predictions", "at": "means", "by": "g", "compare": "difference"}
    found = logit(frame, {"q": gap | {"scale": "index"}}, absorb=["firm"])
    assert [row.estimate for row in found.rows("logit", "q")] == [None]


def test_population_errors_at_means_stay_clear_of_the_limit():
    """With the separated level as the base, moving its share must not send the mean row away."""
    risk = {"type": "predictions", "at": {"g": ["b"], "others": "means"}, "population": True}
    frame = shares()
    found, relabelled = (
        logit(data, {"q": risk}).pair("logit", "q")
        for data in (frame, frame.assign(g=frame.g.replace("c", "0")))
    )
    assert relabelled == approx(found)
