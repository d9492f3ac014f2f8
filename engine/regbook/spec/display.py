"""The keys of `tables` and `figures`."""

from typing import Annotated, Any, Literal

from pydantic import PositiveInt, model_validator

from regbook.errors import refusal
from regbook.spec.fields import Distinct, Many, Section, VariableName, key, short_for, written_as
from regbook.spec.schema import Selective, Smooth


class Panel(Section):
    quantity: str = key(..., "A quantity's name, or coefficients.")
    title: str | None = key(None, "The panel's heading.")
    units: Literal["points"] | None = key(None, "Show probabilities in percentage points.")


Panels = Many[Annotated[Panel, short_for("quantity")]]


class Row(Section):
    name: str = key(..., "A variable, term or control set.")
    label: str | None = key(None, "Its name in this table.")
    multiply: float = key(1.0, "Show its estimates times this number.", gt=0)


def _stars(value: Any) -> object:
    """One message for a wrong value, not one for each form that it failed to be."""
    if isinstance(value, bool | str) and (word := str(value).lower()) in (
        "true",
        "yes",
        "false",
        "no",
    ):
        return word in ("true", "yes")
    try:
        levels = [float(level) for level in (value if isinstance(value, list | tuple) else [value])]
    except (TypeError, ValueError):
        levels = [0.0]
    if not all(0 < level < 1 for level in levels) or len(set(levels)) < len(levels):
        raise refusal(
            "Stars are true, false or distinct p-values.", "Write them as in [0.1, 0.05, 0.01]."
        )
    return tuple(levels)


Stars = Annotated[bool | tuple[float, ...], written_as(bool | Many[float], _stars)]


class TableEntry(Selective):
    title: str | None = key(None, "The caption.")
    quantity: Annotated[Panel, short_for("quantity")] | None = key(
        None, "The quantity of a table with one panel."
    )
    panels: Panels = key((), "The quantities to show, one below the other.")
    columns: Distinct[str] | None = key(None, "The columns in order, each as model.estimator.")
    rows: Many[Annotated[Row, short_for("name")]] | None = key(
        None, "Variables, terms or control sets, in order."
    )
    statistics: Distinct[str] | None = key(
        None, "Bottom rows: terms of fit, or quantities with one number."
    )
    uncertainty: Literal["se", "ci", "t", "p"] | None = key(
        None, "What stands below each estimate."
    )
    style: str | None = key(None, "A style's name, such as aea or apa.")
    digits: int | None = key(None, "Decimal places.", ge=0, le=15)
    stars: Stars | None = key(None, "true, false, or the p-values that each earn a star.")
    notes: Many[str] = key((), "Your own notes below the table.")
    default_notes: bool = key(True, "false leaves only 'notes' and the footnotes.")
    max_columns: PositiveInt | None = key(
        None, "On paper, further columns continue in a second block."
    )
    base_rows: bool | None = key(None, "Show a row for each base level.")
    labels: dict[str, str] = key(
        {}, "Names in this table for variables, terms, control sets and statistics."
    )

    @model_validator(mode="before")
    @classmethod
    def _quantity_as_panel(cls, value: Any) -> Any:
        """So that only `panels` need be read."""
        if isinstance(value, dict) and value.get("quantity") and "panels" not in value:
            return {**value, "quantity": None, "panels": value["quantity"]}
        return value

    def check(self) -> None:
        if self.quantity:
            raise refusal(
                "It has both 'quantity' and 'panels'.", "List all its quantities under 'panels'."
            )
        if self.columns is not None and (self.models, self.estimators) != (None, None):
            raise refusal(
                "'columns' cannot be joined with 'models' or 'estimators'.",
                "Keep one way to choose.",
            )


class FigureEntry(Selective):
    type: Literal[
        "curve", "effects", "roc", "precision_recall", "calibration", "specification_curve"
    ]
    title: str | None = key(None, "The caption.")
    of: Distinct[VariableName] = key(
        (), "The variable along a curve, or those whose effects to draw."
    )
    by: VariableName | None = key(None, "One curve for each value of this variable.")
    scale: Smooth | None = key(None, "A named scale, or an expression in p and xb.")
    quantity: str | None = key(
        None, "The effects to draw, or the classification whose validation applies."
    )

    def check(self) -> None:
        if self.type == "curve" and len(self.of) != 1:
            raise refusal("A curve runs along one variable.", "Name it in 'of'.")
        if self.type in ("roc", "precision_recall", "calibration") and (
            self.of or self.by or self.scale
        ):
            raise refusal(f"A {self.type} figure takes no 'of', 'by' or 'scale'.", "Remove them.")
