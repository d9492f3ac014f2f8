"""The dummies D of some fixed effects, held as each row's level in each effect."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from regbook.arrays import Floats, Ints, Rows
from regbook.design.sample import Sample
from regbook.spec.study import Model

MOST_DENSE_LEVELS = 500  # of all effects but the largest

Table = Any  # an array, or SciPy's csr_array


@dataclass(frozen=True, eq=False)
class Effect:
    variables: tuple[str, ...]
    levels: Ints  # by row
    size: int  # a subset of the rows keeps the numbering, so a level may have no rows
    listed: int  # its place in `absorb`

    def __getitem__(self, rows: Rows) -> "Effect":
        return Effect(self.variables, self.levels[rows], self.size, self.listed)

    def sums(self, values: Floats | None = None) -> Floats:
        """By level; without values, its rows."""
        return np.bincount(self.levels, values, self.size).astype(float, copy=False)

    @cached_property
    def present(self) -> int:
        return int(np.count_nonzero(self.sums()))

    def nested_in(self, groups: Ints | Floats) -> bool:
        """Whether each level lies within one group."""
        some_group = np.zeros(self.size, groups.dtype)
        some_group[self.levels] = groups
        return bool((some_group.take(self.levels) == groups).all())


@dataclass(frozen=True, eq=False)
class Dummies:
    """D has n rows and a column for every level, so it is short of rank. The largest effect comes first."""

    effects: tuple[Effect, ...]

    @classmethod
    def of(cls, model: Model, sample: Sample) -> "Dummies":
        effects = (
            Effect(names, *sample.groups(*names), listed)
            for listed, names in enumerate(model.absorb)
        )
        return cls(tuple(sorted(effects, key=lambda effect: -effect.size)))

    def __getitem__(self, rows: Rows) -> "Dummies":
        return Dummies(tuple(effect[rows] for effect in self.effects))

    @property
    def rows(self) -> int:
        return len(self.effects[0].levels)

    @cached_property
    def spans(self) -> list[slice]:
        return [
            slice(*ends)
            for ends in pairwise(accumulate((effect.size for effect in self.effects), initial=0))
        ]

    @property
    def width(self) -> int:
        return self.spans[-1].stop

    def dot(self, values: Floats) -> Floats:
        """D a, (n,); or for a of shape (levels, q), (n, q)."""
        product = values.take(self.effects[0].levels, axis=0)
        for effect, span in zip(self.effects[1:], self.spans[1:], strict=True):
            product += values[span].take(effect.levels, axis=0)
        return product

    def cross(self, vector: Floats | None = None) -> Floats:
        """D'v, (levels,); or for v of shape (n, q), (levels, q)."""
        if vector is not None and vector.ndim == 2:
            return np.array([self.cross(column) for column in vector.T]).reshape(-1, self.width).T
        return np.concatenate([effect.sums(vector) for effect in self.effects])

    @cached_property
    def dense(self) -> bool:
        """Whether the effects' cross tables are small enough to write out."""
        others = self.width - self.effects[0].size
        return others <= MOST_DENSE_LEVELS and self.effects[0].size * others <= max(
            4 * self.rows, 250_000
        )

    def table(self, a: int, b: int, weights: Floats | None) -> Table:
        """D_a' W D_b for two effects."""
        if weights is None and (a, b) in self._counts:
            return self._counts[a, b]
        down, across = self.effects[a], self.effects[b]
        shape = down.size, across.size
        table: Table
        if self.dense:
            cells = down.levels * across.size + across.levels
            table = (
                np.bincount(cells, weights, down.size * across.size)
                .reshape(shape)
                .astype(float, copy=False)
            )
        else:
            from scipy.sparse import csr_array

            table = csr_array(
                (np.ones(self.rows) if weights is None else weights, (down.levels, across.levels)),
                shape,
            )
        return table if weights is not None else self._counts.setdefault((a, b), table)

    def components(self, a: int, b: int) -> Ints:
        """One level of effect b from each set of levels that rows connect; a level without rows is a set too.

        A constant can move from effect a to effect b within each set, so these levels are redundant.
        """
        if (a, b) not in self._components:
            first, second = self.table(min(a, b), max(a, b), None).nonzero()
            of_a, of_b = (first, second) if a < b else (second, first)
            hub = np.zeros(self.effects[a].size, of_b.dtype)
            hub[of_a] = of_b
            self._components[a, b] = _roots(hub[of_a], of_b, self.effects[b].size)
        return self._components[a, b]

    @cached_property
    def _counts(self) -> dict[tuple[int, int], Table]:
        return {}

    @cached_property
    def _components(self) -> dict[tuple[int, int], Ints]:
        return {}

    def degrees_of_freedom(self, clusters: tuple[Ints, ...] = ()) -> int:
        """The rank of D as reghdfe counts it: exact for two effects, and never too low for more.

        Effects nested in a cluster do not count, though the constant that they hold does.
        """
        counted = [
            at for at, effect in enumerate(self.effects) if not any(map(effect.nested_in, clusters))
        ]
        counted.sort(key=lambda at: self.effects[at].listed)
        return max(1, sum(self._added(b, counted[:place]) for place, b in enumerate(counted)))

    def _added(self, b: int, earlier: list[int]) -> int:
        effect = self.effects[b]
        return min(
            (effect.size - len(self.components(a, b)) for a in earlier), default=effect.present
        )


def _roots(left: Ints, right: Ints, nodes: int) -> Ints:
    """The lowest node of each connected component, by merging trees. SciPy's takes longer to import than this runs."""
    parents = np.arange(nodes)
    while (apart := left != right).any():
        left, right = left[apart], right[apart]
        np.minimum.at(parents, np.maximum(left, right), np.minimum(left, right))
        while not np.array_equal(grandparents := parents[parents], parents):
            parents = grandparents
        left, right = parents[left], parents[right]
    return np.flatnonzero(parents == np.arange(nodes))
