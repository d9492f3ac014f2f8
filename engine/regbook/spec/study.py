"""A spec with its defaults, extensions, outcome lists, splits and control subsets worked out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from regbook.errors import Place
from regbook.expressions.tree import Node
from regbook.spec.display import FigureEntry
from regbook.spec.document import nearest_place
from regbook.spec.schema import (
    AnyQuantity,
    DataSource,
    Likelihood,
    Limits,
    StandardErrors,
    VariableEntry,
    Weights,
)
from regbook.spec.tables import TableEntry


@dataclass(frozen=True)
class Part:
    """One side of a product: `x`, `x^2`, `log(x)`, `lag(x, 1)` or, with `factor` set, `factor(x)`."""

    node: Node
    factor: bool = False


@dataclass(frozen=True, eq=False)
class Term:
    """A product of parts, equal to the same parts in another order. `a*b` is three terms."""

    parts: tuple[Part, ...]
    control_set: str = ""
    place: Place | None = field(default=None, repr=False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self._unordered == other._unordered

    def __hash__(self) -> int:
        return hash(self._unordered)

    @cached_property
    def _unordered(self) -> frozenset[Part]:
        return frozenset(self.parts)


@dataclass(frozen=True)
class Selection:
    outcome: str | None
    terms: tuple[Term, ...]


@dataclass(frozen=True)
class Model:
    """One outcome on one sample with one set of terms: a column for each of its estimators.

    The repr holds exactly what determines the fits, so that it can key a cache.
    """

    name: str = field(repr=False)  # with `vary`, `name[a+b]`, and `name[]` for no controls
    outcome: str
    terms: tuple[Term, ...]  # regressors, then controls, without repeats
    estimators: tuple[str, ...] = field(repr=False)
    sample: str = field(default="", repr=False)  # the name of its `split`
    event: str | None = None
    limits: Limits | None = None
    se: StandardErrors = field(default_factory=StandardErrors)
    information: Literal["observed", "expected"] = "observed"
    weights: Weights | None = None
    filters: tuple[str, ...] = ()  # `where`, then the split's condition
    same_sample_as: tuple[
        "Model", ...
    ] = ()  # all that it names, directly or not, each with none of its own
    absorb: tuple[tuple[str, ...], ...] = ()  # `state:year` is ("state", "year")
    selection: Selection | None = None
    control_sets: tuple[str, ...] = field(default=(), repr=False)
    varied_from: str = field(default="", repr=False)  # the model whose `vary` made this one
    varied_terms: tuple[
        Term, ...
    ] = ()  # of all the varied sets, so that every subset has the same rows
    label: str | None = field(default=None, repr=False)
    places: Mapping[str, Place] = field(default_factory=dict, compare=False, repr=False)

    @property
    def entry(self) -> str:
        """Its name under `models`."""
        return self.varied_from or self.name

    @property
    def all_terms(self) -> tuple[Term, ...]:
        """With those of a first equation."""
        return self.terms + (self.selection.terms if self.selection else ())

    def place(self, key: str = "") -> Place | None:
        """Where a key was written, be it in `defaults` or an extended model; else where the model was."""
        return self.places.get(key) or self.places.get("")


@dataclass(frozen=True)
class Spec:
    name: str
    file: str  # as shown in messages
    folder: Path  # data paths are relative to it
    title: str | None
    data: DataSource
    variables: Mapping[str, VariableEntry]
    controls: Mapping[str, tuple[Term, ...]]
    likelihoods: Mapping[str, Likelihood]
    models: tuple[Model, ...]
    quantities: Mapping[str, AnyQuantity]  # with the default effects when the spec has no such key
    tables: Mapping[str, TableEntry] | None  # None: the default tables
    figures: Mapping[str, FigureEntry]
    default_quantities: bool = False  # the spec has no `quantities` key
    digest: str = ""  # of all that determines its results, and nothing that only presents them
    lines: Mapping[tuple[str | int, ...], int] = field(default_factory=dict, repr=False)

    def place(self, *path: str | int) -> Place:
        """Where a key such as ("quantities", "ame", "at") was written, or else its nearest parent."""
        return nearest_place(self.file, self.lines, path)
