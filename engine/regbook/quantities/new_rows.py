"""Predictions for rows that a fit has not seen: held-out ones, or those of another file."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from regbook.arrays import Bools, Floats, Ints, Numbers
from regbook.design.blocks import in_order, row_blocks
from regbook.design.regressors import listed
from regbook.design.response import Response
from regbook.design.sample import Sample
from regbook.design.specification import Specification
from regbook.design.terms import Columns, Values
from regbook.errors import refusal
from regbook.model.fit import Fit
from regbook.model.jet import Jet, RowFunction, per_row
from regbook.model.separation.limits import SeparatedRows
from regbook.quantities.scales import Scale
from regbook.quantities.sums import VANISHED
from regbook.results.records import Note
from regbook.spec.study import Model

BLOCK_CELLS = 400_000
OFF_THE_SPAN = 1e-4  # in standard deviations of a dropped column; rounding stays well below
MISSING, UNSEEN, UNDEFINED, NOT_ESTIMABLE = 1, 2, 3, 4
REASONS = ("", "missing value", "unseen level", "no finite value", "not estimable")


@dataclass(frozen=True)
class Block:
    """Some rows' indices, for what is computed beside the prediction."""

    response: Response
    eta: Sequence[Floats]
    jet: Jet
    columns: Mapping[int, "NewColumns"]  # of the indices that the scale depends on

    def spread(self, slopes: Sequence[Numbers], roots: Sequence[Floats]) -> Floats:
        """The standard error of what has these slopes in the indices: |sum_m f_m x_m R_m|, where R R' = Var(b)."""
        moves = sum(columns.times(roots[m]) * slopes[m] for m, columns in self.columns.items())
        return np.sqrt(np.einsum("qi,qi->i", moves, moves))


@dataclass(frozen=True)
class Predicted:
    values: Floats  # NaN where there is a reason
    reasons: Ints  # places in REASONS
    certain: Bools  # like rows that the fit lost to separation, and predicted as those are
    culprits: Mapping[
        int, tuple[str, ...]
    ]  # the variables that are missing, and those with unseen levels
    extra: Floats  # (what `beside` gives, rows)


class NewColumns:
    """An equation's X on some rows, with factors not written out."""

    def __init__(self, specification: Specification, values: Values, rows: int) -> None:
        columns = [(term.span, term.columns(values, term.stored)) for term in specification.terms]
        self.factors: list[tuple[slice, Columns]] = [
            pair for pair in columns if pair[1].slots is not None
        ]
        self.places = [span.start for span, each in columns if each.slots is None]
        self.dense = np.array(
            [per_row(each.multiplier, rows) for _, each in columns if each.slots is None]
        )

    def times(self, matrix: Floats) -> Floats:
        """(X M)', (q, rows), for M of shape (columns of X, q)."""
        product = matrix[self.places].T @ self.dense
        for span, each in self.factors:
            padded = np.vstack([matrix[span], np.zeros(matrix.shape[1])]).T
            product += padded.take(each.slots, axis=1) * each.multiplier  # type: ignore[arg-type]
        return product


def require_predictable(model: Model) -> None:
    if model.absorb:
        cause = f"Model '{model.entry}' absorbs fixed effects, so it cannot predict rows that it was not fitted to."
        raise refusal(
            cause,
            "Enter them as `factor(...)` among the regressors, or leave the model out of `models`.",
        )


def _equations(fit: Fit, scale: Scale) -> dict[int, Specification]:
    """Those that the scale depends on, by their places."""
    return {place: fit.regressors[place].specification for place in scale.equations(fit)}


def variables_of(fit: Fit, scale: Scale) -> list[str]:
    """All that a prediction reads."""
    used = (
        name
        for specification in _equations(fit, scale).values()
        for name in (*specification.numeric, *specification.factors)
    )
    return list(dict.fromkeys((*used, *_varying_limits(fit).values())))


def predict(
    fit: Fit,
    scale: Scale,
    sample: Sample,
    beside: Callable[[Block], Sequence[Floats]] = lambda _: (),
) -> Predicted:
    """The sample may be of another dataset. Its outcome is never read."""
    rows = _Rows(fit, scale, sample)
    function = scale.function(fit)

    def work(block: slice) -> tuple[Floats, Bools, Floats]:
        columns, response = rows.columns(block), rows.response(block)
        eta = [np.zeros(len(response.y))] * len(fit.equations)
        for m, each in columns.items():
            eta[m] = each.times(fit.coefficients[m][:, None])[0]
        known = np.isfinite(sum(eta))
        directions = _open_directions(fit, columns)
        off = (np.abs(directions) > OFF_THE_SPAN).any(axis=0) & known
        jet = function(response, eta)
        values = np.where(known & ~off, jet.value, np.nan)
        if off.any() and fit.separated and fit.separated.equation in columns:
            values[off] = _at_limits(
                fit.separated, function, Block(response, eta, jet, columns), off
            )
        extra = np.array(beside(Block(response, eta, jet, columns))).reshape(-1, len(values))
        return values, off, extra

    size = min(max(BLOCK_CELLS // len(fit.parameters), 1_024), 32_768)
    values, off, extra = map(
        np.hstack, zip(*in_order(work, row_blocks(sample.size, size)), strict=True)
    )
    flags = [
        rows.flagged(MISSING),
        rows.flagged(UNSEEN),
        off & np.isnan(values),
        ~np.isfinite(values),
    ]
    reasons = np.select(flags, [MISSING, UNSEEN, NOT_ESTIMABLE, UNDEFINED])
    values[reasons > 0] = np.nan
    extra[:, off | (reasons > 0)] = np.nan
    culprits = {reason: tuple(found) for reason, found in rows.faults.items()}
    return Predicted(values, reasons, off & (reasons == 0), culprits, extra)


class _Rows:
    """New rows in the coding of a fit."""

    def __init__(self, fit: Fit, scale: Scale, sample: Sample) -> None:
        self.fit, self.sample, self.equations = fit, sample, _equations(fit, scale)
        self.faults: dict[int, dict[str, Bools]] = {MISSING: {}, UNSEEN: {}}
        self.numbers = {name: sample.values(name) for name in variables_of(fit, scale)}
        for name, values in self.numbers.items():
            self._flag(MISSING, name, np.isnan(values))
            if fit.design.sample.variable(name).kind == "indicator":
                self._flag(UNSEEN, name, (values != 0) & (values != 1) & ~np.isnan(values))
        self.places = {
            m: dict(self._places(specification)) for m, specification in self.equations.items()
        }

    def _flag(self, reason: int, name: str, flags: Bools) -> None:
        if flags.any():
            self.faults[reason][name] = flags | self.faults[reason].get(name, False)

    def flagged(self, reason: int) -> Bools:
        return np.logical_or.reduce(
            [np.zeros(self.sample.size, bool), *self.faults[reason].values()]
        )

    def _places(self, specification: Specification) -> Iterator[tuple[str, Ints]]:
        """Levels are matched as they are spelled, since two files need not code text alike."""
        for name, factor in specification.factors.items():
            variable, known = (
                self.sample.variable(name),
                {text: at for at, text in enumerate(factor.spelled)},
            )
            codes, own = variable.levels(self.sample.rows)
            places = np.array([*(known.get(variable.spell(code), -1) for code in codes), 0]).take(
                own
            )
            self._flag(UNSEEN, name, places < 0)
            yield name, np.maximum(places, 0)

    def columns(self, rows: slice) -> dict[int, NewColumns]:
        numbers = {name: values[rows] for name, values in self.numbers.items()}
        places = {
            m: {name: each[rows] for name, each in own.items()} for m, own in self.places.items()
        }
        count = rows.stop - rows.start
        return {
            m: NewColumns(each, Values(numbers, places[m]), count)
            for m, each in self.equations.items()
        }

    def response(self, rows: slice) -> Response:
        fitted = self.fit.design.response
        limits = {
            side: self.numbers[name][rows] for side, name in _varying_limits(self.fit).items()
        }
        unknown = np.full(rows.stop - rows.start, np.nan)
        return Response(
            unknown, limits.get("lower", fitted.lower), limits.get("upper", fitted.upper)
        )


def _varying_limits(fit: Fit) -> dict[str, str]:
    sides = (side for side in ("lower", "upper") if np.ndim(getattr(fit.design.response, side)))
    return {side: getattr(fit.design.model.limits, side) for side in sides}


def _open_directions(fit: Fit, columns: Mapping[int, NewColumns]) -> Floats:
    """(dropped columns, rows): how far each row breaks the relations that made columns redundant in the fit."""
    pairs = ((new, fit.equations[m].regressors) for m, new in columns.items())
    return np.vstack(
        [new.times(each.null if each.relations is None else each.relations) for new, each in pairs]
    )


def _at_limits(
    separated: SeparatedRows, function: RowFunction, block: Block, rows: Bools
) -> Floats:
    """The predictions of rows that separation takes to a limit, and NaN for the others."""
    columns = block.columns[separated.equation]
    reach = columns.times(separated.directions).T[rows]
    signatures = columns.times(separated.mixture[:, None])[0, rows]
    sides = separated.sides_of(signatures, lambda places: reach[places])
    eta = [each[rows] for each in block.eta]
    eta[separated.equation] = eta[separated.equation] + separated.far * sides
    jet = function(block.response[np.flatnonzero(rows)], eta).vanished(sides != 0, VANISHED)
    # What still moves with an index whose coefficients are not determined has no limit.
    settled = np.abs(sides) == 1
    settled &= jet.first[separated.equation] == 0
    return np.where(settled, jet.value, np.nan)


def omissions(
    reasons: Ints, culprits: Mapping[int, Sequence[str]], counts: Floats | None = None
) -> Iterator[Note]:
    """A count of the rows without a prediction, for each reason."""
    causes = {
        MISSING: "a missing value in ",
        UNSEEN: "a level that the fit did not see in ",
        UNDEFINED: "a term or a scale with no finite value",
        NOT_ESTIMABLE: "values that depend on a dropped term",
    }
    for reason, count in enumerate(np.bincount(reasons, counts)):
        if reason and count:
            rows = "1 row has" if count == 1 else f"{count:,.0f} rows have"
            yield listed(
                f"{rows} no prediction, because of {causes[reason]}", culprits.get(reason, ()), "."
            )
