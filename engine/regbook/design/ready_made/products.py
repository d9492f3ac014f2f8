"""Columns that are the product of two others.

A *switch* is an indicator, its opposite, or one level of a factor.
"""

from collections.abc import Iterator

import numpy as np

from regbook.arrays import Floats, Ints
from regbook.design.ready_made.curves import MayLink
from regbook.design.ready_made.forms import Comparison, Form, shifted
from regbook.design.ready_made.probes import Probe, Probes, residuals, thinned
from regbook.expressions.algebra import ONE, minus, times
from regbook.expressions.tree import Node, Number, call, names

PRODUCT_ROWS = 16  # every pair of sources is screened for every column, so on fewer rows


def switched(probes: Probes, may_link: MayLink) -> Iterator[tuple[str, Node]]:
    """Each column that is a switch times an amount or another switch, with its formula."""
    if probes.is_amount.all():
        return
    for column in np.flatnonzero(probes.is_variable & ~probes.is_factor):
        name = probes.variables[column]
        if not may_link(name, ONE):
            continue
        probe = probes.nonzero(column)
        switches = _switches_on(probes, probe, column)
        if not len(switches):
            continue
        propose = _two_switches if probes.is_indicator[column] else _switched_amounts
        for switch, other, forms in propose(probes, probe, column, switches):
            if not may_link(name, call("*", switch, other)):
                continue
            comparison = Comparison(probes, column, [])
            comparison.rows = np.union1d(comparison.rows, probe.rows)
            formula = next(filter(None, map(comparison.match, forms)), None)
            if formula and _interact(probes, switch, other):
                yield name, formula
                break


def multiplied(probes: Probes, may_link: MayLink) -> Iterator[tuple[str, Node]]:
    """Each column that is the product of two amounts, centred or standardized or not."""
    found = []
    for column, first, second in _screened_products(probes):
        x, w = probes.nodes[first], probes.nodes[second]
        if not set(names(x)) & set(names(w)):
            found.append((column, first, second))
    found.sort(key=lambda triple: -triple[0])

    for plain in (True, False):
        for column, first, second in found:
            x, w = probes.nodes[first], probes.nodes[second]
            product = call("*", x, w)
            if not may_link(probes.variables[column], product):
                continue
            comparison = Comparison(probes, column, [first, second])
            is_a_sum = comparison.matching_constants(Form((ONE, x, w)), comparison.rows)
            if is_a_sum or comparison.distinct(product) < (3 if plain else 7):
                continue
            if formula := comparison.match(Form((product,) if plain else (ONE, x, w, product))):
                yield comparison.name, formula


def _switches_on(probes: Probes, probe: Probe, column: int) -> Ints:
    """The indicators and factors that keep one value wherever the column is not zero."""
    if not len(probe.rows):
        return probe.rows
    steady = ~probes.is_amount & (probe.table == probe.table[:, :1]).all(axis=1)
    steady[column] = False
    return np.flatnonzero(steady)


def _switch(probes: Probes, probe: Probe, column: int) -> Node:
    node, level = probes.nodes[column], float(probe.table[column, 0])
    if not probes.is_indicator[column]:
        return call("==", node, Number(level))
    return node if level == 1 else minus(ONE, node)


def _two_switches(
    probes: Probes, probe: Probe, column: int, switches: Ints
) -> Iterator[tuple[Node, Node, list[Form]]]:
    """Pairs of switches of which one is off wherever the indicator is 0."""
    zeros = np.flatnonzero(probes.pool.table[column] == 0)
    # Among many dummies the opposites of most are on, so a few rows first rule those out.
    few = probes.pool.table[np.ix_(switches, thinned(zeros))] != probe.table[switches, :1]
    leading = switches[4 * few.sum(axis=1) >= few.shape[1]]
    for first in leading:
        unexplained = zeros[probes.pool.table[first, zeros] == probe.table[first, 0]]
        is_off = probes.pool.table[np.ix_(switches, unexplained)] != probe.table[switches, :1]
        for second in switches[is_off.all(axis=1) & (switches != first)]:
            one, other = (_switch(probes, probe, each) for each in sorted((first, second)))
            yield one, other, [_exactly(call("*", one, other))]


def _switched_amounts(
    probes: Probes, probe: Probe, column: int, switches: Ints
) -> Iterator[tuple[Node, Node, list[Form]]]:
    """Amounts in which the column is a straight line where it is not zero, each with a switch."""
    z = probe.table[column]
    values = len(np.unique(z))
    if values == 1:
        fits = (probe.table == z).all(axis=1)
    else:
        left = residuals(probe.table, z[None]).std(axis=1)
        spreads = probe.table.std(axis=1)
        allowed = 2 * probes.roundings + spreads * (2 * probes.roundings[column] / z.std() + 1e-5)
        fits = (np.ptp(probe.table, axis=1) > 0) & (left <= allowed)
    fits &= probes.is_amount
    fits[column] = False

    zeros = probes.pool.table[:, probes.pool.table[column] == 0]
    for amount in np.flatnonzero(fits):
        node = probes.nodes[amount]
        for switch in switches:
            # With the switch on, a line is zero at one value of the amount, give or take rounding.
            roots = zeros[amount, zeros[switch] == probe.table[switch, 0]]
            if len(roots) and np.ptp(roots) > 0.1 * np.ptp(probes.varied(amount).table[amount]):
                continue
            on = _switch(probes, probe, switch)
            if not set(names(on)) & set(names(node)):
                yield on, node, _switched_forms(on, node, values)


def _switched_forms(switch: Node, amount: Node, values: int) -> list[Form]:
    """d x, d (x - s), c d x and c d (x - s). Each needs more values than it has constants."""
    product = call("*", switch, amount)

    def written(scale: float, centre: float = 0.0) -> Node:
        return call("*", switch, times(Number(scale), shifted(amount, centre)))

    forms = [_exactly(product)]
    if values >= 2:
        forms.append(Form((product,), formula=written))
        forms.append(Form((product, switch), lambda _, b: [-b], lambda s: written(1.0, s)))
    if values >= 4:
        forms.append(Form((product, switch), lambda a, b: [a, -b / a], written))
    return forms


def _exactly(formula: Node) -> Form:
    return Form((formula,), lambda _: [], lambda: formula)


def _interact(probes: Probes, switch: Node, other: Node) -> bool:
    """Whether each varies at both values of the other, as far as a switch has two.

    Otherwise their product is merely collinear with them, and nothing tells which of the three
    columns was made from the others.
    """
    on = probes.values(switch, slice(None)) == 1
    values = probes.values(other, slice(None))
    return all(len(part) and np.ptp(part) > 0 for part in (values[on], values[~on]))


def _screened_products(probes: Probes) -> Iterator[tuple[int, int, int]]:
    """Columns z and sources x and w for which x, w and x w explain z, and x and w do not."""
    amounts = np.flatnonzero(probes.is_amount)
    if len(amounts) < 3:
        return
    # The source with fewer values chooses the rows, so that its rare ones are among them.
    counts = [len(np.unique(probes.varied(each).table[each])) for each in amounts]
    amounts = amounts[np.argsort(counts, kind="stable")]
    is_variable, roundings = probes.is_variable[amounts], probes.roundings[amounts]

    for place, first in enumerate(amounts[:-1]):
        probe = probes.varied(first)
        table = probe.table[np.ix_(amounts, thinned(np.arange(len(probe.rows)), PRODUCT_ROWS))]
        table = np.nan_to_num(table, posinf=0, neginf=0)
        x, later = table[place], slice(place + 1, None)
        spreads = table.std(axis=1)
        if not spreads[place]:
            continue

        # All is net of a constant and x, and of length one.
        columns, lengths = _unit(residuals(table, x[None]))
        products = residuals(table[later] * (x - x.mean()), x[None])
        products -= columns[later] * (products * columns[later]).sum(axis=1, keepdims=True)
        products, _ = _unit(products)
        left_by_w = 1 - (columns @ columns[later].T) ** 2  # (z, w)
        left = left_by_w - (columns @ products.T) ** 2

        coarseness = roundings / np.where(spreads > 0, spreads, np.inf)
        errors = roundings + 4 * spreads * (coarseness[place] + coarseness.max())
        allowed = np.minimum(PRODUCT_ROWS * (errors / lengths) ** 2, 0.01) + 1e-12
        for z, w in zip(*np.nonzero(left <= allowed[:, None]), strict=True):
            if is_variable[z] and z != place and left_by_w[z, w] > allowed[z]:
                second = amounts[later][w]
                yield amounts[z], min(first, second), max(first, second)


def _unit(vectors: Floats) -> tuple[Floats, Floats]:
    """Each row at length one, or zero; and its length, which is then infinite."""
    lengths = np.linalg.norm(vectors, axis=1)
    lengths[lengths == 0] = np.inf
    return vectors / lengths[:, None], lengths
