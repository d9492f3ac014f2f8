"""Refuses a panel whose title or units would be false of one of its columns."""

from collections.abc import Sequence

from regbook.errors import refusal
from regbook.presentation.tables.request import Shown
from regbook.results.records import Subject


def check_same_quantity(columns: Sequence[Shown], quantity: str) -> None:
    """Two specs may give one name to different things."""
    meanings = {
        _meaning(shown, quantity): shown.source.spec.name
        for shown in columns
        if shown.estimates(quantity)
    }
    if len(meanings) > 1:
        first, second, *_ = meanings.values()
        cause = f"'{quantity}' is not the same kind of quantity in '{first}' and '{second}'."
        raise refusal(
            cause, "Define it alike in both, or give the two different names and a panel each."
        )


def _meaning(shown: Shown, quantity: str) -> tuple[object, ...]:
    asked, subject = (
        shown.source.spec.quantities.get(quantity),
        shown.estimates(quantity)[0].subject,
    )
    return (
        shown.source.kind(quantity),
        getattr(asked, "form", None),
        subject.at_means,
        subject.compare,
    )


def check_points(columns: Sequence[Shown], quantity: str, kind: str) -> None:
    for number, shown in enumerate(columns, 1):
        if not all(_is_share(shown, kind, found.subject) for found in shown.estimates(quantity)):
            raise refusal(
                f"'{quantity}' is not a probability or a share in column ({number}), so it has no percentage points.",
                "Leave out `units` or that column, or rescale a row with `multiply`.",
            )


def _is_share(shown: Shown, kind: str, subject: Subject) -> bool:
    mean = shown.by_term("fit").get("outcome_mean")
    share = mean is not None and mean.estimate is not None and 0 <= mean.estimate <= 1
    if kind == "coefficients":
        return share and shown.column.key.estimator in ("lpm", "ols")
    if kind not in ("effects", "predictions"):
        return kind == "combination"
    if (
        subject.compare == "ratio"
        or str(subject.contrast).startswith("ey/")
        or subject.scale in ("odds", "index")
    ):
        return False
    return share or subject.scale not in ("mean", "conditional_mean")
