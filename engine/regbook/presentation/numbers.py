"""numbers.tex: every estimate under a readable key, so that a paper's sentences update with its tables."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from markupsafe import Markup

from regbook.presentation.digits import fixed
from regbook.presentation.environment import render_template
from regbook.presentation.escaping import to_latex
from regbook.presentation.labels import PARAMETERS
from regbook.presentation.settings import Settings
from regbook.presentation.style import load_style
from regbook.presentation.tables.cells import Cells, denoised, multiplied
from regbook.presentation.tables.measures import BOUNDED, CONFUSION
from regbook.presentation.tables.request import Source
from regbook.presentation.tables.statistics import measured
from regbook.results.records import ColumnKey, Estimate, Results, Subject
from regbook.spec.study import Spec

FIELDS = ("estimate", "se", "t", "df", "p", "ptext", "low", "high")

_MEASURES = ("fit", "classification", "test", "outcome_mean")
# TeX gives these a meaning before a key can be read as text.
_KEY_SPELLINGS = str.maketrans(
    {
        "%": "(percent)",
        "#": "(hash)",
        "\\": "(backslash)",
        "{": "(open)",
        "}": "(close)",
        "\x7f": " ",
    }
    | dict.fromkeys(map(chr, range(32)), " ")
)


def numbers_tex(spec: Spec, results: Results, settings: Settings) -> str:
    source = Source(spec, results)
    cells = Cells(load_style(settings))
    names = _column_names(results)
    entries = [
        entry
        for (key, quantity), estimates in source.estimates.items()
        if key in names
        for entry in _entries(
            (spec.name, names[key], quantity), source.kind(quantity), estimates, cells
        )
    ]
    return render_template("tables/numbers.tex.j2", settings, fields=FIELDS, entries=entries)


def _column_names(results: Results) -> dict[ColumnKey, str]:
    """As under `columns`, with the outcome only if the model lists several. The subsets of `vary` are left out."""
    keys = [column.key for column in results.columns if not column.varied_from]
    outcomes = Counter(model for model, _ in {(key.model, key.outcome) for key in keys})
    return {ColumnKey(): ""} | {
        key: ".".join(
            filter(
                None,
                (key.model, key.outcome * (outcomes[key.model] > 1), key.sample, key.estimator),
            )
        )
        for key in keys
    }


def _entries(
    path: tuple[str, ...], kind: str, estimates: Sequence[Estimate], cells: Cells
) -> Iterator[Markup]:
    """A column's effects or coefficients share their decimals, as in a table."""
    numbered = [found for found in estimates if found.estimate is not None]
    slopes = [found for found in numbered if found.subject.term not in PARAMETERS]
    for name, factor in (("result", 1), ("percent", 100)):
        shared = cells.decimals((factor * denoised(found) for found in slopes), points=factor > 1)
        for found in (
            numbered if factor == 1 else (found for found in numbered if _may_be_share(found, kind))
        ):
            scaled = multiplied(found, factor)
            own = kind in ("summary", *_MEASURES) or not slopes
            least = cells.decimals([scaled.estimate], points=factor > 1) if own else shared
            fields = "".join(
                f"{{{text}}}" for text in _fields(scaled, kind if factor == 1 else "", cells, least)
            )
            yield Markup(
                f"{{{name}}}{{{_key(*path, *_details(found.subject, kind))}}}{fields.join('{}')}"
            )


def _may_be_share(found: Estimate, kind: str) -> bool:
    """Other numbers times 100 would mean nothing, and only double the file."""
    if kind == "fit":
        return found.subject.term in ("outcome_mean", *BOUNDED)
    if kind == "coefficients":
        return found.column.estimator in ("lpm", "ols")
    return (
        kind not in ("test", "odds_ratios", "tobit_check") and found.subject.term not in CONFUSION
    )


def _details(subject: Subject, kind: str) -> Iterator[str]:
    yield subject.term
    yield str(subject.contrast) if kind == "summary" else ""
    yield ",".join(f"{name}={value}" for name, value in subject.at + subject.by)


def _key(*parts: str) -> str:
    return re.sub(
        r"\^(?=\^)", "^ ", " ".join("/".join(filter(None, parts)).translate(_KEY_SPELLINGS).split())
    )


def _fields(found: Estimate, kind: str, cells: Cells, least: int) -> Iterator[str]:
    def number(value: float | None, decimals: int) -> str:
        return "" if value is None else fixed(value, decimals, cells.style.thousands)

    value = denoised(found)
    decimals = cells.own_decimals(value, found.se, least)
    if kind == "summary" and str(found.subject.contrast) == "n":
        estimate = cells.count(value).text
    else:
        estimate = measured(found, cells)[0].text if kind in _MEASURES else number(value, decimals)
    p = "" if found.p is None else cells.p_value(found.p).text
    texts = (
        *(estimate, number(found.se, decimals), number(found.statistic, 2)),
        "" if found.df is None else cells.count(found.df).text,
        *(p, p and (f"\\(p\\) < {p[1:]}" if p.startswith("<") else f"\\(p\\) = {p}")),
        *(number(found.low, decimals), number(found.high, decimals)),
    )
    return map(to_latex, texts)
