"""Regressors as users write them: `x`, `x^2`, `log(x)`, `factor(x)`, `a:b` and `a*b`."""

from functools import lru_cache
from itertools import chain, combinations, pairwise

from regbook.expressions.parse import parse
from regbook.expressions.tokens import Token, tokenize, unreadable
from regbook.expressions.tree import Call, Name, Node, names
from regbook.spec.study import Part, Term

MAX_CROSSED = 8
_NESTING = {"(": 1, "[": 1, ")": -1, "]": -1}


@lru_cache(maxsize=4096)
def parse_terms(text: str) -> tuple[Term, ...]:
    """`:` binds more tightly than `*`, and `a*b*c` gives its terms from the lowest order up, both as in R."""
    crossed = _crossed(text)
    subsets = (subset for size in range(len(crossed)) for subset in combinations(crossed, size + 1))
    return tuple(Term(tuple(chain(*subset))) for subset in subsets)


def count_terms(text: str) -> int:
    """Checks the text, without the cost of listing its terms."""
    return 2 ** len(_crossed(text)) - 1


@lru_cache(maxsize=4096)
def _crossed(text: str) -> list[list[Part]]:
    tokens = list(tokenize(text))
    if len(_split(tokens, ",")) > 1 or any(
        left.kind == right.kind == "name" for left, right in pairwise(tokens)
    ):
        remedy = "List terms in square brackets, with commas: [a, b]. A name with spaces needs `backticks`."
        raise unreadable(text, "it is not one term", remedy)
    crossed = [[_part(text, side) for side in _split(group, ":")] for group in _split(tokens, "*")]
    if len(crossed) > MAX_CROSSED:
        raise unreadable(
            text,
            f"it crosses more than {MAX_CROSSED} variables",
            "List the products that you need.",
        )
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
        raise unreadable(
            text, "a variable is missing", "Write a term as x, x^2, log(x), factor(x), a:b or a*b."
        )
    factor = [token.value for token in (*tokens[:2], tokens[-1])] == ["factor", "(", ")"]
    node = parse(text[tokens[1 if factor else 0].start : tokens[-1].end])
    if not names(node):
        remedy = "The intercept is always included, and [] gives it alone. Put arithmetic in brackets: (2 * x)."
        raise unreadable(text, "a term, and each side of a product, must use a variable", remedy)
    if not factor and _reads_as_formula(node, tokens):
        remedy = (
            "Separate terms with commas: [a, b]. For arithmetic write (x - 1) in brackets, or define a sum with "
            "'from'. A name with such signs needs `backticks`."
        )
        raise unreadable(text, "'+' and '-' between terms are ambiguous", remedy)
    return Part(node, factor)


def _reads_as_formula(node: Node, tokens: list[Token]) -> bool:
    """In R, `a + b`, `x - 1`, `(a + b)*c` and `(a + b)^2` are lists of terms, so arithmetic would be a surprise."""
    match node:
        case Call("+" | "-" | "neg", _) if len(_split(tokens, "+", "-")) > 1:
            return True
        case Call("+", operands) | Call("^", [Call("+", operands), _]):
            return all(
                isinstance(operand, Name) or _reads_as_formula(operand, []) for operand in operands
            )
    return False
