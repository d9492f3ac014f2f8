"""Symbolic derivatives."""

from collections.abc import Callable

from regbook.expressions.algebra import ONE, ZERO, choice, minus, negative, over, plus, power, times
from regbook.expressions.stable import stabilize
from regbook.expressions.tree import Call, Name, Node, Number, call

# f'(u), given u and the node f(u).
_SLOPES: dict[str, Callable[[Node, Node], Node]] = {
    "neg": lambda u, f: Number(-1.0),
    "exp": lambda u, f: f,
    "log": lambda u, f: over(ONE, u),
    "sqrt": lambda u, f: over(Number(0.5), f),
    "abs": lambda u, f: call("sign", u),
    "normal_cdf": lambda u, f: call("normal_pdf", u),
    "normal_pdf": lambda u, f: negative(times(u, f)),
    "logistic": lambda u, f: times(f, call("logistic", negative(u))),
    "log_normal_cdf": lambda u, f: call("mills", u),
    "mills": lambda u, f: negative(times(f, call("mills_excess", u))),
    "mills_excess": lambda u, f: minus(ONE, times(call("mills", u), f)),
    "log_logistic": lambda u, f: call("logistic", negative(u)),
    "log_one_minus_exp": lambda u, f: negative(call("exp_odds", u)),
    "exp_odds": lambda u, f: times(f, plus(ONE, f)),
}


def derivative(node: Node, name: str) -> Node:
    """d node / d name; exactly `Number(0.0)` where the node does not depend smoothly on the name.

    Comparisons, logic, lags and statistics are constants. `abs`, `min`, `max` and `ifelse` follow
    the piece in use. The result shares subtrees with the node, and may call internal functions
    that only `evaluate` knows.
    """
    done: dict[int, Node] = {}

    def slope(part: Node) -> Node:
        if not isinstance(part, Call):
            return ONE if part == Name(name) else ZERO
        if id(part) not in done:
            slopes = list(map(slope, part.arguments))
            is_constant = all(each == ZERO for each in slopes)
            done[id(part)] = ZERO if is_constant else _chain(part, slopes)
        return done[id(part)]

    return slope(stabilize(node))


def _chain(node: Call, slopes: list[Node]) -> Node:
    """The chain rule, given the slope of each argument."""
    match node.function, node.arguments, slopes:
        case "+", _, [da, db]:
            return plus(da, db)
        case "-", _, [da, db]:
            return minus(da, db)
        case "*", [a, b], [da, db]:
            return plus(times(da, b), times(a, db))
        case "/", [_, b], [da, db]:
            return over(minus(da, times(node, db)), b)
        case "^", [a, b], [da, db]:
            by_base = times(b, power(a, minus(b, ONE)))
            by_exponent = call("times_log", node, a)
            return plus(times(by_base, da), times(by_exponent, db))
        case "times_log", [a, b], [da, db]:
            through_a = ZERO if da == ZERO else call("times_log", da, b)
            return plus(through_a, over(times(a, db), b))
        case "ifelse", [condition, _, _], [_, da, db]:
            return choice(condition, da, db)
        case (("min" | "max"), _, _):
            return _of_extreme(node, list(zip(node.arguments, slopes, strict=True)))
        case function, [u], [du] if function in _SLOPES:
            return times(_SLOPES[function](u, node), du)
    return ZERO


def _of_extreme(extreme: Call, pieces: list[tuple[Node, Node]]) -> Node:
    """The slope of the first argument that attains the extreme. Halving keeps the tree shallow."""
    if len(pieces) == 1:
        return pieces[0][1]
    first, rest = pieces[: len(pieces) // 2], pieces[len(pieces) // 2 :]
    attained = call("in", extreme, *(argument for argument, _ in first))
    return choice(attained, _of_extreme(extreme, first), _of_extreme(extreme, rest))
