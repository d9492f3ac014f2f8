"""The words that figures and the report use for what a number measures."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from regbook.errors import counted, listing
from regbook.presentation.digits import count
from regbook.presentation.labels import Labels, heading
from regbook.presentation.tables import wording
from regbook.presentation.tables.request import Shown, Source
from regbook.results.records import Column, ColumnKey, Estimate, Results, Subject
from regbook.spec.study import Spec

_MOST_NAMED = 6
_NAMING_THE_OUTCOME = ("probability", "odds", "mean", "conditional_mean")

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


class Prose:
    def __init__(self, spec: Spec, results: Results) -> None:
        self.spec = spec
        self.results = results
        self.labels = Labels(spec, results)
        self.columns = {column.key: column for column in results.columns}
        self.source = Source(spec, results)
        self.fit = {
            (row.column, row.subject.term): row.estimate
            for row in results.estimates
            if row.quantity == "fit"
        }

    def shown(self, key: ColumnKey) -> Shown:
        return Shown(self.source, self.columns[key], self.labels)

    def title(self, rows: Sequence[Estimate]) -> str:
        """Of the rows' quantity, as over its panel in a table."""
        return wording.title(
            [self.shown(key) for key in dict.fromkeys(row.column for row in rows)], rows[0].quantity
        )

    def event(self, column: Column) -> str:
        """What `probability` is the probability of: `Denied`, `Hours > 0`."""
        return self.scale(column, "probability").removeprefix("Pr(").removesuffix(")")

    def scale(self, column: Column, scale: str) -> str:
        """As in the tables: `Pr(Denied)`, `E[Hours | Hours > 0]`."""
        text = wording.scale(scale, column, self.labels)
        return text if scale in _NAMING_THE_OUTCOME else f"{text} for {self.labels.outcome(column)}"

    def step(self, subject: Subject) -> tuple[str, str, str] | None:
        """A discrete change as its variable, end and start, all labelled. None for a slope."""
        contrast = str(subject.contrast).removeprefix("ey/dx: ")
        if " - " not in contrast:
            return None
        parts = self.labels.record(subject.term).parts
        if len(parts) == 1 and parts[0].level is not None:
            # A level's own text may hold the separator.
            name, end = subject.term.removesuffix(f"={parts[0].level}"), parts[0].level
            start = contrast.removeprefix(f"{end} - ")
        else:
            name, (end, _, start) = subject.term, contrast.partition(" - ")
        return self.labels.name(name), self.labels.value(name, end), self.labels.value(name, start)

    def model(self, column: Column) -> str:
        """The column's name without its estimator; empty where the spec has only that model."""
        name = self._model_sample(column)
        if not column.varied_from:
            return name
        if len(column.control_sets) == max(
            len(other.control_sets) for other in self._by_model[name]
        ):
            return f"{name} with all controls" if name else "All controls"
        return f"{name} [{', '.join(map(heading, column.control_sets)) or 'no controls'}]".strip()

    def entry(self, column: Column) -> str:
        """Its model as the spec lists it, whichever subset of `vary` it has."""
        model = self.shown(column.key).model
        return model.label or heading(model.entry)

    def column(self, column: Column) -> str:
        return ", ".join(filter(None, (self.model(column), self.labels.estimator(column))))

    def filters(self, column: Column) -> list[str]:
        """The conditions of its `where` and `split`, labelled."""
        filters = self.shown(column.key).model.filters
        return [wording.condition(text, self.labels) for text in filters if text.lower() != "true"]

    def several(self, columns: Sequence[Column]) -> str:
        """A short name for a set of columns: by estimator if it holds all of theirs, else by model."""
        keys = {column.key for column in columns}
        if len(keys) == len(self.columns) > 1:
            return "All columns"
        estimators = dict.fromkeys(map(self.labels.estimator, columns))
        names = [
            self._some_of(name, found)
            for name, found in grouped(columns, self._model_sample).items()
        ]
        if len(names) > 1 and sum(
            self.labels.estimator(c) in estimators for c in self.results.columns
        ) == len(keys):
            return listing(estimators)
        return listing(names, _MOST_NAMED)

    def _some_of(self, name: str, columns: Sequence[Column]) -> str:
        """`Full`, `Full (Logit, Probit)` or, for some of the subsets of `vary`, `Full (12 of its fits)`."""
        siblings = self._by_model[name]
        estimators = dict.fromkeys(map(self.labels.estimator, columns))
        if len(columns) == len(siblings):
            return name or listing(estimators)
        whole = sum(self.labels.estimator(column) in estimators for column in siblings) == len(
            columns
        )
        which = (
            listing(estimators)
            if whole
            else f"{count(len(columns))} of {counted(len(siblings), 'fit')}"
        )
        return f"{name} ({which})" if name else which

    @cached_property
    def _by_model(self) -> dict[str, list[Column]]:
        return grouped(self.results.columns, self._model_sample)

    @cached_property
    def _outcomes(self) -> dict[str, set[str]]:
        return {
            entry: {m.outcome for m in models}
            for entry, models in grouped(self.spec.models, lambda m: m.entry).items()
        }

    def _model_sample(self, column: Column) -> str:
        """As `model`, but one name for all the subsets of `vary`."""
        entry = column.varied_from or column.key.model
        parts = (
            self.entry(column) if len(self._outcomes) > 1 else "",
            self.labels.name(column.key.outcome) if len(self._outcomes[entry]) > 1 else "",
            heading(column.key.sample),
        )
        return " / ".join(filter(None, parts))


def in_points(subject: Subject) -> bool:
    """Whether the number is a difference in probabilities, or a slope of one, to be shown in percentage points."""
    is_change = bool(str(subject.contrast)) or subject.compare == "difference"
    return (
        subject.scale == "probability"
        and is_change
        and not is_logged(subject)
        and subject.compare != "ratio"
    )


def is_logged(subject: Subject) -> bool:
    return str(subject.contrast).startswith("ey/")


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
