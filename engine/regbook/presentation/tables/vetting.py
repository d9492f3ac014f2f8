"""Finds the misnamed columns, rows, labels and statistics of a spec's tables before anything is fitted.

It refuses only what no fit could supply. Building a table checks the rest.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import permutations

from regbook.errors import Faults
from regbook.expressions.show import show
from regbook.expressions.tree import Name, names
from regbook.presentation.labels import PARAMETERS
from regbook.presentation.settings import Settings
from regbook.presentation.style import load_style
from regbook.presentation.tables.build import check_panels
from regbook.presentation.tables.columns import every_column, named_columns
from regbook.presentation.tables.measures import CLASSIFICATION, FIT, TESTS
from regbook.presentation.tables.request import Request, Shown, Source
from regbook.presentation.tables.statistics import no_statistic
from regbook.presentation.tables.summary import check_statistics
from regbook.presentation.tables.terms import OTHER_NAMES, no_label, no_row, plain
from regbook.results.records import Column, ColumnKey, Provenance, Results, VariableRecord
from regbook.spec.schema import Summary
from regbook.spec.study import Spec, Term
from regbook.spec.uses import variable_uses

_MEASURES: dict[str, Collection[str]] = {
    "fit": FIT,
    "classification": CLASSIFICATION,
    "test": TESTS,
}
_LEVEL = re.compile(r"(?<![=<>!])=(?!=)[^:*]*")


def vet_tables(
    spec: Spec,
    variables: Mapping[str, VariableRecord],
    settings: Settings,
    others: Mapping[str, Spec],
) -> None:
    source, sources = (
        _unfitted(spec, variables),
        {name: _unfitted(other, {}) for name, other in others.items()},
    )
    style, faults = load_style(settings), Faults()
    for name, entry in (spec.tables or {}).items():
        request = Request(name, entry, style, source, sources)
        with faults.gathering(request.place("style")):
            load_style(settings, entry.style)
        with faults.gathering(request.place()):
            if all(panel.quantity in source.quantities for panel in entry.panels):
                check_panels(request)
            _vet(request, faults)
    faults.raise_any()


def _unfitted(spec: Spec, variables: Mapping[str, VariableRecord]) -> Source:
    columns = tuple(
        Column(
            ColumnKey(model.name, model.outcome, model.sample, estimator),
            "",
            varied_from=model.varied_from,
        )
        for model in spec.models
        for estimator in model.estimators
    )
    return Source(spec, Results(Provenance("", "", (), {}), dict(variables), columns, ()))


def _vet(request: Request, faults: Faults) -> None:
    entry, sources = request.entry, (request.source, *request.others.values())
    everything = [name for source in sources for name, _ in variable_uses(source.spec)]
    asked = request.source.spec.quantities.get(entry.panels[0].quantity) if entry.panels else None
    statistics: list[str] = []
    if isinstance(asked, Summary):
        check_statistics(request, asked, faults)
        rows = _Rows(request, asked.of or everything, ())
    else:
        columns = [shown for source in sources for shown in every_column(request, source)]
        with faults.gathering():
            columns = named_columns(request)
        rows = _regression_rows(request, columns)
        statistics = _vet_statistics(request, rows, faults)
    for index, row in enumerate(entry.rows or ()):
        if not rows.may_have(row.name):
            faults.found.append(no_row(request, index, rows.choices(row.name)))
    for name in entry.labels:
        if not (name in everything or name in statistics or rows.may_have(name)):
            faults.found.append(no_label(request, name, [*rows.choices(name), *statistics]))


def _vet_statistics(request: Request, rows: "_Rows", faults: Faults) -> list[str]:
    """Gives the statistics that the table can name."""
    kinds = {
        name: s.kind(name)
        for s in (*request.others.values(), request.source)
        for name in s.spec.quantities
    }
    known = [
        *FIT,
        *kinds,
        *(f"{name}.{term}" for name, kind in kinds.items() for term in _MEASURES.get(kind, ())),
    ]
    details = (
        name for name in (*(request.entry.statistics or ()), *request.entry.labels) if "." in name
    )
    for name in details:
        quantity, _, term = name.partition(".")
        if quantity in kinds and kinds[quantity] not in _MEASURES:
            known += (
                [name]
                if rows.may_have(term)
                else [f"{quantity}.{each}" for each in rows.choices(term)]
            )
    for index, name in enumerate(request.entry.statistics or ()):
        if name not in known:
            with faults.gathering(request.place("statistics", index)):
                raise no_statistic(name, known)
    return [*known, *CLASSIFICATION, *TESTS]


def _regression_rows(request: Request, columns: Sequence[Shown]) -> "_Rows":
    models = [shown.model for shown in columns]
    terms = dict.fromkeys(term for model in models for term in model.all_terms)
    sources = dict.fromkeys(shown.source for shown in columns)
    own = (
        name
        for source in sources
        for each in source.spec.likelihoods.values()
        for name in each.parameters
    )
    kinds = {source.kind(panel.quantity) for source in sources for panel in request.entry.panels}
    known = [
        *(name for term in terms for part in term.parts for name in names(part.node)),
        *(":".join(_parts(term)) for term in terms),
        *(name for model in models for name in model.control_sets),
        *(name for kind in sorted(kinds) for name in _MEASURES.get(kind, ())),
        *OTHER_NAMES["(intercept)"],
        *own,
    ]
    products = (
        ":".join(order)
        for term in terms
        if len(term.parts) < 5
        for order in permutations(_parts(term))
    )
    return _Rows(
        request, known, [*PARAMETERS, *products, *(part for term in terms for part in _parts(term))]
    )


def _parts(term: Term) -> list[str]:
    return [
        part.node.name if isinstance(part.node, Name) else show(part.node) for part in term.parts
    ]


class _Rows:
    """The rows that a table may come to have."""

    def __init__(self, request: Request, known: Iterable[str], aliases: Iterable[str]) -> None:
        self.known = dict.fromkeys(known)
        self.outlines = set(map(_outline, (*self.known, *aliases)))
        self.labels = request.labels_for(request.source)
        self.own_levels = not request.others  # another spec's data may have other levels

    def may_have(self, name: str) -> bool:
        if levels := list(self._levels(name)):
            if any(
                re.match(rf"{re.escape(plain(level))}($|[:*])", plain(name)) for level in levels
            ):
                return True
            if self.own_levels and not re.search("[:*]", name):
                return False
        bare = name.removeprefix("selection:")
        return not self.outlines.isdisjoint(
            map(_outline, (name, bare, _LEVEL.sub("", name), _LEVEL.sub("", bare)))
        )

    def choices(self, name: str) -> list[str]:
        return list(self._levels(name)) or list(self.known)

    def _levels(self, name: str) -> Iterator[str]:
        """Those of the category, if the name is written as one of its levels."""
        variable, equals, level = name.partition("=")
        record = self.labels.variables.get(variable := plain(variable))
        if (
            equals
            and level[:1] != "="
            and variable in self.known
            and record
            and record.kind == "categorical"
        ):
            for code in record.levels:
                yield from (f"{variable}={code}", f"{variable}={self.labels.level(variable, code)}")


def _outline(name: str) -> str:
    return re.sub(r"[()]", "", plain(name)).replace("*", ":")
