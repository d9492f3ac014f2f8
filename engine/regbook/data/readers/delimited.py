"""CSV and other delimited text.

Arrow parses a large file. Python's `csv` parses a small one, which is done before Arrow could be
imported, and an irregular one, since it can name the line at fault. Both give the same table.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

from regbook.data.numerals import MISSING_WORDS, plain_numbers
from regbook.data.readers.grid import Body, Row, is_filled, usual_length
from regbook.data.readers.layout import Layout, find_layout
from regbook.data.readers.observations import Gathered, check_head
from regbook.data.table import Column, Request, Table, column_of_cells
from regbook.errors import Place, counted, refusal

LARGE_BYTES = 1 << 20


def read(path: Path, request: Request) -> Table:
    """The wanted columns of a text file."""
    try:
        layout = find_layout(path, request)
        check_head(layout.header, layout.names, layout.sample, request)
        if path.stat().st_size > LARGE_BYTES:
            from regbook.data.readers.large_delimited import read_regular

            if table := read_regular(path, layout):
                return table
        return _read_rows(path, layout)
    except UnicodeError as error:
        encoding = getattr(error, "encoding", "that encoding")
        cause = f"'{request.file}' is not written in {encoding} throughout."
        remedy = "Set `encoding` under `data` (such as cp1250 or shift_jis), or save it as UTF-8."
        raise refusal(cause, remedy) from None


def _read_rows(path: Path, layout: Layout) -> Table:
    request = layout.request
    widest = max(usual_length(layout.sample), len(layout.header.cells))
    with path.open(encoding=layout.encoding, newline="") as lines:
        body = Body(layout.rows_below_header(lines), layout.header, request)
        gathered = Gathered(body, layout.names, partial(_refuse_ragged, layout, widest))
    verbatim = request.as_written(gathered.places)
    columns = {}
    for name, cells in gathered.cells.items():
        columns[name] = _column(cast(list[str], cells), layout, name in verbatim)
    table = Table(
        request.file,
        layout.names,
        len(gathered.lines),
        columns,
        layout.final_mark({place: columns[name] for name, place in gathered.places.items()}),
        line=gathered.lines.__getitem__,
        notes=(*layout.notes, *body.tail.notes),
    )
    gathered.check_totals(table)
    return table


def _column(cells: Sequence[str], layout: Layout, verbatim: bool) -> Column:
    if not verbatim and (values := plain_numbers(cells, layout.mark)) is not None:
        return Column(values)
    if layout.marks_missing:
        cells = ["" if cell in MISSING_WORDS else cell for cell in cells]
    return replace(column_of_cells(cells), marks_missing=layout.marks_missing)


def _refuse_ragged(layout: Layout, widest: int, row: Row) -> None:
    """A field too many or too few may have shifted the others. Only trailing delimiters pass."""
    width, count = len(layout.names), len(row.cells)
    if count == width or (width < count <= widest and not any(map(is_filled, row.cells[width:]))):
        return
    raise refusal(
        f"This row has {counted(count, 'field')}, "
        f"and the header on line {layout.header.line} has {width}.",
        "Give it an empty field for each missing value, and quote any cell with a "
        f"{layout.delimiter!r}. If it is no observation, add {row.number} to `data.skip_rows`. "
        "If the header or the delimiter is another, set `header_row` or `delimiter` under `data`.",
        Place(layout.request.file, row.line),
    )
