"""Regressors as users write them: `x`, `x^2`, `log(x)`, `factor(x)`, `a:b`, `a*b` and `lead*`."""

import re
from functools import lru_cache
from itertools import chain, combinations, pairwise

from regbook.expressions.parse import parse
from regbook.expressions.tokens import Token, tokenize, unreadable
from regbook.expressions.tree import Call, Name, Node, names
from regbook.spec.study import Part, Term

MAX_CROSSED = 8
_NESTING = {"(": 1, "[": 1, ")": -1, "]": -1}

# A star that lacks an operand on one side crosses nothing, so it makes a pattern of its word.
_PATTERN = re.compile(
    r"""(?P<quoted>`[^`]*`|"[^"]*"|'[^']*')
    |(?:^|(?<=[:(,]))\s*+\*[\w.*]*+
    |(?<![\w.])[\w.]++(?:\*[\w.]++)*+\*(?=\s*(?:$|[:),^]|\*\s))""",
    re.VERBOSE,
)


@lru_cache(maxsize=4096)
def parse_terms(text: str) -> tuple[Term, ...]:
    """The terms of one item of a list. A pattern becomes a name; see `patterns.py`.

    As in R, `:` binds more tightly than `*`, and `a*b*c` gives its terms from the lowest order up.
    """
    crossed = _crossed(text)
    terms = []
    for order in range(1, len(crossed) + 1):
        for products in combinations(crossed, order):
            terms.append(Term(tuple(chain(*products))))
    return tuple(terms)


def count_terms(text: str) -> int:
    """Checks the text, without the cost of listing its terms."""
    return 2 ** len(_crossed(text)) - 1


@lru_cache(maxsize=4096)
def _crossed(text: str) -> list[list[Part]]:
    """The parts of each product that `*` joins."""
    text = _PATTERN.sub(lambda word: word["quoted"] or f"`{word[0].strip()}`", text)
    tokens = list(tokenize(text))
    runs_on = any(left.kind == right.kind == "name" for left, right in pairwise(tokens))
    if runs_on or len(_split(tokens, ",")) > 1:
        remedy = (
            "List terms in square brackets, with commas: [a, b]. "
            "A name with spaces needs `backticks`."
        )
        raise unreadable(text, "it is not one term", remedy)

    crossed = []
    for product in _split(tokens, "*"):
        crossed.append([_part(text, side) for side in _split(product, ":")])
    if len(crossed) > MAX_CROSSED:
        cause = f"it crosses more than {MAX_CROSSED} variables"
        raise unreadable(text, cause, "List the products that you need.")
    parts = list(chain(*crossed))
    if len(set(parts)) < len(parts):
        raise unreadable(text, "it multiplies a variable by itself", "Write x^2 for a square.")
    return crossed


def _split(tokens: list[Token], *operators: str) -> list[list[Token]]:
    """Cut at the operators that stand outside all brackets."""
    pieces: list[list[Token]] = [[]]
    nesting = 0
    for token in tokens:
        operator = token.value if token.kind == "operator" else ""
        nesting += _NESTING.get(operator, 0)
        if nesting == 0 and operator in operators:
            pieces.append([])
        else:
            pieces[-1].append(token)
    return pieces


def _part(text: str, tokens: list[Token]) -> Part:
    if not tokens:
        remedy = "Write a term as x, x^2, log(x), factor(x), a:b or a*b."
        raise unreadable(text, "a variable is missing", remedy)
    frame = [token.value for token in (*tokens[:2], tokens[-1])]
    is_factor = frame == ["factor", "(", ")"]
    first = tokens[1] if is_factor else tokens[0]
    node = parse(text[first.start : tokens[-1].end])
    if not names(node):
        remedy = (
            "The intercept is always included, and [] gives it alone. "
            "Put arithmetic in brackets: (2 * x)."
        )
        raise unreadable(text, "a term, and each side of a product, must use a variable", remedy)
    if not is_factor and _reads_as_formula(node, tokens):
        remedy = (
            "Separate terms with commas: [a, b]. For arithmetic write (x - 1) in brackets, or "
            "define a sum with 'from'. A name with such signs needs `backticks`."
        )
        raise unreadable(text, "'+' and '-' between terms are ambiguous", remedy)
    return Part(node, is_factor)


def _reads_as_formula(node: Node, tokens: list[Token]) -> bool:
    """In R, `a + b`, `x - 1` and `(a + b)^2` are lists of terms, so arithmetic would surprise."""
    match node:
        case Call("+" | "-" | "neg", _) if len(_split(tokens, "+", "-")) > 1:
            return True
        case Call("+", operands) | Call("^", [Call("+", operands), _]):
            return all(isinstance(one, Name) or _reads_as_formula(one, []) for one in operands)
    return False
