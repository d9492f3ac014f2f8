"""LaTeX. A table too long or wide for a page continues in further floats.

Numbers are aligned by their column's type, which templates/tables/columns.tex.j2 defines, so
that a row reads as a person would type it.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest

from markupsafe import Markup

from regbook.presentation.environment import render_template
from regbook.presentation.escaping import to_latex
from regbook.presentation.formats import layout
from regbook.presentation.formats.widths import Alignment, alignments, ems, wrap
from regbook.presentation.settings import Settings
from regbook.presentation.tables.table import Cell, Heading, Row, Table

LINES_ON_ONE_PAGE = 66  # shrunk a little, which reads better than a second page
LINES_PER_PAGE = 42  # once a table has to be cut

# Widths, in em.
DIGIT = 0.5
NARROWEST = 30  # notes are as wide as the table, and read badly under a narrow one
ROOMY = 40  # a wider table is set more tightly
NARROWEST_COLUMN = 3.5
HEADING_LINE = 6.5  # a longer heading over one column is wrapped
LABEL_LINE = (13.0, 24.0)  # labels are wrapped between these, as the numbers leave room

_NUMBER = re.compile(r"[(\[]?[<>]?−?[\d,'\u202f]*\.?\d+[)\]]?")
# In maths a hyphen is a minus sign, but an apostrophe is a prime and a thin space is dropped.
_IN_MATHS = str.maketrans({"−": "-", "'": r"\mbox{'}", "\u202f": r"\mbox{\,}"})


@dataclass(frozen=True)
class Line:
    """One line of the body. Without cells, it is a heading across the table."""

    label: Markup
    indent: int
    entries: tuple[Markup, ...] = ()  # its cells, for the tabular's own column types
    cells: tuple[Markup, ...] = ()  # the same for plain columns, as a project's template may use
    ends_row: bool = False  # the last line of an estimate with its uncertainty


@dataclass(frozen=True)
class Header:
    """One line of headings."""

    stub: Markup
    cells: tuple[Markup, ...]
    rules: tuple[tuple[int, int], ...]  # first and last column, as LaTeX counts them


@dataclass(frozen=True)
class Tabular:
    """What templates/tables/tabular.tex.j2 gets as `sheet`."""

    columns: int
    types: Markup  # of those columns: `*{3}{d{2.5}} c`
    has_macros: bool  # it uses `d` or `\sym`
    label_width: float  # em
    gap: float  # em, on each side of a column
    headers: tuple[Header, ...]
    panels: tuple[tuple[list[str], list[Line]], ...]  # the lines of the title, and of the rows


def write(table: Table, settings: Settings) -> str:
    """Floats with the caption, the label and the notes."""
    sheets: list[Tabular] = []
    for block in layout.column_blocks(table, table.style.max_columns):
        typesetter = _Typesetter(block)
        sheets += map(typesetter.tabular, typesetter.pages())
    name = f"{table.spec}:{table.name}".lstrip(":")
    label = Markup("tab:" + re.sub(r"[^A-Za-z0-9_:/.-]", "-", name))
    return render_template("tables/float.tex.j2", settings, table=table, sheets=sheets, label=label)


def write_tabular(table: Table, settings: Settings) -> str:
    """The bare tabular, never cut."""
    sheet = _Typesetter(table).tabular(table)
    return render_template("tables/bare.tex.j2", settings, table=table, sheet=sheet)


class _Typesetter:
    """Holds the widths of a block of columns, so that they are the same on each of its pages."""

    def __init__(self, table: Table) -> None:
        self.table = table
        columns = alignments(table, ROOMY)
        self.types = [_column_type(column) for column in columns]
        widths = [max(column.width, NARROWEST_COLUMN) for column in columns]
        self.widths = layout.widened_for_headings(table, widths, 1, HEADING_LINE, ems)

        numbers, count = sum(self.widths), len(columns)
        self.label_limit = _between(LABEL_LINE, ROOMY - numbers - count)
        labels = 0.0
        for row in table.rows:
            labels = max(labels, row.indent + max(map(ems, self._label_lines(row))))
        if labels + numbers + count > ROOMY:
            self.gap = 0.3
        else:
            self.gap = _between((0.55, 1.5), (NARROWEST - labels - numbers) / count / 2)
        self.label_width = max(labels, NARROWEST - numbers - 2 * self.gap * count)
        self.is_padded = self.label_width > labels + 1
        self.whole_width = self.label_width + self._room(0, count)

    def pages(self) -> list[Table]:
        """The block itself if it fits on a page, else even parts of it."""
        table = self.table
        note_lines = ems(table.note) / self.whole_width + len(table.footnotes)
        lines = len(table.headers) + len(table.panels) + 0.8 * note_lines
        lines += sum(map(self._height, table.rows))
        if lines <= LINES_ON_ONE_PAGE:
            return [table]
        even = int(lines / math.ceil(lines / LINES_PER_PAGE))
        return layout.row_blocks(table, min(even + 3, LINES_PER_PAGE), self._height)

    def tabular(self, page: Table) -> Tabular:
        """The markup of one of its pages."""
        panels = []
        for panel in page.panels:
            title = self._across(panel.title) if panel.title else []
            panels.append((title, [line for row in panel.rows for line in self._lines(row)]))
        headers: list[Header] = []
        for stub, headings in zip(layout.stubs(page), page.headers, strict=True):
            headers.append(self._header(stub, headings, is_first=not headers))
        has_stars = any(cell.stars for row in page.rows for line in row.lines for cell in line)
        return Tabular(
            columns=page.width,
            types=_with_repeats(self.types),
            has_macros=has_stars or set(self.types) != {"c"},
            label_width=round(self.label_width, 1),
            gap=round(self.gap, 2),
            headers=tuple(headers),
            panels=tuple(panels),
        )

    def _label_lines(self, row: Row) -> list[str]:
        return wrap(row.label, self.label_limit - row.indent, ems) if row.cells else [""]

    def _across(self, text: str) -> list[str]:
        return wrap(text, 0.9 * self.whole_width, ems)

    def _room(self, start: int, stop: int) -> float:
        return sum(self.widths[start:stop]) + 2 * self.gap * (stop - start - 1)

    def _height(self, row: Row) -> int:
        return max(len(self._label_lines(row)), len(row.lines))

    def _header(self, stub: str, headings: Sequence[Heading], is_first: bool) -> Header:
        cells, rules = [], []
        for heading, start, stop in layout.spans(headings):
            text = _stacked(heading, self._room(start, stop) + max(1.0, self.gap))
            is_plain = heading.span == 1 and (self.types[start] == "c" or not text)
            cells.append(Markup(text if is_plain else _centred(text, heading.span)))
            if heading.ruled:
                rules.append((start + 2, stop + 1))
        first = to_latex(stub)
        if is_first and self.is_padded:
            first = rf"\makebox[{self.label_width:.0f}em][l]{{{first}}}"
        return Header(Markup(first), tuple(cells), tuple(rules))

    def _lines(self, row: Row) -> list[Line]:
        """A long label goes on beside the lines under its estimates."""
        if not row.cells:
            return [Line(Markup(to_latex(text)), row.indent) for text in self._across(row.label)]
        blank = (Cell(),) * len(row.cells)
        lines: list[Line] = []
        for label, cells in zip_longest(self._label_lines(row), row.lines):
            is_last = len(lines) + 1 == self._height(row)
            hanging = 1 if lines else 0
            line = Line(
                label=Markup(to_latex(label or "")),
                indent=row.indent + hanging if label else 0,
                entries=tuple(map(_entry, cells or blank, self.types)),
                cells=tuple(Markup(_text(cell, "$^{%s}$")) for cell in cells or blank),
                ends_row=is_last and len(row.lines) > 1,
            )
            lines.append(line)
        return lines


def _between(limits: tuple[float, float], value: float) -> float:
    return min(max(value, limits[0]), limits[1])


def _column_type(column: Alignment) -> str:
    """`d{2.5}` has room for two digits before the point and five after, stars included."""
    if not column.has_numbers:
        return "c"
    before = round(column.left / DIGIT)
    after = max(0, round((column.right - ems(".")) / DIGIT))
    return f"d{{{before}.{after}}}"


def _with_repeats(types: Sequence[str]) -> Markup:
    written = []
    for column_type, same in groupby(types):
        count = len(list(same))
        written.append(column_type if count == 1 else f"*{{{count}}}{{{column_type}}}")
    return Markup(" ".join(written))


def _stacked(heading: Heading, room: float) -> str:
    lines = [to_latex(line) for line in wrap(heading.text, room, ems)]
    lines[-1] += _mark(heading.mark)
    if len(lines) == 1:
        return lines[0]
    return r"\begin{tabular}[b]{@{}c@{}}" + r"\\".join(lines) + r"\end{tabular}"


def _entry(cell: Cell, column_type: str) -> Markup:
    """A cell as its column takes it. In a column of numbers, words are centred."""
    if column_type == "c" or not (cell.whole or cell.mark):
        return Markup(_text(cell))
    if not (cell.aligned and _NUMBER.fullmatch(cell.text)):
        return Markup(_centred(_text(cell)))
    number = cell.text.translate(_IN_MATHS)
    if "." not in number:  # it ends where the point would be, so a bracket has to hang
        number = re.sub(r"[)\]]$", r"\\rlap{\g<0>}", number)
    stars = rf"\sym{{{cell.stars}}}" if cell.stars else ""
    return Markup(number + stars + _mark(cell.mark))


def _text(cell: Cell, raised: str = r"\sym{%s}") -> str:
    stars = raised % cell.stars if cell.stars else ""
    return to_latex(cell.text) + stars + to_latex(cell.after) + _mark(cell.mark)


def _centred(text: str, span: int = 1) -> str:
    return rf"\multicolumn{{{span}}}{{c}}{{{text}}}"


def _mark(letter: str) -> str:
    return rf"\rlap{{\textsuperscript{{{letter}}}}}" if letter else ""
