"""Everything that estimation found. Labels from the spec are not here, so editing one refits nothing."""

from dataclasses import dataclass, field
from typing import Literal

FORMAT_VERSION = 1

Kind = Literal["indicator", "categorical", "continuous"]
Status = Literal["estimated", "base", "collinear", "empty", "separated", "absorbed"]
Settings = tuple[
    tuple[str, str], ...
]  # variables with a code or value each: (("pirat", "0.3"), ("black", "1"))


@dataclass(frozen=True)
class ColumnKey:
    """All fields are empty for `summary`, which needs no model."""

    model: str = ""
    outcome: str = ""
    sample: str = ""
    estimator: str = ""


@dataclass(frozen=True)
class Subject:
    """What one number is about."""

    term: str = ""
    scale: str = ""
    contrast: str = (
        ""  # `dy/dx`, `ey/ex`, `ey/dx`, `1 - 0`; in a summary, `n mean sd min max difference`
    )
    at: Settings = ()
    at_means: bool = False  # variables not in `at` are at their means
    by: Settings = ()
    compare: Literal["", "difference", "ratio"] = ""
    versus: Settings = ()  # the `at` or `by` values that it is compared with


@dataclass(frozen=True)
class Estimate:
    """One row of estimates.csv. Intervals are at 95%."""

    column: ColumnKey
    quantity: str
    subject: Subject
    estimate: float | None = None
    se: float | None = None
    statistic: float | None = None
    df: float | None = None
    p: float | None = None
    low: float | None = None
    high: float | None = None
    reason: str = ""  # a sentence on why the estimate or its error is missing


@dataclass(frozen=True)
class Note:
    """A sentence in which `{0}`, `{1}`, ... stand for terms or variables, so that tables can show their labels."""

    text: str
    terms: tuple[str, ...] = ()
    quantities: tuple[str, ...] = ()  # the quantities that it concerns; empty for all
    in_tables: bool = True  # else only among the report's diagnostics


@dataclass(frozen=True)
class TermPart:
    """`educ`, `race=w` (with a level) or `log(income)` (with an expression)."""

    variables: tuple[str, ...]
    level: str | None = None
    expression: str | None = None


@dataclass(frozen=True)
class TermRecord:
    """A coefficient's row. `(intercept)`, `(sigma)` and their like have no parts."""

    name: str
    parts: tuple[TermPart, ...] = ()
    status: Status = "estimated"
    control_set: str = ""
    equation: str = ""  # `selection` for a first equation, whose names start with `selection:`


@dataclass(frozen=True)
class VariableRecord:
    kind: Kind
    label: str = ""  # from the data file
    levels: dict[str, str] = field(
        default_factory=dict
    )  # code: the file's label or the code again, in order
    definition: str = ""
    missing: int = 0
    period: str = ""  # for a date, what it counts from 1960: d, w, m, q or h


@dataclass(frozen=True)
class Loss:
    """Rows that left a sample."""

    reason: str  # completes "rows left out: ...", as in `educ is missing`
    rows: int


@dataclass(frozen=True)
class ErrorRule:
    kind: Literal["robust", "classical", "hc2", "hc3", "cluster", "bootstrap"]
    clusters: dict[str, int] = field(default_factory=dict)  # variable: number of clusters
    information: Literal["observed", "expected"] = "observed"
    df: float | None = None  # of t tests; None for z
    replicates: int = 0
    failed: int = 0
    seed: int | None = None


@dataclass(frozen=True)
class Column:
    """One estimator on one model."""

    key: ColumnKey
    title: str  # the estimator's: `Probit`
    method: str = ""  # a sentence for the report's methods
    failure: str = ""  # why the column has no numbers
    binary: bool = False  # it fits an event, not the outcome's amount
    event: str = (
        ""  # the event in words after the outcome's name: `> 0`, `= denied`; empty for an indicator
    )
    non_events: tuple[
        str, ...
    ] = ()  # under `event`, the outcome's other values, named as in `event`
    lower: str = ""
    upper: str = ""
    terms: tuple[TermRecord, ...] = ()
    control_sets: tuple[str, ...] = ()
    absorbed: tuple[str, ...] = ()  # `firm`, `state:year`
    linked: dict[str, str] = field(default_factory=dict)  # column: its formula in its sources
    varied_from: str = ""
    weights: str = ""  # the variable
    weight_kind: str = ""
    errors: ErrorRule | None = None
    losses: tuple[Loss, ...] = ()  # from the file's rows down to this column's
    covariance: tuple[tuple[float | None, ...], ...] = ()  # of the estimated terms, in their order
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class Curve:
    """Points for a figure. `binned` is the data's own means; `latent` is Tobit's index."""

    column: ColumnKey
    source: str  # the figure, or the classification quantity, that asked for it
    kind: Literal[
        "prediction", "latent", "binned", "roc", "precision_recall", "calibration", "percentiles"
    ]
    x: tuple[float | None, ...]  # None where a value is undefined or infinite
    y: tuple[float | None, ...]
    low: tuple[float | None, ...] = ()
    high: tuple[float | None, ...] = ()
    counts: tuple[float, ...] = ()
    scale: str = ""
    by: Settings = ()
    term: str = ""  # the variable whose `percentiles` these are


@dataclass(frozen=True)
class DataFile:
    path: str  # as the spec names it; empty for a data frame
    sha256: str
    rows: int
    catalog_sha256: str = ""  # of a SAS file's formats


@dataclass(frozen=True)
class Provenance:
    """Holds no clock time and no absolute path: the same inputs give the same bytes."""

    spec_digest: str  # of the keys that determine the numbers
    engine_digest: str
    data: tuple[DataFile, ...]  # the spec's own first
    software: dict[str, str]


@dataclass(frozen=True)
class Results:
    provenance: Provenance
    variables: dict[str, VariableRecord]
    columns: tuple[Column, ...]
    estimates: tuple[Estimate, ...]
    curves: tuple[Curve, ...] = ()
    notes: tuple[Note, ...] = ()  # on the data, or on quantities that need no model
    format_version: int = FORMAT_VERSION
