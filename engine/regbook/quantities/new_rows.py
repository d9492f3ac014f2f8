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
from regbook.model.jet import Jet, is_zero, per_row
from regbook.quantities.scales import Scale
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
    """Those that the scale depends on: the probability of being selected needs no regressor of the outcome's."""
    jet = scale.function(fit)(fit.design.response[:1], fit.eta(slice(0, 1)))
    return {
        m: index.regressors.specification
        for m, index in enumerate(fit.indices)
        if not is_zero(jet.first[m])
    }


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
    function, limit_of = scale.function(fit), _limits_by_direction(fit, scale)

    def work(block: slice) -> tuple[Floats, Bools, Floats]:
        columns, response = rows.columns(block), rows.response(block)
        eta = [np.zeros(len(response.y))] * len(fit.indices)
        for m, each in columns.items():
            eta[m] = each.times(fit.coefficients[m][:, None])[0]
        jet = function(response, eta)
        values = np.where(np.isfinite(sum(eta)), jet.value, np.nan)
        directions = _open_directions(fit, columns)
        off = (np.abs(directions) > OFF_THE_SPAN).any(axis=0) & np.isfinite(sum(eta))
        if off.any():
            values[off] = limit_of(directions[:, off])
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
    pairs = ((new, fit.indices[m].regressors) for m, new in columns.items())
    return np.vstack(
        [new.times(each.null if each.relations is None else each.relations) for new, each in pairs]
    )


def _limits_by_direction(fit: Fit, scale: Scale) -> Callable[[Floats], Floats]:
    """A row that leaves the fitted span the same way as a separated row has an index that runs off with that
    row's, and so the same prediction. Any other has none."""
    fit = fit.certain_as_separated if scale.name == "probability" else fit
    limits, known = scale.limits(fit), {}
    if (
        fit.separated
        and limits is not None
        and not (_varying_limits(fit) and scale.name != "probability")
    ):
        lost = fit.whole.sample.take(np.flatnonzero(fit.separated.mask))
        directions = _open_directions(fit, _Rows(fit, scale, lost).columns(slice(0, lost.size)))
        units, first = np.unique(_normalized(directions), axis=0, return_index=True)
        known = {unit.tobytes(): limit for unit, limit in zip(units, limits[first], strict=True)}

    def limit_of(directions: Floats) -> Floats:
        units, places = np.unique(_normalized(directions), axis=0, return_inverse=True)
        return np.array([known.get(unit.tobytes(), np.nan) for unit in units])[places.ravel()]

    return limit_of


def _normalized(directions: Floats) -> Floats:
    return np.round(directions / np.abs(directions).max(axis=0, initial=0), 6).T + 0.0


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
