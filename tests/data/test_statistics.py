"""Statistics and calendar functions in expressions, and what frequency weights do to them."""

import numpy as np
import pandas as pd
import pytest

import regbook
from regbook.data.binding import Binder


@pytest.fixture(scope="module")
def workers():
    random = np.random.default_rng(5)
    frame = pd.DataFrame({"firm": random.integers(0, 12, 90), "n": random.integers(0, 5, 90)})
    frame["x"] = random.normal(size=90).round(1) + frame["firm"] / 4
    frame["y"] = frame["x"] + frame["firm"] / 3 + random.normal(size=90)
    frame.loc[[4, 40], "x"] = np.nan
    frame.loc[7, "firm"] = np.nan
    return frame


def type_2(share):
    """NumPy's name for the quantile of Stata's summarize."""
    return lambda x: np.quantile(x.dropna(), share, method="averaged_inverted_cdf")


REFERENCES = {
    "mean(x{})": "mean",
    "sd(x{})": "std",
    "sum(x{})": "sum",
    **{f"quantile(x, {share}{{}})": type_2(share) for share in (0, 0.25, 0.5, 0.99, 1)},
}


@pytest.mark.parametrize("call", REFERENCES)
def test_statistics_agree_with_pandas(study, workers, call):
    by_firm = workers.groupby("firm")["x"].transform(REFERENCES[call])
    np.testing.assert_allclose(study.derive(call.format(", firm"), frame=workers).values, by_firm)
    overall = workers.groupby(np.zeros(90))["x"].transform(REFERENCES[call])
    np.testing.assert_allclose(study.derive(call.format(""), frame=workers).values, overall)


def test_counts(study, workers):
    sizes = workers.groupby("firm")["y"].transform("size")
    np.testing.assert_array_equal(study.derive("count(firm)", frame=workers).values, sizes)
    assert set(study.derive("count() + 0 * y", frame=workers).values) == {90}


def test_a_share_that_floats_cannot_hold_still_falls_between_two_rows(study):
    frame = pd.DataFrame({"x": np.arange(1.0, 101)})
    assert study.derive("quantile(x, 0.29)", frame=frame).values[0] == 29.5


def test_groups_with_too_few_values(study):
    frame = pd.DataFrame({"g": [1, 2, 3, 3], "x": [np.nan, 5, 2, 4]})
    expected = {
        "sd(x, g)": [None, None, "1.4142135623730951", "1.4142135623730951"],
        "sum(x, g)": [None, "5", "6", "6"],
        "quantile(x, 0.5, g)": [None, "5", "3", "3"],
    }
    assert {text: study.spelled(study.derive(text, frame=frame)) for text in expected} == expected


def coefficients(frame, model, data=None, variables=None):
    spec = {
        "data": data or {},
        "variables": variables or {},
        "models": {"m": {"outcome": "y", "estimators": ["ols"], **model}},
    }
    return regbook.run(spec, data=frame).coefficients.set_index("term")[["estimate", "se"]]


@pytest.mark.parametrize(
    "expression",
    [
        "mean(x, firm)",
        "sd(x, firm)",
        "sum(x, firm)",
        "count(firm)",
        "quantile(x, 0.3, firm)",
        "(((x - mean(x)) / sd(x))^2)",
        "(x > quantile(x, 0.6))",
        "(x^2 / count())",
    ],
)
@pytest.mark.parametrize("place", ["term", "from", "where"])
def test_frequency_weights_equal_repeated_rows(workers, expression, place):
    keys = {
        "term": ({"regressors": ["x", expression], "where": "y > -1"}, {}, {}),
        "from": ({"regressors": ["x", "b"]}, {}, {"a": {"from": expression}, "b": {"from": "2*a"}}),
        "where": (
            {"regressors": ["x"], "where": "y > quantile(y, 0.2)"},
            {"where": f"{expression} <= quantile({expression}, 0.7)"},
            {},
        ),
    }
    model, data, variables = keys[place]
    repeated = workers.loc[workers.index.repeat(workers["n"])]
    weighted = coefficients(workers, {**model, "weights": {"frequency": "n"}}, data, variables)
    pd.testing.assert_frame_equal(weighted, coefficients(repeated, model, data, variables))


def test_weights_of_one_model_leave_the_others_alone(workers):
    plain = {"outcome": "y", "regressors": ["m"], "estimators": ["ols"]}
    variables = {"m": {"from": "mean(x, firm)"}}
    frame = workers.assign(n=workers["n"] + 1)
    models = {"weighted": {**plain, "weights": {"frequency": "n"}}, "plain": plain}
    both = regbook.run({"variables": variables, "models": models}, data=frame).coefficients
    alone = coefficients(frame, plain, variables=variables)
    np.testing.assert_allclose(both.query("model == 'plain'")["estimate"], alone["estimate"])


def test_a_term_is_standardized_over_its_sample_and_has_one_effect(workers):
    model = {"outcome": "y", "regressors": ["((x - mean(x)) / sd(x))"], "where": "firm < 6"}
    study = regbook.run({"models": {"m": {**model, "estimators": ["ols"]}}}, data=workers)
    sample = workers.query("firm < 6").dropna()
    slope = np.polyfit(sample["x"], sample["y"], 1)[0]
    expected = [slope * sample["x"].std(), sample["y"].mean()]
    assert sorted(study.coefficients["estimate"]) == pytest.approx(sorted(expected))
    effects = study.estimates.query("quantity == 'effects'")
    assert (list(effects["term"]), list(effects["estimate"])) == (["x"], pytest.approx([slope]))


def test_a_group_with_one_row_in_the_sample_has_no_sd():
    frame = pd.DataFrame({"g": np.arange(24) // 3, "x": np.arange(24.0) ** 1.5})
    frame["y"] = np.cos(frame["x"]).where(frame.index > 1)
    model = {"regressors": ["sd(x, g)"]}
    pd.testing.assert_frame_equal(coefficients(frame, model), coefficients(frame[3:], model))


@pytest.mark.parametrize(
    ("regressor", "variables"),
    [
        ("z", {"z": {"from": "(x - mean(x)) / sd(x)"}}),
        ("x", {"x": {"from": "(x - mean(x)) / sd(x)"}}),
        ("((x - mean(x)) / sd(x))", {}),
    ],
)
def test_a_scored_file_keeps_the_scale_of_the_model(study, workers, regressor, variables):
    study.write("x\n10\n20\n", "new.csv")
    model = {"outcome": "y", "regressors": [regressor], "estimators": ["ols"], "where": "firm < 6"}
    scores = {"s": {"type": "scores", "data": str(study.path("new.csv"))}}
    spec = {"variables": variables, "models": {"m": model}, "quantities": scores}
    scored = regbook.run(spec, data=workers).scores["s"]
    sample = workers.query("firm < 6").dropna()
    expected = np.polyval(np.polyfit(sample["x"], sample["y"], 1), [10, 20])
    assert any(np.allclose(column, expected) for _, column in scored.select_dtypes(float).items())


@pytest.mark.parametrize(
    "dates",
    [
        pd.to_datetime(["1959-12-31 23:00", None, "2020-02-29 00:00"]),
        ["1959-12-31", None, "29 Feb 2020"],
        [19591231, None, 20200229],
        [195912, None, 202002],
        ["1959-12", None, "2020m2"],
    ],
)
def test_year_and_month(study, dates):
    frame = pd.DataFrame({"day": dates})
    assert study.spelled(study.derive("year(day)", frame=frame)) == ["1959", None, "2020"]
    assert study.spelled(study.derive("month(day)", frame=frame)) == ["12", None, "2"]


def test_what_has_no_year_or_month(study):
    frame = pd.DataFrame({"age": [30, 40], "quarter": ["2020Q1", "2020Q4"]})
    assert "does not hold dates" in study.refusal("year(age)", call=study.derive, frame=frame)
    assert "one month" in study.refusal("month(quarter)", call=study.derive, frame=frame)


@pytest.mark.parametrize(
    "expression",
    [
        " + ".join(["x"] * 100),
        "".join(f"ifelse(x == {n}, {100 * n}, " for n in range(60)) + "0" + ")" * 60,
    ],
    ids=["sum", "ifelse"],
)
def test_each_node_is_bound_once(study, monkeypatch, expression):
    visits = []
    bind = Binder._operand
    monkeypatch.setattr(Binder, "_operand", lambda self, node: visits.append(1) or bind(self, node))
    variable = study.derive(expression, frame=pd.DataFrame({"x": [2.0, 59.0]}))
    assert list(variable.values) == [200, 5900]
    assert len(visits) < 400


def test_a_long_chain_of_derived_variables(study):
    chain = {f"v{n}": {"from": f"v{n - 1} + 1"} for n in range(1000, 0, -1)}
    dataset = study.load(["v1000"], frame=pd.DataFrame({"v0": [0.5, 2]}), variables=chain)
    assert list(dataset["v1000"].values) == [1000.5, 1002]
