"""What the formats share: spans, notes in plain text, and cutting a table to fit a page."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from regbook.presentation.formats.widths import Measure, widest_line
from regbook.presentation.tables.table import Heading, Line, Panel, Row, Table

_TITLE_LINES = 2  # a panel's title, with the rule above it


def marked(text: str, mark: str) -> str:
    """For formats that cannot raise a footnote's letter."""
    return f"{text} [{mark}]".lstrip() if mark else text


def plain_notes(table: Table) -> list[str]:
    """The paragraphs under the table, each with its lead."""
    notes = []
    for note in table.paragraphs:
        lead = f"[{note.lead}]" if note.is_mark else note.lead
        notes.append(f"{lead} {note.text}".lstrip())
    return notes


def stubs(table: Table) -> list[str]:
    """What stands over the labels in each line of headings: in the last, the style's heading."""
    texts = [""] * len(table.headers)
    if texts and table.style.stub_heading:
        texts[-1] = table.stub
    return texts


def is_column_number(text: str) -> bool:
    """Whether a heading is one such as `(3)`."""
    return bool(re.fullmatch(r"\(\d+\)", text))


def spans(headings: Sequence[Heading]) -> Iterator[tuple[Heading, int, int]]:
    """Each heading with its first column, and the one after its last."""
    start = 0
    for heading in headings:
        yield heading, start, start + heading.span
        start += heading.span


def widened_for_headings(
    table: Table, widths: Sequence[float], gap: float, limit: float, measure: Measure
) -> list[float]:
    """Column widths in which each heading fits when it is wrapped at `limit`, its words whole."""
    widths = list(widths)
    for headings in reversed(table.headers):
        for heading, start, stop in spans(headings):
            room = sum(widths[start:stop]) + gap * (heading.span - 1)
            needed = widest_line(marked(heading.text, heading.mark), limit, measure)
            for column in range(start, stop):
                widths[column] += max(0, needed - room) / heading.span
    return widths


def continued_blocks(table: Table) -> list[Table]:
    """The table as it goes on paper: blocks of columns under one title, with the notes last."""
    blocks = column_blocks(table, table.style.max_columns)
    for index in range(1, len(blocks)):
        blocks[index] = replace(blocks[index], title=f"{table.title} (continued)")
    for index in range(len(blocks) - 1):
        blocks[index] = replace(blocks[index], notes=(), legend="", footnotes=(), source="")
    return blocks


def column_blocks(table: Table, most: int) -> list[Table]:
    """Even blocks of at most so many columns.

    They are cut between spanning headings where that costs no further block.
    """
    width = table.width
    if width <= most:
        return [table]
    cuts = [0]
    while width - cuts[-1] > most:
        cuts.append(_next_cut(table, cuts[-1], most))
    return [_columns(table, start, stop) for start, stop in pairwise([*cuts, width])]


def _next_cut(table: Table, start: int, most: int) -> int:
    left = table.width - start
    blocks = math.ceil(left / most)
    earliest = table.width - most * (blocks - 1)
    even = start + left / blocks

    def cost(cut: int) -> tuple[int, float, int]:
        headings_cut = 0
        for headings in table.headers:
            headings_cut += sum(first < cut < stop for _, first, stop in spans(headings))
        return headings_cut, abs(cut - even), -cut

    return min(range(earliest, start + most + 1), key=cost)


def _columns(table: Table, first: int, last: int) -> Table:
    """These columns, without the rows and headings that are blank in them."""
    headers = []
    for headings in table.headers:
        kept = []
        for heading, start, stop in spans(headings):
            if (shared := min(stop, last) - max(start, first)) > 0:
                kept.append(replace(heading, span=shared))
        if any(heading.text for heading in kept):
            headers.append(tuple(kept))
    panels = []
    for panel in table.panels:
        rows = [_cut_row(row, first, last) for row in panel.rows]
        if filled := _without_blank_rows(rows):
            panels.append(replace(panel, rows=filled))
    return replace(table, headers=tuple(headers), panels=tuple(panels))


def _cut_row(row: Row, first: int, last: int) -> Row:
    under = [line[first:last] for line in row.lines[1:] if _is_filled(line[first:last])]
    below, *further = under or [()]
    return replace(row, cells=row.cells[first:last], below=below, further=tuple(further))


def _is_filled(line: Line) -> bool:
    return any(cell.text for cell in line)


def _without_blank_rows(rows: Sequence[Row]) -> tuple[Row, ...]:
    """A heading goes with the last row under it."""
    kept: list[Row] = []
    for row in reversed(rows):
        heads_a_row = not row.cells and kept and kept[-1].indent > row.indent
        if heads_a_row or any(map(_is_filled, row.lines)):
            kept.append(row)
    return tuple(reversed(kept))


def row_blocks(table: Table, most: int, height: Callable[[Row], int]) -> list[Table]:
    """Pages of about so many lines. A heading is repeated where its rows continue."""
    pages: list[list[Panel]] = [[]]
    used = 0
    for panel in table.panels:
        title = panel.title
        rows: list[Row] = []
        used += _TITLE_LINES if title else 0
        for index, row in enumerate(panel.rows):
            needed = sum(map(height, _kept_together(panel, index, most)))
            if needed and used + needed > most:
                if rows:
                    pages[-1].append(Panel(title, tuple(rows)))
                    title, rows = _continued(panel.title), _headings_over(panel.rows, index)
                pages.append([])
                used = len(rows) + (_TITLE_LINES if title else 0)
            rows.append(row)
            used += height(row)
        pages[-1].append(Panel(title, tuple(rows)))
    return [replace(table, panels=tuple(panels)) for panels in pages if panels]


def _kept_together(panel: Panel, index: int, most: int) -> Sequence[Row]:
    """The rows that must fit on the page with this one. There are none where no page may start."""
    if index and not panel.rows[index - 1].cells:
        return ()
    is_short_foot = not panel.title and len(panel.rows) < most / 3
    if is_short_foot and index == 0:
        return panel.rows
    is_heading = not panel.rows[index].cells
    return panel.rows[index : index + (2 if is_heading else 1)]


def _continued(title: str) -> str:
    return f"{title}, continued" if title else ""


def _headings_over(rows: Sequence[Row], index: int) -> list[Row]:
    headings: list[Row] = []
    indent = rows[index].indent
    for row in reversed(rows[:index]):
        if row.indent < indent:
            indent = row.indent
            if not row.cells:
                headings.insert(0, replace(row, label=_continued(row.label)))
    return headings
