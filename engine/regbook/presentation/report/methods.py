"""Diagnostics and methods: each statement once, led by the columns that it is true of."""

from collections.abc import Callable, Iterable, Iterator

from regbook.errors import counted
from regbook.presentation.digits import count
from regbook.presentation.prose import Prose, grouped, is_logged
from regbook.presentation.report.passage import Item, Passage
from regbook.presentation.labels import joined
from regbook.presentation.tables.wording import error_rule
from regbook.results.records import Column, ErrorRule

_MOST_IN_VIEW, _MOST = 25, 200  # statements under one heading
_MOST_TERMS = 5
_COUNTED = {
    "outside_unit": "fitted values lie outside 0 to 1",
    "n_lower": "observations are at the lower limit",
    "n_upper": "observations are at the upper limit",
}
_CORRECTIONS = {
    "robust": "with Stata’s factor: N/(N − K) for least squares, N/(N − 1) for likelihoods",
    "cluster": "with Stata’s factor: G/(G − 1), times (N − 1)/(N − K) for least squares",
}


def diagnostics(prose: Prose, on_figures: tuple[Item, ...]) -> tuple[Passage, ...]:
    reasons = grouped(
        (row for row in prose.results.estimates if row.reason), lambda row: row.column
    )

    def unestimated(column: Column) -> Iterator[str]:
        found = grouped(reasons.get(column.key, ()), lambda row: (row.quantity, row.reason))
        for (quantity, reason), rows in found.items():
            terms = [
                prose.labels.term(term)
                for term in dict.fromkeys(row.subject.term for row in rows)
                if term
            ]
            named = joined(terms) if len(terms) <= _MOST_TERMS else counted(len(terms), "term")
            yield f"{prose.labels.quantity(quantity)}{f' ({named})' * bool(named)}. {reason}"

    passages = (
        _passage("Fits without estimates", _items(prose, lambda column: [column.failure])),
        _passage(
            "Notes on the data",
            tuple(Item(prose.labels.note(note)) for note in prose.results.notes),
        ),
        _passage(
            "Notes on the fits", _items(prose, lambda column: map(prose.labels.note, column.notes))
        ),
        _passage("Numbers that are missing", _items(prose, unestimated)),
        _passage(
            "Fitted values and limits",
            tuple(item for name in _COUNTED for item in _counts(prose, name)),
        ),
        _passage("Notes on the figures", on_figures),
    )
    return tuple(passage for passage in passages if passage.items) or (
        Passage(text="There is nothing to report."),
    )


def _passage(heading: str, items: tuple[Item, ...]) -> Passage:
    cut = (Item(f"And {count(len(items) - _MOST)} more, which results.json lists."),) * (
        len(items) > _MOST
    )
    return Passage(heading, items=items[:_MOST_IN_VIEW], more=items[_MOST_IN_VIEW:_MOST] + cut)


def _items(prose: Prose, describe: Callable[[Column], Iterable[str]]) -> tuple[Item, ...]:
    said = (
        (text, column)
        for column in prose.results.columns
        for text in dict.fromkeys(describe(column))
        if text
    )
    found = grouped(said, lambda pair: pair[0])
    return tuple(
        Item(text, prose.several([column for _, column in pairs]) if place < _MOST else "")
        for place, (text, pairs) in enumerate(found.items())
    )


def _counts(prose: Prose, statistic: str) -> Iterator[Item]:
    """The subsets of a model with `vary` share one statement."""
    fit = prose.fit
    counts = {
        key: (fit.get((key, statistic)) or 0, fit.get((key, "n")) or 0) for key in prose.columns
    }
    shared = grouped(
        (key for key in counts if counts[key][0]),
        lambda key: (prose.columns[key].varied_from or counts[key], key.outcome, key.sample),
    )
    for keys in shared.values():
        columns = [prose.columns[key] for key in keys]
        most, n = max(counts[key] for key in keys)
        text = f"{'Up to ' * bool(columns[0].varied_from)}{count(most)} of {count(n)} {_COUNTED[statistic]}."
        yield Item(text, prose.several(columns))


def methods(prose: Prose) -> tuple[Passage, ...]:
    described = dict.fromkeys(column.method for column in prose.results.columns if column.method)
    passages = (
        Passage("Estimators", items=tuple(map(Item, described))),
        _passage("Models", _items(prose, lambda column: _design(prose, column))),
        _passage("Inference", _items(prose, lambda column: _errors(prose, column.errors))),
        Passage("Effects and predictions", items=tuple(map(Item, _margins(prose)))),
    )
    return tuple(passage for passage in passages if passage.items)


def _design(prose: Prose, column: Column) -> Iterator[str]:
    labels = prose.labels
    fitted = (
        "the event "
        if column.binary and column.event
        else "the indicator "
        if column.binary
        else ""
    )
    yield f"The outcome is {fitted}{labels.outcome(column)}."
    if filters := prose.filters(column):
        yield f"The sample is the rows where {joined(filters)}."
    for name, terms in grouped(
        (term for term in column.terms if term.control_set), lambda t: t.control_set
    ).items():
        held = (
            " × ".join(labels.name(part.expression or part.variables[0]) for part in term.parts)
            for term in terms
        )
        yield f"“{labels.control_set(name)}” stands for {joined(dict.fromkeys(held))}."
    if column.absorbed:
        yield f"Fixed effects for {joined(map(labels.absorbed, column.absorbed))} are absorbed."
    if column.weights:
        yield f"Rows have {column.weight_kind} weights from {labels.variable(column.weights)}."
    for name, formula in column.linked.items():
        yield f"{labels.name(name)} equals {formula}, so it moves with its sources in effects and predictions."


def _errors(prose: Prose, rule: ErrorRule | None) -> Iterator[str]:
    if rule is None:
        return
    details = (
        error_rule(rule, prose.labels),
        f"over {joined(map(count, rule.clusters.values()))} clusters" if rule.clusters else "",
        f"with seed {rule.seed}" if rule.kind == "bootstrap" and rule.seed is not None else "",
        _CORRECTIONS.get(rule.kind, ""),
    )
    yield f"Standard errors are {', '.join(filter(None, details))}."
    if rule.kind == "cluster" and len(rule.clusters) > 1:
        yield "The two-way covariance is V₁ + V₂ − V₁₂, with the smaller number of clusters as G."
    yield f"Tests and intervals use the {'t' if rule.df else 'normal'} distribution."


def _margins(prose: Prose) -> Iterator[str]:
    subjects = {row.subject for row in prose.results.estimates if row.subject.scale}
    kinds = {column.errors.kind for column in prose.results.columns if column.errors}
    statements = {
        "The effect of a continuous variable is a derivative, through every term that holds it: a rate, which need not "
        "hold over a whole unit.": any(str(s.contrast).endswith(("/dx", "/ex")) for s in subjects),
        "The effect of an indicator is the change from 0 to 1, and that of a category the change from the base "
        "level.": any(" - " in str(subject.contrast) for subject in subjects),
        "Percentage points are a difference between probabilities: from 10% to 12% is 2 percentage points, and 20 "
        "percent.": any(subject.scale == "probability" for subject in subjects),
        "Elasticities and semi-elasticities are relative changes, in percent of the prediction. Log points are 100 "
        "times a difference in logs.": any(map(is_logged, subjects)),
        "Averages are taken over the rows’ own values, with the fit’s weights if it has any.": any(
            not subject.at_means for subject in subjects
        ),
        "At the means, categories are at their shares, and terms are rebuilt from the means.": any(
            subject.at_means for subject in subjects
        ),
        f"Standard errors are by the delta method{', except where bootstrapped' * ('bootstrap' in kinds)}.": bool(
            subjects and kinds - {"bootstrap"}
        ),
    }
    return (statement for statement, holds in statements.items() if holds)
