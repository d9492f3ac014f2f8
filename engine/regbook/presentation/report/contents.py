"""The parts of a report, with no markup and nothing escaped. Both formats read these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from regbook.presentation.figures.figure import Figure
from regbook.presentation.tables.table import Table


@dataclass(frozen=True)
class Item:
    """One point of a list."""

    text: str
    lead: str = ""  # set in bold before the text
    aside: str = ""  # set small after it


@dataclass(frozen=True)
class Field:
    """A column of a grid."""

    title: str
    share: float  # of the width of a printed page
    kind: Literal["text", "code", "number"] = "text"


@dataclass(frozen=True)
class Grid:
    """A plain table of facts."""

    fields: tuple[Field, ...]
    rows: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Passage:
    """Shown in the order of its fields."""

    heading: str = ""
    text: str = ""
    items: tuple[Item, ...] = ()
    more: tuple[Item, ...] = ()  # folded away on screen, and left out of print
    grid: Grid | None = None


@dataclass(frozen=True)
class Section:
    """Holds one of the three kinds of content."""

    anchor: str
    title: str
    passages: Sequence[Passage] = ()
    tables: Sequence[Table] = ()
    figures: Sequence[Figure] = ()


@dataclass(frozen=True)
class Report:
    """A whole study."""

    name: str
    title: str
    size: str
    alert: str  # what a reader must not miss
    sections: tuple[Section, ...]
    sentences: Mapping[str, str]  # by table: how to read one of its effects, or empty


def filled_grid(fields: Sequence[Field], rows: Sequence[Sequence[str]]) -> Grid:
    """A grid without the columns that are empty in every row."""
    kept = [index for index in range(len(fields)) if any(row[index] for row in rows)]
    cut_rows = [tuple(row[index] for index in kept) for row in rows]
    return Grid(tuple(fields[index] for index in kept), tuple(cut_rows))
