"""How a delimited text file is written: its encoding, delimiter, header and decimal mark."""

import codecs
import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import StringIO
from itertools import islice
from pathlib import Path

from regbook.data.numerals import Mark, evident_marks
from regbook.data.readers.grid import (
    HEAD_ROWS,
    Row,
    find_header,
    header_names,
    header_notes,
    is_filled,
    matches,
    no_header,
    usual_length,
)
from regbook.data.table import Request
from regbook.encoding import encoding_of
from regbook.errors import Place, RegbookError, refusal

BLOCK = 1 << 20
DELIMITERS = ",;\t|"
DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
BARE_IN_R = frozenset(
    {"NA", "TRUE", "FALSE", "Inf", "NaN"}
)  # the words that R writes without quotes
MARK_CELLS = 4_000  # searched for a decimal mark


@dataclass(frozen=True)
class Layout:
    file: str  # as the spec names it
    encoding: str
    delimiter: str
    header: Row
    names: list[str]  # one for each field of a row
    sample: list[Row]  # the first rows below the header
    mark: Mark | None  # as those rows prove it
    quotes_text: bool  # as R does, which leaves a missing value as a bare NA
    notes: tuple[str, ...]

    @property
    def sure_mark(self) -> Mark | None:
        """Between commas, a point is the decimal mark unless cells prove otherwise."""
        return self.mark or ("." if self.delimiter == "," else None)

    def rows(self, path: Path) -> Iterator[Row]:
        """Where text is quoted, a quoted NA comes padded, which tells it from a bare one."""
        edge = rf"[^{re.escape(self.delimiter)}\r\n]"
        quoted = re.compile(rf'"NA"(?<!{edge}"NA")(?!{edge})')
        with path.open(encoding=self.encoding, newline="") as file:
            lines = (quoted.sub('"NA "', line) for line in file) if self.quotes_text else file
            yield from split_rows(lines, self.delimiter, self.file)


def split_rows(
    lines: Iterable[str], delimiter: str, file: str, *, strict: bool = True
) -> Iterator[Row]:
    """The rows that hold something, each with the line that it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), 16 * BLOCK))
    ended = False
    spanned: list[str] = []

    def watched() -> Iterator[str]:
        nonlocal ended
        for text in lines:
            spanned.append(text)
            yield text
        ended = True

    reader = csv.reader(watched(), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for cells in reader:
        if strict and (ended or (len(spanned) > 1 and has_stray_quote(spanned, delimiter))):
            raise refusal(
                "A quote opens here and is never closed.",
                "Close it, or remove it.",
                Place(file, line),
            )
        if any(map(is_filled, cells)):
            yield Row(line, cells)
        line += len(spanned)
        spanned.clear()


def has_stray_quote(lines: Iterable[str], delimiter: str) -> bool:
    """A cell that starts with a stray quote swallows the rows up to the next, which then closes it in mid-cell."""
    try:
        deque(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), maxlen=0)
    except csv.Error:
        return True
    return False


def find_layout(path: Path, request: Request) -> Layout:
    source, file = request.source, request.source.file or path.name
    encoding = _encoding(path, source.encoding)
    with path.open(encoding=encoding, newline="") as text:
        head = text.read(BLOCK) + text.readline(16 * BLOCK)
    if "\0" in head:
        raise refusal(
            f"'{file}' is not plain text.", "Give it its format's extension, or set `encoding`."
        )
    declared = re.match(r'"?sep=(.)"?\s*\n', head)
    delimiters = (
        _delimiter(source.delimiter)
        or (declared and declared[1])
        or [one for one in DELIMITERS if one in head]
        or ", "
    )
    count = HEAD_ROWS + (source.header_row or 0)
    splits = {
        one: list(islice(split_rows(StringIO(head, ""), one, file, strict=False), count))
        for one in delimiters
    }
    headers = {
        one: find_header(rows, request.wanted, source.header_row) for one, rows in splits.items()
    }
    found = {one: splits[one][header:] for one, header in headers.items() if header is not None}
    if not found:
        raise no_header(file, source.header_row)
    delimiter = max(found, key=lambda one: _fit(found[one], request))
    header, *sample = found[delimiter]
    names = header_names(header, request.wanted)
    quotes_text = _quotes_text(head, header, sample)
    if quotes_text and _has_row_names(header, sample):
        names = ["", *names]
    notes = header_notes(splits[delimiter], headers[delimiter] or 0, file)
    return Layout(
        file,
        encoding,
        delimiter,
        header,
        names,
        sample,
        source.decimal or _mark(sample),
        quotes_text,
        notes,
    )


def _fit(rows: list[Row], request: Request) -> tuple[int, bool, int]:
    width = len(rows[0].names)
    regular = sum(len(row.names) <= width <= len(row.cells) for row in rows) >= 0.8 * len(rows)
    return matches(rows[0], request.wanted), regular and width > 1, width


def _quotes_text(head: str, header: Row, sample: list[Row]) -> bool:
    cells = {str(cell) for row in (header, *sample[:20]) for cell in row.cells[:50]} - BARE_IN_R
    return (
        all(f'"{cell}"' in head for cell in cells if cell[:1].isalpha() and '"' not in cell)
        and '"' in head
    )


def _has_row_names(header: Row, sample: list[Row]) -> bool:
    """R's write.table numbers the rows in a first column that has no header."""
    numbered = all(str(row.cells[0]).isdigit() for row in sample) and any(
        is_filled(row.cells[-1]) for row in sample
    )
    return numbered and usual_length(sample) == len(header.cells) + 1


def _mark(sample: list[Row]) -> Mark | None:
    cells = islice((str(cell).strip() for row in sample for cell in row.cells), MARK_CELLS)
    marks = evident_marks(set(cells))
    return marks.pop() if len(marks) == 1 else None


def _delimiter(written: str | None) -> str | None:
    delimiter = written and DELIMITER_NAMES.get(written.lower(), written)
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise refusal(
            f"`delimiter` is '{written}', which is not one character.", 'Write it like ";", or tab.'
        )
    return delimiter


def _encoding(path: Path, named: str | None) -> str:
    try:
        "".encode(named or "ascii")
        encoding = codecs.lookup(named or encoding_of(_first_block_beyond_ascii(path))).name
    except LookupError:
        raise refusal(
            f"There is no encoding '{named}'.", "Common ones are utf-8, cp1252 and utf-16."
        ) from None
    return "utf-8-sig" if encoding == "utf-8" else encoding


def _first_block_beyond_ascii(path: Path) -> bytes:
    """Only such a block says anything about the encoding, wherever in the file it is."""
    with path.open("rb") as file:
        block = next(
            (block for block in iter(lambda: file.read(BLOCK), b"") if not block.isascii()), b""
        )
        return (
            block if block[-1:].isascii() else block + file.readline(BLOCK)
        )  # never half a character


def undecodable(file: str, error: UnicodeError) -> RegbookError:
    cause = f"'{file}' is not written in {getattr(error, 'encoding', 'that encoding')} throughout."
    return refusal(
        cause, "Set `encoding` under `data` (such as cp1250 or shift_jis), or save it as UTF-8."
    )
