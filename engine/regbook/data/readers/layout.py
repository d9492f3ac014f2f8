"""How a delimited text file is written: its encoding, delimiter, header and quoting."""

import codecs
import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from regbook.data.numerals import MISSING_WORDS, Mark, decimal_mark
from regbook.data.readers import grid
from regbook.data.readers.grid import HEAD_ROWS, Row, is_filled, is_word, usual_length
from regbook.data.table import Cell, Column, Request, text_of
from regbook.encoding import encoding_of
from regbook.errors import Place, refusal

BLOCK = 1 << 20
DELIMITERS = ",;\t| "
DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
BARE_IN_R = frozenset({"NA", "TRUE", "FALSE", "Inf", "NaN"})  # R writes these without quotes
MARK_CELLS = 4_000  # of a column, searched for a decimal mark
_WORDS = "|".join(map(re.escape, sorted(MISSING_WORDS)))


@dataclass(frozen=True)
class Layout:
    """What the first rows say of a file."""

    request: Request
    encoding: str
    delimiter: str
    header: Row
    names: list[str]  # one for each field of a row
    sample: list[Row]  # the first rows of data
    marks_missing: bool  # a bare NA is missing, and a quoted one is text
    escapes_quotes: bool  # as \", which R's write.table does
    notes: tuple[str, ...]

    @cached_property
    def mark(self) -> Mark | None:
        """The decimal mark, as far as the first rows tell."""
        return self.final_mark({})

    @cached_property
    def _sampled_columns(self) -> list[set[str]]:
        columns = grid.columns_of(self.sample, len(self.names))
        return [set(map(str, cells)) for cells in columns]

    def final_mark(self, columns: Mapping[int, Column]) -> Mark | None:
        """The decimal mark, once the columns at these places are read."""
        used = {place: some_texts(column) for place, column in columns.items() if column.cells}
        every = [used.get(place, cells) for place, cells in enumerate(self._sampled_columns)]
        stated = self.request.source.decimal
        return stated or decimal_mark(every, list(used.values()), self.delimiter)

    def rows_below_header(self, lines: Iterable[str]) -> Iterator[Row]:
        """Where the file marks missing cells, a quoted NA comes padded, unlike a bare one."""
        if self.escapes_quotes:
            lines = (line.replace('\\"', '""') for line in lines)
        if self.marks_missing:
            quoted_word = _field(f'"({_WORDS})"', self.delimiter)
            lines = (quoted_word.sub(r'"\1 "', line) for line in lines)
        for row in split_rows(lines, self.delimiter, self.request.file):
            if row.number > self.header.number:
                yield row


def some_texts(column: Column) -> list[str]:
    """Enough of a column's cells to tell its decimal mark."""
    cells = islice(column.cells or (), MARK_CELLS)
    return [cell.strip() for cell in cells if isinstance(cell, str)]


def split_rows(
    lines: Iterable[str], delimiter: str, file: str, *, strict: bool = True
) -> Iterator[Row]:
    """The rows that hold something. With `strict`, a quote that is never closed is refused."""
    csv.field_size_limit(max(csv.field_size_limit(), 16 * BLOCK))
    has_ended = False
    spanned: list[str] = []  # the lines of the row that is being read

    def watched() -> Iterator[str]:
        nonlocal has_ended
        for text in lines:
            spanned.append(text)
            yield text
        has_ended = True

    line = 1
    reader = csv.reader(watched(), delimiter=delimiter, skipinitialspace=True)
    for number, cells in enumerate(reader, 1):
        if strict and (has_ended or (len(spanned) > 1 and has_stray_quote(spanned, delimiter))):
            cause = "A quote opens here and is never closed."
            raise refusal(cause, "Close it, or remove it.", Place(file, line))
        if any(map(is_filled, cells)):
            yield Row(number, line, cells)
        line += len(spanned)
        spanned.clear()


def has_stray_quote(lines: Iterable[str], delimiter: str) -> bool:
    """A stray quote swallows the rows up to the next, which then closes it in mid-cell."""
    try:
        deque(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), maxlen=0)
    except csv.Error:
        return True
    return False


def find_layout(path: Path, request: Request) -> Layout:
    """Reads the start of a file, with each delimiter that it could have."""
    encoding = _encoding(path, request.source.encoding)
    with path.open(encoding=encoding, newline="") as text:
        head = text.read(BLOCK) + text.readline(16 * BLOCK)
    if "\0" in head:
        cause = f"'{request.file}' is not plain text."
        raise refusal(cause, "Give it its format's extension, or set `encoding`.")
    escapes_quotes = _escapes_quotes(head)
    if escapes_quotes:
        head = head.replace('\\"', '""')

    delimiter, above, header, sample = _best_split(head, request)
    names = grid.header_names(header, request)
    notes = grid.title_notes(above, header, request.file)
    quotes_text = _quotes_text(head, header, sample)
    if _has_row_names(header, sample) and (quotes_text or delimiter in " \t"):
        names = ["", *names]
        notes.append(f"The first column of {request.file} has no heading, so it names the rows.")
    marks_missing = _marks_missing(head, delimiter, sample, quotes_text)
    return Layout(
        request,
        encoding,
        delimiter,
        header,
        names,
        sample,
        marks_missing,
        escapes_quotes,
        tuple(notes),
    )


class _Split(NamedTuple):
    """The start of a file, as one delimiter splits it."""

    delimiter: str
    above: list[Row]
    header: Row
    sample: list[Row]

    def is_regular(self) -> bool:
        """Whether there are several columns, and most rows are as wide as the header."""
        width = len(self.header.names)
        if width > 1 or self.delimiter in " \t":
            width += _has_row_names(self.header, self.sample)
        regular = sum(
            len(row.cells) == width or len(row.names) <= width < len(row.cells)
            for row in self.sample
        )
        return width > 1 and regular + 1 >= 0.8 * (len(self.sample) + 1)


def _best_split(head: str, request: Request) -> _Split:
    """The split that finds most wanted names, then is regular, starts first, and is widest.

    With decimal commas between semicolons, commas too give regular rows, but only below the header.
    """
    count = HEAD_ROWS + (request.source.header_row or 0)
    ranked: list[tuple[tuple[int, ...], _Split]] = []
    fits = False
    for delimiter in _delimiters(head, request.source.delimiter):
        # Spaces also stand inside cells, so they come last and count only if nothing else fits.
        is_last_resort = delimiter == " " and bool(ranked)
        if is_last_resort and fits:
            break
        every = split_rows(StringIO(head, ""), delimiter, request.file, strict=False)
        rows = list(islice(grid.not_skipped(every, request), count))
        place = grid.find_header(rows, request)
        if place is None:
            continue
        split = _Split(delimiter, rows[:place], rows[place], rows[place + 1 :])
        is_regular = split.is_regular()
        names = split.header.names
        found = request.found_among(names)
        if is_regular or not is_last_resort or found > 1:
            ranked.append(((found, is_regular, -len(split.above), len(names)), split))
        fits |= is_regular and bool(found or not split.above)
    if not ranked:
        raise grid.no_header(request)
    return max(ranked, key=lambda pair: pair[0])[1]


def _delimiters(head: str, written: str | None) -> Sequence[str]:
    """The one that the spec or Excel's `sep=;` line states, or else all that occur."""
    if written is None:
        declared = re.match(r'"?sep=(.)"?\s*\n', head)
        return declared[1] if declared else [one for one in DELIMITERS if one == "," or one in head]
    delimiter = DELIMITER_NAMES.get(written.lower(), written)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        cause = f"`delimiter` is '{written}', which is not one character."
        raise refusal(cause, 'Write it like ";", or tab.')
    return delimiter


def _escapes_quotes(head: str) -> bool:
    """Whether quotes inside cells follow a backslash. A cell may also just end in one."""
    quoted_header = re.match(r'"[^"\n]*"([ \t,;|])"', head)
    if not quoted_header or '\\"' not in head:
        return False
    return has_stray_quote(StringIO(head, ""), quoted_header[1])


def _has_row_names(header: Row, sample: list[Row]) -> bool:
    """R's write.table gives its first column, which names each row, no heading."""
    if usual_length(sample) != len(header.cells) + 1:
        return False
    are_distinct = len({row.cells[0] for row in sample}) == len(sample)
    return are_distinct and any(is_filled(row.cells[-1]) for row in sample)


def _quotes_text(head: str, header: Row, sample: list[Row]) -> bool:
    """Whether every word is quoted, as R does it."""
    cells = {str(cell) for row in (header, *sample[:20]) for cell in row.cells[:50]} - BARE_IN_R
    words = [cell for cell in cells if cell[:1].isalpha() and '"' not in cell]
    return '"' in head and all(f'"{word}"' in head for word in words)


def _marks_missing(head: str, delimiter: str, sample: list[Row], quotes_text: bool) -> bool:
    """Quotes tell NA from a missing cell, unless the file quotes every cell, numbers included."""
    if not quotes_text and not ('"' in head and _field(f'"({_WORDS})"', delimiter).search(head)):
        return False
    first_cells: list[Cell] = [cell for row in sample[:20] for cell in row.cells[:50]]
    bare = [cell for cell in first_cells if is_filled(cell) and not is_word(cell)]
    quotes_all = quotes_text and all(f'"{text_of(cell)}"' in head for cell in bare)
    return not quotes_all or _field("N(?:A|ULL)", delimiter).search(head) is not None


def _field(pattern: str, delimiter: str) -> re.Pattern[str]:
    """Matches a whole field. The pattern starts with a plain character."""
    inside = rf"[^{re.escape(delimiter)}\r\n]"
    # Looking behind only after the first character lets the search skip ahead to it.
    return re.compile(rf"{pattern[0]}(?<!{inside}.){pattern[1:]}(?!{inside})")


def _encoding(path: Path, named: str | None) -> str:
    try:
        "".encode(named or "ascii")  # refuses codecs that are no text encodings
        encoding = codecs.lookup(named or encoding_of(_first_block_beyond_ascii(path))).name
    except LookupError:
        remedy = "Common ones are utf-8, cp1252 and utf-16."
        raise refusal(f"There is no encoding '{named}'.", remedy) from None
    return "utf-8-sig" if encoding == "utf-8" else encoding


def _first_block_beyond_ascii(path: Path) -> bytes:
    """Only such a block says anything about the encoding, wherever in the file it is."""
    with path.open("rb") as file:
        while block := file.read(BLOCK):
            if not block.isascii():
                is_whole = block[-1:].isascii()  # else it may end in half a character
                return block if is_whole else block + file.readline(BLOCK)
    return b""
