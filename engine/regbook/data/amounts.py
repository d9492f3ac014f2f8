"""Cells that are no amounts, followed through expressions row by row.

There are two kinds: a code whose label marks a non-answer, such as 99, "Don't know", and a word
among numbers, such as "89 or older". An `ifelse` may recode either. Whatever is left must not be
computed with, and must not enter a model as a number.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from regbook.arrays import Bools, Floats
from regbook.data.grouping import recode
from regbook.data.numerals import numeral_readings
from regbook.data.variable import NonAmounts, StrayCell, Variable
from regbook.errors import Fault, listing
from regbook.expressions.tree import Call, Name, Node, names
from regbook.spec.non_answers import marks_non_answer, marks_undecided


def with_non_answers(variable: Variable) -> Variable:
    """The variable, marked in the rows where its code's label is a non-answer."""
    labels = {**variable.value_labels, **variable.spec_labels}
    if not labels or variable.texts or variable.kind == "indicator":
        return variable
    codes = {code for code, label in labels.items() if marks_non_answer(label)}
    scale = labels.keys() - codes
    for code in scale:
        is_inside = code - 1 in scale and code + 1 in scale
        if not is_inside and marks_undecided(labels[code]):
            codes.add(code)
    is_marked = np.isin(variable.values, list(codes))
    if not is_marked.any():
        return variable
    found = NonAmounts(variable, np.where(is_marked, variable.values, np.nan))
    return replace(variable, non_amounts=(*variable.non_amounts, found))


def as_numbers(text: Variable) -> Variable | None:
    """Text that is numbers with some words among them, as numbers; None for other text."""
    if text.doubt and not isinstance(text.doubt, StrayCell):
        return None
    numerals, *other_readings = numeral_readings(text.texts, text.mark)
    amounts = np.array([float(numeral or "nan") for numeral in numerals])
    is_word = np.isnan(amounts)
    if other_readings or is_word.all() or not is_word.any():
        return None
    words = recode(text.values, np.where(is_word, np.arange(is_word.size), np.nan))
    numbers = Variable(text.name, "continuous", text.values, non_amounts=(NonAmounts(text, words),))
    return numbers.with_values(recode(text.values, amounts))


def non_amounts_in(
    bound: Node, variable: Callable[[str], Variable], numbers: Callable[[Node], Floats]
) -> tuple[NonAmounts, ...]:
    """The non-amounts that reach the value of a bound expression."""

    def reaching(node: Node) -> tuple[NonAmounts, ...]:
        if not isinstance(node, Call):
            return variable(node.name).non_amounts if isinstance(node, Name) else ()
        first, *others = below = [reaching(argument) for argument in node.arguments]
        if node.function == "ifelse" and any(others):
            condition = numbers(node.arguments[0])
            if_true = _in_rows(others[0], np.abs(condition) > 0)
            if_false = _in_rows(others[1], condition == 0)
            return _merged([*_computed(first), *if_true, *if_false])
        found = [each for operand in below for each in operand]
        if node.function in ("==", "!=", "in", "missing"):  # these take a code as a level
            found = [each for each in found if each.is_computed or each.source.texts]
        return _merged(_computed(found))

    has_any = any(variable(name).non_amounts for name in names(bound))
    return reaching(bound) if has_any else ()


def _computed(found: Iterable[NonAmounts]) -> list[NonAmounts]:
    return [replace(each, is_computed=True) for each in found]


def _in_rows(found: Iterable[NonAmounts], rows: Bools) -> list[NonAmounts]:
    return [replace(each, codes=np.where(rows, each.codes, np.nan)) for each in found]


def _merged(found: Iterable[NonAmounts]) -> tuple[NonAmounts, ...]:
    """One entry for each source, so that a long chain of variables does not multiply them."""
    merged: dict[tuple[int, bool], NonAmounts] = {}
    for each in found:
        key = id(each.source), each.is_computed
        if key in merged:
            merged[key] = replace(each, codes=np.fmax(each.codes, merged[key].codes))
        elif not np.isnan(each.codes).all():
            merged[key] = each
    return tuple(merged.values())


def fault_of(found: NonAmounts, rows: Bools | None = None) -> Fault | None:
    """Why these rows, or all, cannot be used as amounts; None if they can."""
    source = found.source
    codes = found.codes if rows is None else found.codes[rows]
    distinct = np.unique(codes[~np.isnan(codes)]).tolist()
    if not distinct:
        return None
    spelled = [source.spell(code) for code in distinct]
    if not source.texts:
        labels = {**source.value_labels, **source.spec_labels}
        named = listing(f'{source.spell(code)} ("{labels[code]}")' for code in distinct)
        return Fault(
            f"'{source.name}' would enter as an amount where it is {named}, which is no answer.",
            f"Write `missing: {{{source.name}: [{listing(spelled)}]}}` under `data`, "
            "or give it `type: continuous` if that is an amount.",
        )
    if source.doubt and any(f"'{text}'" in source.doubt.cause for text in spelled):
        return source.doubt
    return Fault(
        f"'{source.name}' is text, not a number, where it is {listing(map(repr, spelled), 5)}.",
        f'Recode that, as in `ifelse({source.name} == "{spelled[0]}", 0, {source.name})`, '
        "or list it under `data.missing`.",
    )
