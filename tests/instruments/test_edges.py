"""Specs that could pass an endogenous column for exogenous, or a cohort for never treated."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import regbook
from regbook import RegbookError
from with_instruments import endogenous


def data():
    frame = endogenous().assign(price=lambda rows: rows.x + 10)
    size = np.random.default_rng(0).uniform(1, 2, 40)[frame.firm]
    return frame.assign(
        square=frame.price**2,
        switched=frame.x * (frame.year > 2),
        sized=(frame.x * size).astype("float32"),
        taken=frame.d * (frame.firm % 2),
        arm=2 * (frame.z1 > 0) + frame.d,
    )


def slopes(regressors, instruments, variables=None, absorb=()):
    """With the first regressor listed as endogenous."""
    model = {"outcome": "y", "estimators": ["ols"], "regressors": regressors}
    model |= {"endogenous": regressors[:1], "instruments": instruments, "absorb": list(absorb)}
    spec = {"variables": variables or {}, "models": {"m": model}, "quantities": {}}
    return regbook.run(spec, data()).coefficients.set_index("term").estimate[regressors]


@pytest.mark.parametrize(
    ("regressors", "absorb"),
    [
        (["log_price", "cube"], []),
        (["square", "price"], []),
        (["x", "switched"], []),
        (["x", "sized"], ["firm"]),
        (["d", "taken"], ["firm"]),
    ],
)
def test_what_is_made_from_an_endogenous_regressor_is_instrumented(regressors, absorb):
    variables = {"log_price": {"from": "log(price)"}, "cube": {"from": "price^3"}}
    found = slopes([*regressors, "w"], ["z1", "z2"], variables, absorb)

    frame = data().eval("log_price = log(price)").eval("cube = price**3")
    constants = pd.get_dummies(frame.firm) if absorb else np.ones(len(frame))
    matrix = np.column_stack([frame[[*regressors, "w"]], constants]).astype(float)
    instruments = np.column_stack([frame[["z1", "z2", "w"]], constants]).astype(float)
    expected = np.linalg.solve(instruments.T @ matrix, instruments.T @ frame.y)
    assert_allclose(found, expected[:3], rtol=1e-5)


def test_take_up_and_assignment_may_come_from_one_code():
    variables = {"took": {"from": "arm == 1 or arm == 3"}, "offered": {"from": "arm >= 2"}}
    means = data().groupby(data().z1 > 0)[["y", "d"]].mean().diff().iloc[1]
    assert_allclose(slopes(["took"], ["offered"], variables), means.y / means.d)


def test_a_start_of_zero_among_the_periods_is_refused_and_the_remedy_works():
    unit, period = np.divmod(np.arange(60 * 5), 5)
    start = np.array([np.nan, 0, 1])[unit % 3]
    y = 2.0 * (period - 2 >= start) + np.sin(unit) + period
    frame = pd.DataFrame({"unit": unit, "period": period - 2, "start": start, "y": y})
    frame["y"] += np.random.default_rng(0).normal(0, 1e-3, len(frame))

    def overall(time, start, variables):
        model = {"outcome": "y", "estimators": ["ols"], "treatment": {"start": start}}
        spec = {"data": {"panel": "unit", "time": time}, "models": {"m": model}}
        found = regbook.run(spec | {"variables": variables}, frame).estimates
        return found.query("quantity == 'treatment_effects'").estimate

    with pytest.raises(RegbookError, match="could mean that period or never"):
        overall("period", "start", {})
    shifted = {"t": {"from": "period + 10"}, "g": {"from": "start + 10"}}
    assert_allclose(overall("t", "g", shifted), 2, atol=1e-3)


@pytest.mark.parametrize(
    "codes",
    [
        [202011, 202012, 202101, 202102],
        [20203, 20204, 20211, 20212],
        [20201130, 20201231, 20210131, 20210228],
    ],
)
def test_event_time_runs_across_the_end_of_a_year(codes):
    unit, period = np.divmod(np.arange(60 * 4), 4)
    first = unit % 3  # 0 is never
    y = (first > 0) * (period - first + 1).clip(0) + np.random.default_rng(0).normal(0, 1e-3, 240)
    dates = {"period": np.take(codes, period), "start": np.take(codes, first) * (first > 0)}
    model = {"outcome": "y", "estimators": ["ols"], "treatment": {"start": "start"}}
    spec = {"data": {"panel": "unit", "time": "period"}, "models": {"m": model}}
    found = regbook.run(spec, pd.DataFrame(dates | {"unit": unit, "y": y})).estimates
    found = found.query("quantity == 'event_study'")
    assert found.by.tolist() == ["event_time=0", "event_time=1", "event_time=2"]
    assert_allclose(found.estimate, [1, 2, 3], atol=2e-3)
