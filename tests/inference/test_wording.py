"""Tables name the rule behind each error and p-value."""

import pytest

import regbook
from fitted import simulated

FRAME = simulated(300).assign(state=lambda f: f.firm % 7)
WILD = {"wild": 999, "cluster": "state"}


def table(model=None, quantities=None, data=None, **keys):
    base = {"outcome": "amount", "regressors": ["x", "d"], "estimators": ["ols"]}
    spec = {"data": data or {}, "models": {"m": base | (model or {})}, "tables": {"t": keys}}
    study = regbook.run(spec | {"quantities": quantities or {}}, FRAME, threads=1)
    return " ".join(study.tables["t"].text.split())


def test_a_p_of_zero_is_less_than_one_over_the_draws_and_earns_no_more_stars():
    text = table({"se": WILD}, uncertainty="p")
    assert "[<0.008]" in text
    assert "from the wild cluster bootstrap by state (all 128 draws)" in text
    assert "may be too small" not in text
    text = table({"se": WILD, "where": "state < 5"}, uncertainty="p", rows=["x"])
    assert "** [<0.032]" in text and "*** [" not in text


@pytest.mark.parametrize(
    ("quantity", "line", "words"),
    [
        ({"type": "errors", "se": WILD}, "q.p", "p-values from the wild cluster bootstrap"),
        ({"type": "errors", "se": {"jackknife": "firm"}}, "q.se", "jackknifed by firm in brackets"),
        ({"type": "adjusted_p", "terms": ["x", "d"]}, "q.p", "adjusted for 2 tests by Holm"),
        ({"type": "permutation", "of": "d", "within": "g"}, "q.p", "999 assignments within g"),
    ],
)
def test_a_second_line_has_its_own_rule(quantity, line, words):
    text = table(quantities={"q": quantity}, uncertainty=["se", line])
    assert "Robust standard errors are in parentheses" in text
    assert words in text


def test_a_table_of_other_errors_never_names_the_columns_own():
    text = table(quantities={"q": {"type": "errors", "se": {"cluster": "firm"}}}, quantity="q")
    assert "Standard errors, clustered by firm, are in parentheses" in text
    assert "obust" not in text


def test_a_surveys_summary_names_its_design():
    asked = {"s": {"type": "summary", "of": ["x"], "by": ["d"]}}
    text = table(quantities=asked, data={"survey": {"weights": "w", "psu": "state"}}, quantity="s")
    assert "based on the survey’s design" in text
    assert "wild" not in text
