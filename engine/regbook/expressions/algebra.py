"""Builds arithmetic on trees, folding constants, zeros and ones as it goes."""

from regbook.expressions.tree import Call, Node, Number, call

ZERO, ONE = Number(0.0), Number(1.0)


def negative(a: Node) -> Node:
    """-a."""
    match a:
        case Number(value):
            return Number(0.0 - value)
        case Call("neg", [operand]):
            return operand
    return call("neg", a)


def plus(a: Node, b: Node) -> Node:
    """a + b."""
    if isinstance(a, Number) and isinstance(b, Number):
        return Number(a.value + b.value)
    if isinstance(b, Call) and b.function == "neg":
        return minus(a, b.arguments[0])
    if a == ZERO:
        return b
    return a if b == ZERO else call("+", a, b)


def minus(a: Node, b: Node) -> Node:
    """a - b."""
    if isinstance(a, Number) and isinstance(b, Number):
        return Number(a.value - b.value)
    if a == ZERO:
        return negative(b)
    return a if b == ZERO else call("-", a, b)


def times(a: Node, b: Node) -> Node:
    """a * b, with a constant factor first and a sign outside."""
    match a, b:
        case (Number(0.0), _) | (_, Number(0.0)):
            return ZERO
        case Number(left), Number(right):
            return Number(left * right)
        case _, Number():
            return times(b, a)
        case Number(1.0), _:
            return b
        case Number(-1.0), _:
            return negative(b)
        case Number(left), Call("*", [Number(right), rest]):
            return times(Number(left * right), rest)
        case (Call("neg", [inner]), other) | (other, Call("neg", [inner])):
            return negative(times(inner, other))
    return call("*", a, b)


def over(a: Node, b: Node) -> Node:
    """a / b."""
    if isinstance(a, Number) and isinstance(b, Number) and b.value:
        return Number(a.value / b.value)
    return a if a == ZERO or b == ONE else call("/", a, b)


def power(base: Node, exponent: Node) -> Node:
    """base ^ exponent."""
    if exponent == ZERO:
        return ONE
    return base if exponent == ONE else call("^", base, exponent)


def choice(condition: Node, a: Node, b: Node) -> Node:
    """ifelse(condition, a, b), or the constant that both branches are."""
    return a if isinstance(a, Number) and a == b else call("ifelse", condition, a, b)
