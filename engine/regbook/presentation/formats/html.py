"""HTML: a page of its own, or a fragment for the report."""

from markupsafe import Markup

from regbook.presentation.environment import render_template
from regbook.presentation.formats import layout
from regbook.presentation.formats.widths import Padding, alignments
from regbook.presentation.settings import Settings
from regbook.presentation.tables.table import Cell, Line, Table

ROOMY = 46  # em: a wider table is set more tightly


def write(table: Table, settings: Settings) -> str:
    """A page that holds only the table."""
    number = table.number if table.style.number_above else None
    figure = fragment(table, settings, number)
    return render_template("tables/page.html.j2", settings, table=table, fragment=figure)


def fragment(table: Table, settings: Settings, number: int | None = None) -> Markup:
    """A `<figure>`, styled by templates/tables/table.css. A number goes before its title."""
    columns = alignments(table, ROOMY)

    def padded(line: Line) -> list[tuple[Cell, Padding]]:
        return [(cell, column.padding(cell)) for cell, column in zip(line, columns, strict=True)]

    figure = render_template(
        "tables/table.html.j2",
        settings,
        table=table,
        number=number,
        stubs=layout.stubs(table),
        padded=padded,
    )
    return Markup(figure)
