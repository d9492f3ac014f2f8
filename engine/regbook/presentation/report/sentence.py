"""One effect or comparison as a sentence, with its units, evaluation point, interval and baseline."""

from dataclasses import dataclass

from regbook.expressions.parse import parse
from regbook.expressions.tree import names
from regbook.presentation.digits import decimals_for, fixed, pair_decimals
from regbook.presentation.labels import capital
from regbook.presentation.prose import Prose, in_points, is_logged
from regbook.presentation.labels import joined
from regbook.presentation.tables.conditions import condition_code as condition
from regbook.results.records import Column, Estimate, Settings, Subject
from regbook.spec.schema import Effects, OutcomeMean


@dataclass(frozen=True)
class Amounts:
    """Prints an estimate and the numbers beside it in one unit, to the same decimals."""

    factor: float
    unit: str  # follows the number
    decimals: int

    @classmethod
    def of(cls, row: Estimate) -> "Amounts":
        factor, unit = _unit(row.subject)
        least = 2 if row.subject.compare == "ratio" else int(factor > 1)
        return cls(
            factor,
            unit,
            pair_decimals(factor * (row.estimate or 0), row.se and factor * row.se, least),
        )

    def number(self, value: float) -> str:
        return fixed(self.factor * value, self.decimals)

    def span(self, low: float, high: float) -> str:
        return f"{self.number(low)} to {self.number(high)}"


def _unit(subject: Subject) -> tuple[float, str]:
    if subject.compare == "ratio":
        return 1, ""
    if in_points(subject):
        return 100, " percentage points"
    # Only a slope of the log is a percentage. A step in the log is not, once it is large.
    if is_logged(subject) and str(subject.contrast) not in ("ey/ex", "ey/dx"):
        return 100, " log points"
    if is_logged(subject) and subject.compare:
        return (1, "") if str(subject.contrast) == "ey/ex" else (100, " percentage points")
    return {"ey/ex": (1, "%"), "ey/dx": (100, "%")}.get(str(subject.contrast), (1, ""))


def _rounded(value: float, significant: int, least: int = 0) -> str:
    return fixed(value, max(least, decimals_for(value, significant)))


def _quoted(label: str) -> str:
    return label if label.lstrip("-").replace(".", "", 1).isdigit() else f"“{label}”"


@dataclass(frozen=True)
class Sentence:
    prose: Prose
    row: Estimate

    @property
    def column(self) -> Column:
        return self.prose.columns[self.row.column]

    @property
    def subject(self) -> Subject:
        return self.row.subject

    @property
    def null(self) -> int:
        return int(self.subject.compare == "ratio")

    @property
    def is_unclear(self) -> bool:
        low, high = self.row.low, self.row.high
        return not self.row.estimate if low is None or high is None else low <= self.null <= high

    def text(self) -> str:
        claim = self._comparison() if self.subject.compare else self._association()
        return f"{capital(claim)}, {self._point()}{self._interval()}. {self._baseline()}".strip()

    def _measure(self) -> str:
        outcome, event = (
            _quoted(self.prose.labels.outcome(self.column)),
            _quoted(self.prose.event(self.column)),
        )
        return {
            "probability": f"probability of {event}",
            "odds": f"odds of {event}",
            "mean": f"expected value of {outcome}",
            "conditional_mean": f"expected value of {outcome} given {event}",
            "index": f"linear index for {outcome}",
        }.get(self.subject.scale, f"value of {self.subject.scale} for {outcome}")

    def _size(self) -> str:
        amounts, value = Amounts.of(self.row), self.row.estimate or 0.0
        unit = amounts.unit
        if self.subject.scale in ("mean", "conditional_mean") and not is_logged(self.subject):
            unit = " units of the outcome"
        return f"{'+' * (value > 0)}{amounts.number(value)}{unit}"

    def _association(self) -> str:
        name = _quoted(self.prose.labels.term(self.subject.term))
        change, rate = f"a higher {name}", " per extra unit"
        if str(self.subject.contrast) == "ey/ex":  # 1% more of a negative value is a lower value
            change, rate = f"a proportionally larger {name}", " per 1% increase"
        if step := self.prose.step(self.subject):
            name, end, start = map(_quoted, step)
            change, rate = f"{name} being {end} rather than {start}", ""
        direction = f"{'a ' * (self.subject.scale != 'odds')}{'lower' if (self.row.estimate or 0) < 0 else 'higher'}"
        link = (
            "has no clear association with the"
            if self.is_unclear
            else f"is associated with {direction}"
        )
        return f"{change} {link} {self._measure()}: {self._size()}{rate}"

    def _comparison(self) -> str:
        subject, versus = self.subject, dict(self.subject.versus)
        own = tuple(setting for setting in subject.at + subject.by if setting[0] in versus)
        word = "where" if set(own) <= set(subject.by) else "when"
        here, there = (f"{word} {self._settings(settings)}" for settings in (own, subject.versus))
        what = (
            self._effect_name()
            if subject.term
            else f"the predicted {self._measure().removeprefix('expected ')}"
        )
        is_plural = subject.scale == "odds" and not subject.term
        if subject.compare == "ratio":
            ratio = Amounts.of(self.row).number(self.row.estimate or 0)
            return f"{here}, {what} {f'are {ratio} times those' if is_plural else f'is {ratio} times that'} {there}"
        return f"{here} rather than {there}, {what} differ{'s' * (not is_plural)} by {self._size()}"

    def _effect_name(self) -> str:
        if step := self.prose.step(self.subject):
            name, end, start = map(_quoted, step)
            return f"the gap in the {self._measure()} between {name} equal to {end} and to {start}"
        kind = {"ey/ex": "elasticity", "ey/dx": "semi-elasticity"}.get(
            str(self.subject.contrast), "slope"
        )
        return f"the {kind} of the {self._measure()} in {_quoted(self.prose.labels.term(self.subject.term))}"

    def _settings(self, settings: Settings) -> str:
        labels = self.prose.labels
        return joined(
            f"{_quoted(labels.name(name))} is {_quoted(labels.value(name, code))}"
            for name, code in settings
        )

    def _point(self) -> str:
        """Over which rows, and at which values."""
        subject, versus = self.subject, dict(self.subject.versus)
        at, by = (
            tuple(pair for pair in settings if pair[0] not in versus)
            for settings in (subject.at, subject.by)
        )
        rows = f"the rows where {self._settings(by)}" if by else ""
        if len(by) < len(subject.by):
            rows = f"each group among {rows}" if by else "each group"
        if subject.at_means:
            which = "the other" if subject.at or self.prose.step(subject) else "all"
            point = f"with {which} variables at their means{f' in {rows}' * bool(rows)}"
        else:
            point = f"on average{f' over {rows}' * bool(rows)}"
        quantity = self.prose.spec.quantities[self.row.quantity]
        alone = (
            ", moving this term alone"
            if isinstance(quantity, Effects) and quantity.per_term
            else ""
        )
        return f"{f'when {self._settings(at)}, ' if at else ''}{point}{alone}"

    def _interval(self) -> str:
        low, high = self.row.low, self.row.high
        if low is None or high is None:
            return ""
        includes = f", which includes {self.null}" if self.is_unclear else ""
        return f" (95% interval {Amounts.of(self.row).span(low, high)}{includes})"

    def _baseline(self) -> str:
        """The outcome's mean, where it is on the scale of the estimate."""
        subject, column = self.subject, self.column
        as_share = subject.scale == "probability" and column.binary
        is_selected = (column.key, "n_selected") in self.prose.fit
        if subject.compare or not (as_share or (subject.scale == "mean" and not is_selected)):
            return ""
        mean, rows = self._mean()
        if mean is None:
            return ""
        shown = f"{_rounded(100 * mean, 2, least=1)}%" if as_share else _rounded(mean, 3)
        baseline = f"{shown}, {rows}."
        if (
            self.prose.step(subject)
            and mean > 0
            and not (
                self.is_unclear
                or subject.at_means
                or is_logged(subject)
                or subject.by
                or subject.at
            )
        ):
            return f"That is {_rounded(100 * abs(self.row.estimate or 0) / mean, 2)}% of the baseline of {baseline}"
        return f"The baseline is {baseline}"

    def _mean(self) -> tuple[float | None, str]:
        """The first `outcome_mean` that picks rows by this variable, as for a control group; else the sample's."""
        moved = {
            name
            for part in self.prose.labels.record(self.subject.term).parts
            for name in part.variables
        }
        for name, quantity in self.prose.spec.quantities.items():
            if (
                isinstance(quantity, OutcomeMean)
                and quantity.where
                and moved & set(names(parse(quantity.where)))
            ):
                for row in self.prose.shown(self.row.column).estimates(name):
                    return (
                        row.estimate,
                        f"the mean where {condition(quantity.where, self.prose.labels)}",
                    )
        rows = "the mean of all groups" if self.subject.by else "the sample mean"
        return self.prose.fit.get((self.row.column, "outcome_mean")), rows
