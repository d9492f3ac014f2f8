"""Text to tree. Python's parser sees only operators and placeholders, and only a closed set of its nodes is read."""

import ast
import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from regbook.errors import RegbookError, did_you_mean
from regbook.expressions.tokens import Token, tokenize, unreadable
from regbook.expressions.tree import Call, Name, Node, Number, Text, call, depth

MAX_DEPTH = 120

# Each function as it is called, and the least and most arguments that it takes.
FUNCTIONS: dict[str, tuple[str, int, float]] = {
    **{
        name: (f"{name}(x)", 1, 1)
        for name in ("log", "exp", "sqrt", "abs", "normal_cdf", "normal_pdf", "logistic")
    },
    "min": ("min(a, b, ...)", 2, math.inf),
    "max": ("max(a, b, ...)", 2, math.inf),
    "ifelse": ("ifelse(condition, a, b)", 3, 3),
    "missing": ("missing(x)", 1, math.inf),
    "lag": ("lag(x, 1)", 1, 2),
    "mean": ("mean(x, group)", 2, 2),
}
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
_SYNTAX_REMEDY = "Check its operators and brackets. Put text in quotes, and a name with spaces or signs in `backticks`."


@lru_cache(maxsize=4096)
def parse(text: str) -> Node:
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


@dataclass(frozen=True)
class _Reader:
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
                return _joined(
                    "and" if isinstance(operator, ast.And) else "or", list(map(self.read, operands))
                )
            case ast.Compare():
                return self.comparison(syntax)
            case ast.Call(ast.Name(placeholder), arguments, []) if isinstance(
                name := self.leaf(placeholder), Name
            ):
                return self.function(name.name, arguments)
            case ast.Tuple():
                remedy = "Join conditions with 'and', and write decimals with a point."
                raise unreadable(
                    self.text, "a comma stands outside a function or an 'in' list", remedy
                )
        raise self.malformed()

    def leaf(self, placeholder: str) -> Node:
        kind, value, *_ = self.tokens[int(placeholder[1:])]
        if kind != "number":
            return Name(value) if kind == "name" else Text(value)
        if math.isinf(float(value)) or (value.isdigit() and float(value) >= 2**53):
            remedy = "Quote an identifier, and write a large number as in 1e18."
            raise unreadable(self.text, "a number is too large to hold exactly", remedy)
        return Number(float(value))

    def comparison(self, syntax: ast.Compare) -> Node:
        links: list[Node] = []
        sides = [syntax.left, *syntax.comparators]
        inner = (part for side in sides[1:-1] for part in ast.walk(side))
        if any(
            isinstance(part, ast.Compare) for part in inner
        ):  # each nesting would double the tree
            raise unreadable(
                self.text, "a comparison stands inside a chain of them", "Join them with 'and'."
            )
        for operator, (left, right) in zip(syntax.ops, pairwise(sides), strict=True):
            if isinstance(operator, ast.In | ast.NotIn):
                member = call("in", self.read(left), *self.members(right))
                links.append(member if isinstance(operator, ast.In) else call("not", member))
            else:
                links.append(call(_COMPARISONS[type(operator)], self.read(left), self.read(right)))
        return _joined("and", links)

    def members(self, syntax: ast.expr) -> list[Node]:
        if isinstance(syntax, ast.List | ast.Tuple) and syntax.elts:
            return list(map(self.read, syntax.elts))
        raise unreadable(self.text, "'in' needs a list of values", "Write: x in [1, 2].")

    def function(self, name: str, arguments: list[ast.expr]) -> Call:
        if name not in FUNCTIONS:
            known = (remedy for names, remedy in _FOREIGN.items() if name in names.split())
            raise unreadable(
                self.text,
                f"there is no function '{name}'",
                next(known, did_you_mean(name, FUNCTIONS)),
            )
        usage, least, most = FUNCTIONS[name]
        if not least <= len(arguments) <= most:
            raise unreadable(
                self.text, f"{name} has the wrong number of arguments", f"Write {usage}."
            )
        operands = list(map(self.read, arguments))
        return self.lag(*operands) if name == "lag" else call(name, *operands)

    def lag(self, series: Node, periods: Node | None = None) -> Call:
        periods = periods or Number(1.0)
        if not (isinstance(periods, Number) and periods.value.is_integer()):
            raise unreadable(self.text, "a lag is a whole number of periods", "Write lag(x, 1).")
        return call("lag", series, periods)

    def malformed(self) -> RegbookError:
        return unreadable(self.text, "it is not a complete expression", _SYNTAX_REMEDY)

    def too_deep(self) -> RegbookError:
        return unreadable(
            self.text,
            f"it nests more than {MAX_DEPTH} operations",
            "Split it into derived variables.",
        )


def _unary(operator: ast.unaryop, operand: Node) -> Node:
    if isinstance(operator, ast.USub):
        return Number(0.0 - operand.value) if isinstance(operand, Number) else call("neg", operand)
    return call("not", operand) if isinstance(operator, ast.Not) else operand
