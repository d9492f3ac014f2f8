"""Rewrites logs of probabilities, which underflow in the tails, to functions that do not."""

import math

from regbook.expressions.algebra import ZERO, choice, minus, negative, plus, power, times
from regbook.expressions.tree import Call, Node, Number, call

_CDFS = frozenset({"normal_cdf", "logistic"})
_POSITIVE = frozenset({"exp", "normal_cdf", "normal_pdf", "logistic"})


def stabilize(node: Node, done: dict[int, Node] | None = None) -> Node:
    """The same function of its names, in a form that stays accurate in the tails.

    `done` holds what is rewritten already, by identity, so that a shared subtree stays shared.
    """
    done = {} if done is None else done
    if not isinstance(node, Call):
        return node
    if id(node) not in done:
        arguments = [stabilize(argument, done) for argument in node.arguments]
        done[id(node)] = _rewrite(call(node.function, *arguments))
    return done[id(node)]


def _rewrite(node: Call) -> Node:
    match node:
        case Call("-", [Number(1.0), Call("normal_cdf" | "logistic" as symmetric, [u])]):
            return call(symmetric, negative(u))
        case Call("/", [Number(1.0), Call("+", [Number(1.0), Call("exp", [u])])]):
            return call("logistic", negative(u))
        case Call("/", [top, Call("+", [Number(1.0), Call("exp", [u]) as odds])]) if top == odds:
            return call("logistic", u)
        case Call("log", [argument]):
            return _log(argument)
    return node


def _log(node: Node) -> Node:
    """The log of the node, taken inside it where that is more accurate."""
    match node:
        case Call("exp", [u]):
            return u
        case Call("normal_cdf" | "logistic" as cdf, [u]):
            return call(f"log_{cdf}", u)
        case Call("normal_pdf", [u]):
            exponent = times(Number(-0.5), power(u, Number(2.0)))
            return minus(exponent, Number(0.5 * math.log(2 * math.pi)))
        case Call("+", [Number(1.0), Call("exp", [u])] | [Call("exp", [u]), Number(1.0)]):
            return negative(call("log_logistic", negative(u)))
        case Call("-", [Number(1.0), Call("exp", [u])]):
            return call("log_one_minus_exp", u)
        case Call("-", [Call(cdf, [high]), Call(other, [low])]) if cdf == other and cdf in _CDFS:
            return _log_between(f"log_{cdf}", low, high)
        case Call("*", [a, b]) if _may_underflow(a) or _may_underflow(b):
            return plus(_log(a), _log(b))
        case Call("/", [a, b]) if _may_underflow(a) or _may_underflow(b):
            return minus(_log(a), _log(b))
        case Call("ifelse", [condition, a, b]):
            return call("ifelse", condition, _log(a), _log(b))
    return call("log", node)


def _may_underflow(node: Node) -> bool:
    """Such a factor is positive, so splitting its log from a product's keeps the domain."""
    match node:
        case Call("*" | "/", [Number(value), other] | [other, Number(value)]):
            return value > 0 and _may_underflow(other)
        case Call("*" | "/", [a, b]):
            return _may_underflow(a) and _may_underflow(b)
    return isinstance(node, Call) and node.function in _POSITIVE


def _log_between(log_cdf: str, low: Node, high: Node) -> Node:
    """log(F(high) - F(low)) for a symmetric F, mirrored into the tail where log F is exact."""
    mirrored = call(">", low, ZERO)
    near = call(log_cdf, choice(mirrored, negative(low), high))
    far = call(log_cdf, choice(mirrored, negative(high), low))
    return plus(near, call("log_one_minus_exp", minus(far, near)))
