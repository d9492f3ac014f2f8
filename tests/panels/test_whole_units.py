"""What the three estimators share, because a unit is their observation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fitted import DATA, fit, fit_spec
from long_form import PANEL_ESTIMATORS, fit_panel, long_form
from regbook.errors import RegbookError
from regbook.model.panel import conditional, marginal, units
from regbook.pipeline.check import check
from regbook.spec.load import load_spec

EACH = pytest.mark.parametrize("name", PANEL_ESTIMATORS)


@EACH
@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"weights": {"sampling": "uneven"}}, "'uneven' varies within"),
        ({"se": {"cluster": "year"}}, "more than one cluster of 'year'"),
        ({"se": {"cluster": ["unit", "year"]}}, "more than one cluster of 'year'"),
        ({"se": {"bootstrap": 10, "cluster": "year"}}, "more than one cluster of 'year'"),
        ({"absorb": ["year"]}, "cannot absorb"),
    ],
)
def test_what_cuts_through_units_is_refused_before_fitting(name, keys, cause):
    model = {"outcome": "y", "regressors": ["x"], "estimators": [name], **keys}
    with pytest.raises(RegbookError, match=cause):
        check(
            load_spec({"data": {"panel": "unit"}, "models": {"m": model}}),
            long_form().eval("uneven = 1 + year"),
        )


@EACH
def test_the_unit_must_be_named(name):
    with pytest.raises(RegbookError, match=r"data\.panel"):
        fit(long_form(), outcome="y", regressors=["x"], estimators=[name])


@EACH
@pytest.mark.parametrize("se", ["robust", {"cluster": "region"}, {"cluster": ["region", "sex"]}])
def test_a_frequency_weight_repeats_the_unit(name, se):
    frame = long_form()
    repeated = pd.concat(
        [frame.assign(unit=frame.unit + 1000 * copy)[frame.w > copy] for copy in range(3)]
    )
    keys = {"se": se, "quantities": {"mean": {"type": "outcome_mean"}}}
    weighted, plain = (
        fit_panel(frame, name, weights={"frequency": "w"}, **keys),
        fit_panel(repeated, name, **keys),
    )
    for quantity in "coefficients", "fit", "mean":
        assert_allclose(weighted.numbers(name, quantity), plain.numbers(name, quantity), rtol=1e-6)


def test_a_bootstrap_draws_the_units_that_a_frequency_weight_stands_for():
    frame, name, keys = (
        long_form().assign(w=100),
        "conditional_logit",
        {"weights": {"frequency": "w"}},
    )
    drawn, robust = (
        fit_panel(frame, name, se=se, **keys).numbers(name) for se in ({"bootstrap": 60}, "robust")
    )
    assert_allclose(drawn, robust, rtol=0.25)


@EACH
def test_batches_threads_and_a_thinned_start_change_nothing(name, monkeypatch):
    frame = long_form(units=400)
    whole = fit_panel(frame, name, se="robust")
    monkeypatch.setattr(conditional, "STATE_CELLS", 500)
    monkeypatch.setattr(marginal, "BATCH_CELLS", 5_000)
    monkeypatch.setattr(units, "FEWEST_THINNED_UNITS", 10)
    monkeypatch.setattr(units, "FEWEST_THINNED_ROWS", 10)
    one, three = (fit_panel(frame, name, se="robust", threads=count) for count in (1, 3))
    assert one.results.estimates == three.results.estimates
    assert_allclose(one.numbers(name), whole.numbers(name), rtol=1e-6)


@EACH
def test_a_factor_with_many_levels_equals_its_dummies(name):
    frame = long_form(units=25, periods=30, sigma=0.5)
    dummies = pd.get_dummies(frame.year, prefix="in", dtype=int, drop_first=True)
    wide, written = (
        fit_panel(frame, name, ["x", "factor(year)"]),
        fit_panel(frame.join(dummies), name, ["x", *dummies]),
    )
    assert_allclose(wide.numbers(name), written.numbers(name), rtol=1e-6, atol=1e-9)


@EACH
def test_a_cached_fit_answers_new_questions_with_the_same_bits(name, tmp_path):
    long_form(sigma=2.5).to_csv(tmp_path / "data.csv", index=False)
    model = {"outcome": "y", "regressors": ["x", "d"], "estimators": [name]}
    spec = {"data": {"file": str(tmp_path / "data.csv"), "panel": "unit"}, "models": {"m": model}}
    fit_spec(spec, cache=tmp_path / "cache")
    spec["quantities"] = {"ratio": {"type": "combination", "of": "x / d"}}
    assert (
        fit_spec(spec, cache=tmp_path / "cache").results.estimates
        == fit_spec(spec).results.estimates
    )


def test_the_example():
    found = fit_spec(DATA.parent / "union_panel.yaml")
    assert not any(column.failure for column in found.results.columns)
    within = found.pair("lpm", "effects", "manuf", "within")
    assert np.allclose(
        found.pair("re_probit", "effects", "manuf", "correlated"), within, atol=0.002
    )
