"""Tree to text, in one canonical spelling that parses back to the same expression."""

from regbook.expressions.tokens import is_bare
from regbook.expressions.tree import Call, Name, Node, Number, Text

_OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(9)
_BINDING = {
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">=", "in"), _COMPARISON),
    **{"or": _OR, "and": _AND, "not": _NOT, "+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT},
    **{"neg": _SIGN, "^": _POWER},
}


def show(node: Node) -> str:
    match node:
        case Number(value):
            return (
                repr(float(value)).removesuffix(".0") if abs(value) < 1e15 else _scientific(value)
            )
        case Name(name):
            return name if is_bare(name) else f"`{name}`"
        case Text(value):
            quotes = next((pair for pair in ('""', "''", "“”") if pair[1] not in value), "‘’")
            return quotes[0] + value + quotes[1]
    return _call(node)


def _scientific(value: float) -> str:
    return next(
        text
        for digits in range(18)
        if float(text := f"{value:.{digits}e}") == value or digits == 17
    )


def _call(node: Call) -> str:
    binding = _binding(node)
    match node.function, node.arguments:
        case "neg", [operand]:
            return f"-{_operand(operand, _POWER)}"
        case "not", [operand]:
            return f"not {_operand(operand, _NOT)}"
        case "in", [value, *members]:
            return f"{_operand(value, _SUM)} in [{', '.join(map(show, members))}]"
        case "^", [base, exponent]:
            return f"{_operand(base, _ATOM)}^{_operand(exponent, _SIGN)}"
        case operator, [left, right] if binding != _ATOM:
            on_left = _SUM if binding == _COMPARISON else binding
            on_right = binding if binding in (_OR, _AND) else binding + 1
            return f"{_operand(left, on_left)} {operator} {_operand(right, on_right)}"
    return f"{node.function}({', '.join(map(show, node.arguments))})"


def _binding(node: Node) -> int:
    if isinstance(node, Call):
        return _BINDING.get(node.function, _ATOM)
    return _SIGN if isinstance(node, Number) and node.value < 0 else _ATOM


def _operand(node: Node, least: int) -> str:
    return show(node) if _binding(node) >= least else f"({show(node)})"
