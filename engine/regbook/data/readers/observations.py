"""Rows of a text file or a sheet that are no observations: more headers, and totals.

None is dropped on a guess. The refusal names the row, and `skip_rows` leaves it out; an empty
`skip_rows` says that every row is an observation.
"""

import math
import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from regbook.arrays import Floats
from regbook.data.dates import looks_like_date
from regbook.data.numerals import ABSENT, Mark, plain
from regbook.data.readers.grid import Body, Row, Tail, columns_of, holds_numbers, is_filled, is_word
from regbook.data.table import Cell, Column, Request, Table, column_of_cells, text_of
from regbook.errors import Fault, Place, RegbookError, listing, refusal

MOST_HEADERS = 4  # below the one with the names
LAST_ROWS = 6  # a total or a mean may have its SD, its extremes or a source below it
MOST_HELD_CELLS = 1_000_000
TOTALS = frozenset(
    {"total", "totals", "grand total", "sum", "summe", "gesamt", "insgesamt", "average", "mean"}
)

# What a row's value is to the rest of its column. A "total" is their sum beyond all chance.
Match = Literal["total", "sum", "mean", "neither", "unclear"]


@dataclass(frozen=True)
class NoObservation(Fault):
    """A row that seems to be no observation, with the `skip_rows` that would leave it out."""

    skip_rows: tuple[int, ...] = ()


def check_head(header: Row, names: Sequence[str], sample: Sequence[Row], request: Request) -> None:
    """Refuses a file with no header, and one with rows of questions or units below it."""
    columns = columns_of(sample[MOST_HEADERS:], len(names))
    is_named = request.source.header_row is not None or request.found_among(names)
    if not is_named and _is_data(header, columns_of(sample, len(names))):
        start = listing(header.names, 4)
        cause = f"'{request.file}' seems to have no header: its first row is {start}."
        remedy = "Add a first row with the columns' names, or set `header_row` under `data`."
        raise refusal(cause, remedy, Place(request.file, header.line))
    if request.source.skip_rows == ():
        return

    absent = ABSENT.union(*request.source.missing.values())
    kinds = [_kind(cells) for cells in columns]
    headers = [row for row in sample[:MOST_HEADERS] if _is_header(row, columns, kinds, absent)]
    has_lead = headers and (headers[0] is sample[0] or _has_import_ids(headers[0]))
    if has_lead:
        rows = sample[: sample.index(headers[-1]) + 1]
        texts = listing((f"'{name[:40]}'" for name in rows[0].names if name), 2)
        cause = f"This row looks like more of the header, not an observation: it has {texts}."
        raise _skip(cause, [row.number for row in rows], rows[0].line, request)


def _skip(cause: str, numbers: Sequence[int], line: int, request: Request) -> RegbookError:
    skipped = list(dict.fromkeys([*(request.source.skip_rows or ()), *numbers]))
    remedy = f"Write `skip_rows: {skipped}` under `data`, or `skip_rows: []` if every row is data."
    return RegbookError(NoObservation(cause, remedy, Place(request.file, line), tuple(skipped)))


def _is_data(header: Row, columns: Sequence[Sequence[Cell]]) -> bool:
    """Whether a row has numbers above numbers. Years or 0, 1, 2 in rising order are names."""
    above_numbers = []
    for name, cells in zip(header.names, columns, strict=False):
        if name not in ABSENT and holds_numbers(cells):
            above_numbers.append(name)
    if not above_numbers or any(map(is_word, above_numbers)):
        return False
    if not all(map(str.isdecimal, above_numbers)):
        return True
    numbers = list(map(int, above_numbers))
    rise = all(before < after for before, after in pairwise(numbers))
    are_years = len(numbers) > 1 and numbers[0] >= 1500 and numbers[-1] <= 2200
    count_up = len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1
    return not (rise and (are_years or count_up))


def _kind(cells: Sequence[Cell]) -> str:
    """`amounts`, `levels` that repeat, or nothing where any text would fit."""
    texts = [text for text in map(text_of, cells) if text not in ABSENT]
    if not texts:
        return ""
    if all(not is_word(text) or looks_like_date(text) for text in texts[:50]):
        return "amounts"
    counts = Counter(texts)
    return "levels" if len(texts) >= 20 and min(counts.values()) > 1 and len(counts) <= 12 else ""


def _is_header(
    row: Row, columns: Sequence[Sequence[Cell]], kinds: Sequence[str], absent: frozenset[str]
) -> bool:
    """Whether a row has a word of its own in every column of numbers or of a few levels."""
    if _has_import_ids(row) or _numbers_the_columns(row, columns):
        return True
    misfits = []
    for name, cells, kind in zip(row.names, columns, kinds, strict=False):
        if kind and name:
            if name in absent or not is_word(name) or looks_like_date(name) or name in cells:
                return False
            misfits.append((name, kind))
    above_amounts = sum(kind == "amounts" for _, kind in misfits)
    if above_amounts > 1 or any(name.endswith("?") for name, _ in misfits):
        return True
    return len(misfits) == sum(map(bool, kinds)) > 1


def _numbers_the_columns(row: Row, columns: Sequence[Sequence[Cell]]) -> bool:
    """Official tables have 1, 2, 3 or (1), (2), (3) below the names, also over columns of words."""
    numbers = [name.strip("()[]") for name in row.names]
    if len(numbers) < 4 or numbers != [str(place + 1) for place in range(len(columns))]:
        return False
    return any(cells and all(map(is_word, cells)) for cells in columns)


def _has_import_ids(row: Row) -> bool:
    """Qualtrics writes these in its third row."""
    return any('{"ImportId"' in name or "{'ImportId'" in name for name in row.names)


def total_label(row: Row) -> str | None:
    """The row's first cell, if that calls it a total."""
    label = text_of(next(filter(is_filled, row.cells)))
    return label if label.strip(" :").lower() in TOTALS else None


def labelled_total(tail: Tail, first_cells: Sequence[Cell]) -> Row | None:
    """The last row with numbers, if it is called a total and no other row is."""
    with_numbers = [row for row in tail.rows[-3:] if row.words < row.filled]
    for row in (*tail.rows[-1:], *with_numbers[-1:]):
        label = total_label(row)
        if label and first_cells.count(label) == 1 and len(tail.rows) > 1:
            return row
    return None


def check_totals(
    table: Table,
    first: Row,
    tail: Tail,
    request: Request,
    labelled: Row | None = None,
    others: Iterable[Column] = (),
) -> None:
    """Refuses a first row, or one of the last few, that sums or averages the rest.

    `others` are columns that the spec does not use, which can give a total away too.
    """
    if request.source.skip_rows == () or table.line is None:
        return
    codes = request.as_written(table.columns)
    used = [column for name, column in table.columns.items() if name not in codes]
    amounts = [_Amounts(_numbers(column, table.mark)) for column in (*used, *others)]

    cause = "This row looks like a total or an average of the others, not an observation."

    def is_total(row: Row, place: int) -> bool:
        return row is labelled or _sums_up(Counter(column.match(place) for column in amounts))

    last_rows = tail.rows[-LAST_ROWS:]
    for start, row in enumerate(last_rows):
        place = table.rows - len(last_rows) + start
        if is_total(row, place):  # then the table has ended, and what follows is no data either
            numbers = [below.number - tail.last - 1 for below in last_rows[start:]]
            raise _skip(cause, numbers, table.line(place), request)
    if is_total(first, 0):
        raise _skip(cause, [first.number], table.line(0), request)


def _check_subtotals(table: Table, rows: Sequence[Row], request: Request) -> None:
    """Refuses a row that is called a total and sums those above it, with all that are so called."""
    if request.source.skip_rows == ():
        return
    places: set[int] = set()
    for column in table.columns.values():
        values = np.nan_to_num(_numbers(column, table.mark)[: len(rows)], posinf=0, neginf=0)
        with np.errstate(all="ignore"):
            is_sum = np.isclose(values[2:], values.cumsum()[1:-1], rtol=1e-4, atol=0)
        places.update(np.flatnonzero(is_sum & (values[2:] != 0))[:LAST_ROWS] + 2)
    for row in (rows[place] for place in sorted(places)):
        for at in (at for at, cell in enumerate(row.cells) if _names_a_total(cell)):
            alike = [other for other in rows if any(map(_names_a_total, other.cells[at:][:1]))]
            # In a long table, Total is a level beside Male and Female, for `where` to pick.
            if len(alike) == 1 or {str(one.cells[at]).lower() for one in alike} != {"total"}:
                cause = "This row looks like a subtotal of those above it, not an observation."
                raise _skip(cause, [other.number for other in alike], row.line, request)


def _names_a_total(cell: Cell) -> bool:
    return re.search(r"(?i)\b((sub)?total|(zwischen)?summe|ergebnis)\b", str(cell)) is not None


def _outsized_columns(rows: Sequence[Row], mark: Mark | None, used: Iterable[int]) -> list[Column]:
    """The unused columns in which a row at either end is far above its neighbours."""
    read = _number_reader(mark)
    ends, neighbours = [*rows[:1], *rows[-LAST_ROWS:]], rows[1:-3][:20]
    columns = []
    for place in set(range(min(len(row.cells) for row in rows))).difference(used):
        usual = max((abs(read(row.cells[place]) or 0) for row in neighbours), default=math.inf)
        if any(abs(read(row.cells[place]) or 0) > 2 * usual for row in ends):
            columns.append(column_of_cells(row.cells[place] for row in rows))
    return columns


def _number_reader(mark: Mark | None) -> Callable[[Cell], float | None]:
    def read(cell: Cell) -> float | None:
        numeral = plain(cell.strip(), mark or ".") if isinstance(cell, str) else cell
        return None if numeral is None else float(numeral)

    return read


def _numbers(column: Column, mark: Mark | None) -> Floats:
    if column.cells is None:
        return column.values
    read = _number_reader(mark)
    glance = column.cells[:: len(column.cells) // 20 + 1]
    if all(read(cell) is None for cell in glance):
        return np.broadcast_to(np.nan, column.values.shape)
    return np.array([*map(read, column.cells), None], np.float64).take(column.values)


def _sums_up(matches: Counter[Match]) -> bool:
    """A row of totals may hold rates too. A row with some means may only have been imputed."""
    if matches["total"] or matches["sum"] > 1:
        return True
    return matches["sum"] + matches["mean"] > 1 and not matches["neither"]


class _Amounts:
    """A column of numbers, summed once however many of its rows are tried."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        self.count = values.size
        with np.errstate(all="ignore"):
            self.sum = float(values.sum())
            if math.isnan(self.sum):
                is_known = ~np.isnan(values)
                self.count = int(np.count_nonzero(is_known))
                self.sum = float(values.sum(where=is_known)) if self.count else 0.0

    def match(self, place: int) -> Match:
        """Compares a value with those above it or, for the first, with those below."""
        values, value = self.values, float(self.values[place])
        others, left_out = (values[:place], values[place:]) if place else (values[1:], values[:1])
        count = self.count - np.count_nonzero(~np.isnan(left_out))
        if not (math.isfinite(value) and math.isfinite(self.sum)) or count < 5:
            return "unclear"
        total = self.sum - np.nansum(left_out)
        decimals = len(np.format_float_positional(value, 12).partition(".")[2])
        rounding = min(0.5 * 10.0**-decimals, 0.02 * abs(value))
        is_sum = abs(value - total) <= rounding + 1e-6 * abs(value)
        is_near_sum = abs(value - total) <= rounding + 5e-3 * abs(value)  # of rounded terms
        is_mean = abs(value - total / count) <= rounding
        if not (is_near_sum or is_mean):
            return "neither"

        low, high = np.fmin.reduce(others), np.fmax.reduce(others)
        if is_near_sum and abs(value) > (2 if is_sum else 5) * max(-low, high):
            terms = np.count_nonzero(np.abs(others) > 0)
            if terms < 5:
                return "unclear"
            return "total" if terms >= 10 else "sum"
        # Within the others' range it takes several digits to rule out chance.
        # A mean needs fewer than a sum, and none as a fraction among whole numbers.
        has_digits = rounding < (5e-4 if is_sum else 2e-3) * (high - low)
        is_fraction = decimals > 0 and not np.nansum(others % 1)
        is_beyond_chance = (has_digits or is_fraction) and (is_sum or is_mean)
        if not is_beyond_chance or np.count_nonzero(values == value) > 1:
            return "unclear"
        return "sum" if is_sum else "mean"


class Gathered:
    """The wanted cells of a body's rows, with what it takes to find a total among those rows."""

    def __init__(self, body: Body, names: Sequence[str], check: Callable[[Row], None]) -> None:
        """Reads every row, which `check` may refuse."""
        self.body = body
        self.places = body.request.positions(names)
        self.lines = array("q")
        self._whole: list[Row] = []  # of a small table, so that any column can show a total
        first_cells: list[Cell] = []
        places = list(self.places.values())
        cells: list[Cell] = []
        for row in body:
            check(row)
            self.lines.append(row.line)
            first_cells.append(next(filter(is_filled, row.cells)))
            cells.extend([row.cells[place] for place in places])
            if len(self._whole) * len(names) < MOST_HELD_CELLS:
                self._whole.append(row)
        self._first_cells = first_cells
        self.cells = {name: cells[start :: len(places)] for start, name in enumerate(self.places)}

    def check_totals(self, table: Table) -> None:
        """Refuses the table that was made of these cells, if one of its rows is a total."""
        rows, tail = self._whole, self.body.tail
        if not rows:
            return
        is_whole = len(rows) == table.rows
        others = _outsized_columns(rows, table.mark, self.places.values()) if is_whole else []
        labelled = labelled_total(tail, self._first_cells)
        check_totals(table, rows[0], tail, self.body.request, labelled, others)
        if is_whole:
            _check_subtotals(table, rows, self.body.request)
