"""Which of a model's variables move with others, as `expersq` does with `exper`.

The spec's own definitions are read first. The remaining columns are searched in the data.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter

import numpy as np

from regbook.arrays import Floats
from regbook.design.definitions import Definitions
from regbook.design.expansions import is_unlinked
from regbook.design.ready_made.curves import curves
from regbook.design.ready_made.near_misses import NearMiss, near_misses
from regbook.design.ready_made.probes import Probes
from regbook.design.ready_made.products import multiplied, switched
from regbook.design.sample import Sample
from regbook.expressions.show import show
from regbook.expressions.tree import Call, Name, Node, Number, Text, call, names, substitute


@dataclass(frozen=True)
class Links:
    """How a model's variables depend on each other. No formula holds a linked variable."""

    formulas: Mapping[str, Node]  # of the linked variables, which have no value of their own
    steps: Mapping[str, Node]  # such as `age >= 62`, each after the steps that it is made from
    with_effects: frozenset[str]  # linked, but with an effect of that column alone
    outsiders: frozenset[str]  # in formulas but not in the model, so they never move
    near_misses: tuple[NearMiss, ...]
    restated: Mapping[Node, Node]  # the model's expressions, with steps in place of conditions

    def restate(self, node: Node) -> Node:
        """A term or a part of one, in the variables that can move."""
        return substitute(self.restated.get(node, node), self.formulas)


class _Graph:
    """The definitions that are settled so far. They never form a circle."""

    def __init__(self) -> None:
        self.linked: dict[str, Node] = {}
        self.steps: dict[str, Node] = {}

    def may_link(self, name: str, formula: Node) -> bool:
        """Whether the variable has no definition yet, and the formula does not depend on it."""
        is_settled = name in self.linked or name in self.steps
        return not is_settled and not self._depends(formula, name)

    def add(self, found: Iterable[tuple[str, Node]]) -> None:
        """Link each in turn, so that the search sees it before it proposes the next."""
        for name, formula in found:
            self.linked[name] = formula

    def expanded(self, node: Node) -> Node:
        """The expression with linked variables replaced by their formulas."""
        sources = [name for name in names(node) if name in self.linked]
        if not sources:
            return node
        return substitute(node, {name: self.expanded(self.linked[name]) for name in sources})

    def _depends(self, node: Node, name: str) -> bool:
        for source in names(node):
            definition = self.linked.get(source) or self.steps.get(source)
            if source == name or (definition and self._depends(definition, name)):
                return True
        return False


def find_links(
    sample: Sample,
    numeric: Sequence[str],
    factors: Sequence[str],
    terms: Sequence[Node],
    made: Mapping[str, Node],
) -> Links:
    """The links among a model's `numeric` variables and `factors`.

    `terms` are its numeric terms, and their parts, that are more than a variable, such as `log(x)`.
    `made` are the parts that are variables of their own, such as `age > 40`.
    """
    variables = list(dict.fromkeys((*numeric, *factors)))
    definitions = Definitions(sample, variables, factors, made)
    graph = _Graph()
    with_effects, outsiders = _declare(graph, definitions)

    declared = set(graph.linked)
    with np.errstate(all="ignore"):
        misses = _search(graph, sample, variables, factors, terms)
    with_effects |= set(filter(definitions.is_indicator, graph.linked.keys() - declared))

    formulas = {name: graph.expanded(formula) for name, formula in graph.linked.items()}
    steps = {name: graph.expanded(definition) for name, definition in graph.steps.items()}
    order = TopologicalSorter({name: names(step) for name, step in steps.items()}).static_order()

    restated = {node: definitions.restated(node) for node in terms}
    return Links(
        formulas,
        {name: steps[name] for name in order if name in steps},
        frozenset(with_effects),
        frozenset(outsiders),
        tuple(misses),
        restated,
    )


def written(formula: Node, sample: Sample) -> str:
    """A formula as a spec would have it: with texts and dates in place of their codes."""

    def spelled(node: Node) -> Node:
        if not isinstance(node, Call):
            return node
        first, *others = map(spelled, node.arguments)
        if isinstance(first, Name) and node.function in ("==", "!=", "in"):
            variable = sample.variable(first.name)
            for place, other in enumerate(others):
                if isinstance(other, Number) and (variable.period or variable.texts):
                    others[place] = Text(variable.spell(other.value))
        return call(node.function, first, *others)

    return show(spelled(formula))


def _declare(graph: _Graph, definitions: Definitions) -> tuple[set[str], set[str]]:
    """Add the derived variables. Gives the linked ones that keep an effect, and the outsiders."""
    with_effects: set[str] = set()
    outsiders: set[str] = set()
    # A variable may be set if it is a regressor, or if a term such as `age > 40` names it.
    settable = set(definitions.variables)
    for node in definitions.made.values():
        settable.update(names(definitions.sample.dataset.bind(node)))

    for name in definitions.derived:
        definition, role = definitions.of(name), definitions.role(name)
        if role == "own" or not graph.may_link(name, definition):
            continue
        if not definitions.is_reproduced(name):
            continue
        if role == "step" and settable.intersection(names(definition)):
            graph.steps[name] = definition
        elif role == "linked":
            graph.linked[name] = definition
            outsiders.update(definitions.outsiders(name))
            if definitions.is_product(name) or definitions.outsiders(name):
                with_effects.add(name)
    return with_effects, outsiders


def _search(
    graph: _Graph,
    sample: Sample,
    variables: Sequence[str],
    factors: Sequence[str],
    terms: Sequence[Node],
) -> list[NearMiss]:
    """Add the ready-made columns, and give those that only nearly match."""
    variables = [name for name in variables if not is_unlinked(name, sample)]
    terms = [term for term in terms if set(variables).issuperset(names(term))]
    if len(variables) < 2:
        return []

    probes = Probes(sample, variables, factors, terms)
    if wider := _wider_sample(probes):
        graph.add(switched(Probes(wider, variables, factors, terms), graph.may_link))
    graph.add(curves(probes, graph.may_link))
    graph.add(switched(probes, graph.may_link))
    graph.add(multiplied(probes, graph.may_link))

    free = {name for name in variables if name not in graph.linked and name not in graph.steps}
    curved = {source for formula in graph.linked.values() for source in names(formula)}
    return near_misses(probes, free, curved)


def _wider_sample(probes: Probes) -> Sample | None:
    """The whole file, where the sample holds an indicator or a factor constant.

    Among women alone `female * educ` is `educ`, and among men it is zero.
    """
    sample, dataset = probes.sample, probes.sample.dataset
    if sample.size == dataset.rows:
        return None
    discrete = [probes.variables[column] for column in np.flatnonzero(~probes.is_amount)]
    if not any(_is_constant(sample.values(name)) for name in discrete):
        return None

    is_known = np.ones(dataset.rows, bool)
    for name in probes.variables:
        is_known &= np.isfinite(sample.variable(name).values)
    known = np.flatnonzero(is_known)
    if len(known) <= sample.size:
        return None
    rows = slice(None) if len(known) == dataset.rows else known
    return Sample(dataset, rows, len(known), made=sample.made)


def _is_constant(values: Floats) -> bool:
    """The first rows mostly settle it."""
    return bool((values[:1_000] == values[:1]).all() and (values == values[:1]).all())
