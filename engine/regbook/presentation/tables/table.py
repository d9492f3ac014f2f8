"""A table as plain text, with no markup and nothing escaped."""

from collections.abc import Iterator
from dataclasses import dataclass

from regbook.presentation.style import Style


@dataclass(frozen=True)
class Cell:
    text: str = ""  # as printed: `−1,234.5`, `(0.012)`, `Yes`
    stars: str = ""
    mark: str = ""  # the letter of a footnote
    value: float | None = None  # unrounded, if the text is one number
    aligned: bool = False  # on the decimal point; else centred


@dataclass(frozen=True)
class Row:
    """Without cells, a heading for the indented rows after it."""

    label: str
    cells: tuple[Cell, ...] = ()
    below: tuple[Cell, ...] = ()  # the uncertainty, on a line of its own
    indent: int = 0


@dataclass(frozen=True)
class Panel:
    title: str
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class Heading:
    text: str
    span: int = 1
    mark: str = ""
    ruled: bool = False  # a line under it shows what it spans


@dataclass(frozen=True)
class Footnote:
    mark: str
    text: str


@dataclass(frozen=True)
class Paragraph:
    """Under the table. It is led by `Notes:`, `Source:` or a footnote's mark."""

    lead: str
    text: str
    is_mark: bool = False


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    headers: tuple[tuple[Heading, ...], ...]  # top to bottom, without the column of labels
    panels: tuple[Panel, ...]  # the rows of controls and statistics are the last one
    notes: tuple[str, ...]  # sentences of one paragraph
    style: Style
    footnotes: tuple[Footnote, ...] = ()
    source: str = ""
    spec: str = ""  # its spec's name

    @property
    def width(self) -> int:
        return sum(heading.span for heading in self.headers[0])

    @property
    def rows(self) -> Iterator[Row]:
        return (row for panel in self.panels for row in panel.rows)

    @property
    def note(self) -> str:
        return " ".join(self.notes)

    @property
    def paragraphs(self) -> list[Paragraph]:
        footnotes = (
            Paragraph(footnote.mark, footnote.text, is_mark=True) for footnote in self.footnotes
        )
        found = (
            Paragraph(self.style.notes_heading, self.note),
            *footnotes,
            Paragraph("Source:", self.source),
        )
        return [paragraph for paragraph in found if paragraph.text]
