"""The columns, estimates and curves that a figure's entry asks for."""

from dataclasses import dataclass
from functools import cached_property

from regbook.errors import did_you_mean, refusal
from regbook.presentation.prose import Prose, grouped
from regbook.results.records import Column, ColumnKey, Curve, Estimate
from regbook.spec.display import FigureEntry
from regbook.spec.schema import Effects
from regbook.spec.selection import applies


@dataclass(frozen=True)
class Choice:
    name: str
    entry: FigureEntry
    prose: Prose

    @cached_property
    def columns(self) -> dict[ColumnKey, Column]:
        """A specification curve takes all subsets of a model with `vary`; other figures take the fullest one."""
        models = self.prose.labels.models
        named = [
            c
            for c in self.prose.results.columns
            if applies(self.entry, models[c.key.model], c.key.estimator)
        ]
        if self.entry.type == "specification_curve":
            chosen = (
                named
                if self.entry.models
                else [column for column in named if column.varied_from] or named
            )
        else:
            by_name = set(self.entry.models or ())
            fullest = {
                c.varied_from: c.key.model
                for c in sorted(named, key=lambda column: len(column.control_sets))
            }
            chosen = [
                c
                for c in named
                if not c.varied_from or c.key.model in by_name | {fullest[c.varied_from]}
            ]
        return {column.key: column for column in chosen}

    def column(self, of: Estimate | Curve) -> Column:
        return self.columns[of.column]

    def curves(self, kind: str) -> list[Curve]:
        wanted = self.entry.quantity or self.name, kind
        return [
            c
            for c in self.prose.results.curves
            if (c.source, c.kind) == wanted and c.column in self.columns and c.x
        ]

    def estimates(self) -> list[Estimate]:
        """Of the named quantity, or else of the spec's first effects that fit the entry. Empty if all fits failed."""
        rows = [row for row in self.prose.results.estimates if row.column in self.columns]
        if all(column.failure for column in self.columns.values()):
            return []
        effects = [
            name
            for name, quantity in self.prose.spec.quantities.items()
            if isinstance(quantity, Effects)
        ]
        by_quantity = grouped(filter(self._fits, rows), lambda row: row.quantity)
        pool = [
            by_quantity[name]
            for name in ([self.entry.quantity] if self.entry.quantity else effects)
            if name in by_quantity
        ]
        if not pool and self.name not in self.prose.spec.figures:
            return []
        if not pool:
            wanted = "".join(
                f" with {key} '{value}'"
                for key in ("scale", "by")
                if (value := getattr(self.entry, key))
            )
            what = f"quantity '{self.entry.quantity}'" if self.entry.quantity else "effects"
            raise refusal(
                f"The figure's columns have no {what}{wanted}.",
                "Add such a quantity under `quantities`.",
            )
        return self._of(pool)

    def _fits(self, row: Estimate) -> bool:
        on_scale = self.entry.scale in (None, row.subject.scale)
        return on_scale and (self.entry.by is None or self.entry.by in dict(row.subject.by))

    def _of(self, pool: list[list[Estimate]]) -> list[Estimate]:
        """From the first quantity that has every name in `of`, in that order."""
        if not self.entry.of:
            return [
                row for row in pool[0] if not row.subject.term.endswith(")") or self._names(row)[1:]
            ]
        for rows in pool:
            found = {
                name: [row for row in rows if name in self._names(row)] for name in self.entry.of
            }
            if all(found.values()):
                return list(dict.fromkeys(row for rows in found.values() for row in rows))
        missing = next(name for name, rows in found.items() if not rows)
        known = dict.fromkeys(name for rows in pool for row in rows for name in self._names(row))
        raise refusal(
            f"The figure has no estimate for '{missing}' to draw.", did_you_mean(missing, known)
        )

    def _names(self, row: Estimate) -> list[str]:
        """Its term, then the variables in it."""
        parts = self.prose.labels.record(row.subject.term).parts
        return [row.subject.term, *(name for part in parts for name in part.variables)]
