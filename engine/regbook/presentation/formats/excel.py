"""A worksheet. Numbers stay numbers, at full precision, and formats add brackets and stars."""

import io
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import xlsxwriter

from regbook.presentation.escaping import plain_run, runs, to_plain
from regbook.presentation.formats import layout
from regbook.presentation.formats.widths import Padding, alignments, characters, wrap
from regbook.presentation.settings import Settings
from regbook.presentation.tables.table import Cell, Heading, Line, Panel, Table

NO_RULE, LIGHT, HEAVY = 0, 1, 2  # XlsxWriter's border styles
LINE_HEIGHT, TALLEST_ROW = 15, 409  # points
NOTE_SIZE = 9

_NUMBER = re.compile(r"([(\[]?)−?([\d,]*)(\.\d+)?([)\]]?)")
_FORMULA_STARTS = ("=", "+", "-", "@")


def write(table: Table, settings: Settings) -> bytes:
    """A workbook of one sheet. Its date is fixed, so that the same table gives the same bytes."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"title": to_plain(table.title), "created": datetime(2000, 1, 1)})
        _Sheet(book, table).fill()
    return file.getvalue()


def number_format(cell: Cell, padding: Padding) -> str | None:
    """The code that shows the cell's value as its text, or None if none does, as for `<0.001`."""
    match = _NUMBER.fullmatch(cell.text)
    if cell.value is None or match is None or cell.after or cell.mark:
        return None
    opening, whole, fraction, closing = match.groups("")
    digits = "0" if whole else "#"
    if "," in whole:
        digits = "#,##0"
    digits += re.sub(r"\d", "0", fraction)
    # `_x` leaves the room of an x. The second section is for negative numbers.
    before = "".join(f"_{character}" for character in padding.before)
    after = "".join(f"_{character}" for character in padding.after)
    rounds_to_zero = cell.value < 0 and "−" not in cell.text
    signs = ("", "" if rounds_to_zero else "−")
    sections = [
        f'{before}"{opening}{sign}"{digits}"{closing}{cell.stars}"{after}' for sign in signs
    ]
    return ";".join(sections).replace('""', "")


class _Sheet:
    """Writes a table from the top down. `line` is the row of the sheet that it has reached."""

    def __init__(self, book: Any, table: Table) -> None:
        self.book = book
        self.table = table
        self.sheet = book.add_worksheet("Table")
        self.formats: dict[tuple[tuple[str, Any], ...], Any] = {}
        self.columns = alignments(table, 120, characters)
        labels = [characters(row.label) + 2 * row.indent for row in table.rows if row.cells]
        widths = [max(10, column.width + 1) for column in self.columns]
        widths = layout.widened_for_headings(table, widths, 0, 16, characters)
        self.widths = [width + 2 for width in (min(60, max([18, *labels])), *widths)]
        self.line = -1

    def fill(self) -> None:
        """The title, the headings, which stay in view, the panels and the notes."""
        table = self.table
        self._title()
        first_heading = self.line + 1
        rule = HEAVY
        for stub, headings in zip(layout.stubs(table), table.headers, strict=True):
            self._header(stub, headings, rule)
            rule = NO_RULE
        if table.headers:
            self.sheet.freeze_panes(self.line + 1, 1)
            self.sheet.repeat_rows(first_heading, self.line)
        for panel in table.panels:
            self._panel(panel, rule or LIGHT)
            rule = NO_RULE
        self._notes()
        for column, width in enumerate(self.widths):
            self.sheet.set_column(column, column, width)
        self.sheet.hide_gridlines(2)
        self.sheet.fit_to_pages(1, 0)

    def _title(self) -> None:
        style = self.table.style
        if style.number_above:
            self.line += 1
            self._text(0, f"Table {self.table.number}", bold=True)
        self.line += 1
        self._text(0, self.table.title, bold=not style.italic_title, italic=style.italic_title)

    def _header(self, stub: str, headings: Sequence[Heading], top: int) -> None:
        self.line += 1
        self._text(0, stub, top=top)
        heights = []
        for heading, start, stop in layout.spans(headings):
            text = layout.marked(heading.text, heading.mark)
            bottom = LIGHT if heading.ruled else NO_RULE
            look: dict[str, Any] = {"align": "center", "text_wrap": True}
            self._text(start + 1, text, heading.span, top=top, bottom=bottom, **look)
            heights.append(_height(text, sum(self.widths[start + 1 : stop + 1]) - 1))
        self.sheet.set_row(self.line, max(heights))

    def _panel(self, panel: Panel, top: int) -> None:
        if panel.title:
            self._line(panel.title, (), top, italic=True)
            top = NO_RULE
        for row in panel.rows:
            self._line(row.label, row.cells, top, indent=row.indent)
            top = NO_RULE
            for line in row.lines[1:]:
                self._line("", line, top)

    def _line(self, label: str, cells: Line, top: int, **look: Any) -> None:
        self.line += 1
        self._text(0, label, top=top, text_wrap=bool(cells), **look)
        for column, cell in enumerate(cells or [Cell()] * self.table.width):
            if code := number_format(cell, self.columns[column].padding(cell)):
                shape = self._format(align="center", top=top, num_format=code)
                self.sheet.write_number(self.line, column + 1, cell.value, shape)
            else:
                text = layout.marked(cell.whole, cell.mark)
                self._text(column + 1, text, align="center", top=top)

    def _notes(self) -> None:
        notes = layout.plain_notes(self.table) or [""]
        lead = self.table.style.notes_heading
        look = {"text_wrap": True, "valign": "top", "font_size": NOTE_SIZE}
        top = HEAVY
        for note in notes:
            self.line += 1
            italic_lead = lead if note.startswith(f"{lead} ") else ""
            self._text(0, note, len(self.widths), italic_lead, top=top, **look)
            self.sheet.set_row(self.line, _height(note, 1.2 * sum(self.widths)))
            top = NO_RULE

    def _text(self, column: int, text: str, span: int = 1, lead: str = "", **look: Any) -> None:
        """Always a string, whose `lead` is italic. A quote prefix keeps it one through an edit."""
        plain = to_plain(text)
        pieces = [(to_plain(lead), True)] if lead else []
        pieces += [(plain_run(run), run.italic) for run in runs(text.removeprefix(lead))]
        has_italics = any(italic for _, italic in pieces)
        if has_italics and len(pieces) == 1:
            look["italic"] = True
        shape = self._format(quote_prefix=plain.lstrip().startswith(_FORMULA_STARTS), **look)
        if span > 1:
            self.sheet.merge_range(self.line, column, self.line, column + span - 1, "", shape)
        if has_italics and len(pieces) > 1:
            size = look.get("font_size", 11)
            fragments = []
            for piece, italic in pieces:
                fragments += [self._format(italic=italic, font_size=size), piece]
            self.sheet.write_rich_string(self.line, column, *fragments, shape)
        elif plain:
            self.sheet.write_string(self.line, column, plain, shape)
        else:
            self.sheet.write_blank(self.line, column, None, shape)

    def _format(self, **properties: Any) -> Any:
        key = tuple(properties.items())
        if key not in self.formats:
            self.formats[key] = self.book.add_format(properties)
        return self.formats[key]


def _height(text: str, room: float) -> int:
    """Excel does not grow a row to fit merged cells."""
    return min(TALLEST_ROW, LINE_HEIGHT * len(wrap(text, room, characters)))
