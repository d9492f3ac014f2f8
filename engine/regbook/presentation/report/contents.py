"""A report's sections, in order, for either format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from regbook.errors import counted
from regbook.presentation.figures.figure import Figure
from regbook.presentation.labels import heading
from regbook.presentation.prose import Prose
from regbook.presentation.report import provenance
from regbook.presentation.report.findings import findings
from regbook.presentation.report.methods import diagnostics, methods
from regbook.presentation.report.passage import Item, Passage
from regbook.presentation.report.sample import data_and_samples
from regbook.presentation.tables.table import Table


@dataclass(frozen=True)
class Section:
    """Holds one of the three kinds of content."""

    anchor: str
    title: str
    passages: Sequence[Passage] = ()
    tables: Sequence[Table] = ()
    figures: Sequence[Figure] = ()


@dataclass(frozen=True)
class Report:
    name: str
    title: str
    size: str
    alert: str  # what a reader must not miss
    sections: tuple[Section, ...]


def compose(prose: Prose, tables: Mapping[str, Table], figures: Sequence[Figure]) -> Report:
    spec, results = prose.spec, prose.results
    sections = (
        Section("findings", "Findings", findings(prose)),
        Section("tables", "Tables", tables=list(tables.values())),
        Section("figures", "Figures", figures=figures),
        Section("data", "Data and samples", data_and_samples(prose)),
        Section("diagnostics", "Diagnostics", diagnostics(prose, _font_gaps(figures))),
        Section("methods", "Methods", methods(prose)),
        Section("provenance", "Provenance", provenance.provenance(spec, results)),
    )
    failed = sum(bool(column.failure) for column in results.columns)
    return Report(
        spec.name,
        spec.title or heading(spec.name.rpartition("/")[2]),
        provenance.size(spec, results),
        f"{failed:,} of {counted(len(results.columns), 'fit')} gave no estimates."
        if failed
        else "",
        tuple(
            section for section in sections if section.passages or section.tables or section.figures
        ),
    )


def _font_gaps(figures: Sequence[Figure]) -> tuple[Item, ...]:
    return tuple(
        Item(
            f"The PDF’s fonts lack {figure.missing_characters}. The SVG uses the reader’s fonts.",
            figure.name,
        )
        for figure in figures
        if figure.missing_characters
    )
