"""report.html: one file that holds its figures and downloads, so that it can be mailed alone."""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

from regbook.presentation.environment import render_template
from regbook.presentation.formats.html import fragment
from regbook.presentation.formats.widths import ems
from regbook.presentation.outputs import FORMATS, table_file
from regbook.presentation.report.contents import Report
from regbook.presentation.settings import Settings
from regbook.presentation.tables.table import Table
from regbook.results import tidy
from regbook.results.records import Results

LARGEST_EXTRA = (
    500_000  # bytes of estimates.csv or numbers.tex: a larger one would swamp the report
)
_SHORTEST_ROW = 30  # bytes
_PAGE_EMS, _LABEL_EMS = 52, 10


@dataclass(frozen=True)
class Download:
    title: str
    name: str
    address: str


def write(
    report: Report,
    results: Results,
    files: Mapping[str, bytes],
    latex: Mapping[str, str],
    settings: Settings,
) -> str:
    """`files` are the outputs so far, by path, and `latex` is each table's float."""

    def downloads(table: Table) -> list[Download]:
        """LaTeX comes first and always, since the copy button reads it."""
        others = {format: files[table_file(table.name, format)] for format in settings.formats}
        contents = {"latex": latex[table.name].encode()} | others
        return [
            _download(FORMATS[format].title, table_file(table.name, format), contents[format])
            for format in contents
        ]

    might_fit = len(results.estimates) * _SHORTEST_ROW <= LARGEST_EXTRA
    extras = {
        "estimates.csv": tidy.to_csv(results).encode() if might_fit else None,
        "numbers.tex": files["numbers.tex"],
    }
    held = {
        name: content
        for name, content in extras.items()
        if content and len(content) <= LARGEST_EXTRA
    }
    return render_template(
        "report/report.html.j2",
        settings,
        report=report,
        fragment=partial(fragment, settings=settings),
        print_zoom=_print_zoom,
        downloads=downloads,
        address=_address,
        extras=[_download(name, name, content) for name, content in held.items()],
        too_large=[name for name in extras if name not in held],
    )


def _print_zoom(table: Table) -> float:
    """Paper cannot scroll, so a wide table shrinks to it."""
    columns = zip(
        *(cells for row in table.rows for cells in (row.cells, row.below) if cells), strict=True
    )
    width = _LABEL_EMS + sum(
        1.8 + max(ems(cell.text + cell.stars) for cell in column) for column in columns
    )
    return round(min(1.0, _PAGE_EMS / width), 2)


def _download(title: str, path: str, content: bytes) -> Download:
    return Download(title, PurePosixPath(path).name, _address(content))


def _address(content: bytes, media_type: str = "application/octet-stream") -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"
