"""LaTeX. A table too long or wide for a page continues in further floats, and each float shrinks if it still must."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from markupsafe import Markup

from regbook.presentation.environment import render_template
from regbook.presentation.escaping import to_latex
from regbook.presentation.formats import layout
from regbook.presentation.formats.alignment import Alignment, alignments
from regbook.presentation.formats.measuring import ems, wrap
from regbook.presentation.settings import Settings
from regbook.presentation.tables.table import Cell, Heading, Row, Table

LINES_ON_ONE_PAGE = 66  # shrunk a little, which reads better than a second page
LINES_PER_PAGE = 42  # once a table has to be cut
NARROWEST = 32  # em: notes are as wide as the table, and read badly under a narrow one
ROOMY = 40  # em: a wider table is set more tightly


@dataclass(frozen=True)
class Line:
    label: Markup
    cells: tuple[Markup, ...]
    indent: int
    ends_row: bool  # the last line of an estimate with its uncertainty


@dataclass(frozen=True)
class Header:
    cells: tuple[Markup, ...]
    rules: tuple[tuple[int, int], ...]  # LaTeX's column numbers


@dataclass(frozen=True)
class Tabular:
    columns: int
    label_width: float  # em
    gap: float  # em, on each side of a column
    headers: tuple[Header, ...]
    panels: tuple[tuple[list[str], list[Line]], ...]  # the lines of the title and of the rows


def write(table: Table, settings: Settings) -> str:
    blocks = layout.column_blocks(table, table.style.max_columns)
    sheets = [sheet for block in blocks for sheet in _Typesetter(block).sheets()]
    label = Markup(
        "tab:" + re.sub(r"[^A-Za-z0-9_:/.-]", "-", f"{table.spec}:{table.name}".lstrip(":"))
    )
    return render_template("tables/float.tex.j2", settings, table=table, sheets=sheets, label=label)


def write_tabular(table: Table, settings: Settings) -> str:
    sheet = _Typesetter(table).tabular(table)
    return render_template("tables/bare.tex.j2", settings, table=table, sheet=sheet)


class _Typesetter:
    """Holds the widths of a block of columns, so that they are the same on each of its pages."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.alignments = alignments(table, ROOMY)
        self.widths = [max(column.width, 3.5) for column in self.alignments]
        numbers = sum(self.widths)
        self.label_limit = min(24.0, max(13.0, ROOMY - numbers - table.width))
        labels = max(
            (ems(line) + row.indent for row in table.rows for line in self.label_lines(row)),
            default=0,
        )
        spare = NARROWEST - labels - numbers
        self.gap = (
            0.3
            if labels + numbers + table.width > ROOMY
            else min(1.5, max(0.4, spare / table.width / 2))
        )
        self.label_width = max(labels, NARROWEST - numbers - 2 * self.gap * table.width)

    def label_lines(self, row: Row) -> list[str]:
        return wrap(row.label, self.label_limit - row.indent, ems) if row.cells else [""]

    def room(self, start: int, stop: int) -> float:
        return sum(self.widths[start:stop]) + 2 * self.gap * (stop - start - 1)

    def height(self, row: Row) -> int:
        return max(len(self.label_lines(row)), 1 + bool(row.below))

    def sheets(self) -> list[Tabular]:
        table = self.table
        notes = ems(table.note) / (self.label_width + self.room(0, table.width)) + len(
            table.footnotes
        )
        lines = (
            sum(map(self.height, table.rows)) + len(table.panels) + len(table.headers) + 0.8 * notes
        )
        if lines <= LINES_ON_ONE_PAGE:
            return [self.tabular(table)]
        even = int(lines / -(-lines // LINES_PER_PAGE)) + 3
        return [
            self.tabular(page)
            for page in layout.row_blocks(table, min(even, LINES_PER_PAGE), self.height)
        ]

    def tabular(self, page: Table) -> Tabular:
        whole = self.label_width + self.room(0, page.width)
        panels = tuple(
            (
                wrap(panel.title, 0.9 * whole, ems) if panel.title else [],
                [line for row in panel.rows for line in self.lines(row, 0.9 * whole)],
            )
            for panel in page.panels
        )
        headers = tuple(map(self.header, page.headers))
        return Tabular(page.width, round(self.label_width, 1), round(self.gap, 2), headers, panels)

    def header(self, headings: Sequence[Heading]) -> Header:
        spans = list(layout.spans(headings))
        cells = tuple(
            _heading(heading, self.room(start, stop) + max(1.5, 2 * self.gap))
            for heading, start, stop in spans
        )
        return Header(
            cells, tuple((start + 2, stop + 1) for heading, start, stop in spans if heading.ruled)
        )

    def lines(self, row: Row, whole: float) -> list[Line]:
        if not row.cells:
            return [
                Line(Markup(to_latex(text)), (), row.indent, False)
                for text in wrap(row.label, whole, ems)
            ]
        numbers = [
            tuple(map(_cell, cells, self.alignments)) for cells in (row.cells, row.below) if cells
        ]
        pairs = list(zip_longest(self.label_lines(row), numbers))
        return [
            Line(
                Markup(to_latex(label or "")),
                cells or (Markup(),) * len(row.cells),
                row.indent + bool(index and label),
                ends_row=bool(row.below) and index == len(pairs) - 1,
            )
            for index, (label, cells) in enumerate(pairs)
        ]


def _heading(heading: Heading, room: float) -> Markup:
    lines = [to_latex(line) for line in wrap(heading.text, room, ems)]
    lines[-1] += _mark(heading.mark)
    text = (
        lines[0]
        if len(lines) == 1
        else r"\begin{tabular}[b]{@{}c@{}}" + r"\\".join(lines) + r"\end{tabular}"
    )
    return Markup(text if heading.span == 1 else rf"\multicolumn{{{heading.span}}}{{c}}{{{text}}}")


def _cell(cell: Cell, column: Alignment) -> Markup:
    padding = column.padding(cell)
    before, after = (
        rf"\phantom{{{_starred(text)}}}" if text else "" for text in (padding.before, padding.after)
    )
    text = (
        _starred(cell.text + cell.stars)
        if cell.aligned
        else to_latex(cell.text) + _starred(cell.stars)
    )
    return Markup(before + text + _mark(cell.mark) + after)


def _starred(text: str) -> str:
    number, stars = to_latex(text.replace("*", "")), "*" * text.count("*")
    return rf"{number}$^{{{stars}}}$" if stars else number


def _mark(letter: str) -> str:
    return rf"\rlap{{\textsuperscript{{{letter}}}}}" if letter else ""
