"""Plain text for terminals, logs and e-mail."""

import math
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from regbook.presentation.escaping import to_plain
from regbook.presentation.formats import layout
from regbook.presentation.formats.widths import alignments, characters, column_cells, wrap
from regbook.presentation.settings import Settings
from regbook.presentation.tables.table import Cell, Heading, Row, Table

# Widths, in characters.
GAP = 2
INDENT = 2
ROOMY = 80  # a wider table is set more tightly
NARROWEST_COLUMN = 7
HEADING_LINE = 14  # a longer heading over one column is wrapped
NARROWEST_NOTES = 72


def write(table: Table, settings: Settings) -> str:
    """The table at the width of a wide terminal."""
    return to_text(table)


def to_text(table: Table, width: int = 120) -> str:
    """Columns that do not fit in `width` characters continue in further blocks."""
    blocks = _blocks(table, width)
    used = max(block.width for block in blocks)
    prose_width = min(width, max(used, NARROWEST_NOTES))
    lines = [f"Table {table.number}"] if table.style.number_above else []
    lines += wrap(to_plain(table.title), prose_width, characters)
    for block in blocks:
        if block is not blocks[0]:
            lines.append("")
        lines += block.lines()
    for note in layout.plain_notes(table):
        lines += wrap(to_plain(note), prose_width, characters)
    return "".join(line.rstrip() + "\n" for line in lines)


def _blocks(table: Table, width: int) -> list["_Block"]:
    """The fewest blocks of columns that each fit. Long labels are wrapped to save a block."""
    labels = [characters(row.label) + INDENT * row.indent for row in table.rows if row.cells]
    longest = max([0, *labels, *map(characters, layout.stubs(table))])
    whole = _Block(table, longest)
    room_for_labels = max(16, width // 3, width - (whole.width - longest))
    label_width = min(longest, room_for_labels, max(16, width // 2))
    fewest = math.ceil((whole.width - longest) / max(1, width - label_width))
    for count in range(min(fewest, table.width), table.width + 1):
        parts = layout.column_blocks(table, math.ceil(table.width / count))
        blocks = [_Block(part, label_width) for part in parts]
        if all(block.width <= width for block in blocks):
            break
    return blocks


class _Block:
    """Some of a table's columns, beside its labels."""

    def __init__(self, table: Table, label_width: int) -> None:
        self.table = table
        self.label_width = label_width
        self.columns = alignments(table, ROOMY, characters)
        widths = []
        for column, cells in zip(self.columns, column_cells(table), strict=True):
            marks = [len(layout.marked(" ", cell.mark)) for cell in cells if cell.aligned]
            texts = [characters(_text(cell)) for cell in cells]
            widths.append(max(NARROWEST_COLUMN, column.width + max(marks, default=1) - 1, *texts))
        widened = layout.widened_for_headings(table, widths, GAP, HEADING_LINE, characters)
        self.widths = [math.ceil(width) for width in widened]
        self.width = label_width + GAP + self._room(0, table.width)

    def lines(self) -> Iterator[str]:
        """From the top rule to the bottom one."""
        table = self.table
        yield "━" * self.width
        for stub, headings in zip(layout.stubs(table), table.headers, strict=True):
            yield from self._header(stub, headings)
        for index, panel in enumerate(table.panels):
            if index or table.headers:
                yield "─" * self.width
            if panel.title:
                yield from wrap(to_plain(panel.title), self.width, characters)
            for row in panel.rows:
                yield from self._row(row)
        yield "━" * self.width

    def _room(self, start: int, stop: int) -> int:
        return sum(self.widths[start:stop]) + GAP * (stop - start - 1)

    def _line(self, label: str, cells: Sequence[str], indent: int = 0) -> str:
        padding = " " * (self.label_width - indent - characters(label))
        return (" " * GAP).join([" " * indent + label + padding, *cells])

    def _header(self, stub: str, headings: Sequence[Heading]) -> Iterator[str]:
        """Wrapped headings stand on their last line."""
        rooms, stacks, rules = [], [], []
        for heading, start, stop in layout.spans(headings):
            room = self._room(start, stop)
            text = to_plain(layout.marked(heading.text, heading.mark))
            rooms.append(room)
            stacks.append(wrap(text, room, characters))
            rules.append(("─" if heading.ruled else " ") * room)
        stacks.insert(0, wrap(to_plain(stub), self.label_width, characters))
        height = max(map(len, stacks))
        filled = [[""] * (height - len(stack)) + stack for stack in stacks]
        for label, *texts in zip(*filled, strict=True):
            yield self._line(label, list(map(_centred, texts, rooms)))
        if any(heading.ruled for heading in headings):
            yield self._line("", rules)

    def _row(self, row: Row) -> Iterator[str]:
        indent = INDENT * row.indent
        room = self.label_width if row.cells else self.width
        labels = wrap(to_plain(row.label), room - indent, characters)
        for label, line in zip_longest(labels, row.lines):
            cells = [self._cell(cell, column) for column, cell in enumerate(line or ())]
            yield self._line(label or "", cells, indent)

    def _cell(self, cell: Cell, column: int) -> str:
        padding = self.columns[column].padding(cell)
        shift = len(padding.before) - len(padding.after)
        if cell.aligned:  # its mark must not move its point
            shift += len(_text(cell)) - len(cell.whole)
        return _centred(_text(cell), self.widths[column], shift)


def _text(cell: Cell) -> str:
    return to_plain(layout.marked(cell.whole, cell.mark))


def _centred(text: str, width: int, shift: int = 0) -> str:
    spare = width - characters(text)
    before = max(0, min(spare, (spare + shift) // 2))
    return " " * before + text + " " * (spare - before)
