"""Terms and rows that fixed effects leave nothing to say about, and what is refused."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from fitted import fit
from regbook.design.absorbed import absorb, dummies, system
from regbook.errors import RegbookError
from regbook.inference.kinds import robust
from with_effects import assert_same, both_ways, panel

LOGIT = {"outcome": "y", "estimators": ["logit"]}


def statuses(found, estimator):
    return {term.name: term.status for term in found.column(estimator).terms}


def test_absorbed_and_collinear_terms_are_dropped_and_reported():
    frame = panel()
    frame = frame.assign(
        age=frame.year + frame.unit % 7, twin=(frame.x + 100 * frame.unit).astype(np.float32)
    )
    model = {"outcome": "y", "absorb": ["unit", "year"]}
    found, short = (
        fit(frame, regressors=["sex", "x", "age", "twin"], **model),
        fit(frame, regressors=["x"], **model),
    )
    for estimator in "lpm", "logit":
        assert statuses(found, estimator) == {
            "sex": "absorbed",
            "x": "estimated",
            "age": "absorbed",
            "twin": "collinear",
        }
        assert "Dropped as absorbed by the fixed effects: sex, age." in found.notes(estimator)
        assert_same(found, short, estimator)
        assert found.pair(estimator, "effects", "x") == pytest.approx(
            short.pair(estimator, "effects", "x")
        )
        assert found.row(estimator, "effects", "sex").estimate is None


def test_what_moves_an_absorbed_variable_has_no_number():
    quantities = {
        "effects": {"type": "effects"},
        "at_sex": {"type": "predictions", "at": {"sex": [0, 1]}},
        "at_year": {"type": "predictions", "at": {"year": [1, 2]}},
    }
    found = fit(
        panel(), quantities, outcome="y", regressors=["x*sex", "x:year"], absorb=["unit", "year"]
    )
    for estimator in "lpm", "logit":
        assert [row.subject.term for row in found.rows(estimator, "effects") if row.estimate] == [
            "x"
        ]
        rows = found.rows(estimator, "at_sex") + found.rows(estimator, "at_year")
        assert len(rows) == 4 and all(row.reason.startswith("Not estimable") for row in rows)


def test_an_error_that_cancels_within_clusters_is_not_printed_as_rounding():
    quantities = {"mean": {"type": "predictions", "population": False}}
    found = fit(
        panel(), quantities, outcome="y", regressors=["x"], absorb=["unit"], se={"cluster": "unit"}
    )
    for estimator in "lpm", "logit":
        assert found.pair(estimator, "mean") == (pytest.approx(panel().y.mean()), None)


def test_singletons_leave_every_column():
    frame = panel()
    alone = frame.head(3).assign(unit=[100, 101, 102])
    model = {"outcome": "y", "regressors": ["x"], "absorb": ["unit"], "se": {"cluster": "unit"}}
    found, without = fit(pd.concat([frame, alone]), **model), fit(frame, **model)
    assert_same(found, without, "lpm")
    assert found.statistic("lpm", "singletons") == found.column("lpm").losses[-1].rows == 3
    assert found.statistic("logit", "dropped_groups") == without.statistic(
        "logit", "dropped_groups"
    )
    assert found.numbers("logit", "effects") == pytest.approx(without.numbers("logit", "effects"))


def test_frequency_weights_equal_repeated_rows():
    frame = pd.concat(
        [panel(), panel().head(2).assign(unit=[100, 101], w=[1, 2])], ignore_index=True
    )
    estimators = ["lpm", "logit", "logit_bc", "probit_bc"]
    model = {
        "outcome": "y",
        "regressors": ["x", "d"],
        "absorb": ["unit", "year"],
        "estimators": estimators,
    }
    weighted, repeated = (
        fit(frame, weights={"frequency": "w"}, **model),
        fit(frame.loc[frame.index.repeat(frame.w)], **model),
    )
    for estimator in estimators:
        assert_same(weighted, repeated, estimator)
        assert_same(weighted, repeated, estimator, "effects")
        assert weighted.numbers(estimator, "fit")[:, 0] == pytest.approx(
            repeated.numbers(estimator, "fit")[:, 0]
        )


def test_row_order_and_units_do_not_matter():
    model = {
        "outcome": "y",
        "regressors": ["x", "z"],
        "absorb": ["unit", "year"],
        "estimators": ["lpm", "probit_bc"],
    }
    plain = fit(panel(), **model)
    other = fit(
        panel().sample(frac=1, random_state=0).assign(x=lambda f: 1e6 * f.x + 1e9 + 1e7 * f.unit),
        **model,
    )
    for estimator in model["estimators"]:
        expected = plain.numbers(estimator, "effects") * [[1e-6], [1]]
        np.testing.assert_allclose(other.numbers(estimator, "effects"), expected, rtol=1e-7)


def separated_frames():
    frame = panel(60)
    late, early = frame.year >= 3, frame.unit < 30
    lucky = (frame.y == 1) & (frame.index % 9 == 0)
    return {
        "an indicator": frame.assign(s=lucky.astype(int)),
        "an amount": frame.assign(s=lucky * frame.z),
        "an amount within units": frame.assign(
            s=np.where(frame.unit < 8, frame.y * frame.z, 0) + frame.unit
        ),
        "a year, once units have left": frame.assign(
            s=frame.z, y=np.where(frame.year == 5, frame.unit != 3, frame.y * (frame.unit != 3))
        ),
        "units and years together": frame.assign(
            s=frame.z, y=np.where(late == early, late, frame.y)
        ),
    }


@pytest.mark.parametrize("case", separated_frames())
@pytest.mark.parametrize("link", ["logit", "probit"])
@pytest.mark.parametrize("sparse", [False, True])
def test_separation_is_that_of_the_dummies(monkeypatch, case, link, sparse):
    for module in (dummies, system) if sparse else ():
        monkeypatch.setattr(module, "MOST_DENSE_LEVELS", -1)
    frame = separated_frames()[case].astype({"y": int})
    quantities = {"effects": {"type": "effects", "of": ["x"]}}
    absorbed, explicit = both_ways(
        frame, ["unit", "year"], ["x", "s"], quantities, outcome="y", estimators=[link]
    )
    for term in "n", "loglik":
        assert absorbed.statistic(link, term) == pytest.approx(explicit.statistic(link, term))
    assert_same(absorbed, explicit, link)
    assert_same(absorbed, explicit, link, "effects")
    assert (statuses(absorbed, link)["s"] == "separated") == case.startswith("an ")


def test_complete_separation_within_groups_leaves_no_numbers():
    frame = panel()
    frame["y"] = (frame.x > frame.groupby("unit").x.transform("median")).astype(int)
    found = fit(frame, **LOGIT, regressors=["x"], absorb=["unit"])
    assert (
        found.column("logit").failure
        == "The outcome is predicted perfectly in every row (by x), so no estimates exist."
    )
    found = fit(frame.assign(y=frame.sex), **LOGIT, regressors=["x"], absorb=["unit"])
    assert "by the fixed effects" in found.column("logit").failure


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_groups_far_in_the_tails_do_not_stop_the_fit(link):
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"unit": np.arange(3_000) // 3, "x": random.standard_t(1.5, 3_000)})
    frame["y"] = (
        frame.x + random.normal(size=1_000)[frame.unit] + random.logistic(size=3_000) > 0
    ).astype(int)
    model = {
        "outcome": "y",
        "regressors": ["x"],
        "absorb": ["unit"],
        "estimators": [link],
        "se": "classical",
    }
    gaps = (
        frame.x.where(frame.y == 1).groupby(frame.unit).min()
        - frame.x.where(frame.y == 0).groupby(frame.unit).max()
    )
    assert gaps.max() > 100
    # Those groups are fitted all but perfectly, so they carry no information.
    assert_same(fit(frame, {}, **model), fit(frame[frame.unit.map(gaps) < 30], {}, **model), link)


@pytest.mark.parametrize("estimator", ["cloglog", "fractional_logit", "fractional_probit"])
def test_other_links(estimator):
    frame = panel()
    frame = frame if estimator == "cloglog" else frame.assign(y=(frame.amount / 3).clip(0, 1))
    quantities = {"effects": {"type": "effects", "of": ["x", "d"]}}
    found = both_ways(
        frame,
        ["unit", "year"],
        ["x", "d"],
        quantities,
        outcome="y",
        estimators=[estimator],
        se="classical",
    )
    assert_same(*found, estimator)
    assert_same(*found, estimator, "effects")


def test_only_an_uncorrected_short_panel_gets_the_note():
    model = {"outcome": "y", "regressors": ["x"], "estimators": ["lpm", "logit", "logit_bc"]}
    short, long = fit(panel(), absorb=["unit"], **model), fit(panel(), absorb=["sex"], **model)
    assert "logit_bc" in short.notes("logit")
    assert "logit_bc" not in short.notes("lpm") + short.notes("logit_bc") + long.notes("logit")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"absorb": ["unit:year"], "estimators": ["lpm"]}, "all rows are singletons"),
        ({"estimators": ["logit_bc"]}, "corrects for one or two fixed effects"),
        (
            {"absorb": ["unit", "year", "shop"], "estimators": ["probit_bc"]},
            "corrects for one or two fixed effects",
        ),
        (
            {"absorb": ["unit", "year"], "estimators": ["lpm"], "se": "hc3"},
            "hc3 errors need each row's leverage",
        ),
        (
            {"absorb": ["unit"], "regressors": ["factor(shop)"]},
            "Move factors with many levels to `absorb`",
        ),
    ],
)
def test_refusals(monkeypatch, model, message):
    monkeypatch.setattr(robust, "MOST_LEVELS_FOR_LEVERAGE", 3)
    monkeypatch.setattr(absorb, "MOST_CELLS", 1_000)
    with pytest.raises(RegbookError, match=message):
        fit(panel(), **{"outcome": "y", "regressors": ["x"], **model})


def test_memory_is_linear_in_the_groups():
    random, units = np.random.default_rng(0), 20_000
    unit, year = np.divmod(np.arange(6 * units), 6)
    frame = pd.DataFrame({"unit": unit, "year": year, "x": random.normal(size=len(unit))})
    frame["y"] = (0.3 * frame.x + random.logistic(size=len(unit)) > 0).astype(int)
    model = {
        "outcome": "y",
        "regressors": ["x"],
        "absorb": ["unit", "year"],
        "se": {"cluster": "unit"},
    }
    fit(frame.head(400), estimators=["logit_bc"], **model)
    tracemalloc.start()
    found = fit(frame, estimators=["lpm", "logit", "logit_bc"], **model)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 600 * len(frame)
    assert found.pair("logit", "coefficients", "x")[0] > 0.345
    assert found.pair("logit_bc", "coefficients", "x")[0] == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize("estimator", ["fractional_logit", "fractional_probit"])
def test_shares_in_groups_that_their_effect_fits_exactly(estimator):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"unit": random.integers(60, size=150), "x": random.normal(size=150)})
    model = {"outcome": "share", "estimators": [estimator]}
    frame["share"] = (0.4 + 0.2 * frame.x + 0.3 * random.normal(size=150)).clip(0, 1)
    frame = frame[frame.duplicated("unit", keep=False)]
    absorbed = fit(frame, regressors=["x"], absorb=["unit"], **model)
    explicit = fit(frame, regressors=["x", "factor(unit)"], **model)
    for quantity in "coefficients", "effects":
        assert absorbed.pair(estimator, quantity, "x") == pytest.approx(
            explicit.pair(estimator, quantity, "x")
        )
