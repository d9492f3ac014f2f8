"""A journal's conventions for tables, read from templates/styles/."""

from dataclasses import dataclass
from typing import Any, Literal

import yaml

from regbook.errors import did_you_mean, refusal
from regbook.presentation import options
from regbook.presentation.settings import Settings, style_files

Uncertainty = Literal["se", "ci", "t", "p"]


@dataclass(frozen=True)
class Style:
    """templates/styles/default.yaml explains the fields."""

    uncertainty: Uncertainty
    stars: tuple[float, ...]
    digits: int
    adapt_digits: bool
    leading_zero: bool
    thousands: str
    abbreviate: bool
    base_rows: bool
    present: str
    absent: str
    panel_title: str
    italic_title: bool
    notes_heading: str
    cite_source: bool
    max_columns: int


def _separator(node: yaml.Node) -> str:
    if options.text(node) not in (",", " ", "'", ""):
        raise refusal(
            f"'{options.text(node)}' cannot separate thousands.", """Use ",", " ", "'" or ""."""
        )
    return options.text(node).replace(" ", "\N{NARROW NO-BREAK SPACE}")


_READERS: dict[str, options.Reader] = {
    "uncertainty": options.choice(("se", "ci", "t", "p"), "uncertainty"),
    "stars": options.several(options.number(float, 0, 1)),
    "digits": options.number(int, 0, 12),
    "thousands": _separator,
    "max_columns": options.number(int, 1, 1000),
    **dict.fromkeys(("present", "absent", "panel_title", "notes_heading"), options.text),
    **dict.fromkeys(
        ("adapt_digits", "leading_zero", "abbreviate", "base_rows", "italic_title", "cite_source"),
        options.truth,
    ),
}


def load_style(settings: Settings, name: str | None = None) -> Style:
    """The named style, or else the project's, over the default one."""
    name = name or settings.style
    files = style_files(settings.project)
    if name not in files:
        raise refusal(f"There is no style '{name}'.", did_you_mean(name, files))
    values: dict[str, Any] = {}
    for path in dict.fromkeys((style_files(None)["default"], files["default"], files[name])):
        values |= options.read_options(path, f"templates/styles/{path.name}", _READERS)
    return Style(**values)
