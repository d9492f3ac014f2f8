"""What must not change the numbers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fitted import FOUR, fit, fit_spec, simulated
from regbook.design import regressors
from regbook.results.store import to_json

MODEL = {
    "outcome": "amount",
    "limits": {"lower": 0, "upper": 3},
    "regressors": ["x", "x^2", "log(z)", "d*x", "g"],
}
ERRORS = ["classical", "robust", {"cluster": "firm"}, {"cluster": ["firm", "year"]}]


def assert_same(one, other, estimators=FOUR, quantities=("coefficients", "effects"), rtol=1e-7):
    for estimator in estimators:
        for quantity in quantities:
            assert_allclose(
                one.numbers(estimator, quantity), other.numbers(estimator, quantity), rtol=rtol
            )


@pytest.mark.parametrize("se", ERRORS)
def test_row_order(se):
    frame = simulated()
    assert_same(
        fit(frame, se=se, **MODEL), fit(frame.sample(frac=1, random_state=1), se=se, **MODEL)
    )


@pytest.mark.parametrize("se", ERRORS)
def test_frequency_weights_equal_repeated_rows(se):
    frame = simulated()
    quantities = {
        "effects": {"type": "effects"},
        "means": {"type": "effects", "at": "means", "by": "g"},
    }
    weighted = fit(frame, quantities, se=se, weights={"frequency": "w"}, **MODEL)
    repeated = fit(frame.loc[frame.index.repeat(frame.w)], quantities, se=se, **MODEL)
    assert_same(weighted, repeated, quantities=("coefficients", "effects", "means", "fit"))


@pytest.mark.parametrize("se", ["hc2", "hc3"])
def test_frequency_weights_equal_repeated_rows_in_leverage(se):
    frame, model = simulated(100), {**MODEL, "estimators": ["ols"], "se": se}
    assert_same(
        fit(frame, weights={"frequency": "w"}, **model),
        fit(frame.loc[frame.index.repeat(frame.w)], **model),
        ["ols"],
    )


@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_the_size_of_sampling_weights(factor):
    frame = simulated()
    model = {**MODEL, "weights": {"sampling": "z"}, "regressors": ["x", "d", "g"]}
    assert_same(fit(frame, **model), fit(frame.assign(z=frame.z * factor), **model))


@pytest.mark.parametrize("factor", [1e-8, 1e8])
def test_rescaling_keeps_test_statistics(factor):
    frame = simulated()
    scaled = fit(
        frame.assign(x=frame.x * factor, amount=frame.amount * factor),
        **{**MODEL, "limits": {"lower": 0, "upper": 3 * factor}},
    )
    plain = fit(frame, **MODEL)
    for estimator in FOUR:
        for quantity in "coefficients", "effects":
            statistics = (
                found.numbers(estimator, quantity, fields=["statistic"])
                for found in (plain, scaled)
            )
            assert_allclose(*statistics, rtol=1e-7)


def test_years_their_powers_and_dollars_converge_like_rescaled_ones():
    frame = simulated(2000).assign(dollars=lambda f: f.z * 250_000, t=lambda f: f.year - 2005)
    model = {"outcome": "amount", "limits": {"lower": 0}}
    raw = fit(frame, regressors=["year", "year^2", "dollars", "d*year"], **model)
    tidy = fit(frame, regressors=["t", "t^2", "z", "d*t"], **model)
    for estimator in FOUR:
        assert_allclose(
            *(f.numbers(estimator, "effects", fields=["statistic"]) for f in (raw, tidy)), rtol=1e-7
        )
        squares = (
            raw.row(estimator, "coefficients", "year^2"),
            tidy.row(estimator, "coefficients", "t^2"),
        )
        assert squares[0].statistic == pytest.approx(squares[1].statistic, rel=1e-7)


@pytest.mark.parametrize("se", [*ERRORS, "hc3"])
def test_sparse_columns_give_the_dense_numbers(se, monkeypatch):
    frame = simulated(3000)
    estimators = ["ols"] if se == "hc3" else FOUR
    model = {
        **MODEL,
        "regressors": ["x", "factor(firm)", "d", "factor(firm):z"],
        "se": se,
        "estimators": estimators,
    }
    quantities = {
        "effects": {"type": "effects"},
        "means": {"type": "effects", "of": ["z"], "at": "means", "by": "d"},
    }
    sparse = fit(frame, quantities, **model)
    monkeypatch.setattr(regressors, "WIDEST_DENSE_TERM", 1000)
    assert_same(
        sparse,
        fit(frame, quantities, **model),
        estimators,
        ("coefficients", "effects", "means"),
        rtol=1e-6,
    )


def test_threads_change_no_bit_and_the_subsample_start_no_digit():
    frame = simulated(70_000)
    spec = {"models": {"m": {**MODEL, "se": {"cluster": "firm"}}}}
    one, three = fit_spec(spec, frame, threads=1), fit_spec(spec, frame, threads=3)
    assert to_json(one.results) == to_json(three.results)
    assert_same(one, fit_spec(spec, frame[::-1]), rtol=1e-6)


def test_a_subsample_that_lacks_a_rare_level_does_no_harm():
    frame = simulated(70_000)
    frame["rare"] = np.isin(
        frame.index, [*frame.index[frame.y == 0][:2], *frame.index[frame.y == 1][:1]]
    )
    found = fit(frame, outcome="y", regressors=["rare"], estimators=["logit"])
    others = frame.y[~frame.rare].mean()
    assert found.row("logit", "coefficients", "rare").estimate == pytest.approx(
        np.log(0.5 * (1 - others) / others)
    )


def test_an_upper_limit_mirrors_a_lower_one():
    frame = simulated()
    model = {"outcome": "amount", "regressors": ["x", "d"], "estimators": ["tobit"]}
    lower = fit(frame, limits={"lower": 0}, **model)
    upper = fit(frame.assign(amount=5 - frame.amount), limits={"upper": 5}, **model)
    for quantity, sign in ("effects", 1), ("effects_mean", -1), ("effects_conditional_mean", -1):
        assert_allclose(
            upper.numbers("tobit", quantity),
            lower.numbers("tobit", quantity) * [sign, 1],
            rtol=1e-8,
        )


def test_limits_by_row_equal_a_shifted_outcome():
    frame = simulated().assign(floor=lambda f: 2 * f.z, shifted=lambda f: f.amount + 2 * f.z)
    model = {"regressors": ["x", "z"], "estimators": ["tobit"]}
    by_row = fit(frame, outcome="shifted", limits={"lower": "floor"}, **model)
    plain = fit(frame, outcome="amount", limits={"lower": 0}, **model)
    assert_allclose(
        by_row.numbers("tobit") - plain.numbers("tobit"),
        [[0, 0], [2, 0], [0, 0], [0, 0]],
        atol=1e-7,
    )
    assert by_row.pair("tobit", "effects_mean", "x") == pytest.approx(
        plain.pair("tobit", "effects_mean", "x")
    )


def test_zero_weights_leave_the_sample():
    frame = simulated().assign(w=lambda f: f.w - 1)
    weighted = fit(frame, weights={"sampling": "w"}, **MODEL)
    assert_same(weighted, fit(pd.DataFrame(frame[frame.w > 0]), weights={"sampling": "w"}, **MODEL))
    assert [(loss.reason, loss.rows) for loss in weighted.column("lpm").losses] == [
        ("w is zero", (frame.w == 0).sum())
    ]
