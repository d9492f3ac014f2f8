"""The table within the rows of a text file or a sheet: past titles, blank rows and footnotes."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from regbook.data.numerals import looks_like_number
from regbook.data.table import Cell, Request, text_of
from regbook.errors import Place, RegbookError, listing, refusal

HEAD_ROWS = 200  # searched for the header
TAIL_ROWS = 30  # searched for footnotes
PADDING = " \t\u00a0\x1a"
_OPENS_A_NOTE = re.compile(r"(?i)(data )?(sources?|notes?|footnotes?|quelle|fuente|fonte) ?:")


@dataclass
class Row:
    """A row that is not blank."""

    number: int  # as a spreadsheet counts: from 1, with blank rows
    line: int  # where it starts; later than its number, after a cell with a line break
    cells: Sequence[Cell]

    @cached_property
    def names(self) -> list[str]:
        """Its cells as column names, without the empty ones at the end."""
        names = [" ".join(text_of(cell).split()) for cell in self.cells]
        while names and not names[-1]:
            names.pop()
        return names

    @cached_property
    def filled(self) -> int:
        """How many of its cells hold something."""
        return sum(map(is_filled, self.cells))

    @cached_property
    def words(self) -> int:
        """How many of its cells hold something that is no number."""
        return sum(map(is_word, self.cells))


def is_filled(cell: Cell) -> bool:
    """Whether a cell holds more than padding."""
    return not isinstance(cell, str) or bool(cell.strip(PADDING))


def is_word(cell: Cell) -> bool:
    """Whether a cell holds text that is no number."""
    return isinstance(cell, str) and is_filled(cell) and not looks_like_number(cell.strip())


def columns_of(rows: Sequence[Row], width: int) -> list[list[Cell]]:
    """The filled cells of each column."""
    columns: list[list[Cell]] = [[] for _ in range(width)]
    for row in rows:
        for column, cell in zip(columns, row.cells, strict=False):
            if not isinstance(cell, str):
                column.append(cell)
            elif cell.strip(PADDING):
                column.append(cell.strip())
    return columns


def usual_length(rows: Sequence[Row]) -> int:
    """The commonest number of cells in a row."""
    lengths = Counter(len(row.cells) for row in rows)
    return lengths.most_common(1)[0][0] if rows else 0


# The top


def not_skipped(rows: Iterable[Row], request: Request) -> Iterator[Row]:
    """Without the rows that `skip_rows` counts from the top."""
    skipped = set(request.source.skip_rows or ())
    return (row for row in rows if row.number not in skipped)


def find_header(rows: Sequence[Row], request: Request) -> int | None:
    """The place of the first row that names most of the wanted columns and spans the table."""
    if (stated := request.source.header_row) is not None:
        # An editor counts lines, and a spreadsheet rows.
        places = [place for place, row in enumerate(rows) if stated in (row.number, row.line)]
        return max(places, key=lambda place: request.found_among(rows[place].names), default=None)
    head = rows[:HEAD_ROWS]
    if not head:
        return None
    is_widest = head[0].words == max(len(row.cells) for row in head)
    if is_widest and request.found_among(head[0].names) == len(request.wanted or ()):
        return 0  # the usual case, which no other row could outrank
    widest = max(row.filled for row in head)
    fullness = [_fullness(row, widest) for row in head]
    by_shape = fullness.index(max(fullness))
    ranks = []
    for place, row in enumerate(head):
        found = request.found_among(row.names)
        # Further down, one match may be a level that is spelled like a wanted name.
        could_head = place <= by_shape or found > 1 or row.words == row.filled
        ranks.append((found if could_head else 0, fullness[place]))
    return ranks.index(max(ranks))


def _fullness(row: Row, widest: int) -> int:
    """2 for words across the table, but for a corner over row names; 1 for nearly as wide a row."""
    if row.filled < min(widest, max(2, 0.75 * widest - 1)):
        return 0
    return 2 if row.words - is_word(row.cells[0]) >= widest - 1 else 1


def header_names(header: Row, request: Request) -> list[str]:
    """Line breaks and runs of spaces in a name count as one space, unless the spec has them too."""
    names = []
    for cell, name in zip(header.cells, header.names, strict=False):
        exact = str(cell).strip()
        names.append(exact if exact in (request.wanted or ()) else name)
    return names


def no_header(request: Request) -> RegbookError:
    """The refusal of a file in which `find_header` finds nothing."""
    stated = request.source.header_row
    if stated is None:
        return refusal(f"'{request.file}' is empty.", "Check that it was saved whole.")
    cause = f"`header_row` is {stated}, and that row of '{request.file}' is empty or skipped."
    return refusal(cause, "Count from 1, with blank rows.")


def title_notes(above: Sequence[Row], header: Row, file: str) -> list[str]:
    """The report's note on the rows above the header, if there are any."""
    note = f"The header of {file} is on line {header.line}; the lines above it are not data."
    return [note] if above else []


# The bottom


@dataclass(frozen=True)
class Tail:
    """The last rows of a table."""

    rows: Sequence[Row]  # of data
    last: int  # the number of the file's last row that is not blank, which `skip_rows` calls -1
    notes: Sequence[str]


def tail_of(rows: Sequence[Row], width: int, request: Request) -> Tail:
    """The file's last rows, without footnotes and what `skip_rows` leaves out."""
    last = rows[-1].number if rows else 0
    stated = request.source.skip_rows or ()
    skipped = {last + 1 + number if number < 0 else number for number in stated}
    kept = [row for row in rows if row.number not in skipped]
    end = _footnotes_start(kept, width)
    notes = []
    if stated:
        notes.append(f"These rows of {request.file} are left out: {listing(stated)}.")
    if end < len(kept):
        start = " ".join(filter(None, kept[end].names))[:40]
        notes.append(f"The end of {request.file}, from '{start}' on, is taken for footnotes.")
    return Tail(kept[:end], last, notes)


def _footnotes_start(rows: Sequence[Row], width: int) -> int:
    """Footnotes are last rows that hold a little text and no numbers, and do not fit the table."""
    end = len(rows)
    while end > max(0, len(rows) - TAIL_ROWS) and _is_remark(rows[end - 1], width):
        end -= 1
    if end in (0, len(rows)):
        return len(rows)
    above, remarks = rows[max(0, end - TAIL_ROWS) : end], rows[end:]
    written = {place: cells for place, cells in enumerate(columns_of(remarks, width)) if cells}
    texts = [str(cell) for cells in written.values() for cell in cells]

    follows_a_gap = remarks[0].number > above[-1].number + 1
    has_no_gaps = above[-1].number - above[0].number < len(above)
    if (follows_a_gap and has_no_gaps) or any(map(_OPENS_A_NOTE.match, texts)):
        return end
    is_prose = any(" " in text for text in texts)
    columns = columns_of(above, width)
    is_under_numbers = any(holds_numbers(columns[place]) for place in written)
    return end if is_prose and (len(remarks[0].cells) < width or is_under_numbers) else len(rows)


def _is_remark(row: Row, width: int) -> bool:
    """A comma in a footnote that is not quoted splits it, as in `Source: census, 2020`."""
    if width > 1 and _OPENS_A_NOTE.match(next(filter(None, row.names), "")):
        return len(row.cells) != width or row.filled < width or row.words == row.filled
    return width > 1 and row.words == row.filled <= max(1, width // 3)


def holds_numbers(cells: Sequence[Cell]) -> bool:
    """Whether most of these filled cells are numbers."""
    return 2 * sum(map(is_word, cells)) < len(cells)


class Body:
    """The rows of data among those below a header, read once and without holding them all."""

    def __init__(self, below: Iterable[Row], header: Row, request: Request) -> None:
        self.below = below
        self.header = header
        self.request = request
        self.tail = Tail((), 0, ())  # known once every row is read

    def __iter__(self) -> Iterator[Row]:
        for row in self._kept():
            if row.cells == self.header.cells:
                remedy = f"Delete this row, or add {row.number} to `data.skip_rows`."
                place = Place(self.request.file, row.line)
                raise refusal("The header is repeated here.", remedy, place)
            yield row

    def _kept(self) -> Iterator[Row]:
        skipped = set(self.request.source.skip_rows or ())
        most_held = 2 * TAIL_ROWS - min([0, *skipped])
        held: deque[Row] = deque()
        for row in self.below:
            held.append(row)
            if len(held) > most_held and (oldest := held.popleft()).number not in skipped:
                yield oldest
        self.tail = tail_of(list(held), len(self.header.names), self.request)
        last = max(self.tail.last, self.header.number)
        for number in skipped:
            if number > last or last + 1 + number <= self.header.number:
                cause = f"`skip_rows` has {number}, and '{self.request.file}' ends at row {last:,}."
                raise refusal(cause, "Count from 1 with blank rows, or from -1 for the last.")
        yield from self.tail.rows
