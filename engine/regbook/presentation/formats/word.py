"""A native Word table, with horizontal rules only and headings that repeat on each page."""

import io
import zipfile
from collections.abc import Sequence

import docx
from docx.document import Document
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT, WD_TABLE_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.oxml.xmlchemy import BaseOxmlElement
from docx.shared import Inches, Pt
from docx.table import Table as WordTable
from docx.table import _Cell as WordCell
from docx.text.paragraph import Paragraph

from regbook.presentation.escaping import runs, to_plain
from regbook.presentation.formats import layout
from regbook.presentation.formats.alignment import alignments
from regbook.presentation.formats.measuring import ems
from regbook.presentation.settings import Settings
from regbook.presentation.tables.table import Cell, Heading, Panel, Table

TEXT_WIDTH = 468  # points, between one-inch margins on Letter paper
SIZE = 10
HEAVY, LIGHT = 8, 4  # rules, in eighths of a point
# Widths in Times New Roman, which turn a cell's padding into an indent.
_ADVANCES = {"−": 0.564, "<": 0.564, "×": 0.564, "(": 0.333, "[": 0.333, ",": 0.25, ".": 0.25}


def write(table: Table, settings: Settings) -> bytes:
    document = _blank_document(table)
    for index, block in enumerate(layout.column_blocks(table, table.style.max_columns)):
        title = document.add_paragraph()
        title.paragraph_format.keep_with_next = True
        title.paragraph_format.space_before, title.paragraph_format.space_after = (
            Pt(12 * bool(index)),
            Pt(6),
        )
        italic = table.style.italic_title
        _add_text(
            title, table.title + " (continued)" * bool(index), SIZE + 1, italic, bold=not italic
        )
        _Grid(document, block).fill()
    for note in table.paragraphs:
        paragraph = document.add_paragraph()
        paragraph.paragraph_format.space_before = Pt(4)
        _add_text(paragraph, note.lead, SIZE - 1, italic=not note.is_mark, raised=note.is_mark)
        _add_text(paragraph, f" {note.text}", SIZE - 1)
    return _reproducible(document)


def _blank_document(table: Table) -> Document:
    document = docx.Document()
    properties = document.core_properties
    properties.title, properties.author, properties.comments = to_plain(table.title)[:255], "", ""
    document.sections[0].left_margin = document.sections[0].right_margin = Inches(1)
    normal = document.styles["Normal"]
    normal.font.name, normal.font.size = "Times New Roman", Pt(SIZE)
    normal.paragraph_format.space_after, normal.paragraph_format.line_spacing = Pt(0), 1
    return document


def _reproducible(document: Document) -> bytes:
    """python-docx stamps each part of the archive with the time of day."""
    stamped, unstamped = io.BytesIO(), io.BytesIO()
    document.save(stamped)
    with zipfile.ZipFile(stamped) as source, zipfile.ZipFile(unstamped, "w") as target:
        for name in source.namelist():
            target.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
    return unstamped.getvalue()


def _add_text(
    paragraph: Paragraph,
    text: str,
    size: float,
    italic: bool = False,
    bold: bool = False,
    raised: bool = False,
) -> None:
    for piece in runs(text):
        font = paragraph.add_run(piece.text).font
        font.size = Pt(size)
        wanted = {
            "italic": italic,
            "bold": bold,
            "superscript": raised or piece.script == "sup",
            "subscript": piece.script == "sub",
        }
        for attribute in filter(wanted.get, wanted):
            setattr(font, attribute, True)


def _element(tag: str, *children: BaseOxmlElement, **attributes: object) -> BaseOxmlElement:
    element = OxmlElement(
        f"w:{tag}", {qn(f"w:{name}"): str(value) for name, value in attributes.items()}
    )
    element.extend(children)
    return element


class _Grid:
    def __init__(self, document: Document, table: Table) -> None:
        self.table = table
        self.alignments = alignments(table, TEXT_WIDTH / SIZE)
        numbers = [max(column.width, 4) + 0.8 for column in self.alignments]
        labels = max([8, *(ems(row.label) + row.indent + 1 for row in table.rows if row.cells)])
        stub = min(labels, max(11, TEXT_WIDTH / SIZE - sum(numbers)))
        self.size = max(6, min(SIZE, int(2 * TEXT_WIDTH / (stub + sum(numbers))) / 2))
        self.widths = [Pt(width * TEXT_WIDTH / (stub + sum(numbers))) for width in (stub, *numbers)]
        self.grid: WordTable = document.add_table(0, table.width + 1)
        self.grid.alignment, self.grid.autofit = WD_TABLE_ALIGNMENT.CENTER, False
        margins = _element(
            "tblCellMar", *(_element(side, w=30, type="dxa") for side in ("left", "right"))
        )
        self.grid._tbl.tblPr.insert_element_before(margins, "w:tblLook")
        for column, width in zip(self.grid.columns, self.widths, strict=True):
            column.width = width
        self.lines: list[list[WordCell]] = []

    def fill(self) -> None:
        for headings in self.table.headers:
            self._header(headings)
        self._rule(self.lines[0], "top", HEAVY)
        for panel in self.table.panels:
            self._rule(self.lines[-1], "bottom", LIGHT)
            self._panel(panel)
        self._rule(self.lines[-1], "bottom", HEAVY)

    def _line(
        self, spans: Sequence[int], repeated: bool = False, keep: bool = False
    ) -> list[WordCell]:
        row = self.grid.add_row()  # type: ignore[no-untyped-call]
        row._tr.get_or_add_trPr().extend(
            map(_element, ("cantSplit", "tblHeader") if repeated else ("cantSplit",))
        )
        cells, line = list(row.cells), []
        for span in spans:
            line.append(cells[0].merge(cells[span - 1]) if span > 1 else cells[0])
            del cells[:span]
        line[0].paragraphs[0].paragraph_format.keep_with_next = keep
        self.lines.append(line)
        return line

    def _rule(self, cells: Sequence[WordCell], side: str, weight: int) -> None:
        for cell in cells:
            properties = cell._tc.get_or_add_tcPr()
            if (borders := properties.find(qn("w:tcBorders"))) is None:
                borders = properties.insert_element_before(_element("tcBorders"), "w:vAlign")
            borders.append(_element(side, val="single", sz=weight, color="auto"))

    def _header(self, headings: Sequence[Heading]) -> None:
        _, *cells = self._line(
            [1, *(heading.span for heading in headings)], repeated=True, keep=True
        )
        for heading, cell in zip(headings, cells, strict=True):
            cell.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.BOTTOM
            paragraph = self._centred(cell, heading.text, heading.mark)
            if heading.ruled:  # on the paragraph, so that neighbouring rules do not join
                rule = _element(
                    "pBdr", _element("bottom", val="single", sz=LIGHT, space=1, color="auto")
                )
                paragraph._p.get_or_add_pPr().insert(0, rule)
                paragraph.paragraph_format.left_indent = paragraph.paragraph_format.right_indent = (
                    Pt(2)
                )
            paragraph.paragraph_format.space_before = paragraph.paragraph_format.space_after = Pt(
                1.5
            )

    def _centred(self, cell: WordCell, text: str, mark: str) -> Paragraph:
        paragraph = cell.paragraphs[0]
        paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
        _add_text(paragraph, text, self.size)
        _add_text(paragraph, mark, self.size, raised=True)
        return paragraph

    def _panel(self, panel: Panel) -> None:
        if panel.title:
            self._label(
                self._line([self.table.width + 1], keep=True)[0], panel.title, 0, italic=True
            )
        for row in panel.rows:
            spans = [1] * len(self.widths) if row.cells else [len(self.widths)]
            label, *cells = self._line(spans, keep=bool(row.below) or not row.cells)
            self._label(label, row.label, row.indent)
            self._numbers(cells, row.cells, space=2)
            if row.below:
                self._numbers(self._line(spans)[1:], row.below, space=0)

    def _label(self, cell: WordCell, text: str, indent: int, italic: bool = False) -> None:
        paragraph = cell.paragraphs[0]
        paragraph.paragraph_format.left_indent, paragraph.paragraph_format.space_before = (
            Pt(indent * self.size),
            Pt(2),
        )
        _add_text(paragraph, text, self.size, italic)

    def _numbers(self, targets: Sequence[WordCell], cells: Sequence[Cell], space: int) -> None:
        for target, cell, column in zip(targets, cells, self.alignments, strict=False):
            shape = self._centred(target, cell.text + cell.stars, cell.mark).paragraph_format
            padding = column.padding(cell)
            shift = (_advance(padding.before) - _advance(padding.after)) * self.size
            shape.left_indent, shape.right_indent = Pt(max(shift, 0)), Pt(max(-shift, 0))
            shape.space_before = Pt(space)


def _advance(text: str) -> float:
    return sum(_ADVANCES.get(character, 0.5) for character in text)
