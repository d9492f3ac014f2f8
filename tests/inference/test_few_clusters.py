"""The jackknife and the wild bootstrap, against plain refits with every dummy written out."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from fitted import fit, simulated
from regbook.errors import RegbookError

FRAME = simulated(300).assign(state=lambda f: f.firm % 8, year=lambda f: f.year % 4)
FRAME["v"] = FRAME.amount + np.random.default_rng(2).normal(size=8)[FRAME.state]
JACKKNIFE, WILD = {"jackknife": "state"}, {"wild": 999, "cluster": "state"}
CASES = [
    {},
    {"weights": {"sampling": "w"}},
    {"weights": {"frequency": "w"}},
    {"absorb": ["state"]},
    {"absorb": ["state", "year"], "weights": {"analytic": "w"}},
]


def linear(se, quantities=None, **keys):
    keys = {"regressors": ["x", "d"], **keys}
    return fit(FRAME, quantities, outcome="v", estimators=["ols"], se=se, **keys)


def written_out(keys):
    dummies = [pd.get_dummies(FRAME[name]) for name in keys.get("absorb", [])]
    columns = np.column_stack([FRAME.x, FRAME.d, np.ones(len(FRAME)), *dummies]).astype(float)
    root = np.sqrt(FRAME.w.to_numpy()) if "weights" in keys else np.ones(len(FRAME))
    return columns * root[:, None], FRAME.v.to_numpy() * root


def spread(draws, centre):
    return np.sqrt(7 / 8 * ((np.array(draws) - centre) ** 2).sum(axis=0))


@pytest.mark.parametrize("keys", CASES)
def test_the_linear_jackknife_is_that_of_refits(keys):
    x, y = written_out(keys)
    draws = [np.linalg.lstsq(x[FRAME.state != g], y[FRAME.state != g])[0] for g in range(8)]
    expected = spread(draws, np.linalg.lstsq(x, y)[0])[:2]
    found = linear(JACKKNIFE, **keys)
    np.testing.assert_allclose(found.numbers("ols")[:2, 1], expected, rtol=1e-8)
    assert found.row("ols", "coefficients", "x").df == 7


@pytest.mark.parametrize("estimator", ["logit", "tobit"])
def test_a_likelihoods_jackknife_refits_and_a_population_average_is_measured_anew(estimator):
    asked = {"all": {"type": "effects", "population": True}}
    model = {"outcome": "amount", "limits": {"lower": 0}, "regressors": ["x", "d"]}
    model["estimators"] = [estimator]
    found = fit(FRAME, asked, **model, se=JACKKNIFE)
    refits = [fit(FRAME[FRAME.state != g], asked, **model) for g in range(8)]
    for quantity in ("coefficients", "all"):
        estimates, errors = found.numbers(estimator, quantity)[:2].T
        draws = [each.numbers(estimator, quantity)[:2, 0] for each in refits]
        np.testing.assert_allclose(errors, spread(draws, estimates), rtol=1e-6)


@pytest.mark.parametrize("estimator", ["lpm", "logit"])
def test_the_clusters_own_dummies_leave_the_other_terms_their_jackknife(estimator):
    model = {"outcome": "y", "estimators": [estimator], "se": JACKKNIFE}
    dummies = fit(FRAME, **model, regressors=["x", "factor(state)"])
    absorbed = fit(FRAME, **model, regressors=["x"], absorb=["state"])
    slope = estimator, "coefficients", "x"
    assert dummies.pair(*slope) == pytest.approx(absorbed.pair(*slope), rel=1e-6)
    assert dummies.row(estimator, "coefficients", "state=3").se is None


def test_one_treated_cluster_has_no_error_under_either():
    for se in (JACKKNIFE, WILD):
        found = linear(se, regressors=["x", "state == 2"])
        assert [row.p is None for row in found.rows("ols")] == [False, True, False]


def wild_p(x, y, tested, nulls):
    members = np.equal.outer(np.arange(8), FRAME.state.to_numpy())
    solve = np.linalg.pinv(x)

    def wald(outcome):
        b = solve @ outcome
        scores = (solve[tested] * (outcome - x @ b)) @ members.T
        return (b[tested] - nulls) @ np.linalg.solve(scores @ scores.T, b[tested] - nulls)

    others, rest = np.delete(x, tested, axis=1), y - x[:, tested] @ nulls
    residuals = rest - others @ np.linalg.lstsq(others, rest)[0]
    patterns = np.array(list(product((1, -1), repeat=8))) @ members
    drawn = [wald(y + (signs - 1) * residuals) for signs in patterns]
    return np.mean(np.array(drawn) > wald(y) * (1 + 1e-9))


@pytest.mark.parametrize("keys", CASES)
def test_the_wild_bootstrap_is_that_of_refits_with_its_interval_and_joint_test(keys):
    x, y = written_out(keys)
    found = linear(WILD, {"both": {"type": "test", "equations": ["x = 0.5", "d = 0.2"]}}, **keys)
    row = found.row("ols", "coefficients", "d")
    assert row.se == linear({"cluster": "state"}, **keys).row("ols", "coefficients", "d").se
    assert row.p == wild_p(x, y, [1], [0.0])
    for end, outward in ((row.low, -1e-5), (row.high, 1e-5)):
        assert wild_p(x, y, [1], [end + outward]) < 0.05 <= wild_p(x, y, [1], [end - outward])
    assert found.row("ols", "both", "f").p == wild_p(x, y, [0, 1], np.array([0.5, 0.2]))
    assert found.column("ols").errors.replicates == 256


def test_random_signs_follow_the_seed_and_come_near_all_of_them():
    def p(**keys):
        found = linear({"cluster": "year:d", **keys}, regressors=["z"])
        return found.row("ols", "coefficients", "z").p

    assert p(wild=255, seed=1) == p(wild=255, seed=1)
    assert np.mean([p(wild=255, seed=seed) for seed in range(8)]) == pytest.approx(
        p(wild=256), abs=0.03
    )
    assert p(wild=9999, weights="webb") == pytest.approx(p(wild=256), abs=0.04)


def test_five_clusters_give_an_interval_only_with_webbs_weights():
    for weights, has_interval in (("rademacher", False), ("webb", True)):
        found = linear({**WILD, "weights": weights}, where="state < 5")
        assert (found.row("ols", "coefficients", "x").low is not None) == has_interval


@pytest.mark.parametrize("estimator", ["logit", "probit", "tobit"])
def test_with_many_clusters_the_score_bootstrap_agrees_with_clustered_errors(estimator):
    frame = simulated(3000).assign(pair=np.arange(3000) // 10)
    asked = {"ame": {"type": "effects"}, "all": {"type": "effects", "population": True}}
    model = {"outcome": "amount", "limits": {"lower": 0}, "regressors": ["x", "w"]}
    wild, plain = (
        fit(frame, asked, **model, estimators=[estimator], se={"cluster": "pair", **keys})
        for keys in ({"wild": 4999}, {})
    )
    for quantity in ("coefficients", *asked):
        drawn, usual = (each.row(estimator, quantity, "w") for each in (wild, plain))
        assert drawn.p == pytest.approx(usual.p, abs=0.03)
        assert (drawn.low, drawn.high) == pytest.approx((usual.low, usual.high), abs=usual.se / 6)


@pytest.mark.parametrize(
    ("se", "message"),
    [
        ({"wild": 999}, "cluster"),
        ({"wild": 999, "cluster": ["state", "year"]}, "cluster"),
        ({"jackknife": "state", "seed": 1}, "seed"),
        ("jackknife", "{jackknife: state}"),
        ({"jackknife": "stat"}, "state"),
    ],
)
def test_keys_that_are_wrong_are_refused(se, message):
    with pytest.raises(RegbookError, match=message):
        linear(se)
