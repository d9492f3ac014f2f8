"""What a column of text holds: numbers, yes and no, dates, or levels. Each distinct cell is looked at once."""

import math
from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import cast
from unicodedata import normalize

import numpy as np

from regbook.arrays import Floats, Ints
from regbook.data import dates
from regbook.data.numerals import (
    BLANKS,
    EXACT_LIMIT,
    MISSING_WORDS,
    Mark,
    looks_like_number,
    number,
    plain,
    spell_number,
)
from regbook.data.table import Cell, Column
from regbook.data.variable import TRUTHS

MANY_CELLS = 1_000


@dataclass(frozen=True)
class Hints:
    """What the spec and the rest of the file say about a column."""

    name: str
    missing: Sequence[str] = ()
    declared: str | None = None  # its `type`, or `text` where it must match another file's text
    mark: Mark | None = None
    date_order: dates.DateOrder | None = None


@dataclass(frozen=True)
class Doubt:
    cause: str
    remedy: str
    cells: Sequence[Cell] = ()  # the message points to the first row that holds one of them
    stray: bool = False


@dataclass(frozen=True)
class Reading:
    """A value for each distinct cell that is not missing."""

    values: dict[Cell, float]
    texts: tuple[str, ...] = ()
    period: dates.Period = ""
    doubt: Doubt | None = None


def read_cells(column: Column, hints: Hints) -> tuple[Floats, Reading, list[Cell]]:
    """Each row's value, how the cells were read, and the cells without their padding."""
    absent = {*BLANKS, *hints.missing, *map(number, hints.missing)}
    if hints.declared != "continuous" and (texts := _plain_identifiers(column)):
        return _ranked(texts, column, absent)
    cells = [
        normalize("NFC", cell.strip()) if isinstance(cell, str) else cell
        for cell in column.cells or ()
    ]
    present = [cell for cell in dict.fromkeys(cells) if cell not in absent]
    reading = _read(present, column, cells, hints)
    by_place = np.array([*(reading.values.get(cell, math.nan) for cell in cells), math.nan])
    return by_place.take(column.values), reading, cells


def _plain_identifiers(column: Column) -> list[str]:
    """The cells, if they are many, need no cleaning and can only be levels. Such a column is just sorted."""
    cells = column.cells or ()
    if (
        len(cells) < MANY_CELLS
        or column.ordered
        or column.value_labels
        or set(map(type, cells)) != {str}
    ):
        return []
    texts = cast(list[str], list(cells))
    clean = "".join(texts).isascii() and list(map(str.strip, texts)) == texts
    if (
        not clean
        or any(map(looks_like_number, texts))
        or any(map(dates.looks_like_date, texts[:: len(texts) // 20]))
    ):
        return []
    return texts


def _ranked(
    texts: list[str], column: Column, absent: Set[object]
) -> tuple[Floats, Reading, list[Cell]]:
    order = sorted(
        (place for place, text in enumerate(texts) if text not in absent), key=texts.__getitem__
    )
    ranks = np.full(len(texts) + 1, math.nan)
    ranks[order] = np.arange(len(order))
    return ranks.take(column.values), Reading({}, tuple(map(texts.__getitem__, order))), list(texts)


def _read(present: list[Cell], column: Column, cells: list[Cell], hints: Hints) -> Reading:
    known = [cell for cell in present if cell not in MISSING_WORDS]
    if hints.declared == "text":
        return _levels(present, column)
    if not known:
        return Reading({})
    if truths := _truths(known, hints):
        return truths
    if any(dates.looks_like_date(str(cell)) for cell in known[:: len(known) // 20 + 1]):
        moments = [cell for cell in known if dates.looks_like_date(str(cell))]
        if _most(moments, known, column.values, cells):
            return _dates(known, column, hints)
    numbers = [cell for cell in known if not isinstance(cell, str) or looks_like_number(cell)]
    if hints.declared == "continuous" or _most(numbers, known, column.values, cells):
        return _numbers(known, column, hints)
    return _levels(present, column)


def _most(some: list[Cell], known: list[Cell], places: Ints, cells: list[Cell]) -> bool:
    """Whether these are most of the distinct cells, or fill most of the rows."""
    if not some or 2 * len(some) > len(known):
        return bool(some)
    weights = dict.fromkeys(known, -1) | dict.fromkeys(some, 1)
    counts = np.bincount(places[places >= 0], minlength=len(cells))
    return bool(counts @ np.array([weights.get(cell, 0) for cell in cells]) > 0)


def _spelled(cell: Cell) -> str:
    return cell if isinstance(cell, str) else spell_number(cell)


def _levels(cells: Sequence[Cell], column: Column, doubt: Doubt | None = None) -> Reading:
    numbers = {cell: spell_number(cell) for cell in cells if not isinstance(cell, str)}
    texts = [cell for cell in cells if isinstance(cell, str)]
    if numbers:
        texts = list(dict.fromkeys([*texts, *numbers.values()]))
    if not column.ordered:
        texts.sort()
        if all(text.isdecimal() for text in texts):
            texts.sort(key=lambda text: text.lstrip("0"))
            texts.sort(key=lambda text: len(text.lstrip("0")))
    codes: dict[Cell, float] = dict(zip(texts, range(len(texts)), strict=True))
    codes.update({cell: codes[text] for cell, text in numbers.items()})
    return Reading(codes, tuple(texts), doubt=doubt)


def _truths(known: list[Cell], hints: Hints) -> Reading | None:
    meanings = TRUTHS | {"0": 0.0, "1": 1.0}
    if not all(_spelled(cell).lower() in meanings for cell in known):
        return None
    values = {cell: meanings[_spelled(cell).lower()] for cell in known}
    words = {_spelled(cell).lower() for cell in known}
    is_named = hints.declared == "categorical" and words <= {"no", "yes"}
    return Reading(values, ("no", "yes") if is_named else ())


def _dates(known: list[Cell], column: Column, hints: Hints) -> Reading:
    ways = dates.readings(list(map(_spelled, known)), hints.date_order)
    if odd := [cell for cell, moment in zip(known, ways[0], strict=True) if moment is None]:
        cause = f"'{hints.name}' holds dates, but '{{cell}}' cannot be read as one."
        remedy = (
            f"Save it like 2020-03-31, with all four digits of the year, or {_as_missing(hints)}."
        )
        return _doubted(known, column, hints, Doubt(cause, remedy, odd, stray=True))
    if len(ways) > 1:
        unclear = [
            cell for cell, first, second in zip(known, *ways, strict=True) if first != second
        ]
        cause = f"In '{hints.name}', '{{cell}}' may have the day or the month first."
        remedy = "Set `date_order: dmy` or `date_order: mdy` under `data`."
        return _levels(known, column, Doubt(cause, remedy, unclear))
    return Reading(
        {cell: dates.days(day) for cell, day in zip(known, ways[0], strict=True) if day}, period="d"
    )


def _doubted(known: list[Cell], column: Column, hints: Hints, doubt: Doubt) -> Reading:
    return _levels(known, column, None if hints.declared == "categorical" else doubt)


def _as_missing(hints: Hints) -> str:
    return f"list it under `data.missing` for '{hints.name}'"


def _numbers(known: list[Cell], column: Column, hints: Hints) -> Reading:
    if column.stored_as_text and hints.declared == "categorical":
        return _levels(known, column)
    numerals, doubt = _numerals(known, hints)
    if doubt:
        return _doubted(known, column, hints, doubt)
    values = dict(zip(known, map(float, numerals), strict=True))
    if hints.declared == "continuous":
        return Reading(values)
    settle = f"Give '{hints.name}' `type: continuous` if it is an amount, or `type: categorical`."
    if max(map(abs, values.values())) >= EXACT_LIMIT and all(
        text.lstrip("-").isdecimal() for text in numerals
    ):
        cause = (
            f"'{hints.name}' holds whole numbers too long for exact arithmetic, as identifiers are."
        )
        return _doubted(known, column, hints, Doubt(cause, settle))
    if column.stored_as_text:
        cause = f"'{hints.name}' holds numbers that are stored as text, such as '{{cell}}'."
        return _doubted(known, column, hints, Doubt(cause, settle, known[:1]))
    return Reading(values)


def _numerals(known: list[Cell], hints: Hints) -> tuple[list[str], Doubt | None]:
    """The cells as Python writes numbers. The column's own cells may settle a decimal mark that the file does not."""
    ways = []
    for mark in (hints.mark,) if hints.mark else (".", ","):
        ways.append([plain(cell, mark) if isinstance(cell, str) else repr(cell) for cell in known])
    best = min(ways, key=lambda way: way.count(None))
    if odd := [cell for cell, numeral in zip(known, best, strict=True) if numeral is None]:
        return [], _odd_cell(odd, hints)
    if None not in ways[0] + ways[-1] and ways[0] != ways[-1]:
        unclear = [
            cell for cell, first, second in zip(known, *ways, strict=True) if first != second
        ]
        cause = f"In '{hints.name}', '{{cell}}' may have a decimal mark or a thousands separator."
        return [], Doubt(cause, 'Set `decimal: "."` or `decimal: ","` under `data`.', unclear)
    return [numeral for numeral in best if numeral], None


def _odd_cell(odd: list[Cell], hints: Hints) -> Doubt:
    others = (
        f" ({len(odd) - 1:,} other {'values are' if len(odd) > 2 else 'value is'} not either)"
        * (len(odd) > 1)
    )
    cause = f"'{hints.name}' should hold numbers, but '{{cell}}' is not one{others}."
    remedy = f"Correct the cell, {_as_missing(hints)}, or give it `type: categorical`."
    if any(plain(str(odd[0]), mark) for mark in (".", ",")):
        remedy = "It has another decimal mark. Correct the cell, or set `decimal` under `data`."
    return Doubt(cause, remedy, odd, stray=True)
