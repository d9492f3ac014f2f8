"""HTML: a page of its own, or a fragment for the report."""

from markupsafe import Markup

from regbook.presentation.environment import render_template
from regbook.presentation.formats.alignment import Padding, alignments
from regbook.presentation.settings import Settings
from regbook.presentation.tables.table import Cell, Table

ROOMY = 46  # em: a wider table is set more tightly


def write(table: Table, settings: Settings) -> str:
    return render_template(
        "tables/page.html.j2", settings, table=table, fragment=fragment(table, settings)
    )


def fragment(table: Table, settings: Settings, number: int | None = None) -> Markup:
    """A `<figure>`, styled by templates/tables/table.css. With a number, the caption starts `Table 1.`"""
    columns = alignments(table, ROOMY)

    def padded(cells: tuple[Cell, ...]) -> list[tuple[Cell, Padding]]:
        return [(cell, column.padding(cell)) for cell, column in zip(cells, columns, strict=True)]

    return Markup(
        render_template("tables/table.html.j2", settings, table=table, number=number, padded=padded)
    )
