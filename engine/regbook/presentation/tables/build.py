"""All the tables of a spec."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from regbook.errors import Faults, did_you_mean, located, refusal
from regbook.presentation.settings import Settings
from regbook.presentation.style import Style, load_style
from regbook.presentation.tables.columns import choose_columns, spec_named
from regbook.presentation.tables.regression import regression_table
from regbook.presentation.tables.request import Request, Source
from regbook.presentation.tables.summary import summary_table
from regbook.presentation.tables.table import Table
from regbook.presentation.tables.varied import varied_table
from regbook.results.records import Results
from regbook.spec.display import Panel, TableEntry
from regbook.spec.schema import Summary
from regbook.spec.study import Spec

USUAL_STARS = (0.1, 0.05, 0.01)


def other_specs(spec: Spec) -> tuple[str, ...]:
    """The specs that its tables take columns from."""
    names = (
        spec_named(column)
        for entry in (spec.tables or {}).values()
        for column in entry.columns or ()
    )
    return tuple(name for name in dict.fromkeys(names) if name not in ("", spec.name))


def build_tables(
    spec: Spec,
    results: Results,
    settings: Settings,
    others: Mapping[str, tuple[Spec, Results]] | None = None,
) -> dict[str, Table]:
    source = Source(spec, results)
    sources = {name: Source(*pair) for name, pair in (others or {}).items()}
    style = load_style(settings)
    faults = Faults()
    tables = {}
    for name, entry in _default_entries(source) if spec.tables is None else spec.tables.items():
        with faults.gathering(spec.place("tables", name)):
            with located(spec.place("tables", name, "style")):
                own_style = _styled(
                    load_style(settings, entry.style) if entry.style else style, entry
                )
            drawn_on = {
                other: sources[other]
                for other in map(spec_named, entry.columns or ())
                if other in sources
            }
            if table := _table(Request(name, _with_panels(entry), own_style, source, drawn_on)):
                tables[name] = table
    faults.raise_any()
    tables = _told_apart(tables, spec)
    for model in dict.fromkeys(
        column.varied_from for column in results.columns if column.varied_from
    ):
        name = f"{model}_specifications"
        tables.setdefault(
            name, varied_table(Request(name, TableEntry.model_construct(), style, source), model)
        )
    return tables


def _told_apart(tables: Mapping[str, Table], spec: Spec) -> dict[str, Table]:
    """A default title that another table shares gets its table's name."""
    titles = Counter(table.title for table in tables.values())
    given = {name for name, entry in (spec.tables or {}).items() if entry.title}
    return {
        name: replace(table, title=f"{table.title} ({name.replace('_', ' ')})")
        if titles[table.title] > 1 and name not in given
        else table
        for name, table in tables.items()
    }


def _default_entries(source: Source) -> Iterator[tuple[str, TableEntry]]:
    def entry(*quantities: str) -> TableEntry:
        return TableEntry.model_construct(
            panels=tuple(Panel.model_construct(quantity=name) for name in quantities)
        )

    if source.spec.default_quantities and any(
        quantity == "effects" for _, quantity in source.estimates
    ):
        yield "main", entry("coefficients", "effects")
    yield from (
        (name, entry(name))
        for name in source.quantities
        if source.kind(name) not in ("fit", "scores")
    )


def _with_panels(entry: TableEntry) -> TableEntry:
    return (
        entry
        if entry.panels
        else entry.model_copy(update={"panels": (Panel.model_construct(quantity="coefficients"),)})
    )


def _styled(style: Style, entry: TableEntry) -> Style:
    stars = {None: style.stars, True: style.stars or USUAL_STARS, False: ()}
    return replace(
        style,
        uncertainty=entry.uncertainty or style.uncertainty,
        stars=entry.stars if isinstance(entry.stars, tuple) else stars[entry.stars],
        digits=style.digits if entry.digits is None else entry.digits,
        adapt_digits=style.adapt_digits and entry.digits is None,
        max_columns=entry.max_columns or style.max_columns,
        base_rows=style.base_rows if entry.base_rows is None else entry.base_rows,
    )


def _table(request: Request) -> Table | None:
    """None for a default table that no column has numbers for."""
    check_panels(request)
    quantity = request.entry.panels[0].quantity
    if isinstance(asked := request.source.spec.quantities.get(quantity), Summary):
        return summary_table(request, quantity, asked)
    if columns := choose_columns(request):
        return regression_table(request, columns)
    if request.source.spec.tables is None:
        return None
    raise refusal(
        f"Table '{request.name}' has no columns: none of those chosen has '{quantity}'.",
        "Check its `models` and `estimators`, and the quantity's. A model with `vary` is shown only where it is named.",
    )


def check_panels(request: Request) -> None:
    entry = request.entry
    kinds = {
        name: s.kind(name)
        for s in (*request.others.values(), request.source)
        for name in s.quantities
    }
    for index, panel in enumerate(entry.panels):
        name, place = panel.quantity, request.place("panels", index)
        if name not in kinds:
            raise refusal(f"There is no quantity '{name}'.", did_you_mean(name, kinds), place)
        if kinds[name] == "scores":
            raise refusal(
                f"'{name}' has a number for each row of data.",
                "It goes to a CSV file, not a table.",
                place,
            )
        if kinds[name] == "summary" and (
            len(entry.panels) > 1 or entry.columns or entry.models or entry.estimators
        ):
            raise refusal(
                f"The summary '{name}' has columns of its own.", "Give it a table to itself.", place
            )
        if kinds[name] == "summary" and panel.units:
            raise refusal("A summary has no `units`.", "Rescale a row with `multiply: 100`.", place)
