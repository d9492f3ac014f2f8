"""Setting a variable changes all that it should, or gives no number."""

import pytest
from pytest import approx
from scipy.special import expit

from fitted import fit, fit_spec, simulated
from regbook.errors import RegbookError

FRAME = simulated(400)


def logit(regressors, quantity, frame=FRAME, **model):
    quantities = {"q": {"type": "predictions", **quantity}}
    return fit(frame, quantities, outcome="y", regressors=regressors, estimators=["logit"], **model)


def values(found):
    return [row.estimate for row in found.rows("logit", "q")]


def test_a_step_follows_the_value_that_is_set():
    found = logit(["x", "x > 0"], {"at": {"x": [-1, 1]}})
    slope, step, intercept = found.numbers("logit")[:, 0]
    assert values(found) == approx(expit([intercept - slope, intercept + slope + step]))


def test_so_does_a_factor_of_an_expression():
    assert values(logit(["factor(w + 1)"], {"at": {"w": [1, 2, 3]}})) == approx(
        list(FRAME.groupby("w").y.mean())
    )


def test_a_level_moves_a_condition_on_it():
    effects = {"type": "effects", "of": ["g"]}
    found = logit(["g", "x", '(g == "b"):x'], effects)
    premade = logit(["g", "x", "bx"], effects, FRAME.assign(bx=(FRAME.g == "b") * FRAME.x))
    assert found.numbers("logit", "q") == approx(premade.numbers("logit", "q"))


def test_a_step_in_two_variables_follows_row_by_row():
    found = logit(["x", "x > z - 2"], {"at": {"x": 1}})
    slope, step, intercept = found.numbers("logit")[:, 0]
    assert values(found) == approx([expit(intercept + slope + step * (FRAME.z < 3)).mean()])


def test_a_step_cannot_go_to_a_level_that_the_fit_lacks():
    (row,) = logit(["x", "factor((x > 0) + (x > 9))"], {"at": {"x": 10}}).rows("logit", "q")
    assert row.estimate is None
    assert "a value that it never has" in row.reason


def test_a_constant_can_be_set_only_to_its_value():
    found = logit(["x", "w"], {"at": {"w": [1, 2]}}, where="w == 1")
    assert values(found) == [approx(FRAME.y[FRAME.w == 1].mean()), None]


def test_a_dropped_dummy_can_be_set_only_with_the_others():
    frame = FRAME.assign(**{level: FRAME.g == level for level in "abc"})
    together = logit(["a", "b", "c"], {"at": {"a": 0, "b": 0, "c": 1}}, frame)
    assert values(together) == approx([FRAME.y[frame.c].mean()])
    assert values(
        logit(["a", "b", "c"], {"at": {"c": [0, 1]}, "compare": "difference"}, frame)
    ) == [None]


@pytest.mark.parametrize("term", ["lag(x, 1)", "mean(x, firm)", "x > 0"])
def test_a_term_that_is_a_variable_of_its_own_can_be_named(term):
    quantities = {"all": {"type": "effects"}, "one": {"type": "effects", "of": term}}
    spec = {
        "data": {"file": "frame", "panel": "firm", "time": "year"},
        "models": {"m": {"outcome": "y", "regressors": ["z", term], "estimators": ["lpm"]}},
        "quantities": {
            **quantities,
            "at": {"type": "predictions", "at": {term: [0, 1]}, "compare": "difference"},
        },
    }
    found = fit_spec(spec, FRAME.assign(firm=FRAME.index // 10, year=FRAME.index % 10))
    assert found.pair("lpm", "one", term) == approx(found.pair("lpm", "all", term))
    assert found.pair("lpm", "at") == approx(found.pair("lpm", "all", term))


@pytest.mark.parametrize(
    ("quantity", "message"),
    [
        (
            {"type": "effects", "of": {"x": [0, 1]}, "per_term": True},
            "not a change between two values",
        ),
        ({"type": "effects", "of": ["x", "x^2"]}, r"'x\^2' is not a regressor"),
        ({"type": "effects", "of": ["x", "z"]}, "'z' is not a regressor"),
    ],
)
def test_what_cannot_be_moved_is_refused(quantity, message):
    with pytest.raises(RegbookError, match=message):
        logit(["x", "x^2", "z > 2"], quantity)
