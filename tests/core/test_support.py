"""An error is withheld where the clusters, or the rows, cannot measure it."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit

from fitted import fit, fit_spec

BY_STATE = {"cluster": "state"}


def states(count=40, years=8, people=1, treated=1, seed=5):
    rng = np.random.default_rng(seed)
    rows = count * years * people
    frame = pd.DataFrame(
        {"state": np.arange(rows) // (years * people), "year": np.arange(rows) % years}
    )
    frame["x"], frame["region"] = rng.normal(size=rows), frame.state % 5
    frame["law"] = ((frame.state < treated) & (frame.year >= 4)) * 1
    frame["amount"] = frame.x + rng.normal(size=count)[frame.state] + rng.normal(size=rows)
    return frame.assign(y=(frame.amount > 0) * 1, spared=(frame.year >= 4) - frame.law)


def ols(frame, regressors, quantities=None, **model):
    model = {"outcome": "amount", "estimators": ["ols"], "se": BY_STATE} | model
    return fit(frame, quantities, regressors=regressors, **model)


@pytest.mark.parametrize("people", [1, 60], ids=["small", "large"])
@pytest.mark.parametrize(
    ("term", "others", "absorb"),
    [
        ("law", [], []),
        ("law", [], ["state"]),
        ("law", [], ["state", "year"]),
        ("law", [], ["state", "region:year"]),
        ("spared", [], ["state", "year"]),
        ("law", ["factor(state)", "factor(year)"], []),
        ("spared", ["factor(state)"], ["year"]),
        ("law", ["factor(state):year"], ["state"]),
    ],
)
def test_one_treated_state_has_no_error_however_the_model_is_written(term, others, absorb, people):
    found = ols(
        states(people=people),
        [term, "x", *others],
        {"ame": {"type": "effects", "of": [term, "x"]}},
        absorb=absorb,
    )
    for quantity in "coefficients", "ame":
        row = found.row("ols", quantity, term)
        assert row.estimate is not None and row.se is None and "single cluster" in row.reason
        assert found.row("ols", quantity, "x").se > 0


@pytest.mark.parametrize(
    "se", [BY_STATE, {"bootstrap": 20, **BY_STATE}, {"cluster": ["year", "state"]}], ids=str
)
def test_a_joint_test_with_it_is_withheld(se):
    asked = {
        "both": {"type": "test", "terms": ["law", "x"]},
        "one": {"type": "test", "terms": ["x"]},
    }
    found = fit(
        states(people=10), asked, outcome="y", regressors=["law", "x"], estimators=["probit"], se=se
    )
    assert "single cluster" in found.row("probit", "both", "chi2").reason
    assert found.row("probit", "one", "chi2").p < 0.01


@pytest.mark.parametrize("absorb", [[], ["state", "year"]])
@pytest.mark.parametrize(("treated", "noted"), [(2, True), (4, True), (5, False)])
def test_fewer_than_five_treated_states_keep_their_error_with_a_note(absorb, treated, noted):
    found = ols(states(treated=treated), ["law", "x"], absorb=absorb)
    assert found.row("ols", "coefficients", "law").se > 0
    notes = [note.terms for note in found.column("ols").notes if note.topic == "few_clusters"]
    assert notes == ([("law",)] if noted else [])


@pytest.mark.parametrize(("count", "has_errors"), [(1, False), (3, False), (4, True)])
def test_fewer_than_four_clusters_give_no_errors(count, has_errors):
    found = ols(states(count, people=5), ["x"])
    assert (found.row("ols", "effects", "x").se is not None) == has_errors
    assert ("jackknife" in found.notes("ols")) == has_errors


@pytest.mark.parametrize("absorb", [[], ["state"]])
@pytest.mark.parametrize("se", ["robust", "hc2", "hc3"])
def test_a_level_with_one_row_has_only_a_classical_error(se, absorb):
    frame = states().assign(
        kind=lambda frame: np.where(frame.index == 7, "z", np.where(frame.year % 2, "b", "a"))
    )
    found = ols(frame, ["x", "kind"], se=se, absorb=absorb)
    assert found.row("ols", "coefficients", "kind=z").se is None
    assert found.row("ols", "coefficients", "kind=b").se > 0
    assert ols(frame, ["x", "kind"], se="classical").row("ols", "coefficients", "kind=z").se > 0


def test_an_average_keeps_its_error_if_it_takes_little_from_one_cluster():
    found = ols(states(people=5), ["x", "law"], {"q": {"type": "predictions"}})
    assert found.row("ols", "q").se > 0


@pytest.mark.parametrize("how", ["absorbed", "factor", "ready-made"])
def test_an_average_of_nested_effects_counts_the_sampling_of_clusters(how):
    frame = states()
    frame = frame.join(pd.get_dummies(frame.state, prefix="s", drop_first=True, dtype=int))
    terms = {"factor": ["factor(state)"], "ready-made": [f"s_{at}" for at in range(1, 40)]}
    asked = {
        "q": {"type": "predictions"},
        "old": {"type": "predictions", "at": {"x": 1}, "population": False},
    }
    found = ols(frame, ["x", *terms.get(how, [])], asked, absorb=["state"] * (how == "absorbed"))
    lost = 2 if how == "absorbed" else 41
    wanted = frame.groupby("state").amount.mean().sem() * np.sqrt(319 / (320 - lost))
    assert found.row("ols", "q").se == approx(wanted)
    slope = found.row("ols", "coefficients", "x").se
    assert found.row("ols", "old").se == approx(slope * (1 - frame.x.mean()))


def test_such_an_average_over_three_clusters_has_no_error():
    frame = states().assign(small=lambda frame: (frame.state < 3) * 1)
    found = ols(frame, ["x"], {"q": {"type": "predictions", "by": "small"}}, absorb=["state"])
    assert [row.se is None for row in found.rows("ols", "q")] == [False, True]


def test_clusters_may_be_combinations():
    frame = states().assign(cell=lambda frame: frame.region * 100 + frame.year)
    one, other = (ols(frame, ["x"], se={"cluster": each}) for each in ("region:year", "cell"))
    assert one.numbers("ols") == approx(other.numbers("ols"))
    assert one.column("ols").errors.clusters == {"region:year": 40}


def test_a_ratio_has_one_test_whichever_group_is_the_base():
    for se in "robust", {"bootstrap": 40}:
        asked = {
            name: {"type": "predictions", "at": {"law": order}, "compare": "ratio"}
            for name, order in [("up", [0, 1]), ("down", [1, 0])]
        }
        found = fit(states(treated=9), asked, outcome="y", regressors=["law", "x"], se=se)
        for estimator in "lpm", "probit":
            up, down = found.row(estimator, "up"), found.row(estimator, "down")
            assert (up.p, up.low, up.high) == approx((down.p, 1 / down.high, 1 / down.low))


@pytest.mark.parametrize("rows", [2_000, 150_000])
def test_a_rare_cells_error_is_that_at_the_final_estimates(rows):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame({"x": rng.normal(size=rows), "rare": (np.arange(rows) < 12) * 1})
        frame["y"] = (rng.random(rows) < expit(frame.x - 1)) * 1
        frame.loc[:11, "y"] = [0] + [1] * 11
        model = {"outcome": "y", "regressors": ["x", "rare"], "estimators": ["logit"]}
        b, se = fit(frame, {}, se="classical", **model).numbers("logit").T
        X = np.column_stack([frame.x, frame.rare, np.ones(rows)])
        p = expit(X @ b)
        assert se == approx(np.sqrt(np.linalg.inv(X.T * (p * (1 - p)) @ X).diagonal()), rel=1e-8)


def test_models_that_share_their_rows_lose_their_singletons_together():
    frame = states().drop(index=range(1, 8)).assign(shop=lambda frame: frame.index // 3)
    models = {
        "a": {"absorb": ["state"], "same_sample_as": ["b"]},
        "b": {"absorb": ["shop"], "same_sample_as": ["a"]},
        "follower": {"same_sample_as": ["alone"]},
        "alone": {"absorb": ["state"]},
    }
    defaults = {"outcome": "amount", "regressors": ["x"], "estimators": ["ols"]}
    found = fit_spec({"defaults": defaults, "models": models}, frame)
    assert [found.statistic("ols", "n", name) for name in models] == [311, 311, 312, 312]


def test_a_model_of_fixed_effects_alone_takes_clusters():
    found = ols(states(), [], {"q": {"type": "predictions"}}, absorb=["state", "year"])
    assert found.row("ols", "q").se == approx(
        states().groupby("state").amount.mean().sem(), rel=0.02
    )
