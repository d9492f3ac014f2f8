"""Which columns a table shows, and their headings."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, permutations

from regbook.errors import Faults, did_you_mean, refusal
from regbook.presentation.labels import heading
from regbook.presentation.tables.cells import Cells
from regbook.presentation.tables.request import Request, Shown, Source
from regbook.presentation.tables.table import Heading
from regbook.results.records import Column
from regbook.spec.selection import applies


def spec_named(reference: str) -> str:
    """`wages` in `wages/full.probit`; empty for a column of the table's own spec."""
    return reference.rpartition("/")[0]


def named_columns(request: Request) -> list[Shown]:
    entry = request.entry
    named = (
        _referenced(request, entry.columns)
        if entry.columns
        else every_column(request, request.source)
    )
    return [shown for shown in named if applies(entry, shown.model, shown.column.key.estimator)]


def choose_columns(request: Request) -> list[Shown]:
    entry, chosen = request.entry, named_columns(request)
    if not entry.columns:
        chosen = [
            shown for shown in chosen if any(_has(shown, panel.quantity) for panel in entry.panels)
        ]
    if not entry.columns and entry.models is None:
        chosen = [shown for shown in chosen if not shown.column.varied_from]
    return chosen


def _has(shown: Shown, quantity: str) -> bool:
    """A column without numbers still belongs in the tables that asked for it."""
    if not shown.column.failure:
        return bool(shown.estimates(quantity))
    asked = shown.source.spec.quantities.get(quantity)
    return (
        applies(asked, shown.model, shown.column.key.estimator)
        if asked
        else quantity in ("coefficients", "fit")
    )


def every_column(request: Request, source: Source) -> list[Shown]:
    labels = request.labels_for(source)
    return [Shown(source, column, labels) for column in source.results.columns]


def _referenced(request: Request, references: Sequence[str]) -> list[Shown]:
    sources = {**request.others, "": request.source, request.source.spec.name: request.source}
    faults = Faults()
    chosen = []
    for index, reference in enumerate(references):
        with faults.gathering(request.place("columns", index)):
            if (spec := spec_named(reference)) not in sources:
                raise refusal(
                    f"There is no spec '{spec}'.", did_you_mean(spec, filter(None, sources))
                )
            chosen += _matching(reference, every_column(request, sources[spec]))
    faults.raise_any()
    return chosen


def _matching(reference: str, candidates: Sequence[Shown]) -> list[Shown]:
    spec, slash, name = reference.rpartition("/")
    if found := [shown for shown in candidates if name in _names(shown.column)]:
        return found
    known = (spec + slash + other for shown in candidates for other in _usual_names(shown.column))
    raise refusal(f"No column is named '{reference}'.", did_you_mean(reference, known))


def _names(column: Column) -> set[str]:
    """The model, then any of the outcome, the sample and the estimator, in any order."""
    key = column.key
    details = list(filter(None, (key.outcome, key.sample, key.estimator)))
    return {
        ".".join((model, *chosen))
        for model in (key.model, column.varied_from or key.model)
        for size in range(len(details) + 1)
        for chosen in permutations(details, size)
    }


def _usual_names(column: Column) -> list[str]:
    key = column.key
    middles = ((), (key.sample,), (key.outcome,), (key.outcome, key.sample))
    return [
        key.model,
        *(".".join(filter(None, (key.model, *middle, key.estimator))) for middle in middles),
    ]


def headers(
    request: Request, columns: Sequence[Shown], cells: Cells
) -> tuple[tuple[Heading, ...], ...]:
    """Spanning headings, the broadest on top, over the columns' numbers."""
    levels = sorted(_levels(request, columns), key=lambda texts: len(list(groupby(texts))))
    lines = []
    for depth in range(len(levels)):
        lowest = depth == len(levels) - 1
        groups = [
            (path[-1], len(list(run)))
            for path, run in groupby(zip(*levels[: depth + 1], strict=True))
        ]
        lines.append(
            tuple(
                Heading(text, span, ruled=bool(text) and (span > 1 or not lowest))
                for text, span in groups
            )
        )
    marks = [
        cells.mark(shown.column.failure and f"No estimates. {shown.column.failure}")
        for shown in columns
    ]
    if len(columns) > 1 or any(marks):
        lines.append(
            tuple(Heading(f"({number})", mark=mark) for number, mark in enumerate(marks, 1))
        )
    return tuple(lines)


def _levels(request: Request, columns: Sequence[Shown]) -> list[list[str]]:
    def varies(detail: Callable[[Shown], object]) -> bool:
        return len(set(map(detail, columns))) > 1

    specs = [shown.source.spec.title or heading(shown.source.spec.name) for shown in columns]
    models = [shown.model.label or heading(shown.model.entry) for shown in columns]
    samples = [heading(shown.column.key.sample) for shown in columns]
    levels = [
        specs if varies(lambda shown: shown.source) else [],
        [shown.labels.outcome(shown.column) for shown in columns],
        models
        if varies(lambda shown: shown.model.entry) or any(shown.model.label for shown in columns)
        else [],
        samples if any(samples) else [],
        [shown.labels.estimator(shown.column, request.style.abbreviate) for shown in columns],
    ]
    return [texts for texts in levels if texts]


def numbered(numbers: Iterable[int]) -> str:
    """`column (4)`, `columns (1)–(3) and (5)`."""
    runs = [
        [n for _, n in run]
        for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    ]
    parts = [
        part
        for run in runs
        for part in ([f"({run[0]})–({run[-1]})"] if len(run) > 2 else [f"({n})" for n in run])
    ]
    return f"column{'s' * (sum(map(len, runs)) > 1)} {joined(parts)}"


def joined(parts: Iterable[str]) -> str:
    *first, last = list(parts) or [""]
    return f"{', '.join(first)} and {last}" if first else last
