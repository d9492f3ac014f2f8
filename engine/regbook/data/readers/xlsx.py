"""What Calamine does not tell of an .xlsx file: formulas without a value, and far-flung cells."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

Position = tuple[int, int]  # row and column, from 0
Span = tuple[Position, Position]

MANY_CELLS = 1_000_000
_REFERENCE = rb"([A-Z]{1,3})(\d+)"
_FORMULA = re.compile(
    rb"<(?:\w+:)?c (?P<attributes>[^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*</[^>]*>)"
    rb"\s*(?:<(?:\w+:)?v>(?P<value>[^<]*))?"
)


class Package:
    """The XML of a workbook's sheets."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with ZipFile(path) as archive:
            workbook = archive.read("xl/workbook.xml")
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        self.parts = {}
        for sheet in ElementTree.fromstring(workbook).iterfind(".//{*}sheets/*"):
            link = next(value for key, value in sheet.items() if key.endswith("}id"))
            target = targets[link].removeprefix("/").removeprefix("xl/")
            self.parts[sheet.get("name")] = f"xl/{target}"
        self.awaits_calculation = re.search(rb'fullCalcOnLoad="(1|true)"', workbook) is not None

    def uncomputed(self, sheet: str) -> list[Position]:
        """The cells whose formula a program wrote and no spreadsheet has yet computed.

        openpyxl leaves their values out. XlsxWriter stores 0 for each, and asks for a calculation.
        """
        xml = self._xml(sheet)
        if not re.search(rb"[<:]f[ >]", xml):
            return []
        values: dict[Position, bytes] = {}
        for formula in _FORMULA.finditer(xml):
            reference = re.search(rb'\br="' + _REFERENCE, formula["attributes"])
            is_empty_text = b't="str"' in formula["attributes"] and formula["value"] is not None
            if reference:
                stored = formula["value"] or (b"text" if is_empty_text else b"")
                values[_position(*reference.groups())] = stored
        are_stand_ins = self.awaits_calculation and set(values.values()) <= {b"0", b""}
        return [position for position, value in values.items() if are_stand_ins or not value]

    def is_sparse(self, sheet: str) -> bool:
        """Whether the sheet spans far more cells than it has. Calamine would fill in each."""
        with ZipFile(self.path) as archive, archive.open(self.parts[sheet]) as part:
            size = archive.getinfo(self.parts[sheet]).file_size
            extent = re.search(rb'dimension ref="\w+:' + _REFERENCE, part.read(4096))
        if extent is None:
            return False
        row, column = _position(*extent.groups())
        return (row + 1) * (column + 1) > max(MANY_CELLS, size)

    def sparse_rows(self, sheet: str) -> Iterator[Sequence[object]]:
        """The sheet's rows, each only as long as its last cell. This is slow for many cells."""
        from openpyxl import load_workbook

        with closing(load_workbook(self.path, read_only=True, data_only=True)) as workbook:
            workbook[sheet].reset_dimensions()
            yield from workbook[sheet].iter_rows(values_only=True)

    def merged(self, sheet: str) -> list[Span]:
        """The first and last cell of each merged range."""
        pattern = rb'mergeCell ref="' + _REFERENCE + b":" + _REFERENCE
        ranges = re.findall(pattern, self._xml(sheet))
        return [(_position(*ends[:2]), _position(*ends[2:])) for ends in ranges]

    def _xml(self, sheet: str) -> bytes:
        with ZipFile(self.path) as archive:
            return archive.read(self.parts[sheet])


def _position(letters: bytes, digits: bytes) -> Position:
    column = 0
    for letter in letters:
        column = 26 * column + letter - ord("A") + 1
    return int(digits) - 1, column - 1
