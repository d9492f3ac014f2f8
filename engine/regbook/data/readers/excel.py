"""Excel and OpenDocument workbooks."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from python_calamine import CalamineWorkbook, SheetTypeEnum

from regbook.data.numerals import evident_marks
from regbook.data.readers import grid
from regbook.data.readers.grid import HEAD_ROWS, Row
from regbook.data.table import Cell, Column, Request, Table, cell_of, column_of_cells, positions
from regbook.errors import did_you_mean, listing, refusal


def read(path: Path, request: Request) -> Table:
    source, file = request.source, request.source.file or path.name
    with CalamineWorkbook.from_path(path) as workbook:
        sheet, rows = _chosen_sheet(workbook, request, file)
        several = len(workbook.sheet_names) > 1
    header = grid.find_header(rows, request.wanted, source.header_row)
    if header is None:
        raise grid.no_header(file, source.header_row)
    names = grid.header_names(rows[header], request.wanted)
    notes = list(grid.header_notes(rows, header, file))
    data = list(grid.body(rows[header + 1 :], rows[header], file, notes))
    places = positions(names, request.wanted)
    columns = {name: _column([row.cells[place] for row in data]) for name, place in places.items()}
    texts = (cell for column in columns.values() for cell in islice(column.cells or (), HEAD_ROWS))
    marks = evident_marks(text.strip() for text in texts if isinstance(text, str))
    mark = source.decimal or (marks.pop() if len(marks) == 1 else None)
    lines = [row.line for row in data]
    return Table(
        names, len(data), columns, mark, lines.__getitem__, tuple(notes), sheet if several else None
    )


def _chosen_sheet(workbook: CalamineWorkbook, request: Request, file: str) -> tuple[str, list[Row]]:
    """The named sheet, or else the only one that has the wanted columns."""
    names = [
        sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet
    ]
    if (named := request.source.sheet) is not None:
        if named not in names:
            raise refusal(f"'{file}' has no sheet '{named}'.", did_you_mean(named, names))
        return named, _rows(workbook, named)
    sheets = {name: rows for name in names if (rows := _rows(workbook, name))}
    found = {
        name: max(grid.matches(row, request.wanted) for row in rows[:HEAD_ROWS])
        for name, rows in sheets.items()
    }
    best = [name for name in sheets if found[name] == max(found.values())]
    if len(best) > 1 and request.wanted is not None:
        raise refusal(
            f"'{file}' has several sheets that may hold the data: {listing(best)}.",
            "Name one in `data.sheet`.",
        )
    return max(
        ((name, sheets[name]) for name in best), key=lambda pair: len(pair[1]), default=("", [])
    )


def _rows(workbook: CalamineWorkbook, sheet: str) -> list[Row]:
    """A cell that is merged down a column holds for each of its rows."""
    content = workbook.get_sheet_by_name(
        sheet, load_merged_cells=not str(workbook.path).lower().endswith(".ods")
    )
    lines = content.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in content.merged_cell_ranges or ():
        for cells in lines[top + 1 : bottom + 1] if left == right else ():
            cells[left : left + 1] = lines[top][left : left + 1]
    rows = (Row(line, list(map(cell_of, cells))) for line, cells in enumerate(lines, 1))
    return [row for row in rows if any(map(grid.is_filled, row.cells))]


def _column(cells: Sequence[Cell]) -> Column:
    if all(not isinstance(cell, str) or not cell for cell in cells):
        return Column(np.array([np.nan if cell == "" else cell for cell in cells], np.float64))
    return column_of_cells(cells)
