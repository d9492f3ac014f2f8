"""A panel of coefficients, effects or predictions: a row for each term, with subgroups as rows under it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from regbook.expressions.tree import names
from regbook.presentation import digits
from regbook.presentation.labels import heading
from regbook.presentation.tables.cells import BLANK, DASH, Cells, Pair, multiplied, raised
from regbook.presentation.tables.request import Request, Shown
from regbook.presentation.tables.statuses import statuses
from regbook.presentation.tables.table import Cell, Row
from regbook.presentation.tables.terms import Choice, Pick, Term, gather, level_label
from regbook.presentation.tables.variants import (
    Variant,
    common_settings,
    step,
    variant_label,
    variant_of,
)
from regbook.results.records import Estimate
from regbook.spec.schema import Effects

BASE = Cell("ref.")

_DROPPED = {
    "collinear": "Dropped: collinear with other terms.",
    "empty": "Dropped: it does not occur in this sample.",
    "separated": "Dropped: it predicts the outcome perfectly.",
    "unidentified": "Dropped: not identified once the perfectly predicted rows are left out.",
    "absorbed": "Dropped: absorbed by the fixed effects.",
}
BY_COEFFICIENT = ("coefficients", "odds_ratios", "tobit_check")


def row_of(pairs: Sequence[Pair], label: str, indent: int = 0) -> Row:
    cells, below = zip(*pairs, strict=True)
    return Row(label, cells, below if any(cell.text for cell in below) else (), indent)


class EstimatePanel:
    def __init__(
        self,
        request: Request,
        columns: Sequence[Shown],
        quantity: str,
        points: bool,
        choice: Choice,
        cells: Cells,
    ) -> None:
        self.request, self.columns, self.quantity, self.points, self.cells = (
            request,
            columns,
            quantity,
            points,
            cells,
        )
        owner = next((shown for shown in columns if shown.estimates(quantity)), columns[0])
        self.kind = owner.source.kind(quantity)
        self.title = owner.labels.quantity(quantity)
        estimates = [found for shown in columns for found in shown.estimates(quantity)]
        self.common = common_settings(estimates)
        self.ratios = any(found.subject.compare == "ratio" for found in estimates)
        self.found = [self._indexed(shown) for shown in columns]
        self.statuses = [statuses(shown.column) for shown in columns]
        self.bases = [
            self._bases(shown, own) for shown, own in zip(columns, self.statuses, strict=True)
        ]
        self.terms = gather(columns, [self._names(at) for at in range(len(columns))])
        asked = owner.source.spec.quantities.get(quantity)
        picked = choice.pick(
            [t for t in self.terms if t.name], asked.of or () if isinstance(asked, Effects) else ()
        )
        self.picked = [Pick(term) for term in self.terms if not term.name] + picked
        equations = {pick.term.record.equation for pick in self.picked}
        self.decimals = [
            {equation: self._decimals(own, equation) for equation in equations}
            for own in self.found
        ]
        self.base_terms = [
            term for term in self.terms if any(term.name in bases for bases in self.bases)
        ]

    def _indexed(self, shown: Shown) -> dict[str, dict[Variant, Estimate]]:
        indexed: dict[str, dict[Variant, Estimate]] = {}
        for found in shown.estimates(self.quantity):
            indexed.setdefault(found.subject.term, {})[
                variant_of(shown, found.subject, self.common)
            ] = found
        return indexed

    def _bases(self, shown: Shown, status: Mapping[str, str]) -> set[str]:
        """The levels that this column's other levels are measured against."""
        estimates = shown.estimates(self.quantity)
        contrasted = [found.subject for found in estimates if step(found.subject)]
        if not contrasted:
            named = {found.subject.term.partition("=")[0] for found in estimates}
            terms = (
                term
                for term in shown.column.terms
                if status[term.name] == "base" and len(term.parts) == 1
            )
            return {term.name for term in terms if term.name.partition("=")[0] in named}
        return {
            subject.term.removesuffix(part.level) + step(subject).removeprefix(f"{part.level} - ")
            for subject in contrasted
            for part in shown.labels.record(subject.term).parts
            if part.level is not None and step(subject).startswith(f"{part.level} - ")
        }

    def _names(self, at: int) -> list[str]:
        found = dict.fromkeys((*self.found[at], *sorted(self.bases[at])))
        if self.kind not in BY_COEFFICIENT or not found:
            return list(found)
        ordered = (
            t.name
            for t in self.columns[at].column.terms
            if t.name in found or self.statuses[at][t.name] in _DROPPED
        )
        return list(dict.fromkeys((*ordered, *found)))

    def _scaled(self, found: Estimate, pick: Pick) -> Estimate:
        if self.kind == "odds_ratios":
            return raised(found, pick.factor)
        factor = 1 if self.ratios else pick.factor
        return multiplied(found, factor * (100 if self.points else 1))

    def _decimals(self, own: dict[str, dict[Variant, Estimate]], equation: str) -> int:
        picks = [pick for pick in self.picked if pick.term.record.equation == equation]
        slopes = [pick for pick in picks if pick.term.record.parts] or picks
        shown = (
            self._scaled(found, pick)
            for pick in slopes
            for found in own.get(pick.term.name, {}).values()
        )
        return self.cells.decimals((found.estimate for found in shown), self.points)

    def left_out(self) -> list[Term]:
        """Terms that `rows` hides, and that no row of controls owns up to."""
        shown = {pick.term.family for pick in self.picked}
        return [term for term in self.terms if term.in_the_open and term.family not in shown]

    def rows(self) -> Iterator[Row]:
        two_equations = any(pick.term.record.equation for pick in self.picked)
        for section, picks in groupby(
            self.picked, lambda pick: _section(pick.term) if two_equations else None
        ):
            if section is not None:
                yield Row(f"{heading(section or 'outcome')} equation")
            for _, family in groupby(picks, lambda pick: pick.term.family):
                rows = self._family(list(family))
                yield from (replace(row, indent=row.indent + (section is not None)) for row in rows)

    def _family(self, picks: Sequence[Pick]) -> Iterator[Row]:
        """One term, or a category's levels. A base shared by all columns is named in a label, not given a row."""
        bases = [term for term in self.base_terms if term.family == picks[0].term.family]
        levels = [pick for pick in picks if pick.term not in bases or self._variants(pick.term)]
        base_named = any(
            pick.names_level and pick not in levels for pick in picks if pick.term in bases
        )
        base = (
            level_label(bases[0])
            if len(bases) == 1 and not (self.request.style.base_rows or base_named)
            else ""
        )
        shown = levels if base else picks
        if len(shown) > 1 and all(
            pick.term.category and len(self._variants(pick.term)) <= 1 for pick in shown
        ):
            yield from self._levels(shown, base)
            return
        for pick in shown:
            label = self.request.entry.labels.get(pick.term.name)
            if pick.label:
                label = (
                    pick.label
                    if pick.names_level or len(shown) == 1
                    else f"{pick.label}: {level_label(pick.term)}"
                )
            yield from self._term(
                pick, label or pick.term.labels.term(pick.term.name) + f" (vs. {base})" * bool(base)
            )

    def _levels(self, picks: Sequence[Pick], base: str) -> Iterator[Row]:
        given = next((pick.label for pick in picks if pick.label and not pick.names_level), None)
        yield Row((given or picks[0].term.family_label) + f" (ref.: {base})" * bool(base))
        for pick in picks:
            own = pick.label if pick.names_level else None
            yield from self._term(
                pick, own or self.request.renamed.get(pick.term.name) or level_label(pick.term), 1
            )

    def _variants(self, term: Term) -> list[Variant]:
        return list(
            dict.fromkeys(variant for own in self.found for variant in own.get(term.name, ()))
        )

    def _term(self, pick: Pick, label: str, indent: int = 0) -> Iterator[Row]:
        term = pick.term
        if pick.factor != 1 and not pick.label and not self.ratios:
            amount = digits.as_written(pick.factor)
            label += (
                f" (per {amount} units)"
                if self.kind == "odds_ratios"
                else f" (estimate × {amount})"
            )
        variants = self._variants(term) or [Variant()]
        nested = bool(term.name) and len(variants) > 1
        if nested:
            yield Row(label, indent=indent)
        for variant in variants:
            detail = variant_label(term.labels, term.name, variant)
            text = detail if nested else ", ".join(filter(None, (label, detail))) or self.title
            yield row_of(
                [self._pair(at, pick, variant) for at in range(len(self.columns))],
                text,
                indent + nested,
            )

    def _pair(self, at: int, pick: Pick, variant: Variant) -> Pair:
        column, term = self.columns[at].column, pick.term
        status = self.statuses[at].get(term.name, "")
        if found := self.found[at].get(term.name, {}).get(variant):
            scaled = self._scaled(found, pick)
            shared = self.decimals[at][term.record.equation]
            # One huge ratio must not cost the others their decimals.
            least = (
                self.cells.decimals([scaled.estimate])
                if self.kind == "odds_ratios" or self.ratios
                else shared
            )
            return self.cells.estimate(
                scaled, least, starred=self.kind != "predictions" or bool(variant.versus)
            )
        if column.failure:
            return (Cell(DASH), Cell()) if self._would_have(self.columns[at], term) else BLANK
        if term.name in self.bases[at]:
            return BASE, Cell()
        return (
            (self.cells.missing(_DROPPED[status]), Cell())
            if self.found[at] and status in _DROPPED
            else BLANK
        )

    @staticmethod
    def _would_have(shown: Shown, term: Term) -> bool:
        terms = shown.model.all_terms
        return term.variables <= {
            name for each in terms for part in each.parts for name in names(part.node)
        }


def _section(term: Term) -> str | None:
    """The equation; None for the parameters that belong to neither."""
    return term.record.equation if term.record.parts or term.name.endswith("(intercept)") else None
