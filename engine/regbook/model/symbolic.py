"""Jets from users' expressions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from regbook.arrays import Numbers
from regbook.expressions.derivative import derivative
from regbook.expressions.evaluate import evaluate_all
from regbook.expressions.tree import Node
from regbook.model.jet import Jet


@dataclass(frozen=True)
class Symbolic:
    """An expression with its derivatives in some of its names."""

    value: Node
    first: Sequence[Node]
    lower: Sequence[Sequence[Node]]  # the second derivatives on and below the diagonal

    @classmethod
    def of(cls, node: Node, arguments: Sequence[str]) -> "Symbolic":
        first = [derivative(node, name) for name in arguments]
        return cls(
            node,
            first,
            [
                [derivative(slope, name) for name in arguments[: m + 1]]
                for m, slope in enumerate(first)
            ],
        )

    def jet(self, values: Mapping[str, Numbers]) -> Jet:
        found = iter(
            evaluate_all([self.value, *self.first, *chain.from_iterable(self.lower)], values)
        )
        value, first, places = (
            next(found),
            [next(found) for _ in self.first],
            range(len(self.first)),
        )
        lower = [[next(found) for _ in row] for row in self.lower]
        return Jet(value, first, [[lower[max(m, k)][min(m, k)] for k in places] for m in places])
