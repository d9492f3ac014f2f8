"""The rows at the foot of a table: controls, fixed effects, fit, tests and other single numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from regbook.errors import Faults, RegbookError, refusal
from regbook.presentation.labels import capital, heading
from regbook.presentation.tables.cells import BLANK, Cells, Pair
from regbook.presentation.tables.estimates import row_of
from regbook.presentation.tables.measures import (
    ALWAYS_SHOWN,
    BOUNDED,
    CLASSIFICATION,
    COUNTS,
    FIT,
    TESTS,
)
from regbook.presentation.tables.request import Request, Shown
from regbook.presentation.tables.table import Cell, Row
from regbook.results.records import Estimate
from regbook.spec.habits import nearest


def presence_rows(request: Request, columns: Sequence[Shown]) -> Iterator[Row]:
    """Yes or No, for each control set that `rows` does not open, and for each fixed effect."""

    def row(label: str, present: Sequence[bool]) -> Row:
        return Row(
            label,
            tuple(Cell(request.style.present if has else request.style.absent) for has in present),
        )

    opened = {row.name for row in request.entry.rows or ()}
    for name, owner in _owners(columns, "control_sets").items():
        if name not in opened:
            yield row(
                owner.labels.control_set(name), [_has_controls(shown, name) for shown in columns]
            )
    for name, owner in _owners(columns, "absorbed").items():
        label = f"{owner.labels.absorbed(name)} fixed effects"
        yield row(capital(label), [name in shown.column.absorbed for shown in columns])


def _owners(columns: Sequence[Shown], attribute: str) -> dict[str, Shown]:
    owners: dict[str, Shown] = {}
    for shown in columns:
        for name in getattr(shown.column, attribute):
            owners.setdefault(name, shown)
    return owners


def _has_controls(shown: Shown, name: str) -> bool:
    """Also where the model lists the set's terms one by one."""
    terms = shown.source.spec.controls.get(name)
    return name in shown.column.control_sets or bool(terms and set(terms) <= set(shown.model.terms))


class Statistics:
    def __init__(self, request: Request, columns: Sequence[Shown], cells: Cells) -> None:
        self.request, self.columns, self.cells = request, columns, cells
        self.quantities: list[str] = []
        self.notes: list[str] = []

    def found(self, quantity: str) -> list[str]:
        return list(
            dict.fromkeys(term for shown in self.columns for term in shown.by_term(quantity))
        )

    def names(self) -> list[str]:
        """Everything that `statistics` can list."""
        quantities = dict.fromkeys(
            name for shown in self.columns for name in shown.source.spec.quantities
        )
        details = (f"{name}.{term}" for name in quantities for term in self.found(name) if term)
        return [*self.found("fit"), *FIT, *quantities, *details]

    def rows(self, default: Sequence[str], faults: Faults) -> list[Row]:
        if self.request.entry.statistics is None:
            return [self.measure("fit", name) for name in default if self._is_informative(name)]
        rows: list[Row] = []
        for index, name in enumerate(self.request.entry.statistics):
            with faults.gathering(self.request.place("statistics", index)):
                rows += self.named(name)
        return rows

    def _is_informative(self, name: str) -> bool:
        values = [
            found.estimate for shown in self.columns if (found := shown.by_term("fit").get(name))
        ]
        return any(value is not None for value in values) if name in ALWAYS_SHOWN else any(values)

    def named(self, name: str) -> list[Row]:
        owners = {
            quantity: shown
            for shown in reversed(self.columns)
            for quantity in shown.source.spec.quantities
        }
        quantity, _, term = (name, "", "") if name in owners else name.partition(".")
        if quantity not in owners and (name in FIT or name in self.found("fit")):
            return [self.measure("fit", name)]
        if quantity not in owners or (
            term and term not in self.found(quantity) and self.found(quantity)
        ):
            raise no_statistic(name, self.names())
        self.quantities.append(quantity)
        owner, renamed = owners[quantity], self.request.renamed.get(name)
        label = owner.labels.quantity(quantity)
        match owner.source.kind(quantity):
            case "test":
                row = self.test(quantity, term)
                self.notes += [f"The statistic of “{renamed}” is {row.label}."] if renamed else []
                return [replace(row, label=renamed or f"{label}, {row.label}")]
            case "classification":
                terms = ["accuracy", "majority_accuracy"] if term in ("", "accuracy") else [term]
                first, *rest = (self.measure(quantity, each) for each in terms)
                return [replace(first, label=renamed or first.label), *rest]
        return [
            self._single(
                quantity,
                term,
                renamed or (f"{label}: {owner.labels.term(term)}" if term else label),
            )
        ]

    def _single(self, quantity: str, term: str, label: str) -> Row:
        pairs = []
        for shown in self.columns:
            found = [each for each in shown.estimates(quantity) if term in ("", each.subject.term)]
            if len(found) > 1:
                example = (
                    f", or pick one, as in '{quantity}.{found[0].subject.term}'"
                    if found[0].subject.term
                    else ""
                )
                cause = f"'{quantity}' has {len(found)} numbers for each column, and a statistic has one."
                raise refusal(cause, f"List it under `panels`{'' if term else example}.")
            pairs.append(self._number(shown.source.kind(quantity), found[0]) if found else BLANK)
        return self._row(pairs, label)

    def _number(self, kind: str, found: Estimate) -> Pair:
        if kind == "outcome_mean":
            return measured(found, self.cells)
        starred = kind != "predictions" or bool(found.subject.compare)
        return self.cells.estimate(found, self.cells.decimals([found.estimate]), starred)

    def test(self, quantity: str, term: str = "") -> Row:
        """F where a column's tests use t, as for linear models, and every test is Wald's; else χ²."""
        found = [shown.by_term(quantity) for shown in self.columns]
        wald = all(str(each.subject.contrast) != "LR" for own in found for each in own.values())
        uses_t = any(
            own and s.column.errors and s.column.errors.df
            for s, own in zip(self.columns, found, strict=True)
        )
        term = term or ("f" if wald and uses_t else "chi2")
        return self._row(
            [measured(own[term], self.cells) if term in own else BLANK for own in found],
            TESTS.get(term, term),
        )

    def measure(self, quantity: str, term: str) -> Row:
        """A row of `fit` or of a classification."""
        found = [shown.by_term(quantity).get(term) for shown in self.columns]
        if term == "clusters" and any(
            s.column.errors and len(s.column.errors.clusters) > 1 for s in self.columns
        ):
            self.notes.append("With two-way clustering, the smaller number of clusters is given.")
        label = (FIT if quantity == "fit" else CLASSIFICATION).get(term) or heading(term)
        return self._row(
            [measured(each, self.cells) if each else BLANK for each in found],
            self.request.renamed.get(term, label),
        )

    def _row(self, pairs: Sequence[Pair], label: str) -> Row:
        if all(pair == BLANK for pair in pairs):
            pairs = [(self.cells.missing("Not computed for these columns."), Cell())] * len(pairs)
        return row_of(pairs, label)


def no_statistic(name: str, known: Sequence[str]) -> RegbookError:
    return refusal(f"There is no statistic '{name}'.", nearest(name, known))


def measured(found: Estimate, cells: Cells) -> Pair:
    """A count, a measure of fit, or a test statistic over its p-value."""
    term, value = found.subject.term, found.estimate
    if value is None:
        return cells.missing(found.reason or "Not defined for this column."), Cell()
    if term in COUNTS:
        return cells.count(value), Cell()
    if term.endswith("chi2") or term in ("f", "hosmer_lemeshow"):
        return cells.test(value, found.p)
    if term in BOUNDED:
        return cells.number(value, cells.style.digits, bounded=True), Cell()
    if term in (
        "loglik",
        "loglik_null",
        "aic",
        "bic",
    ):  # aligned, these would push the column's estimates aside
        return replace(cells.number(value, 1), aligned=False), Cell()
    return cells.number(value), Cell()
