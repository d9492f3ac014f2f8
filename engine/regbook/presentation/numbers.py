"""numbers.tex: every estimate under a readable key, so that sentences update with the tables."""

import re
from collections import Counter
from collections.abc import Iterator

from markupsafe import Markup

from regbook.presentation.environment import render_template
from regbook.presentation.escaping import to_latex
from regbook.presentation.labels import Labels
from regbook.presentation.settings import Settings
from regbook.presentation.style import load_style
from regbook.presentation.tables.cells import Printer
from regbook.presentation.tables.entries import Number, denoised, multiplied
from regbook.presentation.tables.measures import BOUNDED, CONFUSION
from regbook.presentation.tables.sources import MEASURES, RATIOS, Fitted, Source
from regbook.results.records import Column, ColumnKey, Estimate, Results
from regbook.spec.study import Spec

FIELDS = ("estimate", "se", "t", "df", "p", "ptext", "low", "high")

_COUNTS = ("n", "count", "clusters")  # of a summary
# TeX gives these a meaning before a key can be read as text.
_KEY_SPELLINGS = str.maketrans(
    {"%": "(percent)", "#": "(hash)", "\\": "(backslash)", "{": "(open)", "}": "(close)"}
    | dict.fromkeys(map(chr, (*range(32), 127)), " ")
)


def numbers_tex(spec: Spec, results: Results, settings: Settings) -> str:
    """The file that defines `\\result` and `\\resultpercent` for each of a spec's numbers."""
    source, labels = Source(spec, results), Labels(spec, results)
    printer = Printer(load_style(settings))
    entries: list[Markup] = []
    for column, name in _column_names(results):
        fit = Fitted(source, column, labels)
        for quantity in source.quantities:
            entries += _entries(fit, quantity, (spec.name, name, quantity), printer)
    return render_template("tables/numbers.tex.j2", settings, fields=FIELDS, entries=entries)


def _column_names(results: Results) -> Iterator[tuple[Column, str]]:
    """As under `columns`, with the outcome only if the model lists several. A summary has none."""
    columns = [column for column in results.columns if not column.varied_from]
    outcomes = Counter(model for model, _ in {(c.key.model, c.key.outcome) for c in columns})
    for column in columns:
        key = column.key
        outcome = key.outcome if outcomes[key.model] > 1 else ""
        yield column, ".".join(filter(None, (key.model, outcome, key.sample, key.estimator)))
    yield Column(ColumnKey(), ""), ""


def _entries(
    fit: Fitted, quantity: str, path: tuple[str, ...], printer: Printer
) -> Iterator[Markup]:
    """The arguments of one definition for each number, and of another if it may be a share."""
    kind = fit.source.kind(quantity)
    estimates = fit.estimates(quantity)
    if kind == "summary" and estimates:  # with the percentiles that tables name
        estimates = list(fit.index(quantity).estimates.values())
    estimates = [estimate for estimate in estimates if estimate.estimate is not None]
    slopes = [each for each in estimates if fit.record(each.subject.term).parts]
    is_pooled = bool(slopes) and kind not in ("summary", *MEASURES)

    for command, points in (("result", False), ("percent", True)):
        # A column's effects or coefficients share their decimals, as in a table.
        factor = 100 if points else 1
        shared = printer.shared_decimals((factor * denoised(each) for each in slopes), points)
        for estimate in estimates:
            if points and not _may_be_share(fit, estimate):
                continue
            number = Number(fit, (), estimate, points=points)
            own = printer.shared_decimals([factor * denoised(estimate)], points)
            fields = _fields(number, printer, shared if is_pooled else own)
            values = "".join(f"{{{to_latex(text)}}}" for text in fields)
            yield Markup(f"{{{command}}}{{{_key(path, estimate)}}}{{{values}}}")
            if estimate.baseline is not None or estimate.at_mean is not None:
                yield from _companions(number, command, path, printer)


def _companions(
    number: Number, command: str, path: tuple[str, ...], printer: Printer
) -> Iterator[Markup]:
    """The baseline that an effect is read against, and the mean at which it is taken."""
    for name in ("baseline", "at_mean"):
        value = getattr(number.record, name)
        if value is not None:
            value *= 100 if number.points else 1
            least = printer.shared_decimals([value], number.points)
            text = printer.number(value, printer.own_decimals(value, None, least)).text
            values = f"{{{to_latex(text)}}}" + "{}" * (len(FIELDS) - 1)
            yield Markup(f"{{{command}}}{{{_key(path, number.record)}/{name}}}{{{values}}}")


def _may_be_share(fit: Fitted, estimate: Estimate) -> bool:
    """Other numbers times 100 would mean nothing, and only double the file."""
    kind, subject = fit.source.kind(estimate.quantity), estimate.subject
    if kind == "fit":
        return subject.term in ("outcome_mean", *BOUNDED)
    if kind == "coefficients":
        return fit.column.traits.linear
    is_count = subject.contrast.name in _COUNTS or (
        kind == "classification" and subject.term in CONFUSION
    )
    return kind not in ("test", *RATIOS, *fit.source.checks) and not is_count


def _key(path: tuple[str, ...], estimate: Estimate) -> str:
    subject = estimate.subject
    statistic = subject.contrast.name if subject.contrast.kind == "statistic" else ""
    settings = [f"{name}={value}" for name, value in (*subject.at, *subject.by)]
    if subject.category:
        settings.append(f"category={subject.category}")
    key = "/".join(filter(None, (*path, subject.term, statistic, ",".join(settings))))
    key = " ".join(key.translate(_KEY_SPELLINGS).split())
    return re.sub(r"\^(?=\^)", "^ ", key)  # TeX reads `^^` as the start of a character's code


def _fields(number: Number, printer: Printer, least: int) -> list[str]:
    """The texts of `FIELDS`. One that the estimate lacks is empty."""
    record = multiplied(number.record, 100 if number.points else 1)
    decimals = printer.own_decimals(denoised(record), record.se, least)

    def text(value: float | None, places: int = decimals) -> str:
        return "" if value is None else printer.number(value, places).text

    if record.subject.contrast.name in _COUNTS:
        estimate = printer.count(denoised(record)).text
    elif number.kind in MEASURES and not number.points:
        estimate = printer.measure(number).text
    else:
        estimate = text(denoised(record))
    df = "" if record.df is None else printer.count(record.df).text
    p = "" if record.p is None else printer.p_value(record.p).text
    relation = f"< {p[1:]}" if p.startswith("<") else f"= {p}"
    statement = f"\\(p\\) {relation}" if p else ""
    test = [text(record.statistic, 2), df, p, statement]
    return [estimate, text(record.se), *test, text(record.low), text(record.high)]
