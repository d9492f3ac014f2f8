"""Estimates as cells. A number, its stars and the line below it all come from one record."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from string import ascii_lowercase

from regbook.presentation import digits
from regbook.presentation.labels import typeset
from regbook.presentation.style import Style
from regbook.presentation.tables.table import Cell, Footnote
from regbook.results.records import Estimate

DASH = "—"
Pair = tuple[Cell, Cell]
BLANK: Pair = (Cell(), Cell())

# A scale parameter is positive by construction, so a test against zero says nothing.
_UNTESTED = ("(sigma)", "(sigma_u)")


class Cells:
    """Makes one table's cells, and remembers what its notes must explain."""

    def __init__(self, style: Style) -> None:
        self.style = style
        self.marks: dict[str, str] = {}
        self.has_uncertainty = False
        self.has_stars = False
        self.has_tests = False

    @property
    def footnotes(self) -> tuple[Footnote, ...]:
        return tuple(Footnote(mark, typeset(text)) for text, mark in self.marks.items())

    def mark(self, reason: str) -> str:
        laps, letter = divmod(len(self.marks), len(ascii_lowercase))
        return self.marks.setdefault(reason, ascii_lowercase[letter] * (laps + 1)) if reason else ""

    def missing(self, reason: str) -> Cell:
        return Cell(DASH, mark=self.mark(reason))

    def decimals(self, values: Iterable[float | None], points: bool = False) -> int:
        """For numbers that stand above one another."""
        if not self.style.adapt_digits:
            return self.style.digits
        return digits.column_decimals(
            (value for value in values if value is not None), self.style.digits, points
        )

    def number(self, value: float, decimals: int | None = None, bounded: bool = False) -> Cell:
        """`bounded` numbers cannot exceed 1, and some styles drop their leading zero."""
        if decimals is None:
            decimals = self.own_decimals(value, None, self.decimals([value]))
        text = digits.fixed(value, decimals, self.style.thousands)
        return Cell(self._led(text) if bounded else text, value=value, aligned=True)

    def count(self, value: float) -> Cell:
        return Cell(digits.count(value, self.style.thousands), value=value)

    def p_value(self, p: float) -> Cell:
        return Cell(self._led(digits.p_value(p, max(3, self.style.digits))), value=p, aligned=True)

    def interval(self, low: float, high: float, decimals: int) -> Cell:
        return Cell(f"[{self.number(low, decimals).text}, {self.number(high, decimals).text}]")

    def own_decimals(self, value: float, se: float | None, least: int) -> int:
        return digits.pair_decimals(value, se, least) if self.style.adapt_digits else least

    def estimate(self, found: Estimate, least: int, starred: bool = True) -> Pair:
        if found.estimate is None:
            return self.missing(found.reason or "This cannot be estimated."), Cell()
        value = denoised(found)
        decimals = self.own_decimals(value, found.se, least)
        tested = starred and found.subject.term not in _UNTESTED and found.p is not None
        self.has_stars |= tested
        stars = digits.stars(found.p, self.style.stars) if tested else ""
        number, below = (
            replace(self.number(value, decimals), stars=stars, source=found),
            self._below(found, decimals),
        )
        self.has_uncertainty |= bool(below.text)
        if found.reason and not below.text:
            return number, self.missing(found.reason)
        return number, below

    def test(self, statistic: float, p: float | None) -> Pair:
        self.has_tests |= p is not None
        return self.number(statistic, 2), Cell() if p is None else enclosed(self.p_value(p), "[]")

    def _below(self, found: Estimate, decimals: int) -> Cell:
        match self.style.uncertainty:
            case "se" if found.se is not None:
                return enclosed(self.number(found.se, decimals), "()")
            case "t" if found.statistic is not None:
                return enclosed(self.number(round(found.statistic, 9), 2), "()")
            case "p" if found.p is not None:
                return enclosed(self.p_value(found.p), "[]")
            case "ci" if found.low is not None and found.high is not None:
                return self.interval(found.low, found.high, decimals)
        return Cell()

    def _led(self, text: str) -> str:
        return text if self.style.leading_zero else digits.without_leading_zero(text)


def denoised(found: Estimate) -> float:
    """An estimate a billionth of its error is the rounding noise of an exact zero, as in a balanced cell."""
    value = found.estimate or 0.0
    return 0.0 if abs(value) < 1e-9 * (found.se or 0.0) else value


def enclosed(cell: Cell, brackets: str) -> Cell:
    return replace(cell, text=brackets[0] + cell.text + brackets[1])


def multiplied(found: Estimate, factor: float) -> Estimate:
    return _mapped(found, lambda value: value * factor, factor) if factor != 1 else found


def raised(found: Estimate, power: float) -> Estimate:
    """The odds ratio for a change of `power` units, with its error by the delta method."""
    if power == 1 or not found.estimate:
        return found
    try:
        return _mapped(found, lambda value: value**power, power * found.estimate ** (power - 1))
    except OverflowError:
        return replace(
            found, estimate=None, reason="The odds ratio for so large a change overflows."
        )


def _mapped(found: Estimate, increasing: Callable[[float], float], slope: float) -> Estimate:
    estimate, low, high = (
        value and increasing(value) for value in (found.estimate, found.low, found.high)
    )
    return replace(found, estimate=estimate, se=found.se and found.se * slope, low=low, high=high)
