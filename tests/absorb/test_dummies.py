"""Absorbed effects give the numbers of explicit dummies."""

import numpy as np
import pytest

from fitted import fit, fit_spec
from regbook.inference.kinds.cluster import Clustered
from with_effects import assert_same, both_ways, panel

TERMS = ["x", "x^2", "d", "g", "d:z"]
OF = ["x", "d", "g", "z"]
QUANTITIES = {
    "ame": {"type": "effects", "of": OF},
    "at": {"type": "effects", "of": OF, "at": {"z": [1, 3]}},
    "means": {"type": "effects", "of": OF, "at": "means"},
    "by": {"type": "effects", "of": OF, "by": "sex", "compare": "difference"},
    "levels": {"type": "predictions", "at": {"x": [-1, 1]}, "by": "d"},
    "ratio": {"type": "predictions", "at": {"d": [0, 1], "others": "means"}, "compare": "ratio"},
}
AT_MEANS = ("means", "ratio")
EFFECTS = [["unit"], ["year", "unit"], ["unit", "year", "shop"]]
ERRORS = ["classical", "robust", {"cluster": "shop"}]


def assert_all_same(absorbed, explicit, estimator, **options):
    separated = any("perfectly" in loss.reason for loss in absorbed.column(estimator).losses)
    for quantity in ("coefficients", *QUANTITIES):
        if separated and quantity in AT_MEANS:  # infinite effects of both signs have no mean
            rows = absorbed.rows(estimator, quantity) + explicit.rows(estimator, quantity)
            assert {row.estimate for row in rows} == {None}
        else:
            assert_same(absorbed, explicit, estimator, quantity, **options)


@pytest.mark.parametrize("se", ["robust", {"cluster": "unit"}], ids=str)
def test_at_means_where_every_outcome_varies(se):
    frame = panel()[panel().groupby("unit").y.transform("std") > 0]
    model = {"outcome": "y", "estimators": ["probit"], "se": se}
    found = both_ways(frame, ["unit", "year"], TERMS, QUANTITIES, **model)
    for quantity in AT_MEANS:
        assert_same(*found, "probit", quantity)


@pytest.mark.parametrize("absorb", EFFECTS)
@pytest.mark.parametrize("se", [*ERRORS, {"cluster": "unit"}, {"cluster": "region"}], ids=str)
def test_logit_and_probit(absorb, se):
    found = both_ways(
        panel(), absorb, TERMS, QUANTITIES, outcome="y", estimators=["logit", "probit"], se=se
    )
    for estimator in "logit", "probit":
        assert_all_same(*found, estimator)
        for term in "n", "loglik", "pseudo_r2", "aic", "bic":
            assert found[0].statistic(estimator, term) == pytest.approx(
                found[1].statistic(estimator, term)
            )
        assert found[0].statistic(estimator, "n") < len(panel())


@pytest.mark.parametrize("absorb", EFFECTS)
@pytest.mark.parametrize("se", ["classical", "robust", "hc2", "hc3", {"cluster": "pair"}], ids=str)
@pytest.mark.parametrize("weights", [None, "analytic", "frequency"])
def test_least_squares(absorb, se, weights):
    frame = panel().assign(pair=lambda frame: frame.index % 17)
    options = {"weights": {weights: "w"}} if weights else {}
    found = both_ways(
        frame, absorb, TERMS, QUANTITIES, outcome="amount", estimators=["ols"], se=se, **options
    )
    assert_all_same(*found, "ols", rel=1e-8)
    for term in "n", "r2", "adj_r2", "rmse", "loglik", "aic":
        assert found[0].statistic("ols", term) == pytest.approx(found[1].statistic("ols", term))


@pytest.mark.parametrize(
    "options",
    [{"weights": {"sampling": "w"}}, {"weights": {"frequency": "w"}}, {"information": "expected"}],
    ids=str,
)
def test_probit_with_weights_or_expected_information(options):
    found = both_ways(
        panel(), ["unit", "year"], TERMS, QUANTITIES, outcome="y", estimators=["probit"], **options
    )
    assert_all_same(*found, "probit")


def test_two_way_clusters(monkeypatch):
    """Clipping depends on which coefficients a model has, so it is switched off here."""
    monkeypatch.setattr(Clustered, "may_be_indefinite", False)
    frame = panel().assign(pair=lambda frame: frame.index % 17)
    se = {"cluster": ["pair", "shop"]}
    found = both_ways(frame, ["unit", "year"], TERMS, QUANTITIES, outcome="y", se=se)
    for estimator in "lpm", "logit", "probit":
        assert_all_same(*found, estimator)


def test_clipping_reaches_the_effects():
    frame = panel().assign(band=lambda frame: frame.unit % 4)
    found = fit(
        frame, outcome="y", regressors=TERMS, absorb=["unit"], se={"cluster": ["year", "band"]}
    )
    assert "negative eigenvalues" in found.notes("lpm")
    assert np.linalg.eigvalsh(np.array(found.column("logit").covariance)).min() > -1e-12
    assert found.row("lpm", "effects", "g=b").se == pytest.approx(
        found.row("lpm", "coefficients", "g=b").se
    )


@pytest.mark.parametrize("absorb", EFFECTS[:2])
def test_adding_a_constant_to_a_regressor_changes_no_effect(absorb):
    model = {"outcome": "y", "regressors": ["x", "d"], "absorb": absorb, "se": "classical"}
    plain, shifted = (fit(panel().assign(x=lambda frame: frame.x + by), **model) for by in (0, 5))  # noqa: B023
    for estimator in "lpm", "logit", "probit":
        assert_same(shifted, plain, estimator, "effects")


def test_an_interaction_of_effects():
    frame = panel(80).assign(cell=lambda frame: 10 * frame.sex + frame.year)
    model = {"outcome": "y", "se": "classical"}
    absorbed = fit(frame, regressors=["x"], absorb=["unit", "sex:year"], **model)
    explicit = fit(frame, regressors=["factor(unit)", "factor(cell)", "x"], **model)
    for estimator in "lpm", "logit":
        assert_same(absorbed, explicit, estimator)


def test_fixed_effects_alone():
    quantities = {"mean": {"type": "predictions", "by": "d"}}
    found = both_ways(panel(), ["unit", "year"], [], quantities, outcome="y")
    for estimator in "lpm", "logit":
        assert_same(*found, estimator, "mean")
        assert not found[0].rows(estimator)


def test_a_wide_factor_beside_the_effects():
    frame = panel(100).assign(kind=lambda frame: frame.index % 31)
    assert_same(
        *both_ways(frame, ["unit"], ["x", "factor(kind)"], outcome="amount", estimators=["ols"]),
        "ols",
    )


def test_likelihood_ratio_against_a_smaller_model():
    shared = {"outcome": "y", "absorb": ["unit"], "se": "classical", "estimators": ["logit"]}
    models = {"small": {"regressors": ["x"]}, "m": {"regressors": ["x", "g"]}}
    test = {"type": "test", "against": "small"}
    found = fit_spec({"defaults": shared, "models": models, "quantities": {"test": test}}, panel())
    gain = found.statistic("logit", "loglik") - found.statistic("logit", "loglik", "small")
    row = found.row("logit", "test", "chi2")
    assert (row.estimate, row.df) == (pytest.approx(2 * gain), 2)
