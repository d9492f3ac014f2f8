"""Columns that are a power, a polynomial or a log of one other column."""

from collections.abc import Callable, Iterator

import numpy as np

from regbook.arrays import Floats, Ints
from regbook.design.ready_made.forms import Comparison, Form, centred_square, logs, polynomial
from regbook.design.ready_made.probes import Probes, residuals, root_mean_squares
from regbook.expressions.algebra import ONE, power
from regbook.expressions.tree import Node, Number

# Whether a column, by its name, may still be linked to an expression.
MayLink = Callable[[str, Node], bool]


class Pair:
    """A column that looks like a smooth function of a source."""

    def __init__(self, probes: Probes, column: int, source: int) -> None:
        self.comparison = Comparison(probes, column, [source])
        self.source = probes.nodes[source]
        self.values = probes.values(self.source, self.comparison.rows)
        self.distinct = len(np.unique(self.values))

    def powers(self) -> list[Form]:
        """c x^2, c x^3 and c x^4. With one size of x, any multiple would do."""
        if len(np.unique(np.abs(self.values[self.values != 0]))) < 2:
            return []
        return [Form((power(self.source, Number(exponent)),)) for exponent in (2.0, 3.0, 4.0)]

    def plain_logs(self) -> list[Form]:
        """c log x and c log(x + 1), which covers every base."""
        return [Form((log,)) for log in logs(self.source)] if self.distinct >= 3 else []

    def centred_squares(self) -> list[Form]:
        """c (x - s)^2. Any function of three values is a quadratic, so it takes four."""
        return [centred_square(self.source)] if self.bends_over(4) else []

    def quadratics(self) -> list[Form]:
        """Any quadratic, as a square is once it and its source are standardized."""
        return self.polynomials(2)

    def shifted_logs(self) -> list[Form]:
        """a + c log x, as when the source is in other units."""
        return [Form((ONE, log)) for log in logs(self.source)] if self.bends_over(5) else []

    def polynomials(self, degree: int) -> list[Form]:
        """Any polynomial of this degree, over two more values than it has constants."""
        if not self.bends_over(degree + 3):
            return []
        return [polynomial(self.source, degree, self.values)]

    def bends_over(self, fewest_values: int) -> bool:
        """A column that is a straight line in its source is collinear with it, and not linked."""
        if self.distinct < fewest_values:
            return False
        line = Form((ONE, self.source))
        return self.comparison.matching_constants(line, self.comparison.rows) is None


def curves(probes: Probes, may_link: MayLink) -> Iterator[tuple[str, Node]]:
    """Each such column with its formula.

    Simple forms go first: after rounding, x can be as good a quadratic in log x as the reverse.
    """
    pairs = _screened_pairs(probes, may_link)
    simple = Pair.powers, Pair.plain_logs, Pair.centred_squares, Pair.quadratics, Pair.shifted_logs
    curved: set[Node] = set()

    def linked(pair: Pair, forms_of: Callable[[Pair], list[Form]]) -> Iterator[tuple[str, Node]]:
        if not may_link(pair.comparison.name, pair.source):
            return
        for form in forms_of(pair):
            if formula := pair.comparison.match(form):
                curved.add(pair.source)
                yield pair.comparison.name, formula
                return

    for forms_of in simple:
        for pair in pairs:
            yield from linked(pair, forms_of)

    # A cubic would fit many a short time series, so it counts only beside a lower power.
    for pair in pairs:
        if pair.source in curved:
            yield from linked(pair, lambda each: each.polynomials(3) + each.polynomials(4))


def _screened_pairs(probes: Probes, may_link: MayLink) -> list[Pair]:
    """Later columns come first, since a source is usually named before what is made from it."""
    found = []
    for source in np.flatnonzero(probes.is_amount).tolist():
        for column in _following_a_curve(probes, source):
            if may_link(probes.variables[column], probes.nodes[source]):
                found.append((column, source))
    found.sort(key=lambda pair: -pair[0])
    return [Pair(probes, column, source) for column, source in found]


def _following_a_curve(probes: Probes, source: int) -> Ints:
    """The columns that one regression on the source's powers and logs leaves only rounding of."""
    columns = probes.relatives(source)
    columns = columns[probes.is_variable[columns]]
    if not len(columns):
        return columns
    probe = probes.varied(source)
    x, table = probe.table[source], probe.table[columns]
    spread, lowest = x.std(), x.min()
    if not 0 < spread < np.inf:
        return columns[:0]

    scaled = (x - x.mean()) / spread
    square = scaled * scaled
    curves: list[Floats] = [scaled, square, square * scaled, square * square]
    curves += [np.log(x + shift) for shift in (0, 1) if lowest + shift > 0]
    left = root_mean_squares(residuals(table, np.array(curves)))

    # A log is steep near zero, where the source's rounding moves it most.
    steepest = max(10 / spread, 1 / lowest if lowest > 0 else 0)
    inherited = min(steepest * probes.roundings(np.array([source]))[0], 0.2)
    columns = columns[left <= 2 * probes.roundings(columns) + inherited * probes.spreads[columns]]
    if not len(columns):
        return columns

    # A column that is nearly constant here fits anything.
    unusual = probes.unusual(probe).sum(axis=1)
    varies = np.ptp(probe.table[columns], axis=1) > 0
    return columns[varies & (4 * unusual[columns] > unusual[source])]
