"""What the formats share: spans, notes in plain text, and cutting a table to fit a page."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from regbook.presentation.tables.table import Cell, Heading, Panel, Row, Table


def marked(text: str, mark: str) -> str:
    """For formats that cannot raise a footnote's letter."""
    return f"{text} [{mark}]".lstrip() if mark else text


def plain_notes(table: Table) -> list[str]:
    return [
        f"{marked('', note.lead) if note.is_mark else note.lead} {note.text}"
        for note in table.paragraphs
    ]


def spans(headings: Sequence[Heading]) -> Iterator[tuple[Heading, int, int]]:
    """Each heading with its first column and the one after its last."""
    edges = pairwise(accumulate((heading.span for heading in headings), initial=0))
    return ((heading, start, stop) for heading, (start, stop) in zip(headings, edges, strict=True))


def column_blocks(table: Table, most: int) -> list[Table]:
    """Even blocks of at most so many columns, cut between spanning headings where that costs no further block."""
    cuts = [0]
    while (left := table.width - cuts[-1]) > most:
        blocks = -(-left // most)
        allowed = range(table.width - most * (blocks - 1), cuts[-1] + most + 1)
        even = cuts[-1] + left / blocks + 0.01
        cuts.append(min(allowed, key=lambda cut: (_headings_cut(table, cut), abs(cut - even))))
    return [_columns(table, start, stop) for start, stop in pairwise([*cuts, table.width])]


def _headings_cut(table: Table, cut: int) -> int:
    return sum(
        start < cut < stop for headings in table.headers for _, start, stop in spans(headings)
    )


def _columns(table: Table, first: int, last: int) -> Table:
    if (first, last) == (0, table.width):
        return table
    headers = tuple(
        tuple(
            replace(heading, span=min(stop, last) - max(start, first))
            for heading, start, stop in spans(headings)
            if start < last and stop > first
        )
        for headings in table.headers
    )
    headers = tuple(line for line in headers if any(heading.text for heading in line))
    panels = (
        Panel(
            panel.title,
            tuple(
                replace(r, cells=r.cells[first:last], below=_filled(r.below[first:last]))
                for r in panel.rows
            ),
        )
        for panel in table.panels
    )
    return replace(
        table, headers=headers, panels=tuple(filter(None, map(_without_blank_rows, panels)))
    )


def _filled(cells: tuple[Cell, ...]) -> tuple[Cell, ...]:
    return cells if any(cell.text for cell in cells) else ()


def _without_blank_rows(panel: Panel) -> Panel | None:
    kept: list[Row] = []
    for row in reversed(panel.rows):
        if _filled(row.cells) if row.cells else kept and kept[-1].indent > row.indent:
            kept.append(row)
    return Panel(panel.title, tuple(reversed(kept))) if kept else None


def row_blocks(table: Table, most: int, height: Callable[[Row], int]) -> list[Table]:
    """Blocks of about so many lines. A heading stays with its first row, and is repeated where its rows continue."""
    pages: list[list[Panel]] = [[]]
    used = 0
    for panel in table.panels:
        title, start = panel.title, 0
        carried: tuple[Row, ...] = ()
        used += 2 * bool(title)
        for index, row in enumerate(panel.rows):
            ahead = (
                panel.rows[index:]
                if not title and not index and len(panel.rows) < most / 3
                else (row,)
            )
            if used + sum(map(height, ahead)) > most and (not index or panel.rows[index - 1].cells):
                if index:
                    pages[-1].append(Panel(title, (*carried, *panel.rows[start:index])))
                    title, start, carried = (
                        _continued(panel.title),
                        index,
                        _headings_over(panel.rows, index),
                    )
                pages.append([])
                used = 2 * bool(title) + len(carried)
            used += height(row)
        pages[-1].append(Panel(title, (*carried, *panel.rows[start:])))
    return [replace(table, panels=tuple(panels)) for panels in pages if panels]


def _continued(title: str) -> str:
    return f"{title}, continued" if title else ""


def _headings_over(rows: Sequence[Row], index: int) -> tuple[Row, ...]:
    headings: list[Row] = []
    for row in reversed(rows[:index]):
        if not row.cells and row.indent < (headings[0] if headings else rows[index]).indent:
            headings.insert(0, replace(row, label=_continued(row.label)))
    return tuple(headings)
