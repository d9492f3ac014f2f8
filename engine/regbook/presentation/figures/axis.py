"""How an axis of estimates is named and scaled, and what each estimate on it is called."""

from dataclasses import dataclass

from regbook.presentation.labels import capital
from regbook.presentation.prose import Prose, in_points, is_logged
from regbook.results.records import Estimate, Subject
from regbook.spec.schema import OddsRatios


@dataclass(frozen=True)
class Axis:
    """Estimates with equal axes can share one."""

    title: str
    factor: float = 1
    null: float | None = 0  # the value of no association
    logarithmic: bool = False


def axis_for(prose: Prose, row: Estimate) -> Axis:
    column, subject = prose.columns[row.column], row.subject
    if isinstance(prose.spec.quantities.get(row.quantity), OddsRatios):
        return Axis(f"Odds ratio for {prose.event(column)}", null=1, logarithmic=True)
    if not subject.scale:
        what = (
            "Coefficient" if row.quantity == "coefficients" else prose.labels.quantity(row.quantity)
        )
        return Axis(f"{what}, {prose.labels.outcome(column)}")
    what = f"{'log ' * is_logged(subject)}{prose.scale(column, subject.scale)}"
    title = f"{'effect on ' * bool(str(subject.contrast))}{what}"
    if subject.compare == "ratio":
        return Axis(f"Ratio: {title}", null=1)
    title = f"Difference in {title}" if subject.compare else capital(title)
    if in_points(subject):
        return Axis(f"{title} (percentage points)", 100)
    return Axis(title, null=0 if str(subject.contrast) or subject.compare else None)


def subject_label(prose: Prose, subject: Subject) -> str:
    """`Race: White vs Black, Sex = Female`."""
    name = prose.labels.term(subject.term) if subject.term else ""
    if (step := prose.step(subject)) and step[1:] != ("Yes", "No"):
        name = f"{step[0]}: {step[1]} vs {step[2]}"
    point = prose.labels.settings(subject.at + subject.by)
    versus = f" vs {prose.labels.settings(subject.versus)}" if subject.versus else ""
    return ", ".join(filter(None, (name, point + versus))) or "All rows"


def units_note(rows: list[Estimate]) -> str:
    contrasts = {str(row.subject.contrast) for row in rows}
    sentences = {
        "Effects of continuous variables are per unit.": bool(contrasts & {"dy/dx", "ey/dx"}),
        "Effects of continuous variables are elasticities.": "ey/ex" in contrasts,
        "Variables that are not set are at their means.": any(row.subject.at_means for row in rows),
        "Estimates are averages over each column’s sample.": any(
            row.subject.scale and not row.subject.at_means and not row.subject.by for row in rows
        ),
        "Estimates are averages within each group.": any(
            row.subject.by and not row.subject.at_means for row in rows
        ),
    }
    return " ".join(sentence for sentence, holds in sentences.items() if holds)
