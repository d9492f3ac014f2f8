"""Expressions over data: levels, labels and dates become numbers, and `lag` and `mean` become variables."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from regbook.arrays import Bools, Floats
from regbook.data.grouping import count_missing, recode
from regbook.data.kinds import typed
from regbook.data.numerals import spell_number
from regbook.data.panel import Timeline, group_means
from regbook.data.variable import TRUTHS, StrayCell, Variable
from regbook.errors import RegbookError, refusal
from regbook.expressions.evaluate import evaluate
from regbook.expressions.show import show
from regbook.expressions.tree import Call, Name, Node, Number, Text, names

EQUALITIES = ("==", "!=", "in")
ORDERINGS = ("<", "<=", ">", ">=")


class Code(Number):
    """A level that is already a number, so that binding twice changes nothing."""


@dataclass(frozen=True)
class Binder:
    lookup: Callable[[str], Variable]
    timeline: Callable[[], Timeline]
    rows: int
    mean_rows: Bools | None = None
    strict: bool = True  # refuse a numeric level that the data lack
    made: dict[str, Variable] = field(default_factory=dict)
    origins: dict[str, Node] = field(default_factory=dict)  # of what is made

    def variable(self, name: str) -> Variable:
        if name not in self.made and name in self.origins:
            self.bind(self.origins[name])
        return self.made[name] if name in self.made else self.lookup(name)

    def evaluate(self, node: Node) -> Variable:
        bound = self.bind(node)
        if isinstance(bound, Name):
            return self.variable(bound.name)
        values, like = self.numbers(bound), self._coding(bound)
        period = like.period if like else ""
        return typed(
            Variable(show(node), "continuous", values, count_missing(values), period=period)
        )

    def numbers(self, bound: Node) -> Floats:
        values = evaluate(bound, {name: self.variable(name).values for name in names(bound)})
        return (
            values
            if isinstance(values, np.ndarray) and values.ndim
            else np.full(self.rows, values, np.float64)
        )

    def bind(self, node: Node) -> Node:
        bound = self._operand(node)
        if isinstance(bound, Text):
            remedy = "Compare it with a variable. A variable's own name takes no quotes, or backticks if it is odd."
            raise refusal(f"The text {show(bound)} is not a number.", remedy)
        return bound

    def numeric(self, node: Node) -> Node:
        bound = self.bind(node)
        if text := self._text(bound):
            remedy = (
                f'Compare it with one of its levels, as in `{show(node)} == "{text.texts[0]}"`.'
            )
            raise (
                RegbookError(text.doubt)
                if text.doubt
                else refusal(f"'{text.name}' is text, not a number.", remedy)
            )
        return bound

    def _operand(self, node: Node) -> Node:
        if not isinstance(node, Call):
            return node
        if node.function in ("lag", "mean"):
            return self._made(node, self._lag if node.function == "lag" else self._mean)
        arguments = tuple(map(self._operand, node.arguments))
        if node.function in EQUALITIES + ORDERINGS:
            return self._comparison(node, arguments)
        if node.function == "ifelse":
            return self._choice(node, self.numeric(arguments[0]), arguments[1:])
        if node.function == "missing":
            return Call("missing", tuple(map(self._surely_missing, arguments)))
        if node.function in ("-", "min", "max"):
            arguments = self._with_dates(arguments)
        return Call(node.function, tuple(map(self.numeric, arguments)))

    def _made(self, node: Call, make: Callable[[Call], Variable]) -> Name:
        name = show(node)
        if name not in self.made:
            variable = make(node)
            self.made[name] = replace(
                variable, name=name, missing=count_missing(variable.values), definition=None
            )
            self.origins[name] = node
        return Name(name)

    def _lag(self, node: Call) -> Variable:
        variable, steps = self.evaluate(node.arguments[0]), float(evaluate(node.arguments[1], {}))
        return replace(variable, values=self.timeline().lag(variable.values, steps), label="")

    def _mean(self, node: Call) -> Variable:
        values = self.numbers(self.numeric(node.arguments[0]))
        means = group_means(values, self.evaluate(node.arguments[1]), self.mean_rows)
        return Variable("", "continuous", means)

    def _text(self, bound: Node) -> Variable | None:
        return (
            variable
            if isinstance(bound, Name) and (variable := self.variable(bound.name)).texts
            else None
        )

    def _coding(self, bound: Node) -> Variable | None:
        """The variable whose levels or calendar give this value its meaning."""
        if not isinstance(bound, Call):
            return self.variable(bound.name) if isinstance(bound, Name) else None
        if bound.function not in ("+", "-", "min", "max", "ifelse"):
            return None
        operands = bound.arguments[1:] if bound.function == "ifelse" else bound.arguments
        dated = [
            like if (like := self._coding(operand)) and like.period else None
            for operand in operands
        ]
        if bound.function == "-" and (dated[1] or isinstance(operands[1], Code)):
            return None  # a duration
        return next(filter(None, dated), None)

    def _with_dates(self, operands: tuple[Node, ...]) -> tuple[Node, ...]:
        dated = [like for like in map(self._coding, operands) if like and like.period]
        if len({like.period for like in dated}) > 1:
            cause = f"'{dated[0].name}' and '{dated[-1].name}' count time in different units."
            raise refusal(cause, "Compare each with a date in quotes.")
        return tuple(
            Code(dated[0].code(one.value)) if dated and isinstance(one, Text) else one
            for one in operands
        )

    def _surely_missing(self, operand: Node) -> Node:
        """A stray word among numbers may well mean missing, so `missing()` cannot answer for it."""
        text = self._text(operand)
        if text and isinstance(text.doubt, StrayCell):
            raise RegbookError(text.doubt)
        return self.bind(operand)

    def _comparison(self, node: Call, operands: tuple[Node, ...]) -> Node:
        function, operands = node.function, self._with_dates(operands)
        varying = [operand for operand in operands if names(operand)]
        if len(varying) > 1 and any(map(self._text, varying)):
            return self._made(node, lambda _: self._compare_texts(function, operands))
        like = self._coding(operands[0] if names(operands[0]) or not varying else varying[0])
        if like is None:
            return Call(function, tuple(map(self.numeric, operands)))
        if like.texts and function in ORDERINGS:
            return Call(
                function,
                tuple(one if names(one) else _place_in_order(like, one) for one in operands),
            )
        if function == "in" and names(operands[0]):
            members = [code for member in operands[1:] for code in self._members(like, member)]
            return Call("in", (operands[0], *members))
        fixed = [operand for operand in operands if not names(operand)]
        if function in ("==", "!=") and fixed and len(members := self._members(like, fixed[0])) > 1:
            among = Call("in", (varying[0], *members))
            return among if function == "==" else Call("not", (among,))
        return Call(
            function, tuple(self._level(like, one, function in EQUALITIES) for one in operands)
        )

    def _members(self, like: Variable, operand: Node) -> list[Node]:
        """A label that several codes share stands for all of them."""
        codes = like.meanings(operand.value) if isinstance(operand, Text) else ()
        return (
            [Code(code) for code in codes] if len(codes) > 1 else [self._level(like, operand, True)]
        )

    def _level(self, like: Variable, operand: Node, must_exist: bool) -> Node:
        if isinstance(operand, Code) or names(operand):
            return operand
        if like.doubt and not (isinstance(operand, Text) and like.meanings(operand.value)):
            unknown = like.no_such_level(operand.value).faults if isinstance(operand, Text) else ()
            raise RegbookError(like.doubt, *unknown)
        if isinstance(operand, Text):
            if not operand.value.strip():
                raise refusal(
                    f"Empty text counts as missing in '{like.name}'.",
                    f"Write missing({like.name}).",
                )
            return Code(like.code(operand.value))
        value = float(evaluate(operand, {}))
        if like.period:
            cause = (
                f"'{like.name}' holds dates, and is compared with the number {spell_number(value)}."
            )
            raise refusal(cause, 'Put the date in quotes: "2020-03-31".')
        if like.texts:
            return Code(like.code(spell_number(value)))
        if must_exist and self.strict and not like.admits(like.as_stored(value)):
            raise like.no_such_level(spell_number(value))
        return Number(like.as_stored(value)) if like.single_precision else operand

    def _compare_texts(self, function: str, operands: tuple[Node, ...]) -> Variable:
        for operand in operands:
            if (text := self._text(operand)) and (
                function in ORDERINGS or not all(map(self._is_text, operands))
            ):
                self.numeric(Name(text.name))
        return Variable(
            "", "indicator", self._applied(function, self._on_shared_texts(operands)[1])
        )

    def _applied(self, function: str, operands: list[Floats]) -> Floats:
        values = {str(place): operand for place, operand in enumerate(operands)}
        return np.asarray(evaluate(Call(function, tuple(map(Name, values))), values))

    def _is_text(self, bound: Node) -> bool:
        return isinstance(bound, Text) or self._text(bound) is not None

    def _on_shared_texts(self, operands: tuple[Node, ...]) -> tuple[tuple[str, ...], list[Floats]]:
        """Text variables and quoted text, all coded by one sorted list."""
        variables = [self._text(operand) or self._repeated(operand) for operand in operands]
        texts = tuple(sorted({text for variable in variables for text in variable.texts} - {""}))
        codes = {text: float(code) for code, text in enumerate(texts)}
        return texts, [
            recode(one.values, np.array([codes.get(text, np.nan) for text in one.texts]))
            for one in variables
        ]

    def _repeated(self, operand: Node) -> Variable:
        assert isinstance(operand, Text)
        return Variable("", "categorical", np.zeros(self.rows), texts=(operand.value.strip(),))

    def _choice(self, node: Call, condition: Node, branches: tuple[Node, ...]) -> Node:
        branches = self._with_dates(branches)
        if all(map(self._is_text, branches)):
            return self._made(node, lambda _: self._choose_text(condition, branches))
        like = next(filter(None, map(self._coding, branches)), None)
        coded = (self._branch(like, branch) for branch in branches)
        return Call("ifelse", (condition, *coded))

    def _branch(self, like: Variable | None, branch: Node) -> Node:
        if not isinstance(branch, Text):
            return self.numeric(branch)
        if not branch.value.strip():
            return Number(np.nan)
        if like is None and branch.value.lower() not in TRUTHS:
            raise refusal(
                f"ifelse() gives the text {show(branch)} or a number.",
                "Make both text, or both numbers.",
            )
        return Code(like.code(branch.value) if like else TRUTHS[branch.value.lower()])

    def _choose_text(self, condition: Node, branches: tuple[Node, ...]) -> Variable:
        for text in map(self._text, branches):
            if text and text.doubt:
                raise RegbookError(text.doubt)
        texts, coded = self._on_shared_texts(branches)
        return Variable(
            "",
            "categorical",
            self._applied("ifelse", [self.numbers(condition), *coded]),
            texts=texts,
        )


def _place_in_order(like: Variable, operand: Node) -> Node:
    """Text has an order only where sorting it means something: periods written alike, such as `2020Q1`."""
    if isinstance(operand, Code):
        return operand
    if like.doubt:
        raise RegbookError(like.doubt)
    text = operand.value if isinstance(operand, Text) else ""
    shapes = {re.sub(r"\d", "0", one) for one in (*like.texts, text)}
    if (
        len(shapes) > 1
        or not shapes.pop().startswith("0000")
        or list(like.texts) != sorted(like.texts)
    ):
        raise refusal(f"'{like.name}' is text, which has no order.", "List the levels with `in`.")
    return Code(sum(one < text for one in like.texts) - 0.5 * (text not in like.texts))
