"""CSV and TSV files, row by row. A large and regular one goes to Arrow, with the same result."""

import re
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from regbook.data.numerals import EXACT_LIMIT, Mark, evident_marks
from regbook.data.readers.grid import Row, body, is_filled, usual_length
from regbook.data.readers.layout import MARK_CELLS, Layout, find_layout, undecodable
from regbook.data.readers.pieces import IrregularError
from regbook.data.table import Cell, Column, Request, Table, column_of_cells, positions
from regbook.errors import Place, counted, refusal

LARGE_BYTES = 2 << 20  # below this, importing Arrow costs more than it saves


def read(path: Path, request: Request) -> Table:
    try:
        layout = find_layout(path, request)
        table = _read_large(path, layout, request) or _read_rows(path, layout, request)
    except UnicodeError as error:
        raise undecodable(request.source.file or path.name, error) from None
    return replace(table, mark=request.source.decimal or _mark(layout, table.columns))


def _read_large(path: Path, layout: Layout, request: Request) -> Table | None:
    if path.stat().st_size <= LARGE_BYTES:
        return None
    from regbook.data.readers.large_delimited import read_regular

    try:
        return read_regular(path, layout, request)
    except IrregularError:
        return None


def _read_rows(path: Path, layout: Layout, request: Request) -> Table:
    places = positions(layout.names, request.wanted)
    below = (row for row in layout.rows(path) if row.line > layout.header.line)
    notes, lines, cells = list(layout.notes), array("q"), []
    widest = max(usual_length(layout.sample), len(layout.header.cells))
    for row in body(below, layout.header, layout.file, notes):
        if len(row.cells) != len(layout.names):
            _refuse_ragged(row, layout, widest)
        lines.append(row.line)
        cells.extend([row.cells[place] for place in places.values()])
    columns = {}
    for start, name in enumerate(places):
        own = cells[start :: len(places)]
        if layout.quotes_text:
            own = ["" if cell == "NA" else cell for cell in own]
        columns[name] = (
            None if name in request.verbatim else _plain_numbers(own, layout)
        ) or column_of_cells(own)
    return Table(layout.names, len(lines), columns, line=lines.__getitem__, notes=tuple(notes))


def _refuse_ragged(row: Row, layout: Layout, widest: int) -> None:
    """A field too many or too few may have shifted the others, so only the file's own trailing delimiters pass."""
    width, count = len(layout.names), len(row.cells)
    if not width <= count <= widest or any(map(is_filled, row.cells[width:])):
        cause = f"This row has {counted(count, 'field')}, and the header on line {layout.header.line} has {width}."
        remedy = f"Give it an empty field for each missing value, and quote any cell with a {layout.delimiter!r}."
        other = "If the header or the delimiter is another, set `header_row` or `delimiter` under `data`."
        raise refusal(cause, f"{remedy} {other}", Place(layout.file, row.line))


def _plain_numbers(cells: Sequence[Cell], layout: Layout) -> Column | None:
    """The usual column, without a look at each cell."""
    joined = "".join(map(str, cells))
    if re.search(r"[^-+\d.eE]", joined, re.ASCII) or ("." in joined and layout.sure_mark != "."):
        return None
    try:
        values = np.array([float(cell or "nan") for cell in cells])
    except ValueError:
        return None
    return None if (np.abs(values) >= EXACT_LIMIT).any() else Column(values)


def _mark(layout: Layout, columns: Mapping[str, Column]) -> Mark | None:
    """The mark for cells such as `1,234`, which prove none themselves."""
    cells = (
        str(cell).strip()
        for column in columns.values()
        for cell in islice(column.cells or (), MARK_CELLS)
    )
    marks = evident_marks(cells) | ({layout.mark} if layout.mark else set())
    if not marks and layout.delimiter == ",":
        return "."
    return marks.pop() if len(marks) == 1 else None
