"""What a reader hands over: the wanted columns as the file stores them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regbook.data.dates import Period
from regbook.data.numerals import EXACT_LIMIT, Mark
from regbook.errors import listing, refusal
from regbook.spec.schema import DataSource

Cell = str | float  # a spreadsheet's column may hold both
Wanted = Collection[str] | None  # None for every column


@dataclass(frozen=True)
class Request:
    source: DataSource
    wanted: Wanted = None
    verbatim: Collection[str] = ()  # to be kept as written, even where they look like numbers
    catalog: Path | None = None  # `source.catalog`, once found


@dataclass(frozen=True)
class Column:
    """Numbers of any dtype or, with `cells`, each row's place among the distinct cells (-1 for none)."""

    values: NDArray[Any]
    cells: Sequence[Cell] | None = None
    label: str = ""
    value_labels: Mapping[Cell, str] = field(default_factory=dict)
    period: Period = ""
    single_precision: bool = False
    stored_as_text: bool = False  # by a format that could have stored numbers
    categorical: bool = False  # as a data frame declares it
    ordered: bool = False  # the cells are in their own order


@dataclass(frozen=True)
class Table:
    names: Sequence[str]  # of all columns, read or not
    rows: int
    columns: Mapping[str, Column]
    mark: Mark | None = None  # the decimal mark, where the spec or the file settles it
    line: Callable[[int], int] | None = None  # of a row, in formats that have lines
    notes: tuple[str, ...] = ()
    sheet: str | None = None  # if it was one of several


def positions(names: Sequence[str], wanted: Wanted) -> dict[str, int]:
    """Where the wanted columns are. A repeated name is refused only if it is wanted by name."""
    names = _as_wanted(names, wanted or ())
    counts = Counter(names)
    for name in wanted or ():
        if counts[name] > 1:
            where = listing(place + 1 for place, other in enumerate(names) if other == name)
            raise refusal(
                f"The data have several columns named '{name}' (columns {where}).",
                "Rename all but one.",
            )
    chosen = set(names if wanted is None else wanted)
    return {
        name: place
        for place, name in enumerate(names)
        if name and name in chosen and counts[name] == 1
    }


def _as_wanted(names: Sequence[str], wanted: Collection[str]) -> list[str]:
    """The names in the spec's letter case, where the spec and the file each have just one spelling."""
    asked, found = (Counter(map(str.casefold, set(side))) for side in (wanted, names))
    spelled = {key: name for name in wanted if asked[key := name.casefold()] == found[key] == 1}
    return [spelled.get(name.casefold(), name) for name in names]


def cell_of(value: object) -> Cell:
    """Dates and long whole numbers become text, which is read back exactly."""
    if isinstance(value, str):
        return value
    if isinstance(value, float | np.floating | np.bool_):
        return float(value)
    return (
        float(value)
        if isinstance(value, int | np.integer) and abs(int(value)) < EXACT_LIMIT
        else str(value)
    )


def column_of_cells(cells: Iterable[Cell], *, stored_as_text: bool = False) -> Column:
    seen: dict[Cell, int] = {}
    places = np.array([seen.setdefault(cell, len(seen)) for cell in cells], np.intp)
    return Column(places, list(seen), stored_as_text=stored_as_text)
