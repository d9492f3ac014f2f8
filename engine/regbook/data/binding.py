"""Binds an expression to data, so that it is in numbers alone.

Levels, labels and dates become their codes. Whatever needs other rows or text, such as `lag(x, 1)`
or `home == work`, is computed here and becomes a variable of its own, named by its expression. A
statistic without a group becomes a constant. Each node is bound once, from the leaves up.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from regbook.arrays import Floats
from regbook.data import levels
from regbook.data.amounts import as_numbers, fault_of, non_amounts_in
from regbook.data.grouping import count_missing
from regbook.data.kinds import typed
from regbook.data.levels import EQUALITIES, ORDERINGS, Code
from regbook.data.numerals import number
from regbook.data.panel import Timeline, calendar_part
from regbook.data.statistics import Grouped
from regbook.data.variable import EVERY_ROW, NonAmounts, StrayCell, Variable
from regbook.errors import RegbookError, refusal
from regbook.expressions.evaluate import evaluate
from regbook.expressions.show import show
from regbook.expressions.tree import STATISTICS, Call, Name, Node, Text, call, has_group, names

AS_NUMBERS = "number"  # a function that only binding writes: the numbers among a variable's texts


@dataclass(frozen=True)
class Binder:
    """Binds expressions to one set of variables, and keeps what it makes on the way."""

    lookup: Callable[[str], Variable]
    timeline: Callable[[], Timeline]
    rows: int
    copies: Floats | None = None  # how often statistics count each row; None for once
    strict: bool = True  # refuse a numeric level that the data lack
    made: dict[str, Variable] = field(default_factory=dict)
    origins: dict[str, Node] = field(default_factory=dict)  # of what is made
    constants: dict[str, float] = field(default_factory=dict)  # statistics without a group

    def variable(self, name: str) -> Variable:
        """A variable of the data, or one that binding makes."""
        if name not in self.made and name in self.origins:
            self._operand(self.origins[name])
        return self.made[name] if name in self.made else self.lookup(name)

    def bind(self, node: Node) -> Node:
        """The expression in numbers alone. Binding that again changes nothing."""
        return self._checked(self._value(self._operand(node)))

    def bind_number(self, node: Node) -> Node:
        """As `bind`, and refuses an expression whose value is text."""
        return self._checked(self._numeric(self._operand(node)))

    def evaluate(self, node: Node) -> Variable:
        """The expression as a typed variable."""
        return self.result(self.bind(node), show(node))

    def result(self, bound: Node, name: str) -> Variable:
        """The variable that a bound expression gives. A bare name gives that variable itself."""
        if isinstance(bound, Name):
            return self.variable(bound.name)
        like = self._coding(bound)
        values = self.numbers(bound)
        result = Variable(name, "continuous", values, count_missing(values))
        period = like.period if like else ""
        return typed(replace(result, period=period, non_amounts=self._non_amounts(bound)))

    def numbers(self, bound: Node) -> Floats:
        """A bound expression's value in every row."""
        values = evaluate(bound, {name: self.variable(name).values for name in names(bound)})
        if isinstance(values, np.ndarray) and values.ndim:
            return values
        return np.full(self.rows, values, np.float64)

    def _non_amounts(self, bound: Node) -> tuple[NonAmounts, ...]:
        return non_amounts_in(bound, self.variable, self.numbers)

    def _checked(self, bound: Node) -> Node:
        """Refuses words among numbers that no `ifelse` has recoded."""
        for found in self._non_amounts(bound):
            if found.source.texts and (fault := fault_of(found)):
                raise RegbookError(fault)
        return bound

    # One node

    def _operand(self, node: Node) -> Node:
        """The node bound, except that quoted text waits for its parent to give it a meaning."""
        if not isinstance(node, Call):
            return node
        if node.function in STATISTICS:
            return self._statistic(node)
        if node.function in ("lag", "year", "month", AS_NUMBERS):
            return self._made(node, lambda: self._of_one_variable(node))
        operands = [self._operand(argument) for argument in node.arguments]
        if node.function in EQUALITIES + ORDERINGS:
            return self._comparison(node, self._with_dates(operands))
        if node.function == "ifelse":
            return self._choice(node, self._numeric(operands[0]), self._with_dates(operands[1:]))
        if node.function == "missing":
            return call("missing", *map(self._surely_missing, operands))
        if node.function in ("-", "min", "max"):
            operands = self._with_dates(operands)
        return call(node.function, *map(self._numeric, operands))

    def _value(self, operand: Node) -> Node:
        if isinstance(operand, Text):
            remedy = (
                "Compare it with a variable. "
                "A variable's own name takes no quotes, or backticks if it is odd."
            )
            raise refusal(f"The text {show(operand)} is not a number.", remedy)
        return operand

    def _numeric(self, operand: Node) -> Node:
        """An operand that arithmetic can use."""
        if self._text(operand):
            return self._operand(call(AS_NUMBERS, operand))
        return self._value(operand)

    def _text(self, operand: Node) -> Variable | None:
        """The text variable that an operand names, if it does."""
        if isinstance(operand, Name) and self.variable(operand.name).texts:
            return self.variable(operand.name)
        return None

    def _is_text(self, operand: Node) -> bool:
        return isinstance(operand, Text) or self._text(operand) is not None

    def _surely_missing(self, operand: Node) -> Node:
        """A stray word among numbers may well mean missing, so `missing()` cannot answer for it."""
        text = self._text(operand)
        if text and isinstance(text.doubt, StrayCell):
            raise RegbookError(text.doubt)
        return self._value(operand)

    # Variables and constants that binding makes

    def _made(self, node: Call, make: Callable[[], Variable]) -> Name:
        name = show(node)
        if name not in self.made:
            variable = make()
            variable = variable.with_values(variable.values)
            self.made[name] = replace(variable, name=name, definition=None)
            self.origins[name] = node
        return Name(name)

    def _of_one_variable(self, node: Call) -> Variable:
        variable = self.evaluate(node.arguments[0])
        if node.function == "lag":
            return self._lag(variable, float(evaluate(node.arguments[1], {})))
        if node.function == AS_NUMBERS:
            return as_numbers(variable) or levels.refuse_as_number(variable)
        values = calendar_part(node.function, variable)
        return Variable("", "continuous", values)

    def _lag(self, variable: Variable, steps: float) -> Variable:
        def lagged(values: Floats) -> Floats:
            return self.timeline().lag(values, steps)

        marked = tuple(replace(each, codes=lagged(each.codes)) for each in variable.non_amounts)
        values = lagged(variable.values)
        return replace(variable, values=values, label="", non_amounts=marked, missing_words={})

    def _statistic(self, node: Call) -> Node:
        if has_group(node):
            return self._made(node, lambda: self._by_group(node))
        name = show(node)
        if name not in self.constants:
            self.constants[name] = float(self._summarize(node, np.zeros(self.rows, np.intp), 1)[0])
        return Code(self.constants[name])

    def _by_group(self, node: Call) -> Variable:
        groups, size = self.evaluate(node.arguments[-1]).groups(EVERY_ROW)
        of_groups = self._summarize(node, groups, size)
        return Variable("", "continuous", np.append(of_groups, np.nan).take(groups))

    def _summarize(self, node: Call, groups: np.ndarray, size: int) -> Floats:
        """The statistic of each group. Rows of the group `size` have none."""
        bound = Code(0.0) if node.function == "count" else self.bind_number(node.arguments[0])
        values = self.numbers(bound)
        copies = np.ones(self.rows) if self.copies is None else self.copies
        counted = (copies > 0) & (groups < size) & ~np.isnan(values)
        for found in self._non_amounts(bound):
            if fault := fault_of(found, counted):
                raise RegbookError(fault)
        grouped = Grouped(values[counted], copies[counted], groups[counted], size)
        if node.function == "quantile":
            return grouped.quantile(float(evaluate(node.arguments[1], {})))
        return getattr(grouped, node.function)()

    # Levels and dates

    def _coding(self, bound: Node) -> Variable | None:
        """The variable whose levels or calendar give this value its meaning."""
        if not isinstance(bound, Call):
            return self.variable(bound.name) if isinstance(bound, Name) else None
        if bound.function not in ("+", "-", "min", "max", "ifelse"):
            return None
        operands = bound.arguments[1:] if bound.function == "ifelse" else bound.arguments
        dates = [self._date(operand) for operand in operands]
        is_duration = bound.function == "-" and (dates[1] or isinstance(operands[1], Code))
        return None if is_duration else next(filter(None, dates), None)

    def _date(self, bound: Node) -> Variable | None:
        like = self._coding(bound)
        return like if like and like.period else None

    def _with_dates(self, operands: list[Node]) -> list[Node]:
        """Beside a date, quoted text is a date."""
        dates = list(filter(None, map(self._date, operands)))
        if not dates:
            return operands
        first = dates[0]
        for other in dates:
            if other.period != first.period:
                cause = f"'{first.name}' and '{other.name}' count time in different units."
                raise refusal(cause, "Compare each with a date in quotes.")
        return [Code(first.code(one.value)) if isinstance(one, Text) else one for one in operands]

    def _comparison(self, node: Call, operands: list[Node]) -> Node:
        function = node.function
        varying = [operand for operand in operands if names(operand)]
        like = self._coding(varying[0]) if varying else None
        quoted = [operand.value for operand in operands if isinstance(operand, Text)]

        if function in EQUALITIES and all(map(self._is_text, operands)):
            names_missing_word = like and not like.missing_words.keys().isdisjoint(quoted)
            if len(varying) > 1 or names_missing_word:
                return self._made(node, lambda: self._compare_texts(function, operands))
        if like is None or self._compares_amounts(function, operands, like):
            return call(function, *map(self._numeric, operands))
        return levels.compared(function, operands, like, strict=self.strict)

    def _compares_amounts(self, function: str, operands: list[Node], like: Variable) -> bool:
        """Whether text in this comparison can only be meant as the numbers that it spells."""
        varying = [operand for operand in operands if names(operand)]
        if len(varying) > 1:
            return any(map(self._text, varying))
        names_a_level = any(isinstance(operand, Text | Code) for operand in operands)
        return bool(like.texts and not names_a_level and (like.doubt or function in ORDERINGS))

    def _compare_texts(self, function: str, operands: list[Node]) -> Variable:
        _, coded = levels.on_shared_texts(self._as_texts(operands), with_missing_words=True)
        return Variable("", "indicator", _applied(function, coded))

    def _as_texts(self, operands: list[Node]) -> list[Variable]:
        """Text variables as they are, and quoted text as a variable with that one value."""
        variables = []
        for operand in operands:
            if isinstance(operand, Text):
                texts = (operand.value.strip(),)
                variables.append(Variable("", "categorical", np.zeros(self.rows), texts=texts))
            else:
                variables.append(self.result(operand, ""))
        return variables

    def _choice(self, node: Call, condition: Node, branches: list[Node]) -> Node:
        doubts = [text.doubt for text in map(self._text, branches) if text and text.doubt]
        if all(map(self._is_text, branches)) and not doubts:
            return self._made(node, lambda: self._choose_text(condition, branches))
        like = next(filter(None, map(self._coding, branches)), None)
        coded: list[Node] = []
        for branch in branches:
            if not isinstance(branch, Text):
                coded.append(self._numeric(branch))
            elif not (doubts and branch.value.strip()):
                coded.append(levels.as_branch(branch, like))
            elif (value := number(branch.value)) is not None:
                coded.append(Code(value))
            else:
                raise RegbookError(*doubts)
        return call("ifelse", condition, *coded)

    def _choose_text(self, condition: Node, branches: list[Node]) -> Variable:
        variables = self._as_texts(branches)
        texts, coded = levels.on_shared_texts(variables)
        values = _applied("ifelse", [self.numbers(self._checked(condition)), *coded])

        # Texts have no codes to mark, so the choice is traced on a stand-in for each branch.
        stand_ins = [Code(0.0) if isinstance(branch, Text) else branch for branch in branches]
        marked = self._non_amounts(call("ifelse", condition, *stand_ins))
        return Variable("", "categorical", values, texts=texts, non_amounts=marked)


def _applied(function: str, operands: Sequence[Floats]) -> Floats:
    values = {str(place): operand for place, operand in enumerate(operands)}
    return np.asarray(evaluate(call(function, *map(Name, values)), values))
