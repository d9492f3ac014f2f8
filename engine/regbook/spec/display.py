"""The keys of `tables` and `figures`."""

from typing import Annotated, Any, Literal

from pydantic import PositiveInt, model_validator

from regbook.errors import refusal
from regbook.spec.fields import (
    Distinct,
    Level,
    Many,
    Section,
    VariableName,
    key,
    short_for,
    written_as,
)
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


CLASSIFIER_CURVES = ("roc", "precision_recall", "calibration")


class FigureRow(Section):
    """An entry of a forest plot's `rows`."""

    name: str | None = key(None, "A variable, a term, or a quantity with all its rows.")
    label: str | None = key(None, "Its name in this figure.")
    heading: str | None = key(None, "A heading over the rows that follow.")

    def check(self) -> None:
        if (self.name is None) == (self.heading is None):
            raise refusal("A row has a 'name' or a 'heading'.", "Give one of the two.")
        if self.heading is not None and self.label is not None:
            raise refusal("A heading takes no 'label'.", "Write its words in 'heading'.")


class FigureEntry(Selective):
    """One figure."""

    type: Literal[
        "curve",
        "effects",
        "event_study",
        "roc",
        "precision_recall",
        "calibration",
        "specification_curve",
    ]
    title: str | None = key(None, "The caption.")
    of: Distinct[VariableName] = key(
        (), "The variable along a curve or an event study, or those whose effects to draw."
    )
    by: VariableName | None = key(None, "One curve for each value of this variable.")
    scale: Smooth | None = key(None, "A named scale, or an expression in p and xb.")
    quantity: str | None = key(
        None, "The estimates to draw, or the classification whose validation applies."
    )
    rows: Many[Annotated[FigureRow, short_for("name")]] = key(
        (), "For effects: variables, terms or quantities in order, with headings between them."
    )
    adoption: Level | None = key(None, "For an event study: the first treated period.")

    def check(self) -> None:
        if self.type == "curve":
            self._check_curve()
        if self.type == "event_study":
            self._check_event_study()
        if self.type in CLASSIFIER_CURVES and (self.of or self.by or self.scale):
            raise refusal(f"A {self.type} figure takes no 'of', 'by' or 'scale'.", "Remove them.")
        if self.rows and self.type != "effects":
            raise refusal("Only a figure of effects takes 'rows'.", "Remove it.")
        if self.rows and self.rows[-1].name is None:
            raise refusal("The last heading has no row under it.", "Add one, or remove it.")
        if self.adoption is not None and self.type != "event_study":
            raise refusal("Only an event study takes 'adoption'.", "Remove it.")

    def _check_curve(self) -> None:
        if len(self.of) != 1:
            raise refusal("A curve runs along one variable.", "Name it in 'of'.")
        if self.quantity:
            cause = "A curve makes its own predictions, so it takes no 'quantity'."
            raise refusal(cause, "Use 'scale' and 'by'.")

    def _check_event_study(self) -> None:
        if not (self.of or self.quantity):
            remedy = "Name their categorical variable in 'of', or a 'quantity' by period."
            raise refusal("An event study needs periods.", remedy)
        if len(self.of) > 1:
            remedy = "Make one categorical variable of the leads and lags, and name it in 'of'."
            raise refusal("An event study runs along one variable.", remedy)
