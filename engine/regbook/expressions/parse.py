"""Text to tree.

Python's parser finds the structure. It sees only operators and placeholders, and only a closed set
of its nodes is read, so an expression can never run code.
"""

import ast
import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from regbook.errors import RegbookError, did_you_mean
from regbook.expressions.tokens import Token, tokenize, unreadable
from regbook.expressions.tree import Call, Name, Node, Number, Text, call, depth

MAX_DEPTH = 120


class Signature(NamedTuple):
    """How a function is called, and the least and most arguments that it takes."""

    usage: str
    least: int = 1
    most: float = 1


FUNCTIONS = {
    "log": Signature("log(x)"),
    "exp": Signature("exp(x)"),
    "sqrt": Signature("sqrt(x)"),
    "abs": Signature("abs(x)"),
    "normal_cdf": Signature("normal_cdf(x)"),
    "normal_pdf": Signature("normal_pdf(x)"),
    "logistic": Signature("logistic(x)"),
    "min": Signature("min(a, b, ...); a column's least value is quantile(x, 0)", 2, math.inf),
    "max": Signature("max(a, b, ...); a column's greatest value is quantile(x, 1)", 2, math.inf),
    "ifelse": Signature("ifelse(condition, a, b)", 3, 3),
    "missing": Signature("missing(x)", 1, math.inf),
    "year": Signature("year(date)"),
    "month": Signature("month(date)"),
    "lag": Signature("lag(x, 1)", 1, 2),
    "mean": Signature("mean(x) or mean(x, group)", 1, 2),
    "sd": Signature("sd(x) or sd(x, group)", 1, 2),
    "sum": Signature("sum(x) or sum(x, group); add columns with +", 1, 2),
    "quantile": Signature("quantile(x, 0.99) or quantile(x, 0.99, group)", 2, 3),
    "count": Signature("count() or count(group)", 0, 1),
}

# Functions of Stata, R and Python, with our way to write them.
_FOREIGN = {
    "ln np.log": "Write log(x).",
    "log10 log2": "Write log(x) / log(10), or another base.",
    "log1p": "Write log(1 + x).",
    "I": "Leave I() out: write x^2, or (a * b) in brackets.",
    "poly pow": "Write x^2; list each power as a term.",
    "factor": "factor(x) is a whole term or one side of a product, as in factor(x):z.",
    "C as.factor": "Write factor(x).",
    "c inlist": "Write: x in [1, 2].",
    "inrange between": "Write: low <= x <= high.",
    "is.na isna mi": "Write missing(x).",
    "cond if if_else": "Write ifelse(condition, a, b).",
    "pnorm normal": "Write normal_cdf(x).",
    "dnorm normalden": "Write normal_pdf(x).",
    "plogis invlogit expit": "Write logistic(x).",
    "pmin pmax": "Write min(a, b) or max(a, b).",
    "median pctile percentile": "Write quantile(x, 0.5), or another share.",
    "scale std": "Write (x - mean(x)) / sd(x), or sd(x) alone.",
    "total": "Write sum(x, group).",
    "n": "Write count() or count(group).",
}
_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
_COMPARISONS = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}


@lru_cache(maxsize=4096)
def parse(text: str) -> Node:
    """The tree of an expression. Refuses text that is none, with a remedy."""
    tokens = tuple(tokenize(text))
    if not tokens:
        raise unreadable(text, "the expression is empty", "Write one, or remove the key.")
    source = " ".join(_in_python(token, position) for position, token in enumerate(tokens))
    reader = _Reader(text, tokens)
    try:
        node = reader.read(ast.parse(source, mode="eval").body)
    except SyntaxError as error:
        raise (reader.too_deep() if "nested" in error.msg else reader.malformed()) from None
    except (RecursionError, MemoryError):  # how Python's parser refuses deep nesting
        raise reader.too_deep() from None
    if depth(node) > MAX_DEPTH:
        raise reader.too_deep()
    return node


def _in_python(token: Token, position: int) -> str:
    """Placeholders keep keywords usable as names, and keep Python from normalising Unicode."""
    return token.value.replace("^", "**") if token.kind == "operator" else f"t{position}"


def _joined(operator: str, operands: list[Node]) -> Node:
    """`and` and `or` in pairs, halved so that a long list of alternatives stays shallow."""
    if len(operands) == 1:
        return operands[0]
    half = (len(operands) + 1) // 2
    return call(operator, _joined(operator, operands[:half]), _joined(operator, operands[half:]))


def _unary(operator: ast.unaryop, operand: Node) -> Node:
    if isinstance(operator, ast.Not):
        return call("not", operand)
    if isinstance(operator, ast.UAdd):
        return operand
    return Number(0.0 - operand.value) if isinstance(operand, Number) else call("neg", operand)


@dataclass(frozen=True)
class _Reader:
    """Turns Python's syntax tree of the placeholders into ours."""

    text: str
    tokens: tuple[Token, ...]

    def read(self, syntax: ast.expr) -> Node:
        match syntax:
            case ast.Name(placeholder):
                return self.leaf(placeholder)
            case ast.BinOp(left, operator, right):
                return call(_ARITHMETIC[type(operator)], self.read(left), self.read(right))
            case ast.UnaryOp(operator, operand):
                return _unary(operator, self.read(operand))
            case ast.BoolOp(operator, operands):
                word = "and" if isinstance(operator, ast.And) else "or"
                return _joined(word, list(map(self.read, operands)))
            case ast.Compare():
                return self.comparison(syntax)
            case ast.Call(ast.Name(placeholder), arguments, []):
                return self.function(self.leaf(placeholder), arguments)
            case ast.Tuple():
                cause = "a comma stands outside a function or an 'in' list"
                remedy = "Join conditions with 'and', and write decimals with a point."
                raise unreadable(self.text, cause, remedy)
        raise self.malformed()

    def leaf(self, placeholder: str) -> Node:
        token = self.tokens[int(placeholder[1:])]
        if token.kind == "name":
            return Name(token.value)
        if token.kind == "text":
            return Text(token.value)
        value = float(token.value)
        if math.isinf(value) or (token.value.isdigit() and value >= 2**53):
            remedy = "Quote an identifier, and write a large number as in 1e18."
            raise unreadable(self.text, "a number is too large to hold exactly", remedy)
        return Number(value)

    def comparison(self, syntax: ast.Compare) -> Node:
        """`a < b < c` is `a < b and b < c`."""
        sides = [syntax.left, *syntax.comparators]
        for repeated in sides[1:-1]:
            # Each such nesting would double the tree.
            if any(isinstance(part, ast.Compare) for part in ast.walk(repeated)):
                cause = "a comparison stands inside a chain of them"
                raise unreadable(self.text, cause, "Join them with 'and'.")
        links: list[Node] = []
        for operator, (left, right) in zip(syntax.ops, pairwise(sides), strict=True):
            if isinstance(operator, ast.In | ast.NotIn):
                is_member = call("in", self.read(left), *self.members(right))
                links.append(is_member if isinstance(operator, ast.In) else call("not", is_member))
            else:
                links.append(call(_COMPARISONS[type(operator)], self.read(left), self.read(right)))
        return _joined("and", links)

    def members(self, syntax: ast.expr) -> list[Node]:
        if isinstance(syntax, ast.List | ast.Tuple) and syntax.elts:
            return list(map(self.read, syntax.elts))
        raise unreadable(self.text, "'in' needs a list of values", "Write: x in [1, 2].")

    def function(self, called: Node, arguments: list[ast.expr]) -> Call:
        if not isinstance(called, Name):
            raise self.malformed()
        name = called.name
        if name not in FUNCTIONS:
            habits = (remedy for foreign, remedy in _FOREIGN.items() if name in foreign.split())
            remedy = next(habits, did_you_mean(name, FUNCTIONS))
            raise unreadable(self.text, f"there is no function '{name}'", remedy)
        usage, least, most = FUNCTIONS[name]
        if not least <= len(arguments) <= most:
            cause = f"{name} has the wrong number of arguments"
            raise unreadable(self.text, cause, f"Write {usage}.")
        operands = list(map(self.read, arguments))
        if name == "lag":
            return self.lag(*operands)
        if name == "quantile":
            self.check_share(operands[1])
        return call(name, *operands)

    def lag(self, series: Node, periods: Node | None = None) -> Call:
        periods = periods or Number(1.0)
        if not (isinstance(periods, Number) and periods.value.is_integer()):
            raise unreadable(self.text, "a lag is a whole number of periods", "Write lag(x, 1).")
        return call("lag", series, periods)

    def check_share(self, share: Node) -> None:
        if not (isinstance(share, Number) and 0 <= share.value <= 1):
            cause = "a quantile is a number from 0 to 1"
            raise unreadable(self.text, cause, "Write quantile(x, 0.99) for the 99th percentile.")

    def malformed(self) -> RegbookError:
        remedy = (
            "Check its operators and brackets. "
            "Put text in quotes, and a name with spaces or signs in `backticks`."
        )
        return unreadable(self.text, "it is not a complete expression", remedy)

    def too_deep(self) -> RegbookError:
        cause = f"it nests more than {MAX_DEPTH} operations"
        return unreadable(self.text, cause, "Split it into derived variables.")
