"""Large text files: Arrow parses the bytes from the first row of data to the last."""

import mmap
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from io import BytesIO, StringIO, TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import cast

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv

from regbook.arrays import Floats
from regbook.data.numerals import ABSENT, EXACT_LIMIT, MISSING_WORDS, plain
from regbook.data.readers.arrow import floats, text_column
from regbook.data.readers.grid import TAIL_ROWS, Body, Row, Tail, tail_of, usual_length
from regbook.data.readers.layout import BLOCK, Layout, has_stray_quote, split_rows
from regbook.data.readers.observations import check_totals, total_label
from regbook.data.table import Column, Table

MOST_THREADS = 4  # each holds a second copy of one column
PART_BYTES = 8 << 20  # for each core
NUMBERS = pa.float64()
TEXT = pa.large_string()


class IrregularError(Exception):
    """The file needs the row-by-row reader, which either copes or names the line at fault."""


def read_regular(path: Path, layout: Layout) -> Table | None:
    """The table; None if the file has ragged rows, odd quoting or the like."""
    request = layout.request
    places = request.positions(layout.names)
    if not places and request.wanted:
        return Table(request.file, layout.names, 0, {})  # it is about to be refused for its names
    try:
        text = _Text(path, layout)
        by_place = text.columns(places)
    except (IrregularError, pa.ArrowInvalid):
        return None
    table = Table(
        request.file,
        layout.names,
        text.rows,
        {name: by_place[place] for name, place in places.items()},
        layout.final_mark(by_place),
        line=text.line,
        notes=(*layout.notes, *text.tail.notes),
    )
    check_totals(table, layout.sample[0], text.tail, request)
    return table


class _Text:
    """A file in UTF-8, and where its rows of data begin and end."""

    def __init__(self, path: Path, layout: Layout) -> None:
        if len(layout.sample) < 2 or layout.escapes_quotes or not layout.delimiter.isascii():
            raise IrregularError
        self.layout = layout
        self.delimiter = layout.delimiter.encode()
        self.content = _in_utf8(path, layout.encoding)
        self.first = layout.sample[0]
        line_ends = re.finditer(rb"\r\n?|\n", self.content)
        self.start = next(islice(line_ends, self.first.line - 2, None)).end()
        self.end, self.tail = self._foot()
        self.has_quotes = self.content.find(b'"', self.start, self.end) >= 0
        self.rows = 0  # known once it is parsed

    def _foot(self) -> tuple[int, Tail]:
        """Where the last row of data ends, before footnotes, skipped rows and blank ones."""
        layout, request = self.layout, self.layout.request
        lines = self.content[max(self.start, len(self.content) - BLOCK) :].splitlines(True)[1:]
        end = len(self.content)
        while lines and not lines[-1].strip(self.delimiter + b" \t\r\n\x1a"):
            end -= len(lines.pop())
        lines = lines[-8 * TAIL_ROWS :]
        while sum(line.count(b'"') for line in lines) % 2:  # they start inside a quoted cell
            del lines[0]
        text = StringIO(b"".join(lines).decode(errors="replace"), "")
        rows = list(split_rows(text, layout.delimiter, request.file, strict=False))

        # These rows are numbered from the first of them. The shift keeps them past stated numbers.
        skipped = request.source.skip_rows or (0,)
        rows = [replace(row, number=row.number + self.first.number) for row in rows]
        tail = tail_of(rows, len(layout.names), request)
        kept = len(tail.rows)
        skips_inside = max(skipped) > self.first.number or min(skipped) < -len(rows)
        if kept < TAIL_ROWS or rows[:kept] != tail.rows or skips_inside:
            raise IrregularError
        self._leave_totals(tail.rows)
        if kept < len(rows):
            end -= sum(map(len, lines[rows[kept].line - 1 :]))
        return end, tail

    def _leave_totals(self, last_rows: Sequence[Row]) -> None:
        """Only the whole file shows whether a last row is the one that is called a total."""
        labels = Counter(map(total_label, (*self.layout.sample[:TAIL_ROWS], *last_rows)))
        if any(label and labels[label] == 1 for label in map(total_label, last_rows[-3:])):
            raise IrregularError

    def columns(self, places: dict[str, int]) -> dict[int, Column]:
        """The columns at these places."""
        names = self.layout.names
        verbatim = self.layout.request.as_written(places)
        spare = range(len(names), usual_length(self.layout.sample))  # after a trailing delimiter
        types = dict.fromkeys(spare, TEXT)
        absent: dict[int, frozenset[str]] = {}  # of the columns that seem to hold numbers
        for name, place in places.items():
            words = self._missing_words(name)
            if name not in verbatim and self._starts_with_numbers(place, words):
                absent[place] = words
            types[place] = NUMBERS if absent.get(place) == ABSENT else TEXT
        try:
            arrays = self._parse(types)
        except pa.ArrowInvalid as error:
            if "conversion error" not in str(error):
                raise
            # A word further down. However many columns have one, one more parse will do.
            arrays = self._parse(dict.fromkeys(types, TEXT))

        def convert(place: int) -> Column:
            return self._column(arrays.pop(place), place, absent.get(place))

        columns = {}
        with ThreadPoolExecutor(min(pa.cpu_count(), MOST_THREADS)) as pool:
            for place, column in zip(types, pool.map(convert, types), strict=True):
                columns[place] = column
                pa.default_memory_pool().release_unused()  # else each would be held twice
        if any(str(cell).strip() for place in spare for cell in columns.pop(place).cells or ()):
            raise IrregularError
        repeats_header = all(names[at] in (column.cells or ()) for at, column in columns.items())
        if repeats_header or self._has_blank_rows(columns) or self._has_stray_quote():
            raise IrregularError
        return columns

    def _missing_words(self, name: str) -> frozenset[str]:
        """What is missing among this column's numbers. Numeric codes are applied later."""
        stated = self.layout.request.source.missing.get(name, ())
        return ABSENT.union(word for word in stated if not re.search(r"\d", word))

    def _starts_with_numbers(self, place: int, absent: frozenset[str]) -> bool:
        rows = [row for row in self.layout.sample[:40] if place < len(row.cells)]
        cells = {str(row.cells[place]).strip() for row in rows} - absent
        mark = self.layout.mark or "."
        return all(plain(cell, mark) == cell.replace(mark, ".") for cell in cells)

    def _parse(
        self, types: dict[int, pa.DataType], *, bare_words_are_null: bool = False
    ) -> dict[int, pa.ChunkedArray]:
        layout = self.layout
        width = usual_length(layout.sample)
        if not types or width < len(layout.names):
            raise IrregularError
        options = (
            csv.ReadOptions(column_names=list(map(str, range(width)))),
            csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=self.has_quotes),
            csv.ConvertOptions(
                include_columns=list(map(str, types)),
                column_types={str(place): kind for place, kind in types.items()},
                null_values=sorted(ABSENT),
                strings_can_be_null=bare_words_are_null,
                quoted_strings_can_be_null=not bare_words_are_null,
                decimal_point=layout.mark or "\x01",  # with no sure mark, only whole numbers pass
            ),
        )
        table = pa.concat_tables([csv.read_csv(part, *options) for part in self._parts()])
        self.rows = table.num_rows
        return dict(zip(types, table.columns, strict=True))

    def _parts(self) -> Iterator[pa.BufferReader]:
        """Arrow holds a copy of all that it is given. Only without quotes is each line a row."""
        size = self.end if self.has_quotes else PART_BYTES * pa.cpu_count()
        start = self.start
        while start < self.end:
            end = self.content.find(b"\n", start + size, self.end) + 1 or self.end
            yield pa.BufferReader(memoryview(self.content)[start:end])
            start = end
            if isinstance(self.content, mmap.mmap):
                self.content.madvise(mmap.MADV_DONTNEED)  # else it would count as our memory

    def _column(self, array: pa.ChunkedArray, place: int, absent: frozenset[str] | None) -> Column:
        """`absent` is given for a column that seems to hold numbers."""
        if array.type == TEXT and place < len(self.layout.names):
            array = self._as_numbers(array, absent) if absent else _as_codes(array)
        if array.type == TEXT:
            return self._texts(array, place)
        values = floats(array)
        if _has_long_numbers(values):
            return self._texts(self._parse({place: TEXT})[place], place)
        return Column(values)

    def _as_numbers(self, texts: pa.ChunkedArray, absent: frozenset[str]) -> pa.ChunkedArray:
        """The texts as numbers if all are, but for those that are missing; else as they were."""
        is_absent = compute.is_in(texts, pa.array(sorted(absent), TEXT))
        numerals = compute.if_else(is_absent, None, texts)
        if self.layout.mark != "." and compute.any(compute.match_substring(numerals, ".")).as_py():
            return texts
        if self.layout.mark == ",":
            numerals = compute.replace_substring(numerals, ",", ".")
        try:
            return numerals.cast(NUMBERS)
        except pa.ArrowInvalid:
            return texts

    def _texts(self, array: pa.ChunkedArray, place: int) -> Column:
        column = text_column(array)
        cells = cast(list[str], column.cells)
        if '"' in "".join(cells) and any(re.match(r' +"', cell) for cell in cells):
            raise IrregularError  # Arrow does not see a quote after a space
        if not self.layout.marks_missing:
            return column
        words = MISSING_WORDS.intersection(cells)
        if any(self.content.find(f'"{word}"'.encode(), self.start) >= 0 for word in words):
            column = text_column(self._parse({place: TEXT}, bare_words_are_null=True)[place])
        elif words:
            column = replace(column, cells=["" if cell in words else cell for cell in cells])
        return replace(column, marks_missing=True)

    def _has_blank_rows(self, columns: dict[int, Column]) -> bool:
        """Arrow takes a row of bare delimiters for data. Most files are spared the search."""
        may_be_blank = np.ones(self.rows, bool)
        for column in columns.values():
            if column.cells is None:
                may_be_blank &= np.isnan(column.values)
            else:
                is_blank = np.array([*(not str(cell).strip() for cell in column.cells), True])
                may_be_blank &= is_blank.take(column.values)
            if not may_be_blank.any():
                return False
        blank = re.compile(rb'[\r\n](?:[%b \t\x1a]|"")++[\r\n]' % re.escape(self.delimiter))
        return blank.search(self.content, self.start, self.end) is not None

    def _has_stray_quote(self) -> bool:
        """Arrow lets a quote that is never closed swallow the rows below it."""
        if not self.has_quotes or self._has_a_line_a_row():
            return False
        return has_stray_quote(self._lines(self.start, self.end), self.layout.delimiter)

    def _has_a_line_a_row(self) -> bool:
        content = np.frombuffer(self.content, np.uint8)[self.start : self.end - 1]
        blocks = (content[start : start + BLOCK] for start in range(0, content.size, BLOCK))
        return sum(np.count_nonzero(block == ord("\n")) for block in blocks) + 1 == self.rows

    def _lines(self, start: int, end: int) -> TextIOWrapper:
        return TextIOWrapper(BytesIO(self.content[start:end]), "utf-8-sig", "replace", newline="")

    def line(self, row: int) -> int:
        """The line on which a row of data starts."""
        if self._has_a_line_a_row():
            return self.first.line + row
        below = self.layout.rows_below_header(self._lines(0, len(self.content)))
        return next(islice(Body(below, self.layout.header, self.layout.request), row, None)).line


def _in_utf8(path: Path, encoding: str) -> bytes | mmap.mmap:
    if encoding != "utf-8-sig":
        return path.read_bytes().decode(encoding).encode()
    if os.name == "nt":  # there a file cannot be saved or deleted while it is mapped
        return path.read_bytes()
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _as_codes(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Whole numbers without leading zeros lose nothing as numbers. Other texts stay as they are."""
    if not compute.all(compute.ascii_is_decimal(texts)).as_py():
        return texts
    with_zero = texts.filter(compute.starts_with(texts, "0"))
    is_padded = (compute.max(compute.binary_length(with_zero)).as_py() or 0) > 1
    return texts if is_padded else texts.cast(NUMBERS)


def _has_long_numbers(values: Floats) -> bool:
    """Whether these may be identifiers that float64 has rounded."""
    largest = max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0))
    return bool(largest >= EXACT_LIMIT and (abs(values[np.isfinite(values)]) >= EXACT_LIMIT).any())
