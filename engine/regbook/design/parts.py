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
    """The variables in which an expression has a slope. `age > 40` has none."""
    return tuple(name for name in names(node) if derivative(node, name) != Number(0.0))


def bind_part(part: Part, dataset: Dataset) -> BoundPart:
    """One part of a term: a variable, a smooth expression, or a step or factor made here."""
    node = dataset.bind(part.node)
    if isinstance(node, Name):
        is_factor = part.factor or dataset[node.name].kind == "categorical"
        return BoundPart(node.name, node, is_factor)

    name, smooth = show(part.node), smooth_in(node)
    if part.factor or not smooth:
        is_factor = part.factor or dataset.evaluate(part.node).kind == "categorical"
        return BoundPart(name, Name(name), is_factor, made_from=part.node)

    for variable in smooth:
        if dataset[variable].kind == "categorical":
            raise refusal(
                f"The term {name} does arithmetic on '{variable}', which is categorical.",
                "If its codes are amounts, give it `type: continuous` under `variables`; "
                f"else write {variable} alone.",
            )
    return BoundPart(name, node, False)


def bind_term(term: Term, dataset: Dataset) -> tuple[BoundPart, ...]:
    """The parts whose product the term is."""
    known = _bound.setdefault(dataset, {})
    if term.parts not in known:
        with located(term.place):
            known[term.parts] = tuple(bind_part(part, dataset) for part in term.parts)
    return known[term.parts]
