"""Refusing values that are not numbers, by their cause."""

import numpy as np

from regbook.arrays import Numbers
from regbook.design.sample import Sample
from regbook.errors import Place, counted, refusal
from regbook.expressions.evaluate import evaluate
from regbook.expressions.show import show
from regbook.expressions.tree import Call, Name, Node, names


def require_finite(node: Node, sample: Sample, place: Place | None) -> None:
    if count := _count(~np.isfinite(_values(node, sample))):
        culprit = _first_failure(node, sample)
        cause, condition = _explain(culprit, sample)
        rows = counted(count, "row")
        remedy = (
            f"Leave them out with `where: {condition}`, or"
            if condition
            else "Leave them out with `where`, or"
        )
        raise refusal(
            f"{show(node)} has no finite value in {rows}: {cause}.", f"{remedy} recode them.", place
        )


def _values(node: Node, sample: Sample) -> Numbers:
    return evaluate(node, {name: sample.values(name) for name in names(node)})


def _count(flags: Numbers) -> int:
    return int(np.count_nonzero(flags))


def _first_failure(node: Node, sample: Sample) -> Node:
    """The innermost expression that is not finite although its inputs are."""
    inputs: tuple[Node, ...] = node.arguments if isinstance(node, Call) else ()
    if isinstance(node, Name) and (definition := sample.variable(node.name).definition):
        known = all(name != node.name and name in sample.dataset for name in names(definition))
        inputs = (definition,) if known else ()
    failing = (part for part in inputs if not np.isfinite(_values(part, sample)).all())
    return next((_first_failure(part, sample) for part in failing), node)


def _explain(node: Node, sample: Sample) -> tuple[str, str]:
    """The cause, and a condition that avoids it."""
    match node:
        case Call("log", (argument,)):
            values = np.asarray(_values(argument, sample))
            signs = [
                word
                for word, found in (("zero", values == 0), ("negative", values < 0))
                if found.any()
            ]
            return (
                f"it takes the log of {show(argument)}, which is {' or '.join(signs)} there",
                f"{show(argument)} > 0",
            )
        case Call("sqrt", (argument,)):
            return (
                f"it takes the root of {show(argument)}, which is negative there",
                f"{show(argument)} >= 0",
            )
        case Call("/", (_, divisor)):
            return f"it divides by {show(divisor)}, which is zero there", f"{show(divisor)} != 0"
        case Name():
            return f"the data hold infinite values of {show(node)}", f"abs({show(node)}) < 1e300"
    return f"{show(node)} is infinite or undefined there", ""
