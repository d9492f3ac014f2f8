"""What the parts of a model's terms mean in a data set."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from regbook.data.dataset import Dataset
from regbook.errors import located, refusal
from regbook.expressions.derivative import derivative
from regbook.expressions.show import show
from regbook.expressions.tree import Name, Node, Number, names
from regbook.spec.study import Part, Term


@dataclass(frozen=True)
class BoundPart:
    """A variable, or an expression that is smooth in its variables."""

    name: str  # as in a coefficient's name
    node: Node
    factor: bool
    made_from: Node | None = None  # set when the part, like `age > 40`, is a variable of its own


# Hundreds of models may share their terms.
_bound: WeakKeyDictionary[Dataset, dict[tuple[Part, ...], tuple[BoundPart, ...]]] = (
    WeakKeyDictionary()
)


def smooth_in(node: Node) -> tuple[str, ...]:
    return tuple(name for name in names(node) if derivative(node, name) != Number(0.0))


def bind_part(part: Part, dataset: Dataset) -> BoundPart:
    node = dataset.bind(part.node)
    if isinstance(node, Name):
        return BoundPart(node.name, node, part.factor or dataset[node.name].kind == "categorical")
    name = show(part.node)
    if part.factor or not smooth_in(node):
        return BoundPart(
            name,
            Name(name),
            part.factor or dataset.evaluate(part.node).kind == "categorical",
            part.node,
        )
    for variable in smooth_in(node):
        if dataset[variable].kind == "categorical":
            raise refusal(
                f"The term {name} does arithmetic on '{variable}', which is categorical.",
                f"If its codes are amounts, give it `type: continuous` under `variables`; else write {variable} alone.",
            )
    return BoundPart(name, node, False)


def bind_term(term: Term, dataset: Dataset) -> tuple[BoundPart, ...]:
    known = _bound.setdefault(dataset, {})
    if term.parts not in known:
        with located(term.place):
            known[term.parts] = tuple(bind_part(part, dataset) for part in term.parts)
    return known[term.parts]
