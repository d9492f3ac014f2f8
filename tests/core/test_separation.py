"""Perfect prediction: found whatever causes it, and never reported as an estimate."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from fitted import fit, simulated

FRAME = simulated(800)
LIKELIHOODS = ["logit", "probit"]


def assert_fits_the_rest(frame, lost, regressors, rest, estimator, **model):
    """The column equals a fit without the lost rows, and its effects count those at zero."""
    model = {"outcome": "y", "estimators": ["lpm", estimator], **model}
    found, kept = (
        fit(frame, regressors=regressors, **model),
        fit(frame[~lost], regressors=rest, **model),
    )
    assert found.statistic(estimator, "n") == len(frame) - lost.sum()
    assert found.statistic("lpm", "n") == len(frame)
    assert found.column(estimator).losses[-1].rows == lost.sum()
    assert found.statistic(estimator, "loglik") == approx(kept.statistic(estimator, "loglik"))
    assert found.pair(estimator, "coefficients", "x") == approx(
        kept.pair(estimator, "coefficients", "x")
    )
    expected = np.multiply(kept.pair(estimator, "effects", "x"), 1 - lost.mean())
    assert found.pair(estimator, "effects", "x") == approx(expected)
    return found


@pytest.mark.parametrize("estimator", LIKELIHOODS)
@pytest.mark.parametrize("flipped", [False, True])
def test_a_dummy(estimator, flipped):
    lost = (FRAME.y == 1) & (FRAME.w == 1)
    found = assert_fits_the_rest(FRAME.assign(s=lost ^ flipped), lost, ["x", "s"], ["x"], estimator)
    assert "predicts the outcome perfectly" in found.notes(estimator)
    # With s on, every row is at the limit. With it off, the rows follow the fit of the rest.
    chance = {"type": "predictions", "at": {"s": int(flipped)}}
    model = {"outcome": "y", "regressors": ["x", "s"], "estimators": [estimator]}
    off = fit(FRAME.assign(s=lost ^ flipped), {"off": chance}, **model).row(estimator, "off")
    effect = found.row(estimator, "effects", "s")
    assert effect.estimate == pytest.approx((1 - off.estimate) * (-1 if flipped else 1))
    assert effect.se is None
    assert [record.status for record in found.column(estimator).terms] == [
        "estimated",
        "separated",
        "estimated",
    ]


@pytest.mark.parametrize(("level", "estimable"), [("c", ["x", "g=b"]), ("a", ["x"])])
def test_a_level_even_the_base(level, estimable):
    lost = FRAME.g == level
    found = assert_fits_the_rest(
        FRAME.assign(y=FRAME.y * ~lost), lost, ["x", "g"], ["x", "g"], "logit"
    )
    assert f"g={level} predicts" in found.notes("logit")
    assert ("base level g=a, the last level" in found.notes("logit")) == (level == "a")
    assert [
        row.subject.term for row in found.rows("logit", "effects") if row.se is not None
    ] == estimable


@pytest.mark.parametrize("estimator", LIKELIHOODS)
@pytest.mark.parametrize(("level", "d"), [("c", 1), ("a", 0)])
def test_an_interaction_cell(estimator, level, d):
    lost = (FRAME.g == level) & (FRAME.d == d)
    assert_fits_the_rest(
        FRAME.assign(y=FRAME.y | lost), lost, ["x", "g*d"], ["x", "g*d"], estimator
    )


@pytest.mark.parametrize("estimator", LIKELIHOODS)
def test_a_combination_of_continuous_terms(estimator):
    lost = FRAME.w == 1
    frame = FRAME.assign(u=FRAME.z + lost * (2 * FRAME.y - 1) * (0.01 + FRAME.firm / 30))
    found = assert_fits_the_rest(frame, lost, ["x", "z", "u"], ["x", "z"], estimator)
    assert "A combination of z, u predicts" in found.notes(estimator)


@pytest.mark.parametrize("regressors", [["x", "g"], ["x", "g*d"]])
def test_an_all_censored_tobit_cell(regressors):
    lost = (FRAME.g == "c") & ((FRAME.d == 1) | (regressors[1] == "g"))
    frame = FRAME.assign(amount=FRAME.amount * ~lost)
    assert_fits_the_rest(
        frame, lost, regressors, regressors, "tobit", outcome="amount", limits={"lower": 0}
    )


def test_predictions_count_lost_rows_at_their_outcome():
    frame = FRAME.assign(s=(FRAME.y == 1) & (FRAME.w == 1))
    quantities = {"all": {"type": "predictions"}, "by": {"type": "predictions", "by": "d"}}
    found = fit(frame, quantities, outcome="y", regressors=["x", "s", "d"], estimators=["logit"])
    assert found.row("logit", "all").estimate == approx(frame.y.mean())
    assert found.numbers("logit", "by")[:, 0] == approx(frame.groupby("d").y.mean().to_numpy())


@pytest.mark.parametrize("rule", [FRAME.x > 0.2, FRAME.x + FRAME.z > 2.5, FRAME.d == 1])
def test_complete_separation_leaves_the_column_empty_and_builds_the_rest(rule):
    found = fit(FRAME.assign(y=rule), outcome="y", regressors=["x", "z", "d"])
    for estimator in LIKELIHOODS:
        assert "firth" in found.column(estimator).failure
        assert not found.rows(estimator)
    assert found.rows("lpm")


@pytest.mark.parametrize("estimator", LIKELIHOODS)
def test_a_strong_predictor_that_does_not_separate_is_left_alone(estimator):
    x = np.linspace(-50, 50, 2001)
    y = (x > 0) * 1
    y[[999, 1002]] = 1, 0
    found = fit(
        pd.DataFrame({"x": x, "y": y}), outcome="y", regressors=["x"], estimators=[estimator]
    )
    assert found.statistic(estimator, "n") == 2001
    assert found.row(estimator, "coefficients", "x").estimate > 5


@pytest.mark.parametrize("estimator", LIKELIHOODS)
def test_a_far_outlier_on_the_right_side_changes_nothing(estimator):
    outlier = FRAME.index == FRAME.index[FRAME.y == 1][0]
    model = {"outcome": "y", "regressors": ["x", "z"], "estimators": [estimator], "se": "classical"}
    found = fit(FRAME.assign(x=FRAME.x.mask(outlier, 1e8)), **model)
    assert found.statistic(estimator, "n") == len(FRAME)
    assert found.numbers(estimator) == approx(fit(FRAME[~outlier], **model).numbers(estimator))
