"""What the spec's expressions say about how a model's variables depend on each other."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from regbook.design.expansions import Expansions, is_lag_or_mean
from regbook.design.parts import smooth_in
from regbook.design.sample import Sample
from regbook.expressions.algebra import ONE, minus
from regbook.expressions.evaluate import evaluate
from regbook.expressions.tree import Call, Name, Node, Number, names

CONDITIONS = ("==", "!=", "<", "<=", ">", ">=", "in", "and", "or", "not")

# A condition's variables, and the rows of the file in which it is true, as bits.
Truth = tuple[frozenset[str], bytes]

Role = Literal["own", "step", "linked"]


class Definitions:
    """Each derived variable of a model, written in the model's other variables where it can be.

    With `old: {from: age >= 62}` in the model, `(age >= 62) * x` is `old * x`.
    """

    def __init__(
        self,
        sample: Sample,
        variables: Sequence[str],
        factors: Sequence[str],
        made: Mapping[str, Node],
    ) -> None:
        """`made` are the terms that are variables of their own, such as `age > 40`."""
        self.sample = sample
        self.variables = set(variables)
        self.factors = set(factors)
        self.made = made
        self._expansions = Expansions(sample, variables, made)

        # Of two that are the same, the one with a name of its own stands for both.
        ordered = sorted(variables, key=lambda name: name in made)
        self.derived = [name for name in ordered if self._expansions.of(name) != Name(name)]
        self._by_expression: dict[Node, str] = {}
        self._by_truth: dict[Truth, tuple[str, Node]] = {}
        for name in self.derived:
            self._register(name)

    def of(self, name: str) -> Node:
        """A derived variable's definition."""
        return self._folded(self._expansions.of(name), name)

    def restated(self, node: Node) -> Node:
        """A term, with each part that some variable of the model stands for replaced by it."""
        if not isinstance(node, Call) or not self.derived:
            return node
        if standing := self._standing_for(self._expansions.within(node), ""):
            return standing
        return Call(node.function, tuple(map(self.restated, node.arguments)))

    def role(self, name: str) -> Role:
        """Whether a derived variable is `linked`, a `step`, or a variable of its `own`.

        A linked one is replaced by its definition. A step has no slope in its sources, and follows
        only the values that are set for them.
        """
        definition = self.of(name)
        if name in self.factors:
            return "step"
        if self._is_switch(definition) and self.is_indicator(name):
            is_copy = len(names(definition)) == 1 and not self.factors & set(names(definition))
            return "linked" if is_copy else "step"
        if self.is_product(name):
            return "linked" if self._are_known(self.outsiders(name)) else "step"

        smooth = smooth_in(definition)
        if not smooth_in(self._expansions.of(name)) and not self._has_amount(smooth):
            return "step"
        if not self.variables.intersection(names(definition)):
            return "own"
        if any(self.sample.variable(source).kind == "categorical" for source in smooth):
            return "step"
        # Debt over income can stay as it is while income moves, if debt is not in the model.
        outsiders = self.outsiders(name)
        free = [
            source
            for source in smooth
            if source in outsiders and not is_lag_or_mean(source, self.sample)
        ]
        if self._has_amount(free) or not self._are_known(outsiders):
            return "own"
        return "linked" if self.variables.intersection(smooth) else "step"

    def outsiders(self, name: str) -> list[str]:
        """The sources of a derived variable that are not in the model."""
        return [source for source in names(self.of(name)) if source not in self.variables]

    def is_reproduced(self, name: str) -> bool:
        """Whether the definition gives the variable's values in the sample's first rows.

        It may not: a mean is over the file in a `from`, but over the sample in a term.
        """
        definition, rows = self.of(name), slice(1_000)
        sources = {source: self.sample.values(source)[rows] for source in names(definition)}
        rebuilt = evaluate(definition, sources)
        return np.allclose(rebuilt, self.sample.values(name)[rows], rtol=1e-9, equal_nan=True)

    def is_indicator(self, name: str) -> bool:
        """Whether a variable is 0 or 1."""
        return self.sample.variable(name).kind == "indicator"

    def is_product(self, name: str) -> bool:
        """Whether a derived indicator is a switch of the model's, times something unrelated.

        A band such as `age >= 30 and age < 50` is not.
        """
        parts = _operands(self.of(name))
        if len(parts) < 2 or not self.is_indicator(name):
            return False
        sources = [source for part in parts for source in names(self._expansions.within(part))]
        return len(set(sources)) == len(sources) and any(map(self._is_switch, parts))

    def _is_switch(self, node: Node) -> bool:
        """Whether it is an indicator of the model, the opposite of one, or a factor's level."""
        match node:
            case Name(name):
                return name in self.variables and self.is_indicator(name)
            case Call("not", [operand]) | Call("-", [Number(1.0), operand]):
                return self._is_switch(operand)
            case Call("==" | "!=", [Name(name) as operand, Number()]):
                return name in self.factors or self._is_switch(operand)
        return False

    def _has_amount(self, sources: Sequence[str]) -> bool:
        return any(not self.is_indicator(source) for source in sources)

    def _are_known(self, sources: Sequence[str]) -> bool:
        return all(np.isfinite(self.sample.values(source)).all() for source in sources)

    def _register(self, name: str) -> None:
        expansion = self._expansions.of(name)
        if not names(expansion):
            return
        if name not in self.factors or self.is_indicator(name):
            self._by_expression.setdefault(expansion, name)
        if self.is_indicator(name) and not smooth_in(expansion):
            values, sources = self.sample.variable(name).values, frozenset(names(expansion))
            if (values == 1).any() and (values == 0).any():
                for level, node in (1, Name(name)), (0, minus(ONE, Name(name))):
                    truth = sources, np.packbits(values == level).tobytes()
                    self._by_truth.setdefault(truth, (name, node))

    def _folded(self, node: Node, own_name: str) -> Node:
        if isinstance(node, Name) and node.name in self.variables:
            return node
        if standing := self._standing_for(node, own_name):
            return standing
        if not isinstance(node, Call):
            return node
        return Call(node.function, tuple(self._folded(each, own_name) for each in node.arguments))

    def _standing_for(self, expansion: Node, own_name: str) -> Node | None:
        """The variable that is this expression. A condition counts however it is written."""
        name, node = self._by_expression.get(expansion), None
        if isinstance(expansion, Call) and expansion.function in CONDITIONS and self._by_truth:
            sources = {each: self.sample.variable(each).values for each in names(expansion)}
            truth = frozenset(sources), np.packbits(evaluate(expansion, sources) == 1).tobytes()
            name, node = self._by_truth.get(truth, (name, None))
        if name is None or name == own_name:
            return None
        return node or Name(name)


def _operands(node: Node) -> list[Node]:
    """What a product or a conjunction joins."""
    if not (isinstance(node, Call) and node.function in ("*", "and")):
        return [node]
    return [operand for argument in node.arguments for operand in _operands(argument)]
