"""The note under a table: what was fitted, on which rows, and by which rule its errors were found."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from regbook.presentation.labels import Labels
from regbook.presentation.style import Style
from regbook.presentation.tables import wording
from regbook.presentation.tables.columns import joined, numbered
from regbook.presentation.tables.request import Shown
from regbook.results.records import ErrorRule, Note

_KINDS = {
    "robust": "robust",
    "classical": "classical",
    "hc2": "robust (HC2)",
    "hc3": "robust (HC3)",
}
BELOW = {
    "se": "Standard errors are in parentheses",
    "ci": "95% confidence intervals are in brackets",
    "t": "t or z statistics are in parentheses",
    "p": "p-values are in brackets",
}


def by_text(
    columns: Sequence[Shown], describe: Callable[[Shown], Iterable[str]]
) -> dict[str, list[int]]:
    """Each distinct text, with the numbers of the columns that it is true of."""
    found: dict[str, list[int]] = {}
    for number, shown in enumerate(columns, 1):
        for text in dict.fromkeys(describe(shown)):
            found.setdefault(text, []).append(number)
    found.pop("", None)
    return found


def sentences(
    columns: Sequence[Shown], describe: Callable[[Shown], Iterable[str]], among: int | None = None
) -> Iterator[str]:
    """Each sentence once, led by its columns unless it holds for all `among` that have numbers."""
    among = among or sum(not shown.column.failure for shown in columns)
    for text, numbers in by_text(
        columns, lambda shown: () if shown.column.failure else describe(shown)
    ).items():
        yield text if len(numbers) >= among else f"{numbered(numbers).capitalize()}: {text}"


def phrases(
    columns: Sequence[Shown], describe: Callable[[Shown], str], placed: bool = False
) -> str:
    """`robust`, or `robust in column (1), and classical in columns (2) and (3)`. `placed` says where in any case."""
    found = by_text(columns, lambda shown: [describe(shown)])
    if len(found) == 1 and not placed:
        return next(iter(found))
    *first, last = (
        (f"{text} {_where(columns, numbers)}" for text, numbers in found.items())
        if found
        else ("",)
    )
    return f"{'; '.join(first)}{';' if len(first) > 1 else ','} and {last}" if first else last


def _where(columns: Sequence[Shown], numbers: Sequence[int]) -> str:
    """By estimator where that is exact and shorter than the columns' numbers."""
    titles = dict.fromkeys(columns[number - 1].column.title for number in numbers)
    exact = len(numbers) == sum(shown.column.title in titles for shown in columns)
    return (
        f"for {joined(titles)}"
        if exact and len(titles) < len(numbers)
        else f"in {numbered(numbers)}"
    )


def outcomes(columns: Sequence[Shown]) -> Iterator[str]:
    """What the headings do not say about the outcomes: their limits, and what selects their rows."""
    if limits := phrases(columns, _limited, placed=not all(map(_limited, columns))):
        yield f"The outcome is {limits}."
    if events := phrases(columns, _selected):
        yield f"The selection equation’s outcome is {events}."


def _limited(shown: Shown) -> str:
    column = shown.column
    sides = (("below", column.lower), ("above", column.upper))
    limits = joined(f"{side} at {shown.labels.variable(limit)}" for side, limit in sides if limit)
    verb = {"tobit": "censored", "truncated": "truncated"}.get(column.key.estimator)
    return f"{verb} {limits}" if verb and limits else ""


def _selected(shown: Shown) -> str:
    if not any(term.equation for term in shown.column.terms):
        return ""
    selection = shown.model.selection
    if selection and selection.outcome:
        return shown.labels.term(selection.outcome, " = ")
    return wording.inside(shown.column, shown.labels)


def samples(columns: Sequence[Shown]) -> Iterator[str]:
    def restriction(shown: Shown, filters: Iterable[str | None]) -> list[str]:
        conditions = [wording.condition(text, shown.labels) for text in filters if text]
        enclosed = (
            f"({text})" if " or " in text and len(conditions) > 1 else text for text in conditions
        )
        return [f"The sample is restricted to {' and '.join(enclosed)}."] if conditions else []

    def weights(shown: Shown) -> Iterator[str]:
        if shown.column.weights:
            yield f"Weighted by {shown.labels.variable(shown.column.weights)} ({shown.column.weight_kind} weights)."

    yield from sentences(
        columns, lambda s: restriction(s, (s.source.spec.data.where, *s.model.filters))
    )
    yield from sentences(columns, weights)


def errors(columns: Sequence[Shown], style: Style, starred: bool) -> Iterator[str]:
    if style.uncertainty == "se":
        yield error_rules(columns, "Standard errors, in parentheses,")
    else:
        yield from (f"{BELOW[style.uncertainty]}.", error_rules(columns))
    if (starred and style.stars) or style.uncertainty != "se":
        yield _distributions(columns)


def error_rules(columns: Sequence[Shown], subject: str = "Standard errors") -> str:
    """Stata's corrections are claimed only of the columns that have them."""
    kinds = {shown.column.errors.kind for shown in columns if shown.column.errors}
    corrected, stata = {"robust", "cluster"}, "with Stata’s small-sample corrections"

    def describe(shown: Shown) -> str:
        rule = shown.column.errors
        if rule and rule.kind == "classical" and shown.column.key.estimator == "heckman_twostep":
            return "corrected for the first step, as in Heckman (1979),"
        text = error_rule(rule, shown.labels)
        return (
            f"{text} ({stata})" if rule and rule.kind in corrected and kinds - corrected else text
        )

    rules = phrases(columns, describe).removesuffix(",")
    return f"{subject} are {rules}{f', {stata}' * (kinds <= corrected)}." if kinds else ""


def error_rule(rule: ErrorRule | None, labels: Labels) -> str:
    if rule is None:
        return ""
    clusters = joined(map(labels.variable, rule.clusters))
    if rule.kind == "bootstrap":
        failed = f", {rule.failed:,} failed" if rule.failed else ""
        return f"bootstrapped{f' by {clusters}' * bool(clusters)} ({rule.replicates:,} replicates{failed})"
    text = f"clustered by {clusters}" if rule.kind == "cluster" else _KINDS[rule.kind]
    return f"{text} (expected information)" if rule.information == "expected" else text


def _distributions(columns: Sequence[Shown]) -> str:
    found = by_text(
        columns, lambda s: [("t" if s.column.errors.df else "z") if s.column.errors else ""]
    )
    if len(found) < 2:
        return "".join(f"Tests use {name}." for name in found)
    return f"Tests use t {_where(columns, found['t'])}, and z elsewhere."


def engine_notes(
    columns: Sequence[Shown], quantities: Sequence[str], footnoted: Collection[str]
) -> Iterator[str]:
    """`footnoted` terms have a row, whose footnote says if they were dropped."""

    def describe(shown: Shown) -> Iterator[str]:
        dropped = {
            term.name
            for term in shown.column.terms
            if term.status in ("collinear", "empty", "absorbed")
        }
        told = dropped if dropped.issubset(footnoted) else set()
        notes = (
            note
            for note in (*shown.column.notes, *shown.source.results.notes)
            if concerns(note, quantities)
        )
        return (
            shown.labels.note(note)
            for note in notes
            if not (note.terms and told.issuperset(note.terms))
        )

    return sentences(columns, describe)


def concerns(note: Note, quantities: Iterable[str]) -> bool:
    return note.in_tables and (
        not note.quantities or not set(note.quantities).isdisjoint(quantities)
    )
