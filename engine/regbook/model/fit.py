"""What an estimator returns: enough for every standard error, quantity and table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from regbook.arrays import Bools, Floats, Ints, Numbers
from regbook.design.design import Design
from regbook.design.regressors import Regressors
from regbook.model.absorbed.eliminated import Eliminated
from regbook.model.absorbed.noise import Noise
from regbook.model.jet import RowFunction
from regbook.model.likelihood import spans
from regbook.results.records import Note


@dataclass(frozen=True)
class Transform:
    """From the scale on which a number is near normal to the one on which it is shown."""

    apply: Callable[[float], tuple[float, float]]  # the shown value and its derivative
    null: float | None  # the value tested, before the transform; None for no test


AS_IS = Transform(lambda value: (value, 1.0), 0.0)
POSITIVE = Transform(lambda value: (float(np.exp(value)),) * 2, None)


@dataclass(frozen=True)
class Index:
    """One linear index. A scalar parameter is an index on `design.constant`, shown under its `scalars`."""

    regressors: Regressors
    equation: str = ""  # `selection` for a first equation
    scalars: Mapping[str, Transform] = field(default_factory=dict)  # `(sigma)`: POSITIVE

    def name(self, term: str) -> str:
        return f"{self.equation}:{term}" if self.equation else term


@dataclass(frozen=True)
class SmallSample:
    """Robust errors are scaled by N / (N - lost), clustered ones by G / (G - 1) x (N - 1) / (N - lost)."""

    lost: float = 1
    df: float | None = None  # of t tests; None for z
    df_from_clusters: bool = False  # clustered tests are t(G - 1)


@dataclass(frozen=True)
class Statistic:
    """A fit statistic that is a test."""

    value: float
    df: float | None
    p: float


@dataclass(frozen=True)
class Separated:
    """Rows that were predicted perfectly and left the fit."""

    whole: Design  # with those rows
    mask: Bools
    limits: Mapping[str, Floats]  # by scale, their predictions, for the scales that stay finite


@dataclass(frozen=True, eq=False)
class Fit:
    design: Design  # the rows fitted
    indices: Sequence[Index]
    parameters: Floats  # theta, index after index
    information: Floats  # the inverse of the bread
    scores: Callable[
        [slice], Sequence[Numbers]
    ]  # row i's score is [u_im z_im]; this gives u, unweighted
    scales: Mapping[str, RowFunction]  # the first is the estimator's own default
    statistics: Callable[[], Mapping[str, float | Statistic]]  # late, because replicates need none
    rule: SmallSample = SmallSample()
    dispersion: float = 1.0  # classical errors are this times the bread
    unit: str | None = (
        None  # rows are independent only across this variable, as in a panel likelihood
    )
    separated: Separated | None = None
    notes: tuple[Note, ...] = ()
    added_meat: Callable[[], Floats | float] = (
        float  # from pseudo-observations, which belong to no row or cluster
    )
    restrictions: Callable[[], Mapping[str, tuple[Floats, Floats]]] = (
        dict  # by Wald statistic: g and dg/d theta
    )
    values_only: bool = False  # a bootstrap replicate, whose quantities need no Jacobian
    effects: Eliminated | None = (
        None  # with fixed effects, `information` is the slopes' and this holds the rest
    )
    noise: Noise | None = None  # to be taken out of averages

    @property
    def whole(self) -> Design:
        return self.separated.whole if self.separated else self.design

    @cached_property
    def spans(self) -> list[slice]:
        return spans([index.regressors.matrix for index in self.indices])

    @cached_property
    def coefficients(self) -> list[Floats]:
        """b = T theta for each index, with zeros at dropped columns."""
        pairs = zip(self.indices, self.spans, strict=True)
        return [index.regressors.transform @ self.parameters[span] for index, span in pairs]

    @cached_property
    def on_complete_rows(self) -> "Fit":
        """For predictions that involve the main equation: without the rows for which it has none."""
        if self.design.complete is None:
            return self
        rows, separated = np.flatnonzero(self.design.complete), self.separated
        if separated:
            kept = separated.mask.copy()
            kept[~separated.mask] = self.design.complete
            separated = Separated(
                separated.whole.take(np.flatnonzero(kept)), separated.mask[kept], separated.limits
            )
        return self._on(rows, separated)

    @cached_property
    def certain_as_separated(self) -> "Fit":
        """As the first equation sees it: the rows that are sure to be selected are lost to separation too."""
        if (certain := self.design.response.certain) is None:
            return self
        mask = self.separated.mask.copy() if self.separated else np.zeros(len(certain), bool)
        mask[~mask] = certain
        limits = {"probability": self.whole.response.is_selected[mask].astype(float)}
        return self._on(np.flatnonzero(~certain), Separated(self.whole, mask, limits))

    def _on(self, rows: Ints, separated: Separated | None) -> "Fit":
        indices = [replace(index, regressors=index.regressors.take(rows)) for index in self.indices]
        return replace(self, design=self.design.take(rows), indices=indices, separated=separated)

    def eta(self, rows: slice) -> list[Floats]:
        pairs = zip(self.indices, self.spans, strict=True)
        return [index.regressors.matrix[rows].dot(self.parameters[span]) for index, span in pairs]

    @cached_property
    def open_spans(self) -> list[slice]:
        """A Jacobian has a column for each parameter, then these: one for each direction that the data leave open."""
        widths = (index.regressors.null.shape[1] for index in self.indices)
        return [slice(*ends) for ends in pairwise(accumulate(widths, initial=len(self.parameters)))]

    @property
    def jacobian_width(self) -> int:
        return self.open_spans[-1].stop

    def jacobian(self, in_coefficients: Sequence[Floats]) -> Floats:
        """From derivatives in each index's b, (q, columns of X), to a Jacobian, (q, jacobian_width)."""
        pairs = list(
            zip(in_coefficients, (index.regressors for index in self.indices), strict=True)
        )
        return np.hstack(
            [
                *(part @ each.transform for part, each in pairs),
                *(part @ each.null for part, each in pairs),
            ]
        )
