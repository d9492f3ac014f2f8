"""Tree to text, in one canonical spelling that parses back to the same expression."""

from regbook.expressions.tokens import is_bare
from regbook.expressions.tree import Call, Name, Node, Number, Text

# How tightly each operator binds, from the loosest up.
_OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(9)
_PRECEDENCE = {
    "or": _OR,
    "and": _AND,
    "not": _NOT,
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">=", "in"), _COMPARISON),
    **dict.fromkeys(("+", "-"), _SUM),
    **dict.fromkeys(("*", "/"), _PRODUCT),
    "neg": _SIGN,
    "^": _POWER,
}


def show(node: Node) -> str:
    """The expression as a spec would write it, with no needless brackets."""
    match node:
        case Number(value):
            return _number(value)
        case Name(name):
            return name if is_bare(name) else f"`{name}`"
        case Text(value):
            return _quoted(value)
    return _call(node)


def _number(value: float) -> str:
    if abs(value) < 1e15:
        return repr(float(value)).removesuffix(".0")
    # Written out in full, it would be refused as an identifier that lost digits.
    for digits in range(17):
        if float(text := f"{value:.{digits}e}") == value:
            break
    return text


def _quoted(text: str) -> str:
    for opening, closing in ('"', '"'), ("'", "'"), ("“", "”"):
        if closing not in text:
            return opening + text + closing
    return f"‘{text}’"


def _call(node: Call) -> str:
    precedence = _precedence(node)
    match node.function, node.arguments:
        case "neg", [operand]:
            return f"-{_operand(operand, _POWER)}"
        case "not", [operand]:
            return f"not {_operand(operand, _NOT)}"
        case "in", [value, *members]:
            return f"{_operand(value, _SUM)} in [{', '.join(map(show, members))}]"
        case "^", [base, exponent]:
            return f"{_operand(base, _ATOM)}^{_operand(exponent, _SIGN)}"
        case operator, [left, right] if precedence != _ATOM:
            on_left = _SUM if precedence == _COMPARISON else precedence
            on_right = precedence if precedence in (_OR, _AND) else precedence + 1
            return f"{_operand(left, on_left)} {operator} {_operand(right, on_right)}"
    return f"{node.function}({', '.join(map(show, node.arguments))})"


def _precedence(node: Node) -> int:
    if isinstance(node, Call):
        return _PRECEDENCE.get(node.function, _ATOM)
    is_negative = isinstance(node, Number) and node.value < 0
    return _SIGN if is_negative else _ATOM


def _operand(node: Node, least: int) -> str:
    """In brackets, if it binds less tightly than its place needs."""
    return show(node) if _precedence(node) >= least else f"({show(node)})"
