"""Guessing from a few rows which other columns a column may be made of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from regbook.arrays import Bools, Floats, Ints
from regbook.design.sample import Sample
from regbook.expressions.evaluate import evaluate
from regbook.expressions.tree import Name, Node, Number, call, names

TOLERANCE = 1e-6
PROBE_ROWS = 24
LOOSE = 1e-3  # on the probe, where differences magnify rounding; every match is then checked on all rows
FEWEST_VALUES = 4  # that tell a centred square from any other function


@dataclass(frozen=True)
class Probe:
    """A few rows where a column is not zero, on which all its possible sources are screened at once."""

    z: Floats  # (rows,)
    x: Floats  # (sources, rows)
    sources: Sequence[str]
    binary: Bools
    levelled: Bools  # entered as a factor

    def without(self, excluded: set[str]) -> "Probe":
        kept = [place for place, source in enumerate(self.sources) if source not in excluded]
        sources = [self.sources[place] for place in kept]
        return Probe(self.z, self.x[kept], sources, self.binary[kept], self.levelled[kept])

    def powers(self) -> Iterator[Node]:
        if len(self.z) < 2:
            return
        ratios = self.z / self.x
        for power in (2, 3, 4):
            ratios = ratios / self.x
            for source, scale in self._constant(ratios):
                if np.ptp(np.abs(self.x[source])) > 0:
                    yield _scaled(
                        call("^", Name(self.sources[source]), Number(float(power))), scale
                    )
        yield from self._centred_squares()

    def _constant(self, rows: Floats) -> Iterator[tuple[int, float]]:
        """The sources whose row is constant, each with that constant."""
        steady = np.ptp(rows, axis=1) < LOOSE * np.abs(rows[:, 0])
        return ((int(source), float(np.median(rows[source]))) for source in np.flatnonzero(steady))

    def _centred_squares(self) -> Iterator[Node]:
        """c (x - s)^2. Any function of three values is a quadratic, so more are needed."""
        if len(set(self.z.tolist())) < FEWEST_VALUES or self.z.min() * self.z.max() < 0:
            return
        x = self.x - self.x.mean(axis=1, keepdims=True)
        square = x * x - (x * x).mean(axis=1, keepdims=True)
        skew = (square * x).sum(axis=1) / (x * x).sum(axis=1)
        bend = square - skew[:, None] * x
        curvature = bend @ self.z / (bend * bend).sum(axis=1)
        vertex = (skew - x @ self.z / (x * x).sum(axis=1) / curvature) / 2
        error = np.abs(curvature[:, None] * (x - vertex[:, None]) ** 2 - self.z).max(axis=1)
        for source in np.flatnonzero(error <= LOOSE * np.abs(self.z).max()).tolist():
            centred = _shifted(
                Name(self.sources[source]), float(vertex[source] + self.x[source].mean())
            )
            yield _scaled(call("^", centred, Number(2.0)), float(curvature[source]))

    def interactions(
        self, name: str, sample: Sample, terms: Sequence[Node]
    ) -> Iterator[tuple[Node, Node]]:
        """A switch that is on wherever the column is not zero, and what it multiplies."""
        if not len(self.z):
            return
        switches = np.flatnonzero(
            (self.binary | self.levelled) & (np.ptp(self.x, axis=1) == 0)
        ).tolist()
        for varied in chain(self._shifts(), self._multiples(terms)) if switches else ():
            # Among many dummies, most are 0 on the probe. The switch must also be off where only it can explain a zero.
            large = np.abs(on_sample(varied, sample)) > LOOSE * np.abs(self.z).max()
            off = nonzero_rows(large & (sample.values(name) == 0))
            for switch in switches if len(off) else ():
                source = self.sources[switch]
                if (
                    source not in names(varied)
                    and (sample.values(source)[off] != self.x[switch, 0]).all()
                ):
                    yield self._switch(switch), varied

    def _shifts(self) -> Iterator[Node]:
        """x - s."""
        shifts = self.x - self.z
        steady = np.ptp(shifts, axis=1) <= TOLERANCE * np.abs(self.x).max(axis=1)
        # A column that is constant where it is not zero fits any shift of any constant source.
        for source in np.flatnonzero(
            steady if np.ptp(self.z) > 0 else ~shifts.any(axis=1)
        ).tolist():
            yield _shifted(Name(self.sources[source]), float(np.median(shifts[source])))

    def _multiples(self, terms: Sequence[Node]) -> Iterator[Node]:
        """c t and c (t - s), for a source or a term t. Each needs more values than it has constants."""
        if (count := len(set(self.z.tolist()))) < 2:
            return
        values = dict(zip(self.sources, self.x, strict=True))
        terms = [term for term in terms if values.keys() >= set(names(term))]
        nodes, t = (
            [*map(Name, self.sources), *terms],
            np.vstack([self.x, *(evaluate(term, values) for term in terms)]),
        )
        yield from (_scaled(nodes[place], scale) for place, scale in self._constant(self.z / t))
        centred = t - t.mean(axis=1, keepdims=True)
        slopes = centred @ self.z / (centred * centred).sum(axis=1)
        shifts = t - self.z / slopes[:, None]
        straight = np.ptp(shifts, axis=1) < LOOSE * np.ptp(t, axis=1)
        for place in np.flatnonzero(straight).tolist() if count >= FEWEST_VALUES else ():
            yield _scaled(
                _shifted(nodes[place], float(np.median(shifts[place]))), float(slopes[place])
            )

    def _switch(self, place: int) -> Node:
        """An indicator, its opposite, or one level of a factor."""
        name, level = Name(self.sources[place]), float(self.x[place, 0])
        if not self.binary[place]:
            return call("==", name, Number(level))
        return name if level == 1 else call("-", Number(1.0), name)

    def products(self) -> Iterator[Node]:
        """x w, for two continuous sources."""
        if len(self.z) < 4:
            return
        close = np.abs(
            np.multiply.outer(self.x[:, 0], self.x[:, 0]) - self.z[0]
        ) <= TOLERANCE * 10 * abs(self.z[0])
        for first, second in zip(*np.nonzero(close), strict=True) if close.any() else ():
            continuous = first < second and not (self.binary[first] or self.binary[second])
            if continuous and np.allclose(
                self.x[first] * self.x[second], self.z, rtol=LOOSE, atol=0
            ):
                yield call("*", Name(self.sources[first]), Name(self.sources[second]))


def probes(
    sample: Sample, candidates: Sequence[str], members: Sequence[str], factors: Sequence[str]
) -> Iterator[tuple[str, Probe]]:
    """Most columns are not zero in the same few rows, which are then gathered once."""
    columns = {name: sample.values(name) for name in members}
    binary = {name: sample.variable(name).kind == "indicator" for name in members}
    kinds = np.array(list(binary.values())), np.array([name in factors for name in members])
    stride = max(1, sample.size // (8 * PROBE_ROWS))
    spread = np.array([column[::stride] for column in columns.values()])
    for name in candidates:
        column = columns[name]
        if len(places := np.flatnonzero(column[::stride])) >= PROBE_ROWS:
            places = places[:: len(places) // PROBE_ROWS]
            x, rows = (
                spread[:, places],
                places[:0] if binary[name] else _unseen_rows(column, places * stride),
            )
        else:
            x, rows = spread[:, :0], nonzero_rows(column)
            rows = rows if binary[name] else np.append(rows, _unseen_rows(column, rows))
        if len(rows):
            x = np.hstack([x, [each[rows] for each in columns.values()]])
        yield name, Probe(x[members.index(name)], x, members, *kinds)


def _unseen_rows(column: Floats, rows: Ints) -> Ints:
    """Rows with further values, if these have few: a stride through a panel may always meet the same year."""
    seen, more = {0.0, *column[rows].tolist()}, list[int]()
    if len(seen) <= FEWEST_VALUES:
        unseen = np.logical_and.reduce([column != value for value in seen])
        while len(seen) + len(more) <= FEWEST_VALUES and unseen[row := int(unseen.argmax())]:
            more.append(row)
            unseen &= column != column[row]
    return np.array(more, np.intp)


def on_sample(node: Node, sample: Sample) -> Floats:
    return np.asarray(evaluate(node, {name: sample.values(name) for name in names(node)}))


def nonzero_rows(column: Floats | Bools) -> Ints:
    stride = max(1, len(column) // 500)
    rows = np.flatnonzero(column[::stride]) * stride
    if len(rows) < PROBE_ROWS:
        rows = np.flatnonzero(column)
    return rows[:: max(1, len(rows) // PROBE_ROWS)]


def _tidy(value: float) -> float:
    """Recover the round constant that was meant, such as 70 or 0.01."""
    short = float(f"{value:.5g}")
    return short if abs(short - value) <= 3e-7 * abs(value) else value


def _scaled(node: Node, scale: float) -> Node:
    return node if _tidy(scale) == 1 else call("*", Number(_tidy(scale)), node)


def _shifted(node: Node, shift: float) -> Node:
    return node if shift == 0 else call("-" if shift > 0 else "+", node, Number(_tidy(abs(shift))))
