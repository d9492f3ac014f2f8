"""A journal's conventions for tables, read from templates/styles/."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from regbook.errors import refusal
from regbook.presentation.settings import Settings, read_options, validate_layers, without_repeats
from regbook.spec.fields import Many, checked

Uncertainty = Literal["se", "ci", "t", "p"]


def _require_separator(separator: str) -> None:
    if separator not in (",", " ", "'", ""):
        raise refusal(f"'{separator}' cannot separate thousands.", """Use ",", " ", "'" or "".""")


def _unbreakable(separator: str) -> str:
    return separator.replace(" ", "\N{NARROW NO-BREAK SPACE}")


Probability = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class Style:
    """The keys of a style. templates/styles/default.yaml explains them."""

    uncertainty: Uncertainty
    stars: Annotated[Many[Probability], AfterValidator(without_repeats)]
    digits: Annotated[int, Field(ge=0, le=12)]
    adapt_digits: bool
    leading_zero: bool
    thousands: Annotated[str, checked(_require_separator), AfterValidator(_unbreakable)]
    abbreviate: bool
    base_rows: bool
    present: str
    absent: str
    stub_heading: bool
    panel_title: str
    italic_title: bool
    number_above: bool
    italic_symbols: bool
    notes_heading: str
    probability_note: bool
    cite_source: bool
    max_columns: Annotated[int, Field(ge=1, le=1000)]


def load_style(settings: Settings, name: str | None = None) -> Style:
    """The named style, or else the project's. The default style fills in what it leaves out."""
    our_default = replace(settings, project=None).style_file("default")
    project_default = settings.style_file("default")
    chosen = settings.style_file(name or settings.style)
    layers = []
    for path in without_repeats((our_default, project_default, chosen)):
        layers.append(read_options(path, f"templates/styles/{path.name}"))
    return validate_layers(Style, layers)
