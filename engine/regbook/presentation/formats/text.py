"""Plain text for terminals, logs and e-mail."""

from collections.abc import Sequence
from itertools import zip_longest

from regbook.presentation.escaping import to_plain
from regbook.presentation.formats import layout
from regbook.presentation.formats.alignment import Alignment, alignments, column_cells
from regbook.presentation.formats.layout import marked
from regbook.presentation.formats.measuring import characters, wrap
from regbook.presentation.settings import Settings
from regbook.presentation.tables.table import Cell, Heading, Table

GAP = 2
ROOMY = 80  # characters: a wider table is set more tightly


def write(table: Table, settings: Settings) -> str:
    return to_text(table)


def to_text(table: Table, width: int = 120) -> str:
    """Columns that do not fit in `width` characters continue in further blocks."""
    longest = max(
        (characters(row.label) + 2 * row.indent for row in table.rows if row.cells), default=0
    )
    stub = min(longest, max(16, width // 3))
    narrowest = min(_widths(table, _alignments(table)))
    for most in range(max(1, min(table.width, (width - stub) // (narrowest + GAP))), 0, -1):
        blocks = layout.column_blocks(table, most)
        if (
            used := max(stub + GAP + _room(_widths(block, _alignments(block))) for block in blocks)
        ) <= width:
            break
    used = min(width, max(used, 72))
    lines = wrap(to_plain(table.title), used, characters)
    for index, block in enumerate(blocks):
        lines += [""] * bool(index) + _block(block, stub)
    lines += [
        line
        for note in layout.plain_notes(table)
        for line in wrap(to_plain(note), used, characters)
    ]
    return "".join(line.rstrip() + "\n" for line in lines)


def _room(widths: Sequence[int]) -> int:
    return sum(widths) + GAP * (len(widths) - 1)


def _alignments(table: Table) -> list[Alignment]:
    return alignments(table, ROOMY, characters)


def _widths(table: Table, columns: Sequence[Alignment]) -> list[int]:
    widths = [max(7, int(column.width) + _marks(table, at)) for at, column in enumerate(columns)]
    for headings in reversed(table.headers):
        for heading, start, stop in layout.spans(headings):
            needed = max(map(characters, wrap(marked(heading.text, heading.mark), 12, characters)))
            widths[start] += max(0, needed - _room(widths[start:stop]))
    return widths


def _marks(table: Table, column: int) -> int:
    return 4 * any(cell.mark and cell.value is not None for cell in column_cells(table, column))


def _centred(text: str, width: int) -> str:
    spare = width - characters(text)
    return " " * (spare // 2) + to_plain(text) + " " * (spare - spare // 2)


def _block(table: Table, stub: int) -> list[str]:
    columns = _alignments(table)
    widths = _widths(table, columns)
    whole = stub + GAP + _room(widths)

    def shown(cell: Cell, column: int) -> str:
        padding = columns[column].padding(cell)
        shift = len(padding.before) - len(padding.after)
        text = marked(to_plain(cell.text) + cell.stars, cell.mark)
        spare = widths[column] - characters(text)
        before = max(0, (spare + shift) // 2)
        return " " * before + text + " " * (spare - before)

    lines = [
        "━" * whole,
        *(line for headings in table.headers for line in _header(headings, widths, stub)),
    ]
    for panel in table.panels:
        lines += [
            "─" * whole,
            *(map(to_plain, wrap(panel.title, whole, characters)) if panel.title else ()),
        ]
        for row in panel.rows:
            room = (stub if row.cells else whole) - 2 * row.indent
            numbers = (
                [shown(cell, at) for at, cell in enumerate(cells)]
                for cells in (row.cells, row.below)
                if cells
            )
            for label, cells in zip_longest(wrap(row.label, room, characters), numbers):
                text = (
                    "  " * row.indent
                    + to_plain(label or "")
                    + " " * (room - characters(label or ""))
                )
                lines.append((" " * GAP).join([text, *(cells or ())]))
    return [*lines, "━" * whole]


def _header(headings: Sequence[Heading], widths: Sequence[int], stub: int) -> list[str]:
    rooms = [_room(widths[start:stop]) for _, start, stop in layout.spans(headings)]
    stacks = [
        wrap(marked(h.text, h.mark), room, characters)[::-1]
        for h, room in zip(headings, rooms, strict=True)
    ]
    lines = [list(map(_centred, texts, rooms)) for texts in zip_longest(*stacks, fillvalue="")][
        ::-1
    ]
    if any(heading.ruled for heading in headings):
        lines.append(
            [
                ("─" if heading.ruled else " ") * room
                for heading, room in zip(headings, rooms, strict=True)
            ]
        )
    return [(" " * GAP).join([" " * stub, *line]) for line in lines]
