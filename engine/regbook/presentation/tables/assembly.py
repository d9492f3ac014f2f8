"""The last step of every kind of table: the entry's own title and notes, the stars' legend and the source."""

from collections.abc import Iterable

from regbook.presentation import digits
from regbook.presentation.style import Style
from regbook.presentation.tables.cells import Cells
from regbook.presentation.tables.request import Request
from regbook.presentation.tables.table import Heading, Panel, Table


def assemble(
    request: Request,
    title: str,
    headers: Iterable[tuple[Heading, ...]],
    panels: Iterable[Panel],
    notes: Iterable[str],
    cells: Cells,
) -> Table:
    entry, style, spec = request.entry, request.style, request.source.spec
    sentences = [*notes, *entry.notes] if entry.default_notes else entry.notes
    cited = (source.spec.data.source for source in (request.source, *request.others.values()))
    return Table(
        name=request.name,
        title=entry.title or title,
        headers=tuple(headers),
        panels=tuple(panel for panel in panels if panel.rows),
        notes=tuple(dict.fromkeys(filter(None, sentences))),
        style=style,
        footnotes=cells.footnotes,
        source="; ".join(dict.fromkeys(filter(None, cited))) if style.cite_source else "",
        spec=spec.name,
        legend=_legend(style) if cells.has_stars and entry.default_notes else "",
    )


def _legend(style: Style) -> str:
    levels = sorted(style.stars, reverse=True)
    texts = (digits.as_written(level, 2) for level in levels)
    shown = (text if style.leading_zero else digits.without_leading_zero(text) for text in texts)
    parts = (
        f"{'*' * count} p < {text}".replace(" ", "\N{NO-BREAK SPACE}")
        for count, text in enumerate(shown, 1)
    )
    return ", ".join(parts) + "." if levels else ""
