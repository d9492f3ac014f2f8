"""A finished table as plain text, with no markup and nothing escaped. Every format reads this."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from regbook.presentation.style import Style
from regbook.results.records import Estimate


@dataclass(frozen=True)
class Cell:
    """What is printed where a line meets a column."""

    text: str = ""  # `−1,234.5`, `(0.012)`, `Yes`
    stars: str = ""
    mark: str = ""  # the letter of a footnote
    value: float | None = None  # unrounded, if the text is one number
    aligned: bool = False  # one number, bracketed or not, set on its decimal point; else centred
    after: str = ""  # the rest of a one-line cell, printed after its stars: ` (1.08, 3.78)`
    source: Estimate | None = field(default=None, compare=False)  # the record, before any scaling
    spec: str = field(default="", compare=False)  # the name of the spec that has that record

    @property
    def whole(self) -> str:
        """All that it prints but its footnote's letter."""
        return self.text + self.stars + self.after


Line = tuple[Cell, ...]


@dataclass(frozen=True)
class Row:
    """A label and its lines of cells. Without cells, it heads the indented rows after it."""

    label: str
    cells: Line = ()
    below: Line = ()  # the first line of uncertainty
    indent: int = 0
    further: tuple[Line, ...] = ()  # the lines under `below`
    multiply: float = 1.0  # the row's estimates are for this many units of its term

    @property
    def lines(self) -> tuple[Line, ...]:
        """The estimates, then each line under them. A heading has none."""
        return tuple(line for line in (self.cells, self.below, *self.further) if line)


@dataclass(frozen=True)
class Panel:
    """The rows between two rules. A foot of controls and statistics is a panel without a title."""

    title: str
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class Heading:
    """A text over one column or several."""

    text: str
    span: int = 1
    mark: str = ""
    ruled: bool = False  # a line under it shows what it spans


@dataclass(frozen=True)
class Footnote:
    """Why the cells with this letter have no number."""

    mark: str
    text: str


@dataclass(frozen=True)
class Paragraph:
    """Under the table. It is led by `Notes:`, `Source:`, a footnote's mark or nothing."""

    lead: str
    text: str
    is_mark: bool = False


@dataclass(frozen=True)
class Table:
    """A title, headings over the columns, panels of rows, and notes."""

    name: str
    title: str
    headers: tuple[tuple[Heading, ...], ...]  # top to bottom, without the labels' column; may be ()
    panels: tuple[Panel, ...]
    notes: tuple[str, ...]  # sentences of one paragraph
    style: Style
    footnotes: tuple[Footnote, ...] = ()
    source: str = ""
    spec: str = ""  # its spec's name
    stub: str = "Variable"  # a heading over the labels, for the styles that print one
    legend: str = ""  # what the stars mean
    number: int = 1  # its place among the spec's tables

    @property
    def width(self) -> int:
        """The number of columns, without that of the labels."""
        if self.headers:
            return sum(heading.span for heading in self.headers[0])
        return max((len(row.cells) for row in self.rows), default=1)

    @property
    def rows(self) -> Iterator[Row]:
        """The rows of all panels."""
        for panel in self.panels:
            yield from panel.rows

    @property
    def note(self) -> str:
        """The general note. It ends with the legend, unless the style sets that apart."""
        if self.style.probability_note or not self.legend:
            return " ".join(self.notes)
        return " ".join((*self.notes, self.legend))

    @property
    def paragraphs(self) -> list[Paragraph]:
        """All that stands under the table, in order."""
        paragraphs = [Paragraph(self.style.notes_heading, self.note)]
        for footnote in self.footnotes:
            paragraphs.append(Paragraph(footnote.mark, footnote.text, is_mark=True))
        paragraphs.append(Paragraph("Source:", self.source))
        if self.style.probability_note:
            paragraphs.append(Paragraph("", self.legend))
        return [paragraph for paragraph in paragraphs if paragraph.text]
