"""The parts of a report's text, with no markup and nothing escaped."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Item:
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


def filled_grid(fields: tuple[Field, ...], rows: list[tuple[str, ...]]) -> Grid:
    """Without the columns that are empty in every row."""
    kept = [index for index in range(len(fields)) if any(row[index] for row in rows)]
    return Grid(
        tuple(fields[index] for index in kept),
        tuple(tuple(row[index] for index in kept) for row in rows),
    )
