"""estimates.csv: one number a row, with its names and its inference."""

import csv
import io
import math

from regbook.results.records import Estimate, Results, Settings, Subject

NAMES = (
    "model",
    "outcome",
    "sample",
    "estimator",
    "quantity",
    "term",
    "scale",
    "contrast",
    "at",
    "by",
)
NUMBERS = ("estimate", "se", "statistic", "df", "p", "low", "high")
COLUMNS = NAMES + NUMBERS

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\n")


def rows(results: Results) -> list[dict[str, str | float | None]]:
    """A number that does not apply is None."""
    return [
        dict(zip(COLUMNS, (*names(row), *numbers(row)), strict=True)) for row in results.estimates
    ]


def to_csv(results: Results) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows(
        (*map(as_text, names(row)), *map(_in_full, numbers(row))) for row in results.estimates
    )
    return text.getvalue()


def names(row: Estimate) -> tuple[str, ...]:
    """What identifies the row, in the order of NAMES."""
    key, subject = row.column, row.subject
    column = key.model, key.outcome, key.sample, key.estimator
    return (
        *column,
        row.quantity,
        subject.term,
        subject.scale,
        _contrast(subject),
        _at(subject),
        _spelled(subject.by),
    )


def numbers(row: Estimate) -> tuple[float | None, ...]:
    values = row.estimate, row.se, row.statistic, row.df, row.p, row.low, row.high
    return tuple(
        float(value) if value is not None and math.isfinite(value) else None for value in values
    )


def _spelled(settings: Settings) -> str:
    return ";".join(f"{variable}={value}" for variable, value in settings)


def _at(subject: Subject) -> str:
    if not subject.at_means:
        return _spelled(subject.at)
    return f"{_spelled(subject.at)};others=means" if subject.at else "means"


def _contrast(subject: Subject) -> str:
    if not subject.compare:
        return subject.contrast
    here = dict(subject.at + subject.by)
    compared = tuple(
        (variable, here[variable]) for variable, _ in subject.versus if variable in here
    )
    comparison = f"{_spelled(compared)} {'/' if subject.compare == 'ratio' else '-'} {_spelled(subject.versus)}"
    return f"{subject.contrast}: {comparison}" if subject.contrast else comparison


def as_text(name: str) -> str:
    """Spreadsheets run a cell that looks like a formula, quoted or not, unless an apostrophe leads it."""
    name = name.replace("\r", "\n")  # the writer would leave a bare carriage return unquoted
    return f"'{name}" if name.lstrip(" ").startswith(_FORMULA_STARTS) else name


def _in_full(value: float | None) -> str:
    """The shortest digits that read back as the same float; counts have no decimal point."""
    return "" if value is None else repr(value).removesuffix(".0")
