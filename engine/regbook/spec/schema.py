"""The keys of data, variables, likelihoods and quantities. The JSON Schema for editors comes from these types."""

import math
from typing import Annotated, Any, Literal

from pydantic import Field

from regbook.errors import refusal
from regbook.expressions.parse import parse
from regbook.expressions.tree import depth
from regbook.spec.conditions import Where
from regbook.spec.fields import (
    Distinct,
    Many,
    Seed,
    ShortForm,
    VariableName,
    checked,
    key,
    unticked,
    written_as,
)
from regbook.spec.fields import Expression as Expression
from regbook.spec.fields import Level as Level
from regbook.spec.fields import Section as Section
from regbook.spec.sampling import StandardErrors as StandardErrors
from regbook.spec.sampling import Weights as Weights
from regbook.spec.sampling import WrittenErrors, WrittenWeights, check_weighted_errors

MAX_GRID = 1_000
MAX_LIKELIHOOD_DEPTH = 30  # a second derivative can be nine times as deep


def _row_numbers(numbers: tuple[int, ...]) -> None:
    if 0 in numbers:
        raise refusal("There is no row 0.", "Count from 1, or from -1 for the last.")


class DataSource(Section):
    files: Distinct[str] = key(
        (),
        "The data file, relative to the spec; or a list, pattern or Parquet folder to stack.",
        alias="file",
    )
    where: Where | None = key(None, "Keep only the rows where this is true.")
    missing: dict[VariableName, Many[Level]] = key({}, "Per column, the codes that mean missing.")
    panel: VariableName | None = key(None, "The variable that identifies a panel's units.")
    time: VariableName | None = key(None, "The variable that holds the period.")
    source: str | None = key(None, "A citation for the report.")
    sheet: str | None = key(None, "The sheet or data set, in a file that holds several.")
    catalog: str | None = key(
        None, "The .sas7bcat file with a SAS file's value labels, relative to the spec."
    )
    encoding: str | None = key(None, "The file's text encoding, such as cp1250.")
    delimiter: str | None = key(None, "The character between the cells of a text file.")
    decimal: Literal[".", ","] | None = key(None, "The decimal mark.")
    header_row: int | None = key(None, "The row with the column names, counted from 1.", ge=1)
    skip_rows: Annotated[Distinct[int], checked(_row_numbers)] | None = key(
        None, "Rows that are no observations, counted as header_row is; -1 is the last."
    )
    date_order: Literal["dmy", "mdy"] | None = key(
        None, "Whether the day or the month comes first in dates."
    )

    @property
    def file(self) -> str:
        """The files as messages and results name them; empty if the spec names none."""
        return ", ".join(self.files)


def long_data(value: Any) -> Any:
    """`data: a.csv` and `data: [a.csv, b.csv]` are short for `data: {file: ...}`."""
    return {"file": value} if isinstance(value, str | list) else value


_PATHS = {"type": ["string", "array"], "items": {"type": "string"}}
Data = Annotated[DataSource, ShortForm(long_data, lambda _: _PATHS)]


class VariableEntry(Section):
    label: str | None = key(None, "Its name in tables.")
    definition: Expression | None = key(None, "An expression that defines it.", alias="from")
    type: Literal["continuous", "categorical"] | None = key(
        None, "Replaces the type inferred from the data."
    )
    base: Level | None = key(None, "The level that the others are compared with.")
    levels: dict[Level, str] = key({}, "Each code's label, in the order to show them.")
    linked: bool = key(True, "false: it moves with no other variable, whatever the data suggest.")

    def check(self) -> None:
        if self.type == "continuous" and self.base is not None:
            raise refusal(
                "A continuous variable has no base level.",
                "Remove 'base', or write 'type: categorical'.",
            )


def _limit(value: Any) -> object:
    if not isinstance(value, str | int | float):
        raise refusal("A limit is one number or one variable.", "Write it as in {lower: 0}.")
    try:
        number = float(str(value).replace("−", "-").replace(".inf", "inf"))
    except ValueError:
        return unticked(str(value))
    if not math.isfinite(number):
        raise refusal("A limit must be a finite number.", "Leave out a side that has no limit.")
    return number


Limit = Annotated[float | str, written_as(float | str, _limit)]


class Limits(Section):
    lower: Limit | None = key(None, "The lower limit: a number or a variable.")
    upper: Limit | None = key(None, "The upper limit: a number or a variable.")

    def check(self) -> None:
        lower, upper = self.lower, self.upper
        if lower is None and upper is None:
            raise refusal("No limit is given.", "Write 'lower', 'upper' or both.")
        if lower == upper or (
            isinstance(lower, float) and isinstance(upper, float) and lower > upper
        ):
            raise refusal("The lower limit is not below the upper one.", "Correct one of them.")


def _differentiable(text: str) -> None:
    if depth(parse(text)) > MAX_LIKELIHOOD_DEPTH:
        raise refusal(f"It nests more than {MAX_LIKELIHOOD_DEPTH} operations.", "Simplify it.")


Smooth = Annotated[str, checked(_differentiable)]


class Likelihood(Section):
    loglik: Smooth = key(..., "One row's log likelihood, in y, xb and the parameters.")
    parameters: Distinct[VariableName] = key((), "Further scalars to estimate, such as log_sigma.")
    scales: dict[str, Smooth] = key({}, "Predictions by name, in xb and the parameters.")
    label: str | None = key(None, "The column heading.")


class Selective(Section):
    """Applies to some columns only. None means all."""

    models: Distinct[str] | None = key(None, "Only for these models.")
    estimators: Distinct[str] | None = key(None, "Only for these estimators.")


class Quantity(Selective):
    label: str | None = key(None, "Its name in tables.")


class At(Section):
    """`means` is no values and the others at means."""

    values: dict[VariableName, Distinct[Level]] = key({}, "The values of each variable.")
    others_at_means: bool = False

    @property
    def points(self) -> int:
        return math.prod(map(len, self.values.values()))

    def check(self) -> None:
        if not 0 < self.points <= MAX_GRID:
            raise refusal(
                f"The values must make 1 to {MAX_GRID:,} combinations.",
                "Give each variable a few values.",
            )


def _at(value: Any) -> object:
    if value == "means":
        return {"others_at_means": True}
    if not isinstance(value, dict) or value.get("others", "means") != "means":
        raise refusal(
            "This is no point to evaluate at.",
            "Write 'means', {x: [1, 2]} or {x: 1, others: means}.",
        )
    values = {name: levels for name, levels in value.items() if name != "others"}
    return {"values": values, "others_at_means": "others" in value}


class Margin(Quantity):
    scale: Smooth | None = key(
        None, "probability, odds, index, mean, conditional_mean, or an expression in p and xb."
    )
    at: Annotated[At, written_as(Literal["means"] | dict[str, Many[Level]], _at)] = Field(
        default_factory=At,
        description="'means', or values to set for every row; add 'others: means' for the rest.",
    )
    by: Distinct[VariableName] = key((), "Average within each group of these variables.")
    compare: Literal["difference", "ratio"] | None = key(
        None, "Compare each 'at' or 'by' value with the first."
    )
    population: bool | None = key(
        None, "Also count the sampling of the rows averaged, as Stata's vce(unconditional)."
    )

    def check(self) -> None:
        if self.compare and not self.by and self.at.points == 1:
            raise refusal(
                "'compare' has nothing to compare.", "Add 'by', or give 'at' two or more values."
            )


Changes = dict[VariableName, tuple[Level, Level] | None]


def _changes(value: Any) -> object:
    changes: dict[str, object] = {}
    for item in value if isinstance(value, list | tuple) else [value]:
        for name, ends in item.items() if isinstance(item, dict) else [(item, None)]:
            is_pair = isinstance(ends, list | tuple) and len(ends) == 2
            if not (isinstance(name, str) and (ends is None or is_pair)):
                raise refusal(
                    "A change needs a variable and two values.", "Write [x, z] or {x: [0.3, 0.4]}."
                )
            if name in changes:
                raise refusal(f"'{name}' is listed twice.", "Keep one, or make a second quantity.")
            changes[name] = ends
    if not changes:
        raise refusal("No variable is named.", "Remove 'of' for the effects of all variables.")
    return changes


class Effects(Margin):
    type: Literal["effects"] = "effects"
    of: Annotated[Changes, written_as(Many[str | Changes], _changes)] | None = key(
        None, "The variables (default: all), or {x: [0.3, 0.4]} for the change between two values."
    )  # None as a value: the variable's usual contrast
    form: Literal["change", "elasticity", "semi_elasticity"] = key(
        "change", "How the effect is expressed."
    )
    per_term: bool = key(False, "Differentiate by each column of X alone, as older tables do.")

    def check(self) -> None:
        super().check()
        if self.per_term and any((self.of or {}).values()):
            raise refusal(
                "'per_term' gives derivatives, not a change between two values.",
                "Remove one of the two.",
            )


class Predictions(Margin):
    type: Literal["predictions"] = "predictions"


class OddsRatios(Quantity):
    type: Literal["odds_ratios"] = "odds_ratios"


class Hypothesis(Quantity):
    type: Literal["test"] = "test"
    terms: Distinct[str] = key((), "Coefficients, variables or control sets that are jointly zero.")
    equations: Distinct[str] = key((), "Restrictions on coefficients, such as 'a = 2 * b'.")
    against: str | None = key(None, "A model nested in this one.")

    def check(self) -> None:
        if not (self.terms or self.equations or self.against):
            raise refusal("The test has no hypothesis.", "Give 'terms', 'equations' or 'against'.")
        if self.against and (self.terms or self.equations):
            raise refusal(
                "'against' cannot be joined with 'terms' or 'equations'.", "Make two tests."
            )


class Combination(Quantity):
    type: Literal["combination"] = "combination"
    of: Expression = key(..., "An expression in coefficients, such as -exper / (2 * expersq).")


class Validation(Section):
    folds: int | None = key(None, "Cross-validate with this many folds.", ge=2, le=1_000)
    holdout: float | None = key(None, "Hold out this share of the rows.", gt=0, lt=1)
    where: Where | None = key(None, "Hold out the rows where this is true.")
    seed: Seed = key(0, "Fixes the draw of folds or held-out rows.")
    group: VariableName | None = key(None, "Keep each group of this variable together.")

    def check(self) -> None:
        if [self.folds, self.holdout, self.where].count(None) != 2:
            raise refusal(
                "Validation needs exactly one method.",
                "Give one of 'folds', 'holdout' and 'where'.",
            )


class Classification(Quantity):
    type: Literal["classification"] = "classification"
    threshold: float = key(
        0.5, "The probability from which a row is classed as an event.", ge=0, le=1
    )
    validation: Validation | None = key(
        None, "Judge the model on rows that it was not fitted to.", alias="validate"
    )


class Scores(Quantity):
    type: Literal["scores"] = "scores"
    data: Data = key(..., "The file whose rows are to be predicted.")
    scale: Smooth | None = key(None, "A named scale, or an expression in p and xb.")
    threshold: float = key(
        0.5, "The probability from which a row is classed as an event.", ge=0, le=1
    )
    keep: Distinct[VariableName] = key((), "Columns to copy beside the predictions.")

    def check(self) -> None:
        if not self.data.file:
            raise refusal("'data' names no file to score.", "Add 'file'.")


class OutcomeMean(Quantity):
    type: Literal["outcome_mean"] = "outcome_mean"
    where: Where | None = key(
        None, "Average only the rows where this is true, such as the control group."
    )


class Summary(Quantity):
    type: Literal["summary"] = "summary"
    of: Distinct[VariableName] | None = key(
        None, "The variables to describe (default: those of the models)."
    )
    where: Where | None = key(None, "Describe only the rows where this is true.")
    by: Distinct[VariableName] = key(
        (), "Describe each group of these variables, the first outermost, and compare the groups."
    )
    total: bool = key(False, "With 'by', describe all the groups together too.")
    se: WrittenErrors = Field(
        default_factory=StandardErrors, description="The errors of means and differences."
    )
    weights: WrittenWeights | None = key(None, "{sampling: w}, {frequency: n} or {analytic: w}.")

    def check(self) -> None:
        check_weighted_errors(self.se, self.weights)
        if self.total and not self.by:
            raise refusal("'total' adds a column of all rows to those of groups.", "Add 'by'.")


AnyQuantity = Annotated[
    Effects
    | Predictions
    | OddsRatios
    | Hypothesis
    | Combination
    | Classification
    | Scores
    | OutcomeMean
    | Summary,
    Field(discriminator="type"),
]
