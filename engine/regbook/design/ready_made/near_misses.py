"""Columns that follow a curve in another in most rows but not in all.

The square of a value that was top-coded afterwards is one. Such a column neither moves with its
source by any known formula nor can be held fixed while the source moves.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from regbook.arrays import Bools, Floats, Ints
from regbook.design.ready_made.forms import Comparison, Form, logs, polynomial
from regbook.design.ready_made.probes import Probes
from regbook.expressions.algebra import ONE, power
from regbook.expressions.tree import Node, Number

FEWEST_VALUES = 8
TRIALS = 96  # with half the rows astray, four good ones are drawn together 998 times in 1,000
TRIALS_CHECKED = 3


@dataclass(frozen=True)
class NearMiss:
    """A column, and the source that it almost follows."""

    column: str
    source: str
    curve: str  # completes "it is ... the source": `a quadratic in`
    share: float  # of the rows, in which it does


@dataclass(frozen=True)
class Curve:
    """A line or a quadratic in some function of the source."""

    words: str
    of: Node
    degree: int


def near_misses(probes: Probes, free: Collection[str], curved: Collection[str]) -> list[NearMiss]:
    """Those among the `free` variables. The `curved` ones have a power of their own linked."""
    is_free = np.zeros(len(probes.nodes), bool)
    is_free[probes.is_variable] = [name in free for name in probes.variables]
    is_free &= probes.is_amount
    is_source = is_free.copy()
    for column in np.flatnonzero(is_free):
        values = len(np.unique(probes.varied(column).table[column]))
        is_source[column] = values >= FEWEST_VALUES
        is_free[column] = values >= FEWEST_VALUES // 2  # a quadratic takes each value twice

    found: dict[frozenset[str], NearMiss] = {}
    for source in np.flatnonzero(is_source):
        name, node = probes.variables[source], probes.nodes[source]
        columns = np.flatnonzero(is_free & (np.arange(len(is_free)) != source))
        log, log_of_next = logs(node)
        curves = [Curve("a quadratic in", node, 2), Curve("the log of", log, 1)]
        if probes.varied(source).table[source].min() == 0:
            curves.append(Curve("the log of one more than", log_of_next, 1))
        misses = [miss for curve in curves for miss in _along(probes, source, curve, columns)]

        if misses or name in curved:
            for words, exponent in ("the cube of", 3.0), ("the fourth power of", 4.0):
                curve = Curve(words, power(node, Number(exponent)), 1)
                misses += _along(probes, source, curve, columns)
        for miss in misses:
            found.setdefault(frozenset((miss.column, miss.source)), miss)
    return list(found.values())


def _along(probes: Probes, source: int, curve: Curve, columns: Ints) -> Iterator[NearMiss]:
    probe = probes.varied(source)
    x = probes.values(curve.of, probe.rows)
    if 3 * np.count_nonzero(np.isfinite(x)) < len(x):
        return
    table = probe.table[columns]
    coarseness = probes.roundings[source] / probe.table[source].std()
    tolerances = probes.roundings[columns] + 3 * coarseness * table.std(axis=1)

    done = set()
    for place, on_curve in _consensus(x, table, tolerances, curve.degree):
        if place in done:
            continue
        comparison = Comparison(probes, columns[place], [source])
        if share := _share_on_curve(comparison, source, curve, probe.rows[on_curve]):
            done.add(place)
            yield NearMiss(comparison.name, probes.variables[source], curve.words, share)


def _consensus(
    x: Floats, table: Floats, tolerances: Floats, degree: int
) -> Iterator[tuple[int, Bools]]:
    """Random sample consensus: columns of the table, each with rows that lie on one curve in x.

    A trial passes a polynomial through a few rows and tests it on one more. Only those that pass
    are tested on all the rows.
    """
    trials = _trials(len(x), degree)
    anchors, tested = trials[:, :-1], trials[:, -1]
    weights = _interpolation(x[anchors], x[tested, None])[:, 0]  # (trials, anchors)
    magnification = 1 + np.abs(weights).sum(axis=1)
    usable = np.flatnonzero(magnification < 20)
    contrasts = np.zeros((len(usable), len(x)))
    np.put_along_axis(contrasts, anchors[usable], -weights[usable], axis=1)
    np.put_along_axis(contrasts, tested[usable, None], 1, axis=1)
    contrasts /= magnification[usable, None]
    columns, passed = np.nonzero(np.abs(table @ contrasts.T) <= tolerances[:, None])

    anchors = anchors[usable[passed]]
    heights = table[columns[:, None], anchors]
    is_sloped = np.ptp(heights, axis=1) > 4 * tolerances[columns]
    columns, anchors, heights = columns[is_sloped], anchors[is_sloped], heights[is_sloped]
    if not len(columns):
        return

    weights = _interpolation(x[anchors], x[None])  # (trials that passed, rows, anchors)
    misses = np.abs(np.einsum("tra,ta->tr", weights, heights) - table[columns])
    on_curve = misses <= 3 * tolerances[columns, None]
    counts = on_curve.sum(axis=1)
    for column in np.unique(columns[3 * counts >= len(x)]):
        own = np.flatnonzero(columns == column)
        best = on_curve[own[np.argsort(-counts[own], kind="stable")]]
        for rows in list({rows.tobytes(): rows for rows in best}.values())[:TRIALS_CHECKED]:
            yield int(column), rows


@cache
def _trials(rows: int, degree: int) -> Ints:
    """For each trial, the rows that fix a polynomial of this degree, and one to test it on."""
    count = TRIALS // 2 ** (2 - degree)
    shuffled = np.random.default_rng(0).random((count, rows)).argsort(axis=1)
    return shuffled[:, : degree + 2]


def _interpolation(anchors: Floats, points: Floats) -> Floats:
    """Lagrange's weights, (trials, points, anchors). They are not finite where anchors are tied."""
    weights = []
    for own in range(anchors.shape[1]):
        weight: Floats | float = 1.0
        for other in range(anchors.shape[1]):
            if other != own:
                gap = anchors[:, own, None] - anchors[:, other, None]
                weight = weight * ((points - anchors[:, other, None]) / gap)
        weights.append(weight)
    return np.stack(weights, axis=-1)


def _share_on_curve(comparison: Comparison, source: int, curve: Curve, rows: Ints) -> float:
    """The share of all rows that lie on the curve through these, or 0 if it is no near miss."""
    probes = comparison.probes
    node = probes.nodes[source]
    form = Form((ONE, curve.of))
    if curve.degree == 2:
        form = polynomial(node, 2, probes.values(node, rows))

    # Each fit takes in more of the rows on the curve, and sheds those that were there by chance.
    for _ in range(3):
        if (constants := comparison.fit(form, rows)) is None:
            return 0.0
        formula = form.write(constants)
        rows = comparison.rows[comparison.holds(formula, comparison.rows)]
    if 5 * len(rows) < 2 * len(comparison.rows) or _is_straight(comparison, node, rows):
        return 0.0

    holds = comparison.holds(formula, slice(None))
    _, values, counts = np.unique(
        probes.values(node, slice(None)), return_inverse=True, return_counts=True
    )
    holding = np.bincount(values, holds)
    if holds.all() or np.count_nonzero(2 * holding > counts) < FEWEST_VALUES:
        return 0.0
    # Two amounts that are mostly zero together lie mostly on any curve through the origin.
    commonest = counts.argmax()
    beside_commonest = (holding.sum() - holding[commonest]) / (len(holds) - counts[commonest])
    return float(holds.mean()) if min(holds.mean(), beside_commonest) > 0.5 else 0.0


def _is_straight(comparison: Comparison, source: Node, rows: Ints) -> bool:
    """Whether a line does as well, but for the few far rows that any curve can be bent to meet."""
    values = comparison.probes.values(source, rows)
    _, firsts = np.unique(values, return_index=True)
    inner = rows[firsts[len(firsts) // 10 : len(firsts) - len(firsts) // 10]]
    return comparison.matching_constants(Form((ONE, source)), inner) is not None
