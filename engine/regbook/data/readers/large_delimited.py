"""Large text files: Arrow parses the bytes from the first row of data to the last."""

import mmap
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO, StringIO, TextIOWrapper
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv

from regbook.data.numerals import ABSENT, EXACT_LIMIT, plain
from regbook.data.readers.arrow import floats, text_column
from regbook.data.readers.grid import TAIL_ROWS, Body, Row, Tail, tail_of, usual_length
from regbook.data.readers.layout import BLOCK, Layout, has_stray_quote, split_rows
from regbook.data.readers.observations import check_totals, total_label
from regbook.data.table import Column, Table

NUMBERS = pa.float64()
NUMBERS_AND_WORDS = pa.string()  # cast after parsing, once the words are set aside
TEXT = pa.dictionary(pa.int32(), pa.string())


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
        self.start = 0
        for line_end in islice(re.finditer(rb"\r\n?|\n", self.content), self.first.line - 1):
            self.start = line_end.end()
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
        words = {place: self._missing_words(name) for name, place in places.items()}
        types = dict.fromkeys(range(len(names), usual_length(self.layout.sample)), TEXT)
        spare = list(types)  # after a trailing delimiter
        for name, place in places.items():
            types[place] = TEXT if name in verbatim else self._guess_type(place, words[place])

        try:
            arrays = self._parse(types)
        except pa.ArrowInvalid as error:
            if "conversion error" not in str(error):
                raise
            # A word further down. However many columns have one, this is the last attempt.
            numeric = [place for place, kind in types.items() if kind == NUMBERS]
            arrays = self._parse(types | dict.fromkeys(numeric, NUMBERS_AND_WORDS))
        columns = {at: self._column(arrays.pop(at), words.get(at, ABSENT)) for at in types}

        if too_long := [place for place, column in columns.items() if _has_long_numbers(column)]:
            for place, array in self._parse(dict.fromkeys(too_long, TEXT)).items():
                columns[place] = self._column(array, ABSENT)
        if any(str(cell).strip() for place in spare for cell in columns.pop(place).cells or ()):
            raise IrregularError
        repeats_header = all(names[at] in (column.cells or ()) for at, column in columns.items())
        if repeats_header or self._has_blank_rows(columns) or self._has_odd_quotes():
            raise IrregularError
        return columns

    def _missing_words(self, name: str) -> frozenset[str]:
        """What is missing among this column's numbers. Numeric codes are applied later."""
        stated = self.layout.request.source.missing.get(name, ())
        return ABSENT.union(word for word in stated if not re.search(r"\d", word))

    def _guess_type(self, place: int, words: frozenset[str]) -> pa.DataType:
        """By the first rows. Arrow refuses a later cell that does not fit."""
        rows = [row for row in self.layout.sample[:40] if place < len(row.cells)]
        cells = {str(row.cells[place]).strip() for row in rows}
        mark = self.layout.mark or "."
        if not all(plain(cell, mark) == cell.replace(mark, ".") for cell in cells - words):
            return TEXT
        return NUMBERS if words == ABSENT else NUMBERS_AND_WORDS

    def _parse(self, types: dict[int, pa.DataType]) -> dict[int, pa.ChunkedArray]:
        layout = self.layout
        width = usual_length(layout.sample)
        if not types or width < len(layout.names):
            raise IrregularError
        table = csv.read_csv(
            pa.BufferReader(memoryview(self.content)[self.start : self.end]),
            csv.ReadOptions(column_names=list(map(str, range(width))), block_size=4 * BLOCK),
            csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=self.has_quotes),
            csv.ConvertOptions(
                include_columns=list(map(str, types)),
                column_types={str(place): kind for place, kind in types.items()},
                null_values=sorted(ABSENT),
                strings_can_be_null=layout.marks_missing,
                quoted_strings_can_be_null=not layout.marks_missing,
                decimal_point=layout.mark or "\x01",  # with no sure mark, only whole numbers pass
            ),
        )
        self.rows = table.num_rows
        return dict(zip(types, table.columns, strict=True))

    def _column(self, array: pa.ChunkedArray, words: frozenset[str]) -> Column:
        if array.type == NUMBERS_AND_WORDS:
            array = self._as_numbers(array, words)
        if array.type == NUMBERS:
            return Column(floats(array))
        return replace(text_column(array), marks_missing=self.layout.marks_missing)

    def _as_numbers(self, texts: pa.ChunkedArray, words: frozenset[str]) -> pa.ChunkedArray:
        """The texts as numbers if they all are, but for these words; else as they were."""
        numerals = compute.if_else(compute.is_in(texts, pa.array(sorted(words))), None, texts)
        if self.layout.mark != "." and compute.any(compute.match_substring(numerals, ".")).as_py():
            return texts
        if self.layout.mark == ",":
            numerals = compute.replace_substring(numerals, ",", ".")
        try:
            return numerals.cast(NUMBERS)
        except pa.ArrowInvalid:
            return texts

    def _has_blank_rows(self, columns: dict[int, Column]) -> bool:
        """Arrow takes a row of bare delimiters for data. Most files are spared the search."""
        rows = np.arange(self.rows)  # that are blank in the columns seen so far
        for column in columns.values():
            if column.cells is None:
                rows = rows[np.isnan(column.values)[rows]]
            else:
                is_blank = np.array([*(not str(cell).strip() for cell in column.cells), True])
                rows = rows[is_blank.take(column.values[rows])]
            if not rows.size:
                return False
        blank = re.compile(rb'[\r\n](?:[%b \t\x1a]|"")++[\r\n]' % re.escape(self.delimiter))
        return blank.search(self.content, self.start, self.end) is not None

    def _has_odd_quotes(self) -> bool:
        """Arrow does not see a quote after a space, and lets a stray one swallow rows."""
        if not self.has_quotes:
            return False
        if self.content.find(self.delimiter + b' "', self.start, self.end) >= 0:
            return True
        return not self._has_a_line_a_row() and has_stray_quote(
            self._lines(self.start, self.end), self.layout.delimiter
        )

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


def _has_long_numbers(column: Column) -> bool:
    """Whether it may hold identifiers that float64 has rounded."""
    values = column.values
    if column.cells is not None:
        return False
    largest = max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0))
    return largest >= EXACT_LIMIT and bool(
        (np.abs(values[np.isfinite(values)]) >= EXACT_LIMIT).any()
    )
