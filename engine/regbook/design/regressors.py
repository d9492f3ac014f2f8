"""An equation's columns on a sample, centred and of full rank."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from regbook.arrays import Bools, Floats, Ints
from regbook.design.absorbed.system import LevelSystem
from regbook.design.absorbed.within import AbsorbingMatrix, net_of_effects
from regbook.design.blocks import in_order, total
from regbook.design.finite import require_finite
from regbook.design.matrix import Matrix
from regbook.design.rank import full_rank
from regbook.design.sample import Sample
from regbook.design.specification import Specification
from regbook.design.terms import CodedTerm
from regbook.errors import refusal
from regbook.results.records import Note, Status, TermRecord

if TYPE_CHECKING:
    from scipy.sparse import csr_array

WIDEST_DENSE_TERM = 24  # a term with more columns is stored sparse
ROUNDING = 1e-14


@dataclass(frozen=True, eq=False)
class Regressors:
    """Fitting uses Z = X T, whose parameters theta give the coefficients b = T theta."""

    specification: Specification
    matrix: Matrix
    transform: Floats
    null: Floats  # directions of b about which the data say nothing, scaled like theta
    spreads: Floats  # the root mean square of each column of Z
    status: tuple[Status, ...]  # by column of X
    gram: Floats | None  # Z'Z, while the rows are those it was computed on
    relations: Floats | None = None  # like `null`, for every dropped column
    effects: LevelSystem | None = (
        None  # the fixed effects that were swept out of Z, while the rows are the same
    )

    swept: Floats | None = None  # P, (levels, columns of X), such that X - D P is net of them

    @property
    def absorbs(self) -> bool:
        return isinstance(self.matrix, AbsorbingMatrix)

    @property
    def absorbing(self) -> AbsorbingMatrix:
        assert isinstance(self.matrix, AbsorbingMatrix)
        return self.matrix

    @cached_property
    def kept(self) -> Bools:
        return np.array([status == "estimated" for status in self.status])

    @cached_property
    def left_out_bases(self) -> Bools:
        """By column, whether it is a stated base that gave way to its product's other levels."""
        return (np.array(self.status) == "collinear") & (self.specification.bases > 0)

    @cached_property
    def records(self) -> tuple[TermRecord, ...]:
        if self.kept.all():
            return self.specification.records
        pairs = zip(self.status, self.left_out_bases, strict=True)
        statuses: Iterator[Status] = ("base" if is_base else status for status, is_base in pairs)
        return tuple(
            record if record.status == "base" else replace(record, status=next(statuses))
            for record in self.specification.records
        )

    @cached_property
    def separating_directions(self) -> Floats:
        """The directions of b that only separated rows had a say in, (columns of X, d)."""
        assert self.relations is not None
        return self.relations[:, np.array(self.status)[~self.kept] == "separated"]

    @property
    def notes(self) -> tuple[Note, ...]:
        reasons = {
            "collinear": "collinear with earlier terms",
            "empty": "zero in every row of the sample",
        }
        reasons["absorbed"] = "absorbed by the fixed effects"
        dropped = (
            (why, [r.name for r in self.records[1:] if r.status == status])
            for status, why in reasons.items()
        )
        return (
            *self.specification.notes,
            *(listed(f"Dropped as {why}: ", names, ".") for why, names in dropped if names),
        )

    def estimates_same(self, other: "Regressors") -> bool:
        return (
            self.status == other.status
            and self.specification.columns == other.specification.columns
        )

    def without_effects(self) -> "Regressors":
        """The swept columns alone, for a likelihood from which the fixed effects cancel."""
        matrix = self.absorbing.slopes
        transform, spreads = self.transform[:, : matrix.width], self.spreads[: matrix.width]
        return replace(self, matrix=matrix, transform=transform, spreads=spreads, effects=None)

    def take(self, rows: Ints) -> "Regressors":
        """The same columns on some rows, with rank not judged again."""
        return replace(self, matrix=self.matrix[rows], gram=None, effects=None)


def listed(before: str, terms: Sequence[str], after: str, most: int = 6) -> Note:
    more = f" and {len(terms) - most:,} more" if len(terms) > most else ""
    slots = ", ".join(f"{{{place}}}" for place in range(min(most, len(terms))))
    return Note(f"{before}{slots}{more}{after}", tuple(terms[:most]))


def build_regressors(
    specification: Specification,
    sample: Sample,
    before: Regressors | None = None,
    effects: LevelSystem | None = None,
) -> Regressors:
    """`before` is the equation on a wider sample: columns that only it could estimate are lost to separation."""
    dense, sparse, order = _layout(specification, all_dense=bool(effects))
    centres = _centres(specification, sample)
    matrix = _unfilled(dense, sparse, specification, sample)

    def fill(rows: slice) -> list[Floats]:
        """The cross-products are taken while the block is in cache."""
        return [_fill(matrix, rows, dense, centres, specification, sample).gram()]

    (gram,) = total(fill, matrix.blocks)
    _require_finite(gram, specification, sample)
    # A column that is constant but for rounding is constant.
    flat = gram.diagonal() <= sample.size * (ROUNDING * centres[order]) ** 2
    gram[flat] = gram[:, flat] = 0
    spread = np.sqrt(gram.diagonal() / sample.size)[np.argsort(order)]
    transform = np.eye(specification.width)
    transform[0] -= centres
    totals = gram.diagonal().copy()
    swept = None
    if effects:
        swept, gram = net_of_effects(matrix, effects, totals)
        swept[effects.largest] += centres
    absorbed = (gram.diagonal() == 0) & bool(effects)
    # If one of a product's levels must go, it is the base that the spec states.
    turns = specification.bases
    basis = full_rank(matrix, gram, transform[:, order], np.argsort(order), totals, turns)
    status = _statuses(basis.kept, (spread == 0) & (centres == 0), absorbed, before)
    relations = basis.null / np.where(spread > 0, spread, 1)[~basis.kept]
    null = relations[:, _binding(specification, status)]
    spreads = np.sqrt(basis.gram.diagonal() / sample.size)
    regressors = Regressors(
        specification,
        basis.matrix,
        basis.transform,
        null,
        spreads,
        status,
        basis.gram,
        relations=relations,
        swept=swept,
    )
    return _beside(regressors, effects) if effects else regressors


def raw_columns(
    specification: Specification, sample: Sample, all_dense: bool
) -> tuple[Matrix, Ints]:
    """X as it is, and which of the specification's columns each of its own is."""
    dense, sparse, order = _layout(specification, all_dense)
    matrix = _unfilled(dense, sparse, specification, sample)
    uncentred = np.zeros(specification.width)
    in_order(
        lambda rows: _fill(matrix, rows, dense, uncentred, specification, sample), matrix.blocks
    )
    return matrix, order


def _layout(
    specification: Specification, all_dense: bool
) -> tuple[list[CodedTerm], list[CodedTerm], Ints]:
    """The terms that are stored dense, those stored sparse, and the order of their columns."""
    widest = specification.width if all_dense else WIDEST_DENSE_TERM
    dense = [term for term in specification.terms if term.width <= widest]
    sparse = [term for term in specification.terms if term.width > widest]
    order = np.concatenate([np.arange(term.span.start, term.span.stop) for term in dense + sparse])
    return dense, sparse, order


def _unfilled(
    dense: Sequence[CodedTerm],
    sparse: Sequence[CodedTerm],
    specification: Specification,
    sample: Sample,
) -> Matrix:
    room = np.empty((sum(term.width for term in dense), sample.size))
    return Matrix(room, _sparse(sparse, specification, sample))


def _beside(regressors: Regressors, effects: LevelSystem) -> Regressors:
    """The effects are further parameters, on which no coefficient depends."""
    levels = effects.dummies.width
    return replace(
        regressors,
        matrix=AbsorbingMatrix(regressors.matrix.dense, dummies=effects.dummies),
        transform=np.pad(regressors.transform, ((0, 0), (0, levels))),
        spreads=np.concatenate([regressors.spreads, np.ones(levels)]),
        effects=effects,
    )


def _statuses(
    kept: Bools, empty: Bools, absorbed: Bools, before: Regressors | None
) -> tuple[Status, ...]:
    if before:
        return tuple(
            "estimated" if keep else "separated" if status == "estimated" else status
            for keep, status in zip(kept, before.status, strict=True)
        )
    return tuple(
        "estimated" if keep else "empty" if zero else "absorbed" if swept else "collinear"
        for keep, zero, swept in zip(kept, empty, absorbed, strict=True)
    )


def _binding(specification: Specification, status: Sequence[Status]) -> Bools:
    """Which dropped columns leave some effects undetermined.

    A lone numeric term that is redundant, such as the last of a set of dummies, just leaves the model.
    """
    binding = np.array([state in ("separated", "absorbed") for state in status])
    binding[0] = False
    dropped = np.array([state != "estimated" for state in status])
    for term in (term for term in specification.terms if dropped[term.span].any()):
        shares_variables = any(
            other is not term and other.variables & term.variables for other in specification.terms
        )
        binding[term.span] |= bool(term.factors) or shares_variables
    return binding[dropped]


def _centres(specification: Specification, sample: Sample) -> Floats:
    """A middle value of each numeric column. Being a value of the column, it turns a constant into exact zeros."""
    values = specification.values(sample, slice(None, None, max(1, sample.size // 101)))
    centres = np.zeros(specification.width)
    for term in specification.terms[1:]:
        if not term.factors:
            probe = np.sort(np.atleast_1d(values.evaluate(term.stored)))
            centres[term.span] = probe[len(probe) // 2]
    return centres


def _fill(
    matrix: Matrix,
    rows: slice,
    terms: Sequence[CodedTerm],
    centres: Floats,
    specification: Specification,
    sample: Sample,
) -> Matrix:
    """Write a block's dense columns, and give the block."""
    block, values = matrix[rows], specification.values(sample, rows)
    start = 0
    for term in terms:
        columns, target = term.columns(values, term.stored), block.dense[start : start + term.width]
        if columns.slots is None:
            np.subtract(columns.multiplier, centres[term.span.start], out=target[0])
        else:
            np.multiply(
                columns.slots == np.arange(term.width)[:, None], columns.multiplier, out=target
            )
        start += term.width
    return block


def _sparse(
    terms: Sequence[CodedTerm], specification: Specification, sample: Sample
) -> "csr_array | None":
    if not terms:
        return None
    from scipy.sparse import csr_array, hstack

    values = specification.values(sample, slice(None))
    pieces = []
    for term in terms:
        columns = term.columns(values, term.stored)
        assert columns.slots is not None
        present = columns.slots < term.width
        entries = np.broadcast_to(columns.multiplier, sample.size)[present]
        starts = np.concatenate([[0], np.cumsum(present)])
        pieces.append(
            csr_array((entries, columns.slots[present], starts), shape=(sample.size, term.width))
        )
    return csr_array(hstack(pieces, format="csr"))


def _require_finite(gram: Floats, specification: Specification, sample: Sample) -> None:
    if np.isfinite(gram).all():
        return
    for term in specification.terms[1:]:
        require_finite(term.stored, sample, term.place)
    raise refusal(
        "Some regressor's values are too large to square.",
        "Rescale it with `from`, or list its codes for no answer under `data.missing`.",
        specification.terms[-1].place,
    )
