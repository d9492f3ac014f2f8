import numpy as np
import pandas as pd
import pytest

from regbook.expressions.parse import parse


@pytest.fixture
def panel():
    """Shuffled, with gaps in time and missing values."""
    random = np.random.default_rng(3)
    frame = pd.MultiIndex.from_product(
        [list("abcdefg"), range(2000, 2009)], names=["id", "year"]
    ).to_frame(index=False)
    frame = frame.sample(frac=0.75, random_state=1).reset_index(drop=True)
    return frame.assign(
        x=np.where(random.random(len(frame)) < 0.1, np.nan, random.normal(size=len(frame)))
    )


@pytest.mark.parametrize("steps", [1, 2, -1])
def test_lags_agree_with_a_join(study, panel, steps):
    expected = panel[["id", "year"]].merge(panel.assign(year=panel["year"] + steps), how="left")[
        "x"
    ]
    lagged = study.derive(f"lag(x, {steps})", frame=panel, panel="id", time="year")
    np.testing.assert_array_equal(lagged.values, expected)
    assert lagged.missing == expected.isna().sum()


def test_repeated_times_are_refused(study):
    frame = pd.DataFrame({"id": ["a", "b", "a"], "year": 2000, "x": 1.5})
    message = study.refusal("lag(x, 1)", call=study.derive, frame=frame, panel="id", time="year")
    assert "Rows 1 and 3 both have id = a and year = 2000" in message


def test_a_lag_that_never_exists_is_refused(study):
    frame = pd.DataFrame({"year": [2000, 2002], "x": 1.5})
    assert "always missing" in study.refusal(
        "lag(x, 1)", call=study.derive, frame=frame, time="year"
    )


@pytest.mark.parametrize("frequency", ["D", "MS", "ME", "QE", "YS"])
def test_dates_step_by_their_calendar(study, frequency):
    frame = pd.DataFrame(
        {"day": pd.date_range("2019-11-01", periods=5, freq=frequency), "x": range(5)}
    ).drop(2)
    lagged = study.derive("lag(x, 1)", frame=frame, time="day")
    np.testing.assert_array_equal(lagged.values, [np.nan, 0, np.nan, 3])


def test_means_agree_with_pandas(study, panel):
    dataset = study.load(["x", "id", "year"], frame=panel)
    node = parse("mean(x, id)")
    np.testing.assert_allclose(
        dataset.evaluate(node).values, panel.groupby("id")["x"].transform("mean")
    )
    late = (panel["year"] > 2003).to_numpy()
    expected = panel["x"].where(late).groupby(panel["id"]).transform("mean")
    for form in (node, dataset.bind(node)):
        np.testing.assert_allclose(dataset.evaluate(form, late).values, expected)
    np.testing.assert_allclose(
        dataset.evaluate(node).values, panel.groupby("id")["x"].transform("mean")
    )


def test_the_mean_of_a_constant_is_exact(study):
    frame = pd.DataFrame({"id": 7, "x": [0.1] * 3})
    assert not study.derive("x - mean(x, id)", frame=frame).values.any()
