"""One piece of a large delimited file, parsed by Arrow as the row-by-row reader would parse it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from io import StringIO

import numpy as np
import pyarrow as pa
from pyarrow import csv

from regbook.data.numerals import BLANKS, EXACT_LIMIT, MISSING_WORDS
from regbook.data.readers.arrow import floats
from regbook.data.readers.layout import Layout, has_stray_quote
from regbook.data.readers.pieces import IrregularError

ABSENT = BLANKS | MISSING_WORDS


class NotPlainError(Exception):
    """This column has a cell that is no plain number, or one too long for float64, so it must be read as text."""

    def __init__(self, place: int) -> None:
        self.place = place


@dataclass(frozen=True)
class Parser:
    layout: Layout
    width: int
    numbers: frozenset[int]
    texts: frozenset[int]

    def parse(self, piece: bytes) -> pa.Table:
        """Columns are named by their places."""
        table, delimiter = self._without_blank_rows(piece), self.layout.delimiter
        if b'"' in piece:
            spans_lines = piece.count(b"\n") != table.num_rows
            if spans_lines and has_stray_quote(
                StringIO(piece.decode(errors="replace"), ""), delimiter
            ):
                raise IrregularError
        for place in self.numbers:
            sizes = np.abs(floats(table[str(place)]))
            if (
                np.fmax.reduce(sizes, initial=0) >= EXACT_LIMIT
                and (sizes[np.isfinite(sizes)] >= EXACT_LIMIT).any()
            ):
                raise NotPlainError(place)
        return table

    def _without_blank_rows(self, piece: bytes) -> pa.Table:
        """Arrow takes a row of bare delimiters for data. The search for them is spared where no row can be one."""
        if b'"' in piece and f'{self.layout.delimiter} "'.encode() in piece:
            raise IrregularError  # Arrow does not see a quote after a space
        with suppress(IrregularError):
            table = self._read(piece)
            if any(not table[str(place)].null_count for place in self.numbers):
                return table
        blank = rf'(?m)^(?:[{re.escape(self.layout.delimiter)} \t\x1a]|"")++\r?$'
        return self._read(re.sub(blank.encode(), b"", piece) + b"\n")

    def _read(self, piece: bytes) -> pa.Table:
        names = list(map(str, range(self.width)))
        reading = csv.ReadOptions(column_names=names, use_threads=False, block_size=len(piece))
        parsing = csv.ParseOptions(
            delimiter=self.layout.delimiter, newlines_in_values=b'"' in piece
        )
        try:
            return csv.read_csv(pa.BufferReader(piece), reading, parsing, self._conversion(piece))
        except pa.ArrowInvalid as error:
            failed = re.match(r"In CSV column #(\d+)", str(error))
            if failed and int(failed[1]) in self.numbers:
                raise NotPlainError(int(failed[1])) from None
            raise IrregularError from None

    def _conversion(self, piece: bytes) -> csv.ConvertOptions:
        places = self.numbers | self.texts
        bare_na = self.layout.quotes_text and b"NA" in piece
        return csv.ConvertOptions(
            include_columns=list(map(str, places)),
            column_types={
                str(place): pa.string() if place in self.texts else pa.float64() for place in places
            },
            null_values=sorted(ABSENT),
            strings_can_be_null=bare_na,
            quoted_strings_can_be_null=not bare_na,
            decimal_point=self.layout.sure_mark
            or "\x01",  # with no sure mark, only whole numbers pass
        )
