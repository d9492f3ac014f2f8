"""A stored column as a variable: text interpreted, missing codes applied, numbers widened."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from regbook.data.cells import Doubt, Hints, read_cells
from regbook.data.grouping import count_missing, recode
from regbook.data.numerals import EXACT_LIMIT, number, spell_number
from regbook.data.spellings import commonest, is_word
from regbook.data.table import Cell, Column, Table
from regbook.data.variable import MOST_SUGGESTED, StrayCell, Variable
from regbook.errors import Fault, Place, refusal

RANGE = r"[<>]=? ?-?[\d.]+|-?[\d.]+ ?(-|/|:|\.\.|to|thru) ?-?[\d.]+"


def file_variable(table: Table, hints: Hints, file: str) -> Variable:
    """Its kind is yet to be decided, unless a data frame declares it categorical."""
    column = table.columns[hints.name]
    if column.categorical and not hints.declared:
        hints = replace(hints, declared="categorical" if _has_numerals(column) else None)
    if column.cells is None and (hints.declared == "text" or _too_long(column)):
        column = _as_cells(column)
    variable = (
        _from_numbers(column, hints.name)
        if column.cells is None
        else _from_cells(column, table, hints, file)
    )
    if not hints.declared:
        variable = _in_one_case(variable)
    if column.categorical and not variable.texts and not variable.period:
        variable = replace(variable, kind="categorical")
    return without(
        variable,
        [
            code
            for code in hints.missing
            if variable.meanings(code) or code not in (column.cells or ())
        ],
    )


def _in_one_case(variable: Variable) -> Variable:
    """`male`, `Male` and `MALE` as one level, in the spelling that most rows have."""
    texts = variable.texts
    if variable.doubt or variable.value_labels or len(set(map(str.casefold, texts))) == len(texts):
        return variable
    counts = np.bincount(
        variable.values[~np.isnan(variable.values)].astype(np.intp), minlength=len(texts)
    )
    chosen = commonest(texts, counts.tolist())
    kept, codes = np.unique(chosen, return_inverse=True)
    return replace(
        variable,
        values=recode(variable.values, codes.astype(np.float64)),
        texts=tuple(texts[place] for place in kept),
        respelled=tuple(
            sorted({texts[best] for place, best in enumerate(chosen) if best != place})
        ),
    )


def _has_numerals(column: Column) -> bool:
    return any(str(cell)[:1].isdigit() and cell not in ("0", "1") for cell in column.cells or ())


def _too_long(column: Column) -> bool:
    values = column.values
    if values.dtype.kind not in "iu" or values.itemsize < 8 or not values.size:
        return False
    return bool(values.max() >= EXACT_LIMIT or values.min() <= -EXACT_LIMIT)


def _as_cells(column: Column) -> Column:
    distinct, places = np.unique(column.values, return_inverse=True)
    spell = spell_number if distinct.dtype.kind == "f" else str
    return replace(
        column,
        values=places,
        cells=["" if value != value else spell(value) for value in distinct.tolist()],
    )


def _from_numbers(column: Column, name: str) -> Variable:
    values = column.values.astype(np.float64, copy=False).view()
    values.flags.writeable = False  # it may be the caller's data frame
    return Variable(
        name,
        "continuous",
        values,
        count_missing(values) if column.values.dtype.kind == "f" else 0,
        column.label,
        value_labels={
            float(code): label
            for code, label in column.value_labels.items()
            if not isinstance(code, str)
        },
        single_precision=column.single_precision or column.values.dtype == np.float32,
        period=column.period,
    )


def _from_cells(column: Column, table: Table, hints: Hints, file: str) -> Variable:
    hints = replace(hints, missing=_in_every_case(hints.missing, column))
    labelled = [
        str(cell).strip() for cell, label in column.value_labels.items() if label in hints.missing
    ]
    values, reading, cells = read_cells(column, replace(hints, missing=(*hints.missing, *labelled)))
    _refuse_near_misses(hints, cells)
    labels = {str(cell).strip(): label for cell, label in column.value_labels.items()}
    return Variable(
        hints.name,
        "continuous",
        values,
        count_missing(values),
        column.label,
        reading.texts,
        {reading.values[cell]: label for cell, label in labels.items() if cell in reading.values},
        period=reading.period,
        doubt=_located(reading.doubt, column, cells, table, file) if reading.doubt else None,
    )


def _in_every_case(codes: Sequence[str], column: Column) -> list[str]:
    """The missing codes, with each word as the column spells it."""
    words = {code.casefold() for code in codes if is_word(code)}
    texts = (
        (str(text).strip() for text in (*(column.cells or ()), *column.value_labels.values()))
        if words
        else ()
    )
    found = [text for text in texts if text.casefold() in words]
    matched = set(map(str.casefold, found))
    return [*(code for code in codes if code.casefold() not in matched), *found]


def _refuse_near_misses(hints: Hints, cells: list[Cell]) -> None:
    """A list of missing codes may name some that never occur, but not one that is a slip for a cell that does."""
    for code in hints.missing:
        if number(code) is None and code not in cells:
            others = {
                str(cell).casefold(): cell
                for cell in cells[:MOST_SUGGESTED]
                if cell not in hints.missing
            }
            if close := get_close_matches(code.casefold(), others, n=1, cutoff=0.85):
                raise refusal(
                    f"'{hints.name}' has no value '{code}'.", f"Did you mean '{others[close[0]]}'?"
                )


def _located(doubt: Doubt, column: Column, cells: list[Cell], table: Table, file: str) -> Fault:
    if not doubt.cells:
        return Fault(doubt.cause, doubt.remedy, Place(file))
    odd = set(doubt.cells)
    row = int(np.array([*(cell in odd for cell in cells), False]).take(column.values).argmax())
    cell = str(cells[column.values[row]])
    cause = doubt.cause.replace("{cell}", cell if len(cell) <= 60 else f"{cell[:60]}…")
    fault = StrayCell if doubt.stray else Fault
    if table.line:
        return fault(cause, doubt.remedy, Place(file, table.line(row)))
    return fault(f"Row {row + 1:,}: {cause}", doubt.remedy, Place(file))


def without(variable: Variable, codes: Sequence[str]) -> Variable:
    """The variable with these codes or labels as missing."""
    if not codes:
        return variable
    labels = {label.casefold() for label in variable.value_labels.values()}
    for code in codes:
        if not (variable.texts or variable.meanings(code)) and get_close_matches(
            code.casefold(), labels, cutoff=0.85
        ):
            raise variable.no_such_level(code)
        if not variable.meanings(code) and re.fullmatch(RANGE, code):
            raise refusal(
                f"`missing` takes single codes, and '{code}' is a range.",
                "List each code, or use `where`.",
            )
    dropped = np.isin(
        variable.values, [value for code in codes for value in variable.meanings(code)]
    )
    if not dropped.any():
        return variable
    values = np.where(dropped, np.nan, variable.values)
    return replace(variable, values=values, missing=count_missing(values))
