"""What a table says about a fit's fixed effects. Groups are those of the effect that has the most."""

from regbook.arrays import Floats
from regbook.design.absorbed.absorb import count_singletons
from regbook.design.design import Design
from regbook.results.records import Note

LONG_PANEL = 50  # rows per group; the bias is about one part in so many
VERY_SHORT_PANEL = 6


def count_groups(design: Design) -> int:
    return design.regressors.absorbing.dummies.effects[0].present


def count_parameters(design: Design, clusters: tuple[tuple[str, ...], ...] = ()) -> int:
    """K, without the effects that are nested in these clusters."""
    if not design.regressors.absorbs:
        return design.regressors.matrix.width
    matrix = design.regressors.absorbing
    return len(matrix.dense) + matrix.dummies.degrees_of_freedom(
        tuple(design.sample.groups(*c)[0] for c in clusters)
    )


def group_shares(design: Design) -> Floats:
    """Each group's mean outcome, drawn a little towards one half."""
    effect = design.regressors.absorbing.dummies.effects[0]
    return (effect.sums(design.response.y) + 0.25) / (effect.sums() + 0.5)


def group_statistics(design: Design, whole: Design) -> dict[str, float]:
    return {
        "groups": count_groups(design),
        "dropped_groups": count_groups(whole) - count_groups(design),
        "singletons": count_singletons(design),
    }


def very_short_panel_notes(design: Design) -> tuple[Note, ...]:
    length = design.n / count_groups(design)
    text = f"With only {length:.1f} observations per group, corrected average effects tend to be too near zero."
    return (Note(text),) if length < VERY_SHORT_PANEL else ()


def short_panel_notes(design: Design) -> tuple[Note, ...]:
    length = design.n / count_groups(design)
    if length >= LONG_PANEL:
        return ()
    return (
        Note(
            f"With {length:.1f} observations per group, estimating the fixed effects biases the coefficients away from "
            "zero; the estimators logit_bc and probit_bc correct this, and conditional_logit avoids it."
        ),
    )
