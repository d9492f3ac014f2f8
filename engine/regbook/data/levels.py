"""Levels and dates in an expression, as the codes of the variable that they stand beside."""

import re
from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from regbook.arrays import Floats
from regbook.data.grouping import recode
from regbook.data.numerals import spell_number
from regbook.data.variable import TRUTHS, Variable
from regbook.errors import RegbookError, refusal
from regbook.expressions.evaluate import evaluate
from regbook.expressions.show import show
from regbook.expressions.tree import Name, Node, Number, Text, call, names

EQUALITIES = ("==", "!=", "in")
ORDERINGS = ("<", "<=", ">", ">=")


class Code(Number):
    """A constant that is in its variable's codes already, so that binding twice changes nothing."""


def compared(function: str, operands: list[Node], like: Variable, *, strict: bool) -> Node:
    """A comparison with its constants in the codes of `like`.

    With `strict`, a number that is tested for equality must be a level that the variable has.
    """
    if like.texts and function in ORDERINGS:
        return call(function, *(_place_in_order(like, operand) for operand in operands))
    must_exist = strict and function in EQUALITIES
    first, *others = operands
    if function in ("==", "!=") and not names(first):
        subject, members = others[0], [first]
    else:
        subject, members = first, others

    # A label that several codes share stands for all of them.
    if function in EQUALITIES and names(subject):
        codes = [code for member in members for code in _codes(like, member, must_exist)]
        if len(codes) > len(members):
            is_among = call("in", subject, *codes)
            return call("not", is_among) if function == "!=" else is_among
    return call(function, *(_code(like, operand, must_exist) for operand in operands))


def _codes(like: Variable, operand: Node, must_exist: bool) -> list[Node]:
    codes = like.meanings(operand.value) if isinstance(operand, Text) else ()
    return list(map(Code, codes)) if len(codes) > 1 else [_code(like, operand, must_exist)]


def _code(like: Variable, operand: Node, must_exist: bool) -> Node:
    if isinstance(operand, Code) or names(operand):
        return operand
    if isinstance(operand, Text):
        return _code_of_text(like, operand.value)
    if like.doubt:
        raise RegbookError(like.doubt)
    value = float(evaluate(operand, {}))
    spelled = spell_number(value)
    if like.period:
        cause = f"'{like.name}' holds dates, and is compared with the number {spelled}."
        raise refusal(cause, 'Put the date in quotes: "2020-03-31".')
    if like.texts:
        return Code(like.code(spelled))
    if must_exist and not like.admits(like.as_stored(value)):
        raise like.no_such_level(spelled)
    return Number(like.as_stored(value)) if like.single_precision else operand


def _code_of_text(like: Variable, text: str) -> Code:
    if like.doubt and not like.meanings(text):
        raise RegbookError(like.doubt, *like.no_such_level(text).faults)
    if not text.strip():
        cause = f"Empty text counts as missing in '{like.name}'."
        raise refusal(cause, f"Write missing({like.name}).")
    return Code(like.code(text))


def _place_in_order(like: Variable, operand: Node) -> Node:
    """Text has an order only where sorting means something: periods written alike, as `2020Q1`."""
    if isinstance(operand, Code) or names(operand):
        return operand
    if like.doubt:
        raise RegbookError(like.doubt)
    text = operand.value if isinstance(operand, Text) else ""
    shapes = {re.sub(r"\d", "0", each) for each in (*like.texts, text)}
    are_periods = len(shapes) == 1 and shapes.pop().startswith("0000")
    if not are_periods or list(like.texts) != sorted(like.texts):
        raise refusal(f"'{like.name}' is text, which has no order.", "List the levels with `in`.")
    earlier = sum(each < text for each in like.texts)
    return Code(earlier if text in like.texts else earlier - 0.5)


def as_branch(branch: Text, like: Variable | None) -> Node:
    """Quoted text in an `ifelse` whose other branch is a number: missing, a label, yes or no."""
    if not branch.value.strip():
        return Number(np.nan)
    if like and not like.texts:
        return Code(like.code(branch.value))
    if branch.value.lower() not in TRUTHS:
        cause = f"ifelse() gives the text {show(branch)} or a number."
        raise refusal(cause, "Make both text, or both numbers.")
    return Code(TRUTHS[branch.value.lower()])


def on_shared_texts(
    variables: Sequence[Variable], *, with_missing_words: bool = False
) -> tuple[tuple[str, ...], list[Floats]]:
    """One sorted list of these variables' texts, and each variable's values coded by it.

    `with_missing_words` gives NA its rows back where one of the variables has it as a text, so
    that `vote == "NA"` finds them.
    """
    texts = tuple(sorted({text for variable in variables for text in variable.texts} - {""}))
    codes = {text: float(code) for code, text in enumerate(texts)}
    coded = []
    for variable in variables:
        new_codes = np.array([codes.get(text, np.nan) for text in variable.texts])
        values = recode(variable.values, new_codes)
        for word, rows in variable.missing_words.items() if with_missing_words else ():
            values[rows] = codes.get(word, np.nan)
        coded.append(values)
    return texts, coded


def refuse_as_number(text: Variable) -> NoReturn:
    """Refuses arithmetic on text."""
    if text.doubt:
        raise RegbookError(text.doubt)
    example = show(call("==", Name(text.name), Text(text.texts[0])))
    remedy = f"Compare it with one of its levels, as in `{example}`."
    raise refusal(f"'{text.name}' is text, not a number.", remedy)
