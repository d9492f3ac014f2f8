"""Large delimited files: Arrow parses pieces on several threads, and numbers go straight into their final arrays."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from io import StringIO
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from regbook.arrays import Floats
from regbook.data.numerals import plain
from regbook.data.readers.arrow import floats, text_column
from regbook.data.readers.grid import TAIL_ROWS, body_end, footnote_notes, total_label, usual_length
from regbook.data.readers.layout import Layout, split_rows
from regbook.data.readers.piece_parser import ABSENT, NotPlainError, Parser
from regbook.data.readers.pieces import IrregularError, pieces
from regbook.data.table import Column, Request, Table, positions

MOST_THREADS = 8


def read_regular(path: Path, layout: Layout, request: Request) -> Table:
    """Raises IrregularError for ragged rows, odd quoting and the like."""
    wanted = positions(layout.names, request.wanted)
    width = usual_length(layout.sample)
    if not wanted and request.wanted:
        return Table(layout.names, 0, {})  # the spec is about to be refused for its names
    if (
        not wanted
        or width < len(layout.names)
        or layout.delimiter == " "
        or not layout.delimiter.isascii()
    ):
        raise IrregularError
    numbers = frozenset(
        place
        for name, place in wanted.items()
        if name not in request.verbatim and _numeric(layout, place)
    )
    spare = range(len(layout.names), width)  # after a trailing delimiter
    notes: list[str] = []
    columns = _read_typed(
        path, Parser(layout, width, numbers, frozenset({*wanted.values(), *spare}) - numbers), notes
    )
    named = {name: columns[place] for name, place in wanted.items()}
    repeats_header = all(
        layout.names[place] in (columns[place].cells or ()) for place in wanted.values()
    )
    if repeats_header or any(
        str(cell).strip() for place in spare for cell in columns[place].cells or ()
    ):
        raise IrregularError

    def line(row: int) -> int:
        return next(
            islice(
                (one.line for one in layout.rows(path) if one.line > layout.header.line), row, None
            )
        )

    return Table(
        layout.names,
        next(iter(named.values())).values.size,
        named,
        line=line,
        notes=(*layout.notes, *notes),
    )


def _numeric(layout: Layout, place: int) -> bool:
    """Whether the first rows are plain numbers. Only a guess: Arrow refuses any later cell that is not one."""
    cells = {
        str(row.cells[place]).strip() for row in layout.sample[:40] if place < len(row.cells)
    } - ABSENT
    mark = layout.sure_mark or "."
    return all(plain(cell, mark) == cell.replace(mark, ".") for cell in cells)


def _read_typed(path: Path, parser: Parser, notes: list[str]) -> dict[int, Column]:
    while True:
        try:
            return _gathered(
                _parsed(_data_pieces(path, parser.layout, notes), parser),
                parser,
                path.stat().st_size,
            )
        except NotPlainError as error:
            parser = replace(
                parser, numbers=parser.numbers - {error.place}, texts=parser.texts | {error.place}
            )


def _data_pieces(path: Path, layout: Layout, notes: list[str]) -> Iterator[bytes]:
    """Without the lines above and below the data. Footnotes leave a note."""
    remaining = pieces(path, layout.encoding)
    *above, first = re.split(rb"\r\n|\r|\n", next(remaining), maxsplit=layout.sample[0].line - 1)
    if len(above) < layout.sample[0].line - 1:
        raise IrregularError
    held = deque([first])
    for piece in remaining:
        held.append(piece)
        if len(held) > 2:  # the last piece may be a single line
            yield held.popleft()
    yield from filter(None, [_without_footnotes(b"".join(held), layout, notes)])


def _without_footnotes(piece: bytes, layout: Layout, notes: list[str]) -> bytes:
    lines = piece[-(1 << 20) :].splitlines(keepends=True)[-4 * TAIL_ROWS :]
    while sum(line.count(b'"') for line in lines) % 2:  # they start inside a quoted cell
        del lines[0]
    text = b"".join(lines).decode(errors="replace")
    rows = list(split_rows(StringIO(text, ""), layout.delimiter, layout.file, strict=False))
    end = body_end(rows, len(layout.names))
    if rows and total_label(rows[end - 1]):
        raise IrregularError
    notes[:] = footnote_notes(rows[end:], layout.file)
    return piece if end == len(rows) else piece[: -sum(map(len, lines[rows[end].line - 1 :]))]


def _parsed(data: Iterable[bytes], parser: Parser) -> Iterator[tuple[pa.Table, int]]:
    """Each piece's rows and bytes, in order. Few pieces are held at once."""
    threads = min(pa.cpu_count(), MOST_THREADS)
    pending: deque[tuple[Future[pa.Table], int]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for piece in data:
            pending.append((pool.submit(parser.parse, piece), len(piece)))
            if len(pending) > threads + 1:
                future, size = pending.popleft()
                yield future.result(), size
        yield from ((future.result(), size) for future, size in pending)


def _gathered(
    tables: Iterable[tuple[pa.Table, int]], parser: Parser, file_size: int
) -> dict[int, Column]:
    numbers = {place: np.empty(0) for place in parser.numbers}
    texts: Mapping[int, list[pa.Array]] = {place: [] for place in parser.texts}
    rows = done = 0
    for table, size in tables:
        end, done = rows + table.num_rows, done + size
        for place, values in numbers.items():
            if end > values.size:
                values = numbers[place] = _grown(
                    values[:rows], int(1.2 * end * max(1, file_size / done))
                )
            values[rows:end] = floats(table[str(place)])
        for place, chunks in texts.items():
            chunks.extend(table[str(place)].chunks)
        rows = end
    columns = {
        place: text_column(pa.chunked_array(chunks, pa.string())) for place, chunks in texts.items()
    }
    return columns | {place: Column(values[:rows]) for place, values in numbers.items()}


def _grown(values: Floats, size: int) -> Floats:
    """Room that is never written costs no memory."""
    grown = np.empty(size)
    grown[: values.size] = values
    return grown
