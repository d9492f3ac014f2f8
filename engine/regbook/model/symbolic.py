"""Jets from users' expressions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from regbook.arrays import Numbers
from regbook.expressions.derivative import derivative
from regbook.expressions.evaluate import evaluate_all
from regbook.expressions.tree import Node
from regbook.model.jet import Jet, symmetric


@dataclass(frozen=True)
class Symbolic:
    """An expression with its derivatives in some of its names."""

    value: Node
    first: Sequence[Node]
    lower: Sequence[Sequence[Node]]  # the second derivatives on and below the diagonal

    @classmethod
    def of(cls, node: Node, arguments: Sequence[str]) -> "Symbolic":
        """Differentiates an expression twice in the names `arguments`."""
        first = [derivative(node, name) for name in arguments]
        lower = []
        for m, slope in enumerate(first):
            lower.append([derivative(slope, name) for name in arguments[: m + 1]])
        return cls(node, first, lower)

    def jet(self, values: Mapping[str, Numbers]) -> Jet:
        """The expression and its derivatives at the given value of each name."""
        # They are evaluated together, so that the parts they share are computed once.
        nodes = [self.value, *self.first]
        for row in self.lower:
            nodes.extend(row)
        results = iter(evaluate_all(nodes, values))

        value = next(results)
        first = list(islice(results, len(self.first)))
        lower = []
        for row in self.lower:
            lower.append(list(islice(results, len(row))))
        return Jet(value, first, symmetric(lower))
