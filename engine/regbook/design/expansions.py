"""Derived variables written out in the file's own columns, so that two of them can be compared."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from regbook.data.variable import Variable
from regbook.design.sample import Sample
from regbook.errors import refusal
from regbook.expressions.tree import Call, Name, Node, Number, Text, call, names

MOST_DEPTH = 120
MOST_OPERATIONS = 5_000
WITHOUT_FORMULA = ("year", "month", "==", "!=", "in")  # of dates and texts, where they are made


@dataclass(frozen=True)
class _Expansion:
    node: Node
    depth: int = 0
    operations: int = 0
    is_in_model: bool = False  # it is one of the model's variables, or is made from one


class Expansions:
    """The definitions of a model's variables, followed through all other derived variables."""

    def __init__(self, sample: Sample, variables: Collection[str], made: Mapping[str, Node]):
        """`made` are the terms that are variables of their own, such as `age > 40`."""
        self.sample = sample
        self.variables = set(variables)
        self.made = made
        self._known: dict[str, _Expansion] = {}

    def within(self, node: Node) -> Node:
        """An expression with each of its variables written out."""
        for name in names(node):
            self.of(name)
        return self._written_out(node).node

    def of(self, name: str) -> Node:
        """A variable written out; its name, if it is not derived."""
        # A chain of definitions may be longer than Python can recurse.
        waiting = [name]
        while waiting:
            current = waiting.pop()
            if current in self._known:
                continue
            definition = self._definition(current)
            sources = names(definition) if definition else ()
            if unknown := [source for source in sources if source not in self._known]:
                waiting += [current, *unknown]
            else:
                self._known[current] = self._of_variable(current, definition)
        return self._known[name].node

    def _of_variable(self, name: str, definition: Node | None) -> _Expansion:
        as_it_is = _Expansion(Name(name), is_in_model=name in self.variables)
        if definition is None:
            return as_it_is
        found = self._written_out(definition)
        if found.depth <= MOST_DEPTH and found.operations <= MOST_OPERATIONS:
            is_in_model = found.is_in_model or as_it_is.is_in_model
            return _Expansion(found.node, found.depth, found.operations, is_in_model)
        if found.is_in_model:
            raise refusal(
                f"'{name}' is made from a regressor in more than {MOST_DEPTH} nested operations, "
                f"or {MOST_OPERATIONS:,} in all, so effects cannot be followed through it.",
                "Shorten its definition, or give it `linked: false`.",
                self.sample.dataset.spec.place("variables", name),
            )
        return as_it_is

    def _written_out(self, node: Node) -> _Expansion:
        if isinstance(node, Name):
            return self._known[node.name]
        if not isinstance(node, Call):
            return _Expansion(node)
        arguments = list(map(self._written_out, node.arguments))
        return _Expansion(
            Call(node.function, tuple(each.node for each in arguments)),
            1 + max((each.depth for each in arguments), default=0),
            1 + sum(each.operations for each in arguments),
            any(each.is_in_model for each in arguments),
        )

    def _definition(self, name: str) -> Node | None:
        dataset, variable = self.sample.dataset, self.sample.variable(name)
        if is_unlinked(name, self.sample):
            return None
        definition = dataset.bind(self.made[name]) if name in self.made else variable.definition
        origin = dataset.origin(definition.name if isinstance(definition, Name) else name)
        if isinstance(origin, Call) and origin.function == "ifelse":
            return self._coded_choice(origin, variable)
        return None if definition == Name(name) else definition

    def _coded_choice(self, node: Node, variable: Variable) -> Node:
        """An `ifelse` between texts, as one between the variable's codes."""
        dataset = self.sample.dataset
        match node:
            case Call("ifelse", [condition, *branches]):
                coded = [self._coded_choice(branch, variable) for branch in branches]
                return call("ifelse", dataset.bind(condition), *coded)
            case Text(text):
                return _code_of(text, variable)
        source = dataset.evaluate(node)
        codes = [_code_of(text, variable) for text in source.texts]
        return _looked_up(Name(source.name), codes, 0)


def is_unlinked(name: str, sample: Sample) -> bool:
    """Whether the spec says `linked: false` of a variable."""
    entry = sample.dataset.spec.variables.get(name)
    return entry is not None and not entry.linked


def is_lag_or_mean(name: str, sample: Sample) -> bool:
    """Whether the name stands for something from other rows, which stays when one row changes."""
    return sample.dataset.origin(name) != Name(name)


def row_sources(name: str, sample: Sample, *, through_formulas: bool) -> set[str]:
    """The variables of its own row that a variable depends on, but has no formula in.

    Those are what a date's year or a comparison of two texts is taken from. With
    `through_formulas`, the sources of its formula count too.
    """
    sources: set[str] = set()
    waiting, seen = [(name, through_formulas)], set()
    while waiting:
        current, counts = waiting.pop()
        if (current, counts) in seen or is_unlinked(current, sample):
            continue
        seen.add((current, counts))
        if counts and current != name:
            sources.add(current)
        origin = sample.dataset.origin(current)
        if isinstance(origin, Call) and origin.function in WITHOUT_FORMULA:
            waiting += [(source, True) for source in names(origin)]
        elif current in sample.dataset.variables:
            definition = sample.dataset.variables[current].definition
            waiting += [(source, counts) for source in (names(definition) if definition else ())]
    return sources


def _code_of(text: str, variable: Variable) -> Node:
    codes = variable.meanings(text)
    return Number(codes[0] if codes else np.nan)


def _looked_up(source: Node, codes: Sequence[Node], start: int) -> Node:
    """codes[source - start], found by halving so that the tree stays shallow."""
    if len(codes) == 1:
        return codes[0]
    half = len(codes) // 2
    lower = _looked_up(source, codes[:half], start)
    upper = _looked_up(source, codes[half:], start + half)
    return call("ifelse", call("<", source, Number(float(start + half))), lower, upper)
