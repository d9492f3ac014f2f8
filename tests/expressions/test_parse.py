import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regbook.errors import RegbookError
from regbook.expressions.parse import parse
from regbook.expressions.show import show
from regbook.expressions.tree import Name, Number, Text, call, names

X = Name("x")


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("-x^2", call("neg", call("^", X, Number(2)))),
        ("-2^2", call("neg", call("^", Number(2), Number(2)))),
        ("x^-1", call("^", X, Number(-1))),
        ("x^2^3", call("^", X, call("^", Number(2), Number(3)))),
        ("1 < x <= 2", call("and", call("<", Number(1), X), call("<=", X, Number(2)))),
        ("x not in [010, 'a^b']", call("not", call("in", X, Number(10), Text("a^b")))),
        ("x == “no”", call("==", X, Text("no"))),
        ("x ≥ −1", call(">=", X, Number(-1))),
        ("true", Number(1)),
        ("lag(x)", call("lag", X, Number(1))),
    ],
)
def test_trees(text, tree):
    assert parse(text) == tree


@pytest.mark.parametrize(
    "name", ["class", "yield", "None", "is", "lambda", "µ", "ﬁrm", "आय", "Sepal.Length", "t0"]
)
def test_names_are_kept_as_written(name):
    assert names(parse(f"log({name}) + 1")) == (name,)
    assert show(Name(name)) == name


@pytest.mark.parametrize("name", ["(intercept)", "race=w", "odd name", "in", "true", "i.x", "2020"])
def test_odd_names_take_backticks(name):
    assert show(Name(name)) == f"`{name}`"
    assert parse(f"`{name}`") == Name(name)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("exper ** 2.0", "exper^2"),
        ("log( x+1 )", "log(x + 1)"),
        ("(a-b)-(c-d)", "a - b - (c - d)"),
        ("(-1)^x", "(-1)^x"),
        ("(a<b)==c", "(a < b) == c"),
        ("(a or b) and not c", "(a or b) and not c"),
        ("9.1e15", "9.1e+15"),
    ],
)
def test_canonical_spelling(text, shown):
    assert show(parse(text)) == shown


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("a & b", "'and'"),
        ("a || b", "'or'"),
        ("!a", "'not'"),
        ("a = 1", "'=='"),
        ("ln(x)", "log(x)"),
        ("i.x", "factor(x)"),
        ("c.x#c.x", "x^2"),
        ("L.x", "lag(x, 1)"),
        ("I(x^2)", "Leave I() out"),
        ("is.na(x)", "missing(x)"),
        ("x != .", "missing(x)"),
        ("x %in% c(1, 2)", "x in [1, 2]"),
        ("sqr(x)", "Did you mean 'sqrt'"),
        ("log(x, 10)", "Write log(x)"),
        ("lag(x, 0.5)", "whole number"),
        ("day > 2020-01-31", "Quote a date"),
        ("id == 123456789012345678", "Quote an identifier"),
        ("x > 0,5", "decimals with a point"),
        ("x == 'a", "Close the quote"),
        ("__import__('os').system('ls')", "no meaning"),
        ("x[0]", "not a complete expression"),
        ("(" * 500 + "x" + ")" * 500, "nests more than"),
        ("-" * 9000 + "x", "nests more than"),
        ("+".join("x" * 9000), "nests more than"),
        ("+".join("x" * 200), "nests more than"),
        ("x" * 30_000, "longer than"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_give_the_remedy(text, remedy):
    with pytest.raises(RegbookError) as raised:
        parse(text)
    assert remedy in str(raised.value)


PIECES = [
    *"xy()[],:^*+-/<>=.`'\" 1#",
    "==",
    " in ",
    " not ",
    " and ",
    " or ",
    "log(",
    "min(",
    "lag(",
    " if ",
    "1e9",
]


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_any_text_is_refused_or_shown_stably(text):
    try:
        node = parse(text)
    except RegbookError:
        return
    assert show(parse(show(node))) == show(node)


def grow(children):
    binary = st.sampled_from(["+", "-", "*", "/", "^", "<", "==", "in", "min"])
    return st.builds(call, binary, children, children) | st.builds(
        call, st.sampled_from(["not", "log"]), children
    )


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.recursive(
        st.sampled_from([X, call("neg", X), Number(-1.5), Number(2), Text('a"b'), Name("a b")]),
        grow,
    )
)
def test_show_parses_back(node):
    assert parse(show(node)) == node
