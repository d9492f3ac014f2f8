"""Descriptive statistics, and balance tables that compare groups."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from regbook.errors import Faults, did_you_mean
from regbook.presentation import digits
from regbook.presentation.tables import notes, wording
from regbook.presentation.tables.assembly import assemble
from regbook.presentation.tables.cells import BLANK, Cells, Pair, enclosed, multiplied
from regbook.presentation.tables.columns import joined
from regbook.presentation.tables.estimates import row_of
from regbook.presentation.tables.request import Request
from regbook.presentation.tables.table import Cell, Heading, Panel, Row, Table
from regbook.presentation.tables.terms import Choice, Pick, Term, level_label
from regbook.results.records import ColumnKey, ErrorRule, Estimate, Settings
from regbook.spec.schema import Summary

STATISTICS = {"n": "N", "mean": "Mean", "sd": "SD", "min": "Minimum", "max": "Maximum"}
_BALANCE = {**STATISTICS, "difference": "Difference", "p": "p-value"}

Slot = tuple[Settings, str]  # a column: its group and statistic


def summary_table(request: Request, quantity: str, asked: Summary) -> Table:
    return _Builder(request, quantity, asked).table()


def check_statistics(request: Request, asked: Summary, faults: Faults) -> None:
    known = _BALANCE if asked.by else STATISTICS
    for index, name in enumerate(request.entry.statistics or ()):
        if name not in known:
            place = request.place("statistics", index)
            faults.add(f"This summary has no statistic '{name}'.", did_you_mean(name, known), place)


class _Builder:
    def __init__(self, request: Request, quantity: str, asked: Summary) -> None:
        self.request, self.quantity, self.asked = request, quantity, asked
        self.labels = request.labels_for(request.source)
        self.cells = Cells(request.style)
        self.found: dict[str, dict[Slot, Estimate]] = {}
        for found in request.source.estimates.get((ColumnKey(), quantity), ()):
            self.found.setdefault(found.subject.term, {})[
                found.subject.by, str(found.subject.contrast)
            ] = found
        self.present = dict.fromkeys(slot for own in self.found.values() for slot in own)
        self.groups = list(dict.fromkeys(group for group, name in self.present if name == "mean"))
        self.sd_below = bool(asked.by) and not request.entry.statistics
        self.faults = Faults()

    def table(self) -> Table:
        choice = Choice(self.request)
        picked = choice.pick(
            [Term(self.labels.record(name), self.labels, frozenset(), True) for name in self.found if name]
        )
        choice.check(self.faults)
        sizes = self._common_sizes([pick.term.name for pick in picked])
        slots = self._slots(self._statistics(with_n=not sizes))
        self.faults.raise_any()
        body = Panel("", tuple(self._rows(picked, slots)))
        foot = Panel("", (self._size_row(sizes, slots),) if sizes else ())
        by = f" by {self.labels.variable(self.asked.by[0])}" if self.asked.by else ""
        title = self.request.entry.panels[0].title or self.asked.label or f"Summary statistics{by}"
        return assemble(
            self.request, title, self._headers(slots), (body, foot), self._notes(picked), self.cells
        )

    def _common_sizes(self, terms: Sequence[str]) -> dict[Settings, float]:
        """In a balance table, the groups' sizes if no variable has gaps: they then take one row, not columns."""
        sizes = {
            group: {
                own[group, "n"].estimate
                for term in terms
                if (group, "n") in (own := self.found[term])
            }
            for group in self.groups
        }
        if (
            not self.asked.by
            or self.request.entry.statistics
            or any(len(found) != 1 for found in sizes.values())
        ):
            return {}
        return {group: found.pop() or 0 for group, found in sizes.items()}

    def _statistics(self, with_n: bool) -> Sequence[str]:
        check_statistics(self.request, self.asked, self.faults)
        balance = [*["n"] * with_n, "mean", "difference", *["p"] * (len(self.groups) == 2)]
        return self.request.entry.statistics or (balance if self.asked.by else list(STATISTICS))

    def _slots(self, names: Sequence[str]) -> list[Slot]:
        compared = [group for group, name in self.present if name == "difference"]
        described = [(group, name) for group in self.groups for name in names if name in STATISTICS]
        return described + [
            (group, name) for group in compared for name in names if name not in STATISTICS
        ]

    def _group(self, group: Settings) -> str:
        return joined(self.labels.value(*each) for each in group) or "All"

    def _headers(self, slots: Sequence[Slot]) -> Iterator[tuple[Heading, ...]]:
        versus = self._group(next(filter(None, self.groups), ()))
        if self.asked.by:
            yield (Heading(self.labels.variable(self.asked.by[0]), len(slots), ruled=True),)
            spans = groupby(slots, lambda slot: (slot[0], slot[1] in STATISTICS))
            yield tuple(
                Heading(
                    self._group(group) + ("" if own else f" vs. {versus}"),
                    len(list(run)),
                    ruled=True,
                )
                for (group, own), run in spans
            )
        names = (
            _BALANCE
            if self.request.style.abbreviate
            else _BALANCE | {"sd": "Standard deviation", "n": "Observations"}
        )
        yield tuple(Heading(names[name]) for _, name in slots)

    def _rows(self, picked: Sequence[Pick], slots: Sequence[Slot]) -> Iterator[Row]:
        for _, run in groupby(picked, lambda pick: pick.term.family):
            family = list(run)
            if nested := len(family) > 1:
                given = (pick.label for pick in family if pick.label and not pick.names_level)
                yield Row(next(given, family[0].term.family_label))
            for pick in family:
                pairs = [
                    self._pair(self.found[pick.term.name], slot, pick.factor) for slot in slots
                ]
                yield row_of(pairs, self._label(pick, nested), int(nested))

    def _label(self, pick: Pick, nested: bool) -> str:
        name = pick.term.name
        if pick.label and (pick.names_level or not nested):
            return pick.label
        label = (
            level_label(pick.term)
            if nested and name not in self.request.renamed
            else self.labels.term(name)
        )
        return (
            label
            if pick.factor == 1 or pick.label
            else f"{label} × {digits.as_written(pick.factor)}"
        )

    def _pair(self, own: dict[Slot, Estimate], slot: Slot, factor: float) -> Pair:
        group, name = slot
        found = own.get((group, "difference" if name == "p" else name))
        if found is None:
            return BLANK
        if found.estimate is None or (name == "p" and found.p is None):
            return self.cells.missing(found.reason or "Too few observations."), Cell()
        if name in ("n", "p"):
            return self.cells.count(found.estimate) if name == "n" else self.cells.p_value(
                found.p or 0
            ), Cell()
        spread = [
            each.estimate * factor
            for (_, kind), each in own.items()
            if kind in ("mean", "sd") and each.estimate
        ]
        decimals = self.cells.decimals(spread)
        if name == "difference":
            return self.cells.estimate(multiplied(found, factor), decimals)
        value = found.estimate * factor
        whole = name in ("min", "max") and value == round(value)
        decimals = 0 if whole else self.cells.own_decimals(value, None, decimals)
        sd = own.get((group, "sd")) if self.sd_below and name == "mean" else None
        below = (
            Cell()
            if sd is None or sd.estimate is None
            else self.cells.number(sd.estimate * factor, decimals)
        )
        return self.cells.number(value, decimals), enclosed(below, "[]") if below.text else below

    def _size_row(self, sizes: dict[Settings, float], slots: Sequence[Slot]) -> Row:
        return Row(
            "Observations",
            tuple(self.cells.count(sizes[g]) if name == "mean" else Cell() for g, name in slots),
        )

    def _notes(self, picked: Sequence[Pick]) -> Iterator[str]:
        if self.sd_below:
            yield "Standard deviations are in brackets under the means."
        if any(pick.term.category for pick in picked):
            yield "The mean of a category’s level is its share."
        if where := self.request.source.spec.data.where:
            yield f"The sample is restricted to {wording.condition(where, self.labels)}."
        if weights := self.asked.weights:
            yield f"Weighted by {self.labels.variable(weights.variable)} ({weights.kind} weights)."
        found = self.request.source.results.notes
        yield from (
            self.labels.note(note) for note in found if notes.concerns(note, [self.quantity])
        )
        if self.cells.has_uncertainty and self.request.style.uncertainty == "se":
            yield f"The differences’ standard errors, in parentheses, are {self._error_rule()}."
        elif self.cells.has_uncertainty:
            yield f"{notes.BELOW[self.request.style.uncertainty]}."
            yield f"The differences’ standard errors are {self._error_rule()}."

    def _error_rule(self) -> str:
        se = self.asked.se
        return notes.error_rule(
            ErrorRule(se.kind, dict.fromkeys(se.cluster, 0), replicates=se.bootstrap), self.labels
        )
