"""Statistical symbols in italics, for the styles that ask for them."""

import re
from dataclasses import replace

from regbook.presentation import maths
from regbook.presentation.tables.table import Table

_SYMBOL = r"(?:p|t|z|F|N|n|M|Mdn|SD|SE|OR|df)"
# A letter is taken for a symbol only where it reads as one, so `Sex = F` stays as it is.
_IN_CONTEXT = re.compile(
    rf"""
      (?P<formula>{maths.SPAN.pattern})
    | ^(?![FM]$){_SYMBOL}$
    | (?<=\()(?![FM]\)){_SYMBOL}(?=\))
    | \b[ptzF](?=[-\s](?:value|statistic|test)|\()
    | \b[ptzFNn](?=\s[<=>]|\s\(%\))
    | \bR(?=²)
    """,
    re.VERBOSE,
)


def with_italic_symbols(table: Table) -> Table:
    """The table with each symbol in its headings, labels and notes written as maths."""
    headers = []
    for headings in table.headers:
        headers.append(tuple(replace(each, text=_italic(each.text)) for each in headings))
    panels = []
    for panel in table.panels:
        rows = tuple(replace(row, label=_italic(row.label)) for row in panel.rows)
        panels.append(replace(panel, rows=rows))
    return replace(
        table,
        headers=tuple(headers),
        panels=tuple(panels),
        notes=tuple(map(_italic, table.notes)),
        legend=_italic(table.legend),
    )


def _italic(text: str) -> str:
    return _IN_CONTEXT.sub(_as_maths, text)


def _as_maths(match: re.Match[str]) -> str:
    if match["formula"]:
        return match[0]
    symbol = match[0] if len(match[0]) == 1 else rf"\mathit{{{match[0]}}}"
    return rf"\({symbol}\)"
