"""A pipe table, as GitHub, Pandoc and Quarto read it."""

from collections.abc import Iterator

from markupsafe import Markup

from regbook.presentation.environment import render_template
from regbook.presentation.escaping import to_markdown
from regbook.presentation.formats import layout
from regbook.presentation.settings import Settings
from regbook.presentation.tables.table import Cell, Table


def write(table: Table, settings: Settings) -> str:
    grid = [["", *_headings(table)], *_body(table)]
    widths = [max(3, *map(len, column)) for column in zip(*grid, strict=True)]
    rule = [":" + "-" * (widths[0] - 1), *(f":{'-' * (width - 2)}:" for width in widths[1:])]
    lines = [
        Markup(" | ".join([label.ljust(widths[0]), *map(str.center, cells, widths[1:])]))
        for label, *cells in (grid[0], rule, *grid[1:])
    ]
    return render_template("tables/table.md.j2", settings, table=table, lines=lines)


def _headings(table: Table) -> list[str]:
    """Markdown has one header row and no spans, so each column repeats the headings above it."""
    stacks: list[list[str]] = [[] for _ in range(table.width)]
    for headings in table.headers:
        for heading, start, stop in layout.spans(headings):
            for stack in stacks[start:stop] if heading.text else ():
                stack.append(to_markdown(heading.text) + _mark(heading.mark))
    return ["<br>".join(stack) for stack in stacks]


def _body(table: Table) -> Iterator[list[str]]:
    blank = [""] * table.width
    for panel in table.panels:
        if panel.title:
            yield [f"**{to_markdown(panel.title).strip()}**", *blank]
        for row in panel.rows:
            yield [
                "&emsp;" * row.indent + to_markdown(row.label),
                *(map(_cell, row.cells) if row.cells else blank),
            ]
            if row.below:
                yield ["", *map(_cell, row.below)]


def _cell(cell: Cell) -> str:
    return to_markdown(cell.text + cell.stars) + _mark(cell.mark)


def _mark(letter: str) -> str:
    return f"<sup>{letter}</sup>" if letter else ""
