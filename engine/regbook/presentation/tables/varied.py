"""How a model's estimates range over the subsets of controls that `vary` asks for."""

from collections.abc import Iterator, Sequence
from statistics import median

from regbook.presentation.labels import heading
from regbook.presentation.tables import notes, wording
from regbook.presentation.tables.assembly import assemble
from regbook.presentation.tables.cells import Cells
from regbook.presentation.tables.columns import joined
from regbook.presentation.tables.request import Request, Shown
from regbook.presentation.tables.table import Cell, Heading, Panel, Row, Table
from regbook.presentation.tables.terms import gather
from regbook.presentation.tables.variants import common_settings, variant_label, variant_of
from regbook.results.records import Estimate

LEVEL = 0.05

_HEADERS = (
    (
        Heading(""),
        Heading("Estimate", 3, ruled=True),
        Heading("Percent of specifications", 3, ruled=True),
    ),
    tuple(
        map(
            Heading,
            (
                "Specifications",
                "Minimum",
                "Median",
                "Maximum",
                "Positive",
                "Significantly positive",
                "Significantly negative",
            ),
        )
    ),
)


def varied_table(request: Request, model: str) -> Table:
    source = request.source
    labels, cells = request.labels_for(source), Cells(request.style)
    columns = [
        Shown(source, column, labels)
        for column in source.results.columns
        if column.varied_from == model
    ]
    effects = [name for name in source.quantities if source.kind(name) == "effects"]
    quantities = [name for name in effects if any(shown.estimates(name) for shown in columns)] or [
        "coefficients"
    ]
    panels = [
        Panel(wording.title(columns, name), tuple(_rows(columns, name, cells)))
        for name in quantities
    ]
    title = f"Estimates across the specifications of {columns[0].model.label or heading(model)}"
    return assemble(request, title, _HEADERS, panels, _notes(columns), cells)


def _rows(columns: Sequence[Shown], quantity: str, cells: Cells) -> Iterator[Row]:
    common = common_settings([found for shown in columns for found in shown.estimates(quantity)])
    names = _series_names(columns)
    series: dict[str, dict[str, dict[str, list[Estimate]]]] = {}
    for shown in columns:
        for found in shown.estimates(quantity):
            detail = variant_label(
                shown.labels, found.subject.term, variant_of(shown, found.subject, common)
            )
            series.setdefault(found.subject.term, {}).setdefault(detail, {}).setdefault(
                names[shown], []
            ).append(found)
    terms = [
        term
        for term in gather(columns, [shown.by_term(quantity) for shown in columns])
        if term.record.parts
    ]
    for term in [term for term in terms if term.in_the_open] or terms:
        for detail, by_column in series[term.name].items():
            yield Row(", ".join(filter(None, (term.labels.term(term.name), detail))))
            yield from (
                Row(name, _spread(found, cells), indent=1) for name, found in by_column.items()
            )


def _series_names(columns: Sequence[Shown]) -> dict[Shown, str]:
    several_outcomes = len({shown.column.key.outcome for shown in columns}) > 1

    def name(shown: Shown) -> str:
        outcome = shown.labels.outcome(shown.column) if several_outcomes else ""
        return ", ".join(
            filter(
                None,
                (outcome, heading(shown.column.key.sample), shown.labels.estimator(shown.column)),
            )
        )

    return {shown: name(shown) for shown in columns}


def _spread(estimates: Sequence[Estimate], cells: Cells) -> tuple[Cell, ...]:
    """A ratio counts as positive above 1."""
    null = 1.0 if estimates[0].subject.compare == "ratio" else 0.0
    found = [
        (each.estimate, each.p is not None and each.p < LEVEL)
        for each in estimates
        if each.estimate is not None
    ]
    if not found:
        return (
            cells.count(0),
            *[cells.missing(estimates[0].reason or "This cannot be estimated.")] * 6,
        )
    values = [value for value, _ in found]
    decimals = cells.own_decimals(max(map(abs, values)), None, cells.decimals(values))
    counts = (
        sum(value > null for value in values),
        sum(value > null and significant for value, significant in found),
        sum(value < null and significant for value, significant in found),
    )
    ends = (cells.number(value, decimals) for value in (min(values), median(values), max(values)))
    return (
        cells.count(len(values)),
        *ends,
        *(cells.number(100 * count / len(values), 1) for count in counts),
    )


def _notes(columns: Sequence[Shown]) -> Iterator[str]:
    sets = dict.fromkeys(name for shown in columns for name in shown.column.control_sets)
    varied = (
        name for name in sets if not all(name in shown.column.control_sets for shown in columns)
    )
    yield f"Each specification has one subset of {joined(map(columns[0].labels.control_set, varied))}."
    rules = dict.fromkeys(notes.error_rule(shown.column.errors, shown.labels) for shown in columns)
    yield f"Significant means p < {LEVEL:g}, with standard errors that are {joined(filter(None, rules))}."
    if failed := sum(bool(shown.column.failure) for shown in columns):
        yield f"{failed:,} of {len(columns):,} fits gave no estimates and are not counted."
