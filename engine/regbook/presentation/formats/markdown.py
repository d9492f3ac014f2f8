"""A pipe table, as GitHub, pandoc and Quarto read it. It holds no HTML, which pandoc drops."""

import math
from collections.abc import Iterator, Sequence

from markupsafe import Markup

from regbook.presentation.environment import render_template
from regbook.presentation.escaping import to_markdown
from regbook.presentation.formats import layout
from regbook.presentation.formats.widths import column_cells, ems, widest_line
from regbook.presentation.settings import Settings
from regbook.presentation.tables.table import Cell, Table

_INDENT = "&nbsp;" * 3
_DASHES_PER_EM = 2.5

# Widths, in em.
_PAGE = 34  # pandoc's, unless it is given margins
_GAP = 1.2
_NARROWEST_LABELS = 7


def write(table: Table, settings: Settings) -> str:
    """One pipe table for each block of columns that fits a page."""
    written = []
    for block in layout.continued_blocks(table):
        lines = _lines(block)
        written.append(render_template("tables/table.md.j2", settings, table=block, lines=lines))
    return "\n".join(written)


def _lines(table: Table) -> list[Markup]:
    headings = _headings(table)
    widths = _widths(table, headings[1:])
    dashes = [max(3, math.ceil(_DASHES_PER_EM * width)) for width in widths]
    rule = [":".ljust(dashes[0], "-"), *(f":{'-' * (count - 2)}:" for count in dashes[1:])]
    body = list(_body(table, is_crowded=sum(widths) > _PAGE))
    lengths = [max(map(len, column)) for column in zip(rule, *body, strict=True)]
    header = list(map(to_markdown, headings))
    return [_padded(line, lengths) for line in (header, rule, *body)]


def _padded(line: Sequence[str], lengths: Sequence[int]) -> Markup:
    cells = map(str.center, line[1:], lengths[1:])
    return Markup(" | ".join([line[0].ljust(lengths[0]), *cells]))


def _headings(table: Table) -> list[str]:
    """Markdown has one line of headings and no spans, so each column names all that is above it.

    A heading over all the columns is said once, in the corner, if the style leaves that free.
    """
    corner = table.stub if table.style.stub_heading else ""
    headers = table.headers
    if not corner and len(headers) > 1 and len(headers[0]) == 1 < table.width:
        corner = layout.marked(headers[0][0].text, headers[0][0].mark) + ":"
        headers = headers[1:]
    joined = [""] * table.width
    for headings in headers:
        for heading, start, stop in layout.spans(headings):
            text = layout.marked(heading.text, heading.mark)
            separator = " " if layout.is_column_number(heading.text) else ", "
            for column in range(start, stop):
                joined[column] = separator.join(filter(None, (joined[column], text)))
    return [corner, *joined]


def _widths(table: Table, headings: Sequence[str]) -> list[float]:
    """pandoc shares its page between the columns as the dashes under the headings do."""
    widths = []
    for heading, cells in zip(headings, column_cells(table), strict=True):
        texts = [ems(layout.marked(cell.whole, cell.mark)) for cell in cells]
        longest_word = widest_line(heading, 0, ems)
        widths.append(max([longest_word, *texts]) + _GAP)
    longest_label = max((ems(row.label) + row.indent for row in table.rows), default=0)
    labels = min(longest_label + _GAP, _PAGE - sum(widths))
    return [max(labels, _NARROWEST_LABELS), *widths]


def _body(table: Table, is_crowded: bool) -> Iterator[list[str]]:
    blank = [""] * table.width
    for panel in table.panels:
        if panel.title:
            yield [f"**{to_markdown(panel.title).strip()}**", *blank]
        for row in panel.rows:
            label = _INDENT * row.indent + to_markdown(row.label)
            if not row.cells:
                yield [label, *blank]
            for line in row.lines:
                yield [label, *(_cell(cell, is_crowded) for cell in line)]
                label = ""


def _cell(cell: Cell, is_crowded: bool) -> str:
    """Where a cell may not fit its column, a line must not end between a number and its sign."""
    text = layout.marked(cell.whole, cell.mark)
    return to_markdown(text.replace("−", "\N{NON-BREAKING HYPHEN}") if is_crowded else text)
