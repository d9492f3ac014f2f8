"""Numbers aligned on the decimal point in plain centred columns, by padding them with characters that are not shown."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from regbook.presentation.formats.measuring import Measure, ems
from regbook.presentation.tables.table import Cell, Table

Shape = tuple[
    str, str
]  # left and right of the point, with one character standing for all of its width

_WHOLE_PART = re.compile(r"[^\d.]*[\d,'\u202f]*")
_SAME_WIDTH = str.maketrans("123456789)]", "000000000([")


@dataclass(frozen=True)
class Padding:
    before: str = ""
    after: str = ""


class Alignment:
    """One column's. Padding puts every point where that of the `centred` shape is, exactly and in any font."""

    def __init__(self, cells: Sequence[Cell], measure: Measure, tight: bool) -> None:
        """The commonest number is centred, and signs and stars hang beside it. `tight` centres the widest."""
        numbers = [cell for cell in cells if cell.aligned] or [Cell()]
        shapes = list(dict.fromkeys(map(_shape, numbers)))
        if tight:
            left, right = (max(side, key=measure) for side in zip(*shapes, strict=True))
        else:
            bare = Counter(cell.text.strip("()[]−<").translate(_SAME_WIDTH) for cell in numbers)
            left, right = _split(bare.most_common(1)[0][0], "")
        self.paddings = {shape: _padding(shape, (left, right)) for shape in shapes}
        overhang = max(
            max(measure(own[0]) - measure(left), measure(own[1]) - measure(right)) for own in shapes
        )
        texts = {cell.text + cell.stars for cell in cells if not cell.aligned}
        self.width = max([measure(left + right) + 2 * overhang, *map(measure, texts)])

    def padding(self, cell: Cell) -> Padding:
        return self.paddings[_shape(cell)] if cell.aligned else Padding()


def alignments(table: Table, room: float, measure: Measure = ems) -> list[Alignment]:
    """For each column; tight if the table would otherwise be wider than `room`."""
    columns = [column_cells(table, column) for column in range(table.width)]
    labels = min(room / 2, max((measure(row.label) for row in table.rows if row.cells), default=0))
    roomy = [Alignment(cells, measure, tight=False) for cells in columns]
    if labels + sum(column.width + measure("00") for column in roomy) <= room:
        return roomy
    return [Alignment(cells, measure, tight=True) for cells in columns]


def column_cells(table: Table, column: int) -> list[Cell]:
    return [line[column] for row in table.rows for line in (row.cells, row.below) if line]


def _shape(cell: Cell) -> Shape:
    return _split(cell.text.translate(_SAME_WIDTH), cell.stars)


@cache
def _split(text: str, stars: str) -> Shape:
    whole = _WHOLE_PART.match(text)
    cut = whole.end() if whole else 0
    return text[:cut], text[cut:] + stars


def _padding(shape: Shape, centred: Shape) -> Padding:
    before, after = Counter(centred[0] + shape[1]), Counter(centred[1] + shape[0])
    return Padding(
        *(
            "".join(sorted(side.elements(), reverse=True))
            for side in (before - after, after - before)
        )
    )
