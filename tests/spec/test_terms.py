import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regbook.errors import RegbookError
from regbook.expressions.show import show
from regbook.spec.terms import parse_terms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x**2:z", [["x^2", "z"]]),
        ("a*b*c", [["a"], ["b"], ["c"], ["a", "b"], ["a", "c"], ["b", "c"], ["a", "b", "c"]]),
        ("a*b:c", [["a"], ["b", "c"], ["a", "b", "c"]]),
        ("log(x * z + 1)", [["log(x * z + 1)"]]),
        ("(year - 70)^2:south", [["(year - 70)^2", "south"]]),
        ("lag(x, 1):mean(x, id)", [["lag(x, 1)", "mean(x, id)"]]),
        ("`a:b*c`", [["`a:b*c`"]]),
    ],
)
def test_forms(text, expected):
    assert [[show(part.node) for part in term.parts] for term in parse_terms(text)] == expected


def test_factor_marks_its_side_only():
    assert [part.factor for part in parse_terms("factor(x):factor")[0].parts] == [True, False]


def test_order_of_a_product_does_not_matter():
    assert len({*parse_terms("a:b"), *parse_terms("b:a")}) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a + b", "Separate terms with commas"),
        ("x - 1", "ambiguous"),
        ("(a + b)*c", "ambiguous"),
        ("(a + b + c)^2", "ambiguous"),
        ("a b c", "square brackets"),
        ("a, b", "square brackets"),
        ("x:x", "Write x"),
        ("1", "intercept"),
        ("a:", "missing"),
        ("a##b", "a.b for both"),
        ("log(factor(x))", "whole term"),
        ("*".join("abcdefghi"), "more than 8"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(RegbookError, match=message):
        parse_terms(text)


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    st.text()
    | st.lists(st.sampled_from([*"xyz():*^+-,`2 ", "factor(", "log("]), max_size=8).map("".join)
)
def test_any_text_is_terms_or_refused(text):
    try:
        terms = parse_terms(text)
    except RegbookError:
        return
    assert all(term.parts for term in terms)
