"""What a quantity is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from regbook.design.design import Design
from regbook.inference.estimates import Estimates
from regbook.inference.uncertainty import Uncertain
from regbook.model.estimator import Estimator
from regbook.model.fit import Fit
from regbook.results.records import ColumnKey, Curve, DataFile, Estimate, Note, Subject
from regbook.spec.study import Model, Spec

if TYPE_CHECKING:
    from pandas import DataFrame

# Outputs are cached by content, so they carry no model's name. The pipeline fills it in.
THIS_COLUMN = ColumnKey()


@dataclass(frozen=True)
class Output:
    estimates: tuple[Estimate, ...] = ()
    curves: tuple[Curve, ...] = ()
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class Measured:
    """A quantity with sampling error. The delta method uses its Jacobian; the bootstrap measures each replicate."""

    measure: Callable[[Fit], Estimates]
    conclude: Callable[[Uncertain], "Output | Scored"]


@dataclass(frozen=True)
class Scored:
    """One prediction per row of another file."""

    frame: "DataFrame"
    file: DataFile
    output: Output


# None: the column does not have this quantity.
Answer = Output | Measured | Scored | None


@dataclass(frozen=True)
class Request:
    spec: Spec
    name: str  # of the quantity or figure
    model: Model
    estimator: Estimator
    design: Design  # as given to the estimator
    fit: Fit
    refit: Callable[[Design], Fit]  # the same estimator on other rows
    other: Callable[[str], Fit]  # the same estimator, outcome and split in another model

    def rows(self, measure: Callable[[Fit], Estimates], *notes: Note) -> Measured:
        """The usual answer: a row for each estimate."""
        return Measured(
            measure, lambda found: Output(tuple(found.rows(THIS_COLUMN, self.name)), notes=notes)
        )

    def row(
        self, term: str, value: float, df: float | None = None, p: float | None = None
    ) -> Estimate:
        return Estimate(THIS_COLUMN, self.name, Subject(term), float(value), df=df, p=p)

    def note(self, text: str, *terms: str) -> Note:
        return Note(text, terms, (self.name,))

    def named(self, name: str) -> "Request":
        return replace(self, name=name)
