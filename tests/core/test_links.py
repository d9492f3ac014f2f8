"""Which ready-made columns are linked, which nearly are, and which are left alone."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from fitted import example, fit, simulated

RANDOM = np.random.default_rng(7)
FRAME = simulated(1500).assign(
    age=RANDOM.integers(18, 75, 1500), income=RANDOM.lognormal(3, 0.7, 1500)
)


def logit(frame, regressors, variables=None, quantities=None, **model):
    model = {"outcome": "y", "regressors": regressors, "estimators": ["logit"], **model}
    return fit(frame, quantities, variables, **model)


def effects(found):
    return {row.subject.term: row.estimate for row in found.rows("logit", "effects")}


def withheld(found):
    return {term for term, estimate in effects(found).items() if estimate is None}


def standardized(column):
    return (column - column.mean()) / column.std()


def to_digits(digits):
    return lambda column: column.map(lambda value: float(f"{value:.{digits}g}"))


STORAGE = {
    "double": lambda column: column,
    "float32": lambda column: column.astype("float32"),
    "3 decimals": lambda column: column.round(3),
    "3 decimals, then float32": lambda column: column.round(3).astype("float32").astype(float),
    "4 digits": to_digits(4),
}
FORMS = {
    "income^2": lambda f: f.income**2 / 100,
    "income^3": lambda f: f.income**3 / 1e4,
    "(income - 25)^2": lambda f: (f.income - 25) ** 2,
    "log(income)": lambda f: np.log10(f.income),
    "log(1000 * income)": lambda f: np.log(1000 * f.income),
    "log(income + 1)": lambda f: np.log1p(f.income),
    "d:income": lambda f: f.d * (f.income - 20.5) / 10,
    "z:income": lambda f: f.z * f.income,
    "(z - 2.5):(income - 25)": lambda f: (f.z - 2.5) * (f.income - 25),
}


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("term", FORMS)
def test_a_column_is_linked_at_the_precision_that_is_stored(term, storage):
    frame = FRAME.assign(made=FORMS[term](FRAME))
    stored = frame.assign(
        **{name: STORAGE[storage](frame[name]) for name in ("made", "income", "z")}
    )
    found = logit(stored, ["made", "income", "z", "d"])
    assert list(found.column("logit").linked) == ["made"]
    assert effects(found) == approx(effects(logit(FRAME, [term, "income", "z", "d"])), rel=5e-3)


@pytest.mark.parametrize("powers", [(1, 2), (2, 1), (1, 2, 3, 4)])
def test_powers_that_were_standardized_one_by_one_are_linked(powers):
    columns = {f"p{power}": standardized(FRAME.age**power).round(6) for power in powers}
    found = logit(FRAME.assign(**columns), list(columns))
    written = logit(FRAME, [f"age^{power}" if power > 1 else "age" for power in powers])
    assert effects(found) == approx({"p1": effects(written)["age"] * FRAME.age.std()}, rel=1e-3)


def test_a_rate_is_linked_to_the_counts_that_it_was_divided_from():
    frame = FRAME.assign(wins=FRAME.firm + 1, rate=100 * (FRAME.firm + 1) / FRAME.age)
    found = logit(frame, ["rate", "wins", "age"])
    assert effects(found) == approx(effects(logit(frame, ["wins / age", "wins", "age"])))


def test_the_square_of_a_rare_amount_is_linked():
    frame = simulated(40_000).assign(rare=lambda f: f.z.where(f.index % 900 == 5, 0))
    frame = frame.assign(square=frame.rare**2, both=frame.rare * frame.x)
    linked = logit(frame, ["x", "rare", "square", "both"], quantities={}).column("logit").linked
    assert linked == {"square": "rare^2", "both": "x * rare"}


def astray(column, share):
    """Some rows' values, shuffled among themselves."""
    rows = np.flatnonzero(np.random.default_rng(1).random(len(column)) < share)
    column = column.astype(float).copy()
    column.iloc[rows] = column.iloc[np.roll(rows, 1)].to_numpy()
    return column


NEAR_MISSES = {
    "top-coded after squaring": (FRAME.age.clip(upper=55), FRAME.age**2),
    "the square is top-coded": (FRAME.age, FRAME.age.clip(upper=55) ** 2),
    "one row was edited": (FRAME.age, FRAME.age**2 + 40 * (FRAME.index == 301)),
    "two in five are astray": (FRAME.income.round(2), astray(FRAME.income**2, 0.4).round(2)),
    "a log, winsorized": (FRAME.income, np.log(FRAME.income.clip(10, 45))),
    "the log of zero is zero": (
        FRAME.income * (FRAME.w == 1),
        np.log(FRAME.income) * (FRAME.w == 1),
    ),
}


@pytest.mark.parametrize("case", NEAR_MISSES)
def test_a_near_miss_withholds_the_effects_of_both_columns(case):
    source, made = NEAR_MISSES[case]
    found = logit(FRAME.assign(source=source, made=made), ["made", "x", "source"])
    assert withheld(found) == {"source", "made"}
    reason = found.row("logit", "effects", "source").reason
    assert "Define made with from, or give it linked: false." in reason


def test_a_near_miss_is_settled_by_the_spec_and_spares_what_needs_no_guess():
    frame = FRAME.assign(age=FRAME.age.clip(upper=70), square=FRAME.age**2)
    quantities = {
        "effects": {"type": "effects"},
        "each": {"type": "effects", "per_term": True},
        "one": {"type": "predictions", "at": {"age": 40}},
        "both": {"type": "predictions", "at": {"age": 40, "square": 1600}},
    }
    found = logit(frame, ["age", "square"], quantities=quantities)
    assert found.row("logit", "one").estimate is None
    assert found.row("logit", "both").estimate > 0
    for name in "age", "square":
        unlinked = logit(frame, ["age", "square"], {name: {"linked": False}})
        assert unlinked.numbers("logit", "effects") == approx(found.numbers("logit", "each"))
    defined = logit(frame, ["age", "square"], {"square": {"from": "age^2"}})
    assert effects(defined) == approx(effects(logit(frame, ["age", "age^2"])))


UNRELATED = {
    "highly correlated": (FRAME.age, FRAME.age**2 + RANDOM.normal(0, 30, 1500)),
    "a copy that is top-coded": (FRAME.age, FRAME.age.clip(upper=65)),
    "most rows astray": (FRAME.age, astray(FRAME.age**2, 0.65)),
    "counts that are mostly zero together": (
        RANDOM.poisson(4, 1500) * (FRAME.firm < 9),
        RANDOM.poisson(4, 1500) * (FRAME.firm < 9),
    ),
    "a code with rare huge values": (FRAME.income, np.where(FRAME.firm, 1 + FRAME.d, 999)),
    "any function of three values": (FRAME.w, FRAME.w.map({1: 5.0, 2: 1.0, 3: 4.0})),
    "rounded too coarsely to tell": (FRAME.z, (FRAME.z**2).round()),
}


@pytest.mark.parametrize("case", UNRELATED)
def test_other_columns_keep_their_own_effects(case):
    first, second = UNRELATED[case]
    found = logit(FRAME.assign(first=first, second=second), ["first", "second"])
    assert list(effects(found)) == ["first", "second"]
    assert not withheld(found)


def test_only_the_true_links_are_found_in_real_data():
    wages = example("wagepan").select_dtypes("number").assign(y=lambda f: f.pop("union"))
    regressors = [name for name in wages if name not in ("y", "union")]
    found = fit(wages, outcome="y", regressors=regressors, estimators=["lpm"])
    assert found.column("lpm").linked == {"expersq": "exper^2"}
    assert not any("linked: false" in row.reason for row in found.rows("lpm", "effects"))


@pytest.mark.parametrize("absorb", [["unit", "k"], ["unit"]])
@pytest.mark.parametrize("treated", ["treated", "factor(treated)"])
def test_the_stated_base_of_an_event_study_is_left_out(absorb, treated):
    frame = pd.DataFrame({"unit": np.repeat(range(30), 5), "k": np.tile(range(-2, 3), 30)})
    frame["treated"] = frame.unit % 2
    frame["y"] = RANDOM.normal(size=150) + frame.treated * (frame.k >= 0)
    regressors = [f"{treated}:k"] if "k" in absorb else ["k", f"{treated}:k"]
    variables = {"k": {"type": "categorical", "base": -1}}
    found = fit(
        frame, {}, variables, outcome="y", regressors=regressors, absorb=absorb, estimators=["ols"]
    )

    gaps = frame.groupby(["k", "treated"]).y.mean().unstack().diff(axis=1)[1]
    name = "treated" if treated == "treated" else "treated=1"
    for k in -2, 0, 1, 2:
        assert found.row("ols", "coefficients", f"{name}:k={k}").estimate == approx(
            gaps[k] - gaps[-1]
        )
    assert "Dropped" not in found.notes("ols")


@pytest.mark.parametrize("quantity", [{"of": "treated:w"}, {"per_term": "discrete"}])
def test_a_products_levels_have_effects_against_its_stated_base(quantity):
    frame = FRAME.assign(treated=FRAME.firm % 2)
    variables = {"w": {"type": "categorical", "base": 2}}
    quantities = {"effects": {"type": "effects", **quantity}}
    found = logit(frame, ["treated:w"], variables, quantities, absorb=["firm", "w"])
    coded = logit(frame, ["treated*w"], variables, quantities, absorb=["firm", "w"])
    assert list(effects(found)) == ["treated:w=1", "treated:w=3"]
    assert found.numbers("logit", "effects") == approx(coded.numbers("logit", "effects"))


@pytest.mark.parametrize(("others", "is_linked"), [(0, True), (30, False)])
def test_one_row_where_two_of_many_rare_dummies_meet_is_chance(others, is_linked):
    row = np.arange(len(FRAME))
    dummies = {"a": row < 20, "b": (row >= 19) & (row < 40), "both": row == 19}
    dummies |= {f"v{at}": row % 50 == at for at in range(others)}
    found = fit(FRAME.assign(**dummies), {}, outcome="y", regressors=[*dummies], estimators=["lpm"])
    assert ("both" in found.column("lpm").linked) == is_linked
