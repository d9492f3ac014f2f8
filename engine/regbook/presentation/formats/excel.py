"""A worksheet. Numbers stay numbers, at full precision, and their formats add brackets and stars."""

import io
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import xlsxwriter

from regbook.presentation.escaping import to_plain
from regbook.presentation.formats import layout
from regbook.presentation.formats.alignment import Padding, alignments
from regbook.presentation.formats.measuring import characters, wrap
from regbook.presentation.settings import Settings
from regbook.presentation.tables.table import Cell, Heading, Table

HEAVY, LIGHT = 2, 1  # XlsxWriter's border styles
LINE_HEIGHT = 15  # points
_NUMBER = re.compile(r"([(\[]?)−?([\d,]*)(\.\d+)?([)\]]?)")
_FORMULA_STARTS = ("=", "+", "-", "@")


def write(table: Table, settings: Settings) -> bytes:
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"title": to_plain(table.title), "created": datetime(2000, 1, 1)})
        _Sheet(book, table).fill()
    return file.getvalue()


def number_format(cell: Cell, padding: Padding) -> str | None:
    """The code that shows the cell's value as its text; None where there is none, as for `<0.001`."""
    match = _NUMBER.fullmatch(cell.text)
    if cell.value is None or match is None:
        return None
    opening, whole, fraction, closing = match.groups("")
    digits = ("#,##0" if "," in whole else "0" if whole else "#") + re.sub(r"\d", "0", fraction)
    before, after = (
        "".join(f"_{character}" for character in side) for side in (padding.before, padding.after)
    )
    sections = (
        f'{before}"{opening}{sign}"{digits}"{closing}{cell.stars}"{after}' for sign in ("", "−")
    )
    return ";".join(sections).replace('""', "")


class _Sheet:
    def __init__(self, book: Any, table: Table) -> None:
        self.book, self.table = book, table
        self.sheet = book.add_worksheet("Table")
        self.formats: dict[tuple[tuple[str, Any], ...], Any] = {}
        self.alignments = alignments(table, 120, characters)
        labels = (characters(row.label) + 2 * row.indent for row in table.rows if row.cells)
        self.widths = [
            min(60, max([20, *labels])),
            *(max(12, column.width + 3) for column in self.alignments),
        ]
        self.line = 0

    def fill(self) -> None:
        table = self.table
        self._text(
            0, table.title, bold=not table.style.italic_title, italic=table.style.italic_title
        )
        for index, headings in enumerate(table.headers):
            self._header(headings, top=HEAVY * (not index))
        self.sheet.freeze_panes(self.line + 1, 1)
        self.sheet.repeat_rows(1, self.line)
        for panel in table.panels:
            if panel.title:
                self._row(panel.title, (), LIGHT, italic=True)
            for index, row in enumerate(panel.rows):
                self._row(
                    row.label, row.cells, LIGHT * (not index and not panel.title), indent=row.indent
                )
                if row.below:
                    self._row("", row.below, 0)
        self._notes()
        for column, width in enumerate(self.widths):
            self.sheet.set_column(column, column, width)
        self.sheet.hide_gridlines(2)
        self.sheet.fit_to_pages(1, 0)

    def _format(self, **properties: Any) -> Any:
        if (key := tuple(properties.items())) not in self.formats:
            self.formats[key] = self.book.add_format(properties)
        return self.formats[key]

    def _text(self, column: int, text: str, span: int = 1, **properties: Any) -> None:
        """Always a string. The quote prefix keeps it one when someone edits the cell."""
        text = to_plain(text)
        shape = self._format(quote_prefix=text.lstrip().startswith(_FORMULA_STARTS), **properties)
        if span > 1:
            self.sheet.merge_range(self.line, column, self.line, column + span - 1, "", shape)
        if text:
            self.sheet.write_string(self.line, column, text, shape)
        else:
            self.sheet.write_blank(self.line, column, None, shape)

    def _fit_height(self, texts: Sequence[tuple[str, float]]) -> None:
        """Excel does not grow a row to fit merged cells."""
        lines = max(len(wrap(text, room, characters)) for text, room in texts)
        self.sheet.set_row(self.line, min(409, LINE_HEIGHT * lines))

    def _header(self, headings: Sequence[Heading], top: int) -> None:
        self.line += 1
        self._text(0, "", top=top)
        spans = list(layout.spans(headings))
        for heading, start, _ in spans:
            text = layout.marked(heading.text, heading.mark)
            self._text(
                start + 1,
                text,
                heading.span,
                align="center",
                text_wrap=True,
                top=top,
                bottom=LIGHT * heading.ruled,
            )
        self._fit_height(
            [
                (heading.text, sum(self.widths[start + 1 : stop + 1]))
                for heading, start, stop in spans
            ]
        )

    def _row(self, label: str, cells: Sequence[Cell], top: int, **properties: Any) -> None:
        self.line += 1
        self._text(0, label, top=top, text_wrap=bool(cells), **properties)
        for column, cell in enumerate(cells or [Cell()] * self.table.width):
            if code := number_format(cell, self.alignments[column].padding(cell)):
                shape = self._format(align="center", top=top, num_format=code)
                self.sheet.write_number(self.line, column + 1, cell.value, shape)
            else:
                self._text(
                    column + 1,
                    layout.marked(cell.text + cell.stars, cell.mark),
                    align="center",
                    top=top,
                )

    def _notes(self) -> None:
        for index, note in enumerate(layout.plain_notes(self.table) or [""]):
            self.line += 1
            self._text(
                0,
                note,
                len(self.widths),
                text_wrap=True,
                valign="top",
                font_size=9,
                top=HEAVY * (not index),
            )
            self._fit_height([(note, 1.2 * sum(self.widths))])
