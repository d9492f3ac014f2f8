"""The several rows of one term: its subgroups, the points where it is evaluated, and their comparisons."""

from collections.abc import Sequence
from dataclasses import dataclass

from regbook.presentation.labels import Labels
from regbook.presentation.tables.request import Shown
from regbook.results.records import Estimate, Settings, Subject


@dataclass(frozen=True)
class Variant:
    """What tells apart the rows of one term."""

    settings: Settings = ()
    versus: Settings = ()
    change: str = ""  # `0.4 - 0.3`


def _versus(subject: Subject) -> Settings:
    """The values in which the two sides of a comparison differ."""
    return tuple(setting for setting in subject.versus if setting not in subject.at + subject.by)


def step(subject: Subject) -> str:
    """`1 - 0`; empty for a slope."""
    return str(subject.contrast).removeprefix("ey/dx: ") if " - " in str(subject.contrast) else ""


def common_settings(estimates: Sequence[Estimate]) -> Settings:
    """The `at` values that every row shares, and that the title therefore gives."""
    compared = {name for found in estimates for name, _ in _versus(found.subject)}
    first = estimates[0].subject.at if estimates else ()
    return tuple(
        s
        for s in first
        if s[0] not in compared and all(s in found.subject.at for found in estimates)
    )


def variant_of(shown: Shown, subject: Subject, common: Settings) -> Variant:
    variable = shown.source.results.variables.get(subject.term)
    usual = variable is None or (variable.kind == "indicator" and step(subject) == "1 - 0")
    settings = tuple(setting for setting in subject.at if setting not in common) + subject.by
    return Variant(settings, _versus(subject), "" if usual else step(subject))


def variant_label(labels: Labels, term: str, variant: Variant) -> str:
    end, _, start = variant.change.partition(" - ")
    change = f"{labels.level(term, start)} to {labels.level(term, end)}" if variant.change else ""
    compared = dict(variant.versus)
    held = tuple(setting for setting in variant.settings if setting[0] not in compared)
    comparison = ""
    if compared:
        own = labels.settings(
            tuple(setting for setting in variant.settings if setting[0] in compared)
        )
        comparison = (
            f"{own} vs. {', '.join(labels.value(name, code) for name, code in variant.versus)}"
        )
    return ", ".join(filter(None, (change, comparison, labels.settings(held))))
