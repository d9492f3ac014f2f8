"""A table with a column for each fit."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from string import ascii_uppercase

from regbook.errors import Faults, listing
from regbook.presentation.tables import measures, notes, panels, wording
from regbook.presentation.tables.assembly import assemble
from regbook.presentation.tables.cells import Cells
from regbook.presentation.tables.columns import headers, joined, numbered
from regbook.presentation.tables.comparability import check_points, check_same_quantity
from regbook.presentation.tables.estimates import BY_COEFFICIENT, EstimatePanel
from regbook.presentation.tables.request import Request, Shown
from regbook.presentation.tables.statistics import Statistics, presence_rows
from regbook.presentation.tables.table import Panel, Table
from regbook.presentation.tables.terms import Choice, Term, gather
from regbook.spec import display


def regression_table(request: Request, columns: Sequence[Shown]) -> Table:
    return _Builder(request, columns).table()


class _Builder:
    def __init__(self, request: Request, columns: Sequence[Shown]) -> None:
        self.request, self.columns, self.entry = request, columns, request.entry
        self.cells = Cells(request.style)
        self.choice = Choice(request)
        self.statistics = Statistics(request, columns, self.cells)
        self.faults = Faults()
        self.left_out: list[Term] = []
        self.visible: set[str] = set()
        self.footnoted: set[str] = set()
        self.quantities = tuple(panel.quantity for panel in self.entry.panels)

    def table(self) -> Table:
        headings = headers(self.request, self.columns, self.cells)
        body = [self._panel(index, panel) for index, panel in enumerate(self.entry.panels)]
        foot = (
            *presence_rows(self.request, self.columns),
            *self.statistics.rows(self._default_statistics(), self.faults),
        )
        self._check_rows(body)
        self.faults.raise_any()
        return assemble(
            self.request,
            self._title(),
            headings,
            [*body, Panel("", foot)],
            [*self._meanings(), *self._conventions()],
            self.cells,
        )

    def _kind(self, quantity: str) -> str:
        return next(
            (s.source for s in self.columns if quantity in s.source.quantities), self.request.source
        ).kind(quantity)

    def _default_statistics(self) -> Sequence[str]:
        if "fit" in self.quantities:
            return ()
        if "coefficients" in self.quantities:
            return [
                name
                for name in measures.SAMPLE_AND_FIT
                if name != "loglik" or len(self.quantities) == 1
            ]
        return measures.SAMPLE

    def _title(self) -> str:
        fitted = dict.fromkeys(shown.labels.outcome(shown.column) for shown in self.columns)
        variables = dict.fromkeys(
            shown.labels.name(shown.column.key.outcome) for shown in self.columns
        )
        outcomes = joined(fitted if len(fitted) == len(variables) else variables)
        study, first = self.request.source.spec.title, self.entry.panels[0]
        if len(self.quantities) > 1:
            return study or f"Estimates for {outcomes}"
        title = self._panel_title(first)
        generic = title in wording.TITLES.values() and first.quantity != "tobit_check"
        return f"{title} for {outcomes}" if generic else title

    def _panel_title(self, panel: display.Panel) -> str:
        title = panel.title or wording.title(self.columns, panel.quantity)
        return f"{title} ({self._points(panel)})" if panel.units and not panel.title else title

    def _points(self, panel: display.Panel) -> str:
        """A level is in percent, and a change in percentage points."""
        compared = any(
            found.subject.compare
            for shown in self.columns
            for found in shown.estimates(panel.quantity)
        )
        return (
            "percent"
            if self._kind(panel.quantity) == "predictions" and not compared
            else "percentage points"
        )

    def _panel(self, index: int, panel: display.Panel) -> Panel:
        kind = self._kind(panel.quantity)
        with self.faults.gathering(self.request.place("panels", index)):
            check_same_quantity(self.columns, panel.quantity)
            if panel.units:
                check_points(self.columns, panel.quantity, kind)
        if kind in panels.KINDS:
            rows = panels.measure_rows(kind, panel.quantity, self.statistics, self.choice)
        else:
            built = EstimatePanel(
                self.request,
                self.columns,
                panel.quantity,
                bool(panel.units),
                self.choice,
                self.cells,
            )
            rows = list(built.rows())
            self.visible |= {pick.term.name for pick in built.picked}
            self.footnoted |= {pick.term.name for pick in built.picked if kind in BY_COEFFICIENT}
            self.left_out += (
                built.left_out() if kind in ("coefficients", "odds_ratios", "effects") else []
            )
        if len(self.quantities) == 1:
            return Panel(panel.title if panel.title and self.entry.title else "", tuple(rows))
        pattern = self.request.style.panel_title.replace("{letter}", _letter(index))
        return Panel(pattern.replace("{title}", self._panel_title(panel)), tuple(rows))

    def _check_rows(self, body: Sequence[Panel]) -> None:
        """A coefficient may be listed though no panel has a row for it, so that tables can share their `rows`."""
        if not (self.entry.rows or self.entry.labels) or all(
            shown.column.failure for shown in self.columns
        ):
            return
        self.choice.pick(
            gather(
                self.columns, [[term.name for term in shown.column.terms] for shown in self.columns]
            )
        )
        for shown in self.columns:
            if (
                shown.column.failure
            ):  # its rows are unknown, and it must not take the table down with it
                self.choice.offer([*shown.source.results.variables, *shown.model.control_sets])
        variables = (name for shown in self.columns for name in shown.source.results.variables)
        self.choice.check(self.faults, [*variables, *self.statistics.names()])
        if not (
            self.faults.found
            or any(panel.rows for panel in body)
            or any(s.column.failure for s in self.columns)
        ):
            cause = f"None of the rows listed has a number in {listing(self.quantities)}."
            self.faults.add(cause, "List a variable that it covers.", self.request.place("rows"))

    def _meanings(self) -> Iterator[str]:
        for index, panel in enumerate(self.entry.panels):
            yield from self._panel_notes(panel, index)
        for quantity in self.statistics.quantities:
            if self._kind(quantity) in ("effects", "predictions"):
                what = wording.title(self.columns, quantity, labelled=False)
                yield f"{self.columns[0].labels.quantity(quantity)}: {_lowered(what)}."
        for quantity in (*self.quantities, *self.statistics.quantities):
            among = sum(bool(shown.estimates(quantity)) for shown in self.columns)
            yield from notes.sentences(self.columns, _meaning_of(quantity), among)
            for shown in self.columns:
                terms = self.visible if quantity in self.quantities else shown.by_term(quantity)
                yield from wording.reading(shown, quantity, terms)

    def _panel_notes(self, panel: display.Panel, index: int) -> Iterator[str]:
        quantity, columns = panel.quantity, self.columns
        lettered = len(self.quantities) > 1 and "{letter}" in self.request.style.panel_title
        subject = f"Panel {_letter(index)}" if lettered else "The table"
        subject = (
            f"“{self._panel_title(panel)}”"
            if len(self.quantities) > 1 and not lettered
            else subject
        )
        what = wording.title(columns, quantity, labelled=False)
        targets = notes.by_text(columns, lambda shown: [wording.scales(shown, quantity)])
        if self._kind(quantity) not in (
            "test",
            "combination",
            "outcome_mean",
            "classification",
            "fit",
        ):
            units = f", in {self._points(panel)}" if panel.units else ""
            if len(targets) > 1:
                word = wording.preposition(columns, quantity)
                scales = notes.phrases(
                    columns, lambda s: (own := wording.scales(s, quantity)) and f"{word} {own}"
                )
                yield f"{subject} shows {_lowered(what)}{units}: {scales}."
            elif (
                len(self.quantities) == 1
                or not self._panel_title(panel).startswith(what)
                or (units and panel.title)
            ):
                yield f"{subject} shows {_lowered(what)}{units}."
        lacking = [
            at
            for at, s in enumerate(columns, 1)
            if not s.estimates(quantity) and not s.column.failure
        ]
        if lacking:
            yield f"{subject} has no numbers for {numbered(lacking)}."

    def _conventions(self) -> Iterator[str]:
        yield from notes.outcomes(self.columns)
        hidden = [term.family_label for term in self.left_out if term.record.parts]
        if hidden:
            yield f"Included but not shown: {listing(dict.fromkeys(hidden))}."
        yield from notes.samples(self.columns)
        yield from notes.engine_notes(
            self.columns, (*self.quantities, *self.statistics.quantities), self.footnoted
        )
        if self.cells.has_uncertainty:
            yield from notes.errors(self.columns, self.request.style, self.cells.has_stars)
        elif any(
            self._kind(quantity) == "test"
            for quantity in (*self.quantities, *self.statistics.quantities)
        ):
            yield notes.error_rules(self.columns)
        yield from self.statistics.notes
        if self.cells.has_tests:
            yield "Test statistics have their p-values in brackets."


def _meaning_of(quantity: str) -> Callable[[Shown], Iterable[str]]:
    return lambda shown: wording.meaning(shown, quantity) if shown.estimates(quantity) else ()


def _letter(index: int) -> str:
    return ascii_uppercase[index] if index < len(ascii_uppercase) else str(index + 1)


def _lowered(title: str) -> str:
    return title if title.startswith("Tobit") else title[0].lower() + title[1:]
