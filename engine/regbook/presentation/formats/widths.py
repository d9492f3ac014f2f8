"""How wide text is, where it breaks, and how a column's numbers align on the decimal point."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from regbook.presentation import maths
from regbook.presentation.escaping import to_plain
from regbook.presentation.tables.table import Cell, Table

Measure = Callable[[str], float]

# Formulas and comparisons are one word, so that no line ends inside them.
_WORD = re.compile(rf"(?:{maths.SPAN.pattern}| [<>=≤≥≠] |[^ ])+")
_EMS = {
    **dict.fromkeys(" ,.;:!'[]|ijlf", 0.3),
    **dict.fromkeys("()rstI*", 0.4),
    **dict.fromkeys("−×<>=mw%&MW—", 0.8),
}
_WHOLE_PART = re.compile(r"[^\d.]*[\d,'\u202f]*")
_SAME_WIDTH = str.maketrans("123456789)]", "000000000([")


@lru_cache(maxsize=1 << 14)
def ems(text: str) -> float:
    """Roughly the width in a serif font."""
    width = 0.0
    for character in to_plain(text):
        width += _EMS.get(character, 0.72 if character.isupper() else 0.5)
    return width


@lru_cache(maxsize=1 << 14)
def characters(text: str) -> int:
    """The width in a terminal."""
    width = 0
    for character in to_plain(text):
        if not unicodedata.combining(character):
            width += 2 if unicodedata.east_asian_width(character) in "WF" else 1
    return width


def wrap(text: str, width: float, measure: Measure) -> list[str]:
    """Lines of at most this width, but for a longer word. There is always one."""
    if measure(text) <= width:
        return [text]
    lines: list[str] = []
    for word in _WORD.finditer(text):
        if lines and measure(f"{lines[-1]} {word[0]}") <= width:
            lines[-1] += f" {word[0]}"
        else:
            lines.append(word[0])
    return lines or [""]


def widest_line(text: str, width: float, measure: Measure) -> float:
    """The room that the text needs when it is wrapped at this width."""
    return max(map(measure, wrap(text, width, measure)))


class Shape(NamedTuple):
    """A number's two sides, with 0 for any digit: `−0` and `.000**` for −1.234**."""

    left: str
    right: str


@dataclass(frozen=True)
class Padding:
    """Characters that take room on each side of a number, and are not shown."""

    before: str = ""
    after: str = ""


class Alignment:
    """Where the decimal point stands in one column.

    The commonest number is centred, so that it stands under its heading, and signs and stars hang
    beside it. A `tight` column saves room by centring its widest number instead.
    """

    def __init__(self, cells: Sequence[Cell], measure: Measure, tight: bool) -> None:
        numbers = [cell for cell in cells if cell.aligned]
        self.has_numbers = bool(numbers)
        shapes = list(dict.fromkeys(map(_shape, numbers))) or [Shape("", "")]
        widest = Shape(
            max((shape.left for shape in shapes), key=measure),
            max((shape.right for shape in shapes), key=measure),
        )
        centred = widest if tight or not numbers else _commonest(numbers)
        overhang = max(
            measure(widest.left) - measure(centred.left),
            measure(widest.right) - measure(centred.right),
        )
        self.left = measure(centred.left) + overhang  # the room before the point
        self.right = measure(centred.right) + overhang  # and from it onward
        texts = [measure(cell.whole) for cell in cells if not cell.aligned]
        self.width = max([self.left + self.right, *texts])
        self._paddings = {shape: _padding(shape, centred) for shape in shapes}

    def padding(self, cell: Cell) -> Padding:
        """Centred with this padding, the cell has its point in place, exactly and in any font."""
        return self._paddings[_shape(cell)] if cell.aligned else Padding()


def alignments(table: Table, room: float, measure: Measure = ems) -> list[Alignment]:
    """One for each column. They are tight if the table would otherwise be wider than `room`."""
    columns = column_cells(table)
    roomy = [Alignment(cells, measure, tight=False) for cells in columns]
    labels = max((measure(row.label) for row in table.rows if row.cells), default=0)
    gap = measure("00")
    if min(labels, room / 2) + sum(column.width + gap for column in roomy) <= room:
        return roomy
    return [Alignment(cells, measure, tight=True) for cells in columns]


def column_cells(table: Table) -> list[Sequence[Cell]]:
    """Each column's cells, from top to bottom."""
    lines = [line for row in table.rows for line in row.lines]
    return list(zip(*lines, strict=True)) or [()] * table.width


def _shape(cell: Cell) -> Shape:
    return _split(cell.text.translate(_SAME_WIDTH), cell.stars)


def _commonest(numbers: Sequence[Cell]) -> Shape:
    """Without brackets, signs and stars."""
    counts = Counter(cell.text.strip("()[]−<").translate(_SAME_WIDTH) for cell in numbers)
    return _split(counts.most_common(1)[0][0], "")


@lru_cache(maxsize=1 << 10)
def _split(text: str, stars: str) -> Shape:
    whole_part = _WHOLE_PART.match(text)
    point = whole_part.end() if whole_part else 0
    return Shape(text[:point], text[point:] + stars)


def _padding(shape: Shape, centred: Shape) -> Padding:
    """The two points meet when `before + left - right - after` is as wide as for `centred`."""
    before = Counter(centred.left + shape.right)
    after = Counter(centred.right + shape.left)
    return Padding(_spelled(before - after), _spelled(after - before))


def _spelled(counts: Counter[str]) -> str:
    return "".join(sorted(counts.elements(), reverse=True))
