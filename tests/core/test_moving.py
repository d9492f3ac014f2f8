"""What moves with a variable: derived steps, exclusive indicators and products of indicators."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit

from fitted import fit, simulated
from regbook.errors import RegbookError

FRAME = simulated(900).assign(
    age=lambda f: 45 + f.firm,
    e=lambda f: (f.w > 1) * 1,
    a=lambda f: (f.g == "a") * 1,
    b=lambda f: (f.g == "b") * 1,
    c=lambda f: (f.g == "c") * 1,
    de=lambda f: f.d * f.e,
)
EFFECTS = {"type": "effects"}


def logit(regressors, quantity=EFFECTS, variables=None, frame=FRAME, **model):
    model = {"outcome": "y", "regressors": regressors, "estimators": ["logit"], **model}
    return fit(frame, {"q": quantity}, variables, **model)


def numbers(found):
    return found.numbers("logit", "q")


def by_term(found, estimator="logit"):
    return {row.subject.term: (row.estimate, row.se) for row in found.rows(estimator, "q")}


def by_hand(found, start, end, rows=slice(None), estimator="logit"):
    """The mean change in a logit between two versions of X, and its error by differences."""
    coefficients = found.numbers(estimator)[:, 0]

    def change(b):
        high, low = (
            expit(np.column_stack([*np.broadcast_arrays(*x, 1)]) @ b) for x in (end, start)
        )
        return (high - low)[rows].mean()

    steps = 1e-6 * np.eye(len(coefficients))
    slopes = np.array([change(coefficients + h) - change(coefficients - h) for h in steps]) / 2e-6
    covariance = np.array(found.column(estimator).covariance)
    return approx((change(coefficients), np.sqrt(slopes @ covariance @ slopes)), rel=1e-5)


# Derived variables


@pytest.mark.parametrize(
    "quantity",
    [
        EFFECTS,
        {"type": "effects", "of": {"age": [55, 65]}},
        {"type": "effects", "at": "means"},
        {"type": "predictions", "at": {"age": [55, 65], "others": "means"}},
    ],
)
@pytest.mark.parametrize(
    ("definition", "term"),
    [
        ("age >= 62", "age >= 62"),
        ("gap >= 0", "age >= 62"),
        ("age >= 62 or d == 1", "age >= 62 or d == 1"),
        ('ifelse(age >= 62, "yes", "no")', "age >= 62"),
        ('ifelse(age < 55, "a", ifelse(age < 62, "b", "c"))', "factor((age >= 55) + (age >= 62))"),
    ],
)
def test_a_derived_step_behaves_as_its_term(definition, term, quantity):
    variables = {"gap": {"from": "age - 62"}, "old": {"from": definition}}
    derived = logit(["age", "d", "old", "old:x"], quantity, variables)
    product = f"{term}:x" if term.startswith("factor") else f"({term}):x"
    assert numbers(derived) == approx(numbers(logit(["age", "d", term, product], quantity)))


def test_a_change_in_age_crosses_the_step():
    change = {"type": "effects", "of": {"age": [55, 65]}}
    found = logit(["x", "age", "old"], change, {"old": {"from": "age >= 62"}})
    assert found.pair("logit", "q", "age") == by_hand(found, [FRAME.x, 55, 0], [FRAME.x, 65, 1])

    held = logit(["x", "age", "old"], change, {"old": {"from": "age >= 62", "linked": False}})
    old = FRAME.age >= 62
    assert held.pair("logit", "q", "age") == by_hand(held, [FRAME.x, 55, old], [FRAME.x, 65, old])


@pytest.mark.parametrize("with_age", [[], ["age"]])
@pytest.mark.parametrize(
    ("term", "definition"),
    [
        ("made", "(age >= 62) * x"),
        ("made", "ifelse(age > 61, x, 0)"),
        ("made", "x - x * (age < 62)"),
        ("(age >= 62):x", "0"),
        ("ifelse(62 <= age, x, 0)", "0"),
    ],
)
def test_whatever_is_made_from_a_step_moves_with_it(term, definition, with_age):
    variables = {"old": {"from": "age >= 62"}, "made": {"from": definition}}
    found = logit([*with_age, "old", "x", term], variables=variables)
    reference = logit([*with_age, "old*x"], variables=variables)
    assert list(by_term(found)) == [*with_age, "old", "x"]
    assert numbers(found) == approx(numbers(reference))


def test_a_source_outside_the_model():
    variables = {"dx": {"from": "d * x"}, "ratio": {"from": "x / z"}}
    found = logit(["x", "dx"], variables=variables)
    assert by_term(found)["x"] == approx(by_term(logit(["x", "d:x"]))["x"])
    alone = logit(["x", "dx"], {**EFFECTS, "per_term": True}, variables)
    assert by_term(found) == {"x": by_term(found)["x"], "dx": approx(by_term(alone)["dx"])}
    assert logit(["z", "ratio"], variables=variables).column("logit").linked == {}


def test_absorbed_groups_cannot_follow_their_source():
    quantity = {"type": "effects", "of": [{"age": [50, 70]}, "x"]}
    found = logit(["age", "x"], quantity, {"old": {"from": "age >= 62"}}, absorb=["old"])
    assert "old would change with age" in found.row("logit", "q", "age").reason
    assert found.row("logit", "q", "x").se > 0


def test_the_month_of_a_date_is_not_held_while_the_date_is_set():
    frame = FRAME.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(FRAME.index % 400, "D"))
    quantity = {"type": "predictions", "at": {"day": "2020-03-01"}}
    found = logit(["day", "factor(month(day))"], quantity, frame=frame)
    assert "month(day) would change with day" in found.row("logit", "q").reason


def test_a_long_chain_of_definitions():
    chain = {f"v{step}": {"from": f"v{step - 1} + 0.01 * v{step - 1}^2"} for step in range(1, 40)}
    chain["v0"] = {"from": "x / 100"}
    assert list(by_term(logit(["z", "v39"], variables=chain))) == ["z", "v39"]
    with pytest.raises(RegbookError, match="effects cannot be followed through it"):
        logit(["x", "v39"], variables=chain)


# Indicators that exclude each other


@pytest.mark.parametrize("more", [{}, {"at": "means"}, {"by": "d"}, {"population": True}])
@pytest.mark.parametrize(
    ("regressors", "variables"),
    [
        (["b*x", "c*x"], None),
        (["b*x", "c*x", "a"], None),
        (["is_b*x", "is_c*x"], {f"is_{level}": {"from": f'g == "{level}"'} for level in "bc"}),
    ],
)
def test_dummies_have_the_effects_of_their_category(regressors, variables, more):
    names = [name.removesuffix("*x") for name in regressors[:2]]
    found = logit(regressors, {**EFFECTS, "of": [*names, "x"], **more}, variables)
    assert numbers(found) == approx(numbers(logit(["g*x"], {**EFFECTS, "of": ["g", "x"], **more})))


def test_a_prediction_at_a_dummy_is_that_at_its_level():
    found = logit(["x", "b", "c"], {"type": "predictions", "at": {"b": 1}})
    assert numbers(found) == approx(
        numbers(logit(["x", "g"], {"type": "predictions", "at": {"g": "b"}}))
    )
    both = logit(["x", "b", "c"], {"type": "predictions", "at": {"b": 1, "c": 1}})
    assert "b and c are never both 1" in both.row("logit", "q").reason


def test_bands_of_a_variable_are_one_category():
    variables = {"middle": {"from": "55 <= age < 62"}, "old": {"from": "age >= 62"}}
    found = logit(["age", "middle", "old"], variables=variables)
    age = FRAME.age
    assert by_term(found)["middle"] == by_hand(found, [age, 0, 0], [age, 1, 0])
    assert by_term(found)["old"] == by_hand(found, [age, 0, 0], [age, 0, 1])


def test_an_indicators_complement_moves_with_it():
    frame = FRAME.assign(other=1 - FRAME.d)
    found = logit(["d", "d:x", "other:x"], {**EFFECTS, "of": ["d", "x"]}, frame=frame)
    assert numbers(found) == approx(numbers(logit(["d*x"])))


def test_unlinked_dummies_move_alone():
    found = logit(["x", "b", "c"], variables={"c": {"linked": False}})
    assert by_term(found)["b"] == by_hand(found, [FRAME.x, 0, FRAME.c], [FRAME.x, 1, FRAME.c])


@pytest.mark.parametrize(("count", "is_held"), [(10, False), (12, True)])
def test_a_rare_indicator_may_miss_another_by_chance(count, is_held):
    """A third of the rows have b, and the chance of missing them passes 0.01 at about 11 rows."""
    frame = FRAME.assign(b=(FRAME.index % 3 == 0) * 1)
    frame["rare"] = ((frame.index % 3 == 1) & (frame.index < 3 * count)) * 1
    found = logit(["x", "b", "rare"], frame=frame)
    b = 0 if is_held else frame.b
    assert by_term(found)["rare"] == by_hand(found, [frame.x, b, 0], [frame.x, b, 1])


def test_frequency_weights_count_as_evidence():
    cells = FRAME.groupby(["y", "b", "c"]).size().reset_index(name="n")
    found = logit(["b", "c"], frame=cells, weights={"frequency": "n"})
    assert numbers(found) == approx(numbers(logit(["g"])))


def test_an_absorbed_indicator_is_not_moved():
    frame = FRAME.assign(control=(FRAME.firm < 10) * 1)
    frame["law"] = frame.d * (1 - frame.control)
    found = logit(["x", "law", "control"], frame=frame, absorb=["firm"])
    plain = logit(["x", "law"], frame=frame, absorb=["firm"])
    assert by_term(found)["law"] == approx(by_term(plain)["law"])


# Products of indicators


@pytest.mark.parametrize(
    ("term", "variables", "of"),
    [
        ("de", None, None),
        ("both", {"both": {"from": "d * e"}}, None),
        ("both", {"both": {"from": "d == 1 and e"}}, None),
        ("both", {"both": {"from": "d * (w > 1)"}, "e": {"from": "w > 1"}}, None),
        ("d:e", None, ["d", "e : d"]),
    ],
)
def test_a_product_has_its_columns_effect_where_it_is_one(term, variables, of):
    quantity = {**EFFECTS, "of": of} if of else EFFECTS
    found = logit(["x", "d", "e", term], quantity, variables, estimators=["lpm", "logit"])
    x, d, e = FRAME.x, FRAME.d, FRAME.e
    assert by_term(found)[term] == by_hand(found, [x, d, e, 0], [x, d, e, 1], FRAME.de == 1)
    assert by_term(found)["d"] == by_hand(found, [x, 0, e, 0], [x, 1, e, e])
    assert by_term(found, "lpm")[term] == approx(found.pair("lpm", "coefficients", term))
    assert found.row("logit", "q", term).baseline == approx(FRAME.y[FRAME.de == 1].mean())


def test_a_product_with_a_category_has_an_effect_for_each_level():
    found = logit(["x", "d*g"], {**EFFECTS, "of": "d:g"})
    x, d, b, c = FRAME.x, FRAME.d, FRAME.b, FRAME.c
    assert by_term(found) == {
        "d:g=b": by_hand(found, [x, d, b, c, 0, 0], [x, d, b, c, 1, 0], d * b == 1),
        "d:g=c": by_hand(found, [x, d, b, c, 0, 0], [x, d, b, c, 0, 1], d * c == 1),
    }


def test_a_products_effect_by_group_and_under_the_bootstrap():
    quantity = {**EFFECTS, "of": "de", "by": "d"}
    found = logit(["x", "d", "e", "de"], quantity, se={"bootstrap": 60, "seed": 1})
    untreated, treated = found.rows("logit", "q")
    assert untreated.estimate is None
    delta = by_term(logit(["x", "d", "e", "de"]))["de"]
    assert treated.estimate == approx(delta[0])
    assert treated.se == approx(delta[1], rel=0.3)


@pytest.mark.parametrize(
    ("of", "message"),
    [("d:x", "x is not an indicator"), ({"d:e": [0, 1]}, "always its change from 0 to 1")],
)
def test_other_products_have_no_effect_of_their_own(of, message):
    with pytest.raises(RegbookError, match=message):
        logit(["d*x", "d*e"], {**EFFECTS, "of": of})


@pytest.mark.parametrize("at_means", [False, True])
def test_per_term_discrete_changes_each_binary_column_alone(at_means):
    quantity = {**EFFECTS, "per_term": "discrete", **({"at": "means"} if at_means else {})}
    found = logit(["x", "d*g"], quantity)
    f = FRAME
    columns = [f.x, f.d, f.b, f.c, f.d * f.b, f.d * f.c]
    columns = [np.array([column.mean()]) for column in columns] if at_means else columns
    for place, term in enumerate(["d", "g=b", "g=c", "d:g=b", "d:g=c"], start=1):
        start, end = ([*columns[:place], value, *columns[place + 1 :]] for value in (0, 1))
        assert by_term(found)[term] == by_hand(found, start, end)
    slopes = logit(["x", "d*g"], {**quantity, "per_term": True})
    assert by_term(found)["x"] == approx(by_term(slopes)["x"])


def test_dummies_beside_a_separated_one_keep_their_category():
    frame = FRAME.assign(y=FRAME.y * (1 - FRAME.c))
    dummies, category = (by_term(logit(["x", *g], frame=frame)) for g in (["b", "c"], ["g"]))
    assert dummies["b"] == approx(category["g=b"])
    assert dummies["c"] == (approx(category["g=c"][0]), None)


def test_a_link_outlives_the_rows_that_separation_takes():
    frame = FRAME.assign(y=FRAME.y.where(FRAME.de == 0, 1))
    found = logit(["x", "d", "e", "de"], frame=frame)
    assert found.column("logit").linked == {"de": "d * e"}
    assert by_term(found)["d"][0] == approx(by_term(logit(["x", "d*e"], frame=frame))["d"][0])
