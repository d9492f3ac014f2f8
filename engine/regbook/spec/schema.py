"""The keys of data, variables, likelihoods and quantities.

The JSON Schema for editors comes from these types, so users read their docstrings too.
"""

import math
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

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
from regbook.spec.survey import Survey

TIMINGS = ("event_time", "cohort", "period")  # what any treatment's effects can be grouped by
MAX_GRID = 1_000
MAX_LIKELIHOOD_DEPTH = 30  # a second derivative can be nine times as deep


def _row_numbers(numbers: tuple[int, ...]) -> None:
    if 0 in numbers:
        raise refusal("There is no row 0.", "Count from 1, or from -1 for the last.")


class DataSource(Section):
    """The data's files, how to read them, and which rows to keep."""

    files: Distinct[str] = key(
        (),
        "The data file, relative to the spec; or a list, pattern or Parquet folder to stack.",
        alias="file",
    )
    where: Where | None = key(None, "Keep only the rows where this is true.")
    missing: dict[VariableName, Many[Level]] = key({}, "Per column, the codes that mean missing.")
    panel: VariableName | None = key(None, "The variable that identifies a panel's units.")
    time: VariableName | None = key(None, "The variable that holds the period.")
    survey: Survey | None = key(None, "A survey's weights, strata and PSUs, or replicate weights.")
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
    """A variable's label, type and levels, and how it is made if the data lack it."""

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
            cause = "A continuous variable has no base level."
            raise refusal(cause, "Remove 'base', or write 'type: categorical'.")


def _limit(value: Any) -> object:
    """A limit as a number, or else as the name of a variable."""
    if not isinstance(value, str | int | float):
        raise refusal("A limit is one number or one variable.", "Write it as in {lower: 0}.")
    spelled = str(value).replace("−", "-").replace(".inf", "inf")  # the latter is YAML's infinity
    try:
        number = float(spelled)
    except ValueError:
        return unticked(str(value))
    if not math.isfinite(number):
        raise refusal("A limit must be a finite number.", "Leave out a side that has no limit.")
    return number


Limit = Annotated[float | str, written_as(float | str, _limit)]


class Limits(Section):
    """Where an outcome is censored or truncated."""

    lower: Limit | None = key(None, "The lower limit: a number or a variable.")
    upper: Limit | None = key(None, "The upper limit: a number or a variable.")

    def check(self) -> None:
        lower = self.lower
        upper = self.upper
        if lower is None and upper is None:
            raise refusal("No limit is given.", "Write 'lower', 'upper' or both.")
        swapped = isinstance(lower, float) and isinstance(upper, float) and lower > upper
        if swapped or lower == upper:
            raise refusal("The lower limit is not below the upper one.", "Correct one of them.")


class Treatment(Section):
    """A treatment that units start at different dates, and never leave."""

    start: VariableName = key(..., "Each unit's first treated period; 0 or missing for never.")
    comparison: Literal["not_yet", "never"] = key(
        "not_yet", "Compare with all units not yet treated, or only with those never treated."
    )


def _differentiable(text: str) -> None:
    if depth(parse(text)) > MAX_LIKELIHOOD_DEPTH:
        raise refusal(f"It nests more than {MAX_LIKELIHOOD_DEPTH} operations.", "Simplify it.")


Smooth = Annotated[str, checked(_differentiable)]


class Likelihood(Section):
    """An estimator that is given by one row's log likelihood."""

    loglik: Smooth = key(..., "One row's log likelihood, in y, xb and the parameters.")
    parameters: Distinct[VariableName] = key((), "Further scalars to estimate, such as log_sigma.")
    scales: dict[str, Smooth] = key({}, "Predictions by name, in xb and the parameters.")
    label: str | None = key(None, "The column heading.")


class Selective(Section):
    """Applies to some columns only. None means all."""

    models: Distinct[str] | None = key(None, "Only for these models.")
    estimators: Distinct[str] | None = key(None, "Only for these estimators.")


class Quantity(Selective):
    """The keys that every kind of quantity has."""

    label: str | None = key(None, "Its name in tables.")


class At(Section):
    """Where a margin is evaluated. `at: means` is no values, with the others at their means."""

    values: dict[VariableName, Distinct[Level]] = key({}, "The values of each variable.")
    others_at_means: bool = False

    @property
    def points(self) -> int:
        """The number of combinations of the values."""
        return math.prod(len(levels) for levels in self.values.values())

    def check(self) -> None:
        if not 0 < self.points <= MAX_GRID:
            cause = f"The values must make 1 to {MAX_GRID:,} combinations."
            raise refusal(cause, "Give each variable a few values.")


def _at(value: Any) -> object:
    """The keys of an `At`, from the value of `at`."""
    if value == "means":
        return {"others_at_means": True}
    if not isinstance(value, dict) or value.get("others", "means") != "means":
        cause = "This is no point to evaluate at."
        raise refusal(cause, "Write 'means', {x: [1, 2]} or {x: 1, others: means}.")
    values = dict(value)
    values.pop("others", None)
    return {"values": values, "others_at_means": "others" in value}


class Margin(Quantity):
    """The keys that effects and predictions share: a scale, and the rows to average over."""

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
            cause = "'compare' has nothing to compare."
            raise refusal(cause, "Add 'by', or give 'at' two or more values.")


# By variable, the two values to change between; or None for its usual contrast.
Changes = dict[VariableName, tuple[Level, Level] | None]


def _changes(value: Any) -> object:
    """`Changes`, from a name, a mapping of names to two values, or a list of either."""
    items = value if isinstance(value, list | tuple) else [value]
    written: list[tuple[Any, Any]] = []
    for item in items:
        if isinstance(item, dict):
            written.extend(item.items())
        else:
            written.append((item, None))

    changes: dict[str, object] = {}
    for name, ends in written:
        is_pair = isinstance(ends, list | tuple) and len(ends) == 2
        if not isinstance(name, str) or not (ends is None or is_pair):
            cause = "A change needs a variable and two values."
            raise refusal(cause, "Write [x, z] or {x: [0.3, 0.4]}.")
        if name in changes:
            raise refusal(f"'{name}' is listed twice.", "Keep one, or make a second quantity.")
        changes[name] = ends
    if not changes:
        raise refusal("No variable is named.", "Remove 'of' for the effects of all variables.")
    return changes


def _per_term(value: Any) -> object:
    if value == "discrete":
        return value
    try:
        return TypeAdapter(bool).validate_python(value)
    except ValidationError:
        raise refusal(f"It cannot be '{value}'.", "Write true, false or discrete.") from None


class Effects(Margin):
    """Average marginal effects and discrete changes."""

    type: Literal["effects"] = "effects"
    of: Annotated[Changes, written_as(Many[str | Changes], _changes)] | None = key(
        None, "The variables (default: all), or {x: [0.3, 0.4]} for the change between two values."
    )
    form: Literal["change", "elasticity", "semi_elasticity"] = key(
        "change", "How the effect is expressed."
    )
    per_term: Annotated[bool | str, written_as(bool | Literal["discrete"], _per_term)] = key(
        False, "Move each column of X alone: by its derivative, or 'discrete' as Stata's dprobit."
    )

    def check(self) -> None:
        super().check()
        names_two_values = self.of is not None and any(self.of.values())
        if self.per_term and names_two_values:
            cause = "'per_term' gives each column's own effect, not a change between two values."
            raise refusal(cause, "Remove one of the two.")


class Predictions(Margin):
    """Average predictions."""

    type: Literal["predictions"] = "predictions"


class TreatmentEffects(Margin):
    """Average effects on the treated, in a model with `treatment`."""

    type: Literal["treatment_effects"] = "treatment_effects"
    by: Distinct[VariableName] = key(
        (), "Average within each event_time, cohort or period, or each group of a variable."
    )

    @property
    def by_variables(self) -> tuple[str, ...]:
        """Those of `by` that are variables of the data."""
        return tuple(name for name in self.by if name not in TIMINGS)

    def check(self) -> None:
        super().check()
        if self.at.others_at_means:
            cause = "Treatment effects are averages over the treated rows, not taken at means."
            raise refusal(cause, "Remove 'at', or give it values of covariates.")


class OddsRatios(Quantity):
    """The exponentials of a logit's coefficients."""

    type: Literal["odds_ratios"] = "odds_ratios"


class RateRatios(Quantity):
    """The exponentials of a count model's coefficients."""

    type: Literal["rate_ratios"] = "rate_ratios"


class WeakInstruments(Quantity):
    """Anderson and Rubin's test and confidence set, which allow weak instruments."""

    type: Literal["weak_iv"] = "weak_iv"


class Hypothesis(Quantity):
    """A joint test of coefficients, or a test against a nested model."""

    type: Literal["test"] = "test"
    terms: Distinct[str] = key((), "Coefficients, variables or control sets that are jointly zero.")
    equations: Distinct[str] = key((), "Restrictions on coefficients, such as 'a = 2 * b'.")
    against: str | None = key(None, "A model nested in this one.")

    def check(self) -> None:
        if not (self.terms or self.equations or self.against):
            raise refusal("The test has no hypothesis.", "Give 'terms', 'equations' or 'against'.")
        if self.against and (self.terms or self.equations):
            cause = "'against' cannot be joined with 'terms' or 'equations'."
            raise refusal(cause, "Make two tests.")


class Combination(Quantity):
    """A function of coefficients, with its standard error."""

    type: Literal["combination"] = "combination"
    of: Expression = key(..., "An expression in coefficients, such as -exper / (2 * expersq).")


class Validation(Section):
    """How rows are held out of a fit, to judge its predictions on them."""

    folds: int | None = key(None, "Cross-validate with this many folds.", ge=2, le=1_000)
    holdout: float | None = key(None, "Hold out this share of the rows.", gt=0, lt=1)
    where: Where | None = key(None, "Hold out the rows where this is true.")
    seed: Seed = key(0, "Fixes the draw of folds or held-out rows.")
    group: VariableName | None = key(None, "Keep each group of this variable together.")

    def check(self) -> None:
        methods = (self.folds, self.holdout, self.where)
        if sum(method is not None for method in methods) != 1:
            cause = "Validation needs exactly one method."
            raise refusal(cause, "Give one of 'folds', 'holdout' and 'where'.")


class Classification(Quantity):
    """How well the predicted probabilities tell events from other rows."""

    type: Literal["classification"] = "classification"
    threshold: float = key(
        0.5, "The probability from which a row is classed as an event.", ge=0, le=1
    )
    validation: Validation | None = key(
        None, "Judge the model on rows that it was not fitted to.", alias="validate"
    )


class Scores(Quantity):
    """Predictions for the rows of another file."""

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
        if self.data.survey:
            raise refusal("Scoring a file has no use for its design.", "Remove 'survey'.")


class OutcomeMean(Quantity):
    """The outcome's mean in a column's sample."""

    type: Literal["outcome_mean"] = "outcome_mean"
    where: Where | None = key(
        None, "Average only the rows where this is true, such as the control group."
    )


class Summary(Quantity):
    """Descriptive statistics, which need no model."""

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


class Derived(Quantity):
    """A quantity that is made from the coefficients, or from another quantity's numbers."""

    quantity: str = key("coefficients", "The quantity to start from.")
    terms: Distinct[str] = key((), "Only for these terms or variables (default: all).")


class Errors(Derived):
    """The same estimates under another kind of error."""

    type: Literal["errors"] = "errors"
    se: WrittenErrors = key(..., "The kind of error, written as a model's.")


class Difference(Derived):
    """One column's estimates less another's, with their joint covariance."""

    type: Literal["difference"] = "difference"
    between: Distinct[str] = key(
        ..., "Two columns, as [m.men, m.women]: the second less the first."
    )

    def check(self) -> None:
        if len(self.between) != 2:
            raise refusal("'between' takes two columns.", "Write it as in [m.men, m.women].")


class AdjustedP(Derived):
    """p-values that allow for the testing of several hypotheses."""

    type: Literal["adjusted_p"] = "adjusted_p"
    terms: Distinct[str] = key(..., "The terms to test. In all the columns they are one family.")
    method: Literal["holm", "bh", "sharpened", "romano_wolf"] = key("holm", "The adjustment.")
    draws: int = key(9_999, "The number of draws, for romano_wolf.", ge=99, le=1_000_000)
    seed: Seed = key(0, "Fixes those draws.")

    def check(self) -> None:
        if not self.terms:
            raise refusal("No term is named.", "List those to test under 'terms'.")
        if self.method != "romano_wolf" and self.model_fields_set & {"draws", "seed"}:
            raise refusal(f"'{self.method}' makes no draws.", "Remove 'draws' and 'seed'.")


class Permutation(Derived):
    """The p-values of randomization inference."""

    type: Literal["permutation"] = "permutation"
    terms: Distinct[str] = key((), "Only for these terms (default: all that hold the treatment).")
    of: VariableName = key(..., "The treatment, which is assigned anew in each draw.")
    within: Distinct[VariableName] = key((), "The blocks within which it was assigned.")
    cluster: VariableName | None = key(None, "The groups that were assigned as wholes.")
    draws: int = key(999, "The number of assignments to draw.", ge=19, le=1_000_000)
    seed: Seed = key(0, "Fixes the draws.")


AnyQuantity = Annotated[
    Effects
    | Predictions
    | TreatmentEffects
    | OddsRatios
    | RateRatios
    | WeakInstruments
    | Hypothesis
    | Combination
    | Classification
    | Scores
    | OutcomeMean
    | Summary
    | Errors
    | Difference
    | AdjustedP
    | Permutation,
    Field(discriminator="type"),
]
