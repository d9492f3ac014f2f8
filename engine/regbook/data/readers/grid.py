"""The table within the rows of a text file or a sheet: past titles, blank rows and footnotes."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from regbook.data.numerals import looks_like_number, spell_number
from regbook.data.table import Cell, Wanted
from regbook.errors import Place, RegbookError, refusal

HEAD_ROWS = 200  # searched for the header
TAIL_ROWS = 30  # searched for footnotes
TOTALS = frozenset({"total", "totals", "grand total", "sum", "summe", "gesamt", "average", "mean"})


@dataclass(frozen=True)
class Row:
    line: int
    cells: Sequence[Cell]

    @cached_property
    def names(self) -> list[str]:
        """Its cells as column names, without the empty ones at the end."""
        names = [
            " ".join(cell.split()) if isinstance(cell, str) else spell_number(cell)
            for cell in self.cells
        ]
        while names and not names[-1]:
            names.pop()
        return names

    @cached_property
    def filled(self) -> int:
        return sum(map(is_filled, self.cells))


def is_filled(cell: Cell) -> bool:
    return not isinstance(cell, str) or bool(cell.strip(" \t\u00a0\x1a"))


def header_names(header: Row, wanted: Wanted) -> list[str]:
    """Line breaks and runs of spaces in a name count as one space, unless the spec has them too."""
    exact = [str(cell).strip() for cell in header.cells]
    return [
        exact[place] if exact[place] in (wanted or ()) else name
        for place, name in enumerate(header.names)
    ]


def matches(row: Row, wanted: Wanted) -> int:
    return len(
        {name.casefold() for name in row.names}.intersection(map(str.casefold, wanted or ()))
    )


def find_header(rows: Sequence[Row], wanted: Wanted, line: int | None) -> int | None:
    """The place of the first row that names most of the wanted columns and is about as wide as the table."""
    if line is not None:
        return next((place for place, row in enumerate(rows) if row.line == line), None)
    head = rows[:HEAD_ROWS]
    if not head:
        return None
    widest = max(row.filled for row in head)
    fullness = [_fullness(row, widest) for row in head]
    by_shape = fullness.index(max(fullness))
    ranks = [
        (found if place <= by_shape or _could_head(row, found) else 0, fullness[place])
        for place, row in enumerate(head)
        for found in [matches(row, wanted)]
    ]
    return ranks.index(max(ranks))


def _could_head(row: Row, found: int) -> bool:
    """Not a row of data in which a level happens to be spelled like a wanted name."""
    return found > 1 or sum(map(_is_word, row.cells)) == row.filled


def _fullness(row: Row, widest: int) -> int:
    """2 for words across the table, but for a corner over row names; 1 for a row that is nearly as wide."""
    if row.filled < min(widest, max(2, 0.75 * widest - 1)):
        return 0
    return 1 + (sum(map(_is_word, row.cells[1:])) >= widest - 1)


def no_header(file: str, line: int | None) -> RegbookError:
    if line is None:
        return refusal(f"'{file}' is empty.", "Check that it was saved whole.")
    return refusal(
        f"`header_row` is {line}, and that row of '{file}' is empty.",
        "Count from 1, with blank rows.",
    )


def body_end(rows: Sequence[Row], width: int) -> int:
    """Where footnotes begin: last rows that hold a little text and no numbers, and do not fit the table."""
    end = len(rows)
    while end > max(0, len(rows) - TAIL_ROWS) and _is_remark(rows[end - 1], width):
        end -= 1
    if end in (0, len(rows)):
        return len(rows)
    above, remarks = rows[max(0, end - TAIL_ROWS) : end], rows[end:]
    texts = [
        (place, str(cell).strip())
        for row in remarks
        for place, cell in enumerate(row.cells)
        if is_filled(cell)
    ]
    is_prose = any(" " in text for _, text in texts)
    misfit = len(remarks[0].cells) < width or any(
        _holds_numbers(above, place) for place, _ in texts
    )
    set_apart = remarks[0].line > above[-1].line + 1 and above[-1].line - above[0].line < len(above)
    return end if set_apart or (is_prose and misfit) else len(rows)


def _is_word(cell: Cell) -> bool:
    return isinstance(cell, str) and is_filled(cell) and not looks_like_number(cell.strip())


def _holds_numbers(rows: Sequence[Row], place: int) -> bool:
    cells = [cell for row in rows for cell in row.cells[place : place + 1] if is_filled(cell)]
    return 2 * sum(map(_is_word, cells)) < len(cells)


def _is_remark(row: Row, width: int) -> bool:
    return width > 1 and sum(map(_is_word, row.cells)) == row.filled <= max(1, width // 3)


def total_label(row: Row) -> str | None:
    label = next(filter(is_filled, row.cells))
    return label if isinstance(label, str) and label.strip(" :").lower() in TOTALS else None


def body(below: Iterable[Row], header: Row, file: str, notes: list[str]) -> Iterator[Row]:
    """The rows of data among those below the header. Footnotes leave a note."""
    held: deque[Row] = deque()
    totals: Counter[str | None] = Counter()
    for row in below:
        if row.cells == header.cells:
            raise refusal("The header is repeated here.", "Delete this row.", Place(file, row.line))
        totals[total_label(row)] += 1
        held.append(row)
        if len(held) > 2 * TAIL_ROWS:
            yield held.popleft()
    tail = list(held)
    end = body_end(tail, len(header.names))
    if end > 1 and (label := total_label(tail[end - 1])) and totals[label] == 1:
        place = Place(file, tail[end - 1].line)
        raise refusal(
            "The last row looks like a total, not an observation.",
            "Delete it, or relabel it.",
            place,
        )
    notes.extend(footnote_notes(tail[end:], file))
    yield from tail[:end]


def footnote_notes(rows: Sequence[Row], file: str) -> list[str]:
    starts = [" ".join(filter(None, row.names))[:40] for row in rows[:1]]
    return [
        f"The end of {file}, from '{start}' on, is taken for footnotes, not data."
        for start in starts
    ]


def header_notes(rows: Sequence[Row], header: int, file: str) -> tuple[str, ...]:
    return (
        f"The header of {file} is on line {rows[header].line}; the lines above it are not data.",
    ) * bool(header)


def usual_length(rows: Sequence[Row]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0] if rows else 0
