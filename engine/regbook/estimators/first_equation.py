"""What the hurdle and Heckman models share: a probit for being selected. Their indices begin with mu and its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from regbook.arrays import Bools, Floats, Numbers
from regbook.design.design import Design
from regbook.design.regressors import Regressors, build_regressors
from regbook.design.response import Response
from regbook.design.selection import on_complete
from regbook.errors import NoEstimateError
from regbook.estimators.probit import NORMAL
from regbook.model.binary import fit_binary
from regbook.model.fit import Fit, Index, Separated
from regbook.model.jet import Jet, RowFunction, linear_index
from regbook.model.newton import Solver
from regbook.model.outcomes import on_selected_rank
from regbook.results.records import Note

SURE = 100.0  # a probit index at which Phi is exactly 1, and its derivatives and the Mills ratio 0
STAY = Note(
    "The rows that are sure to be selected stay in the outcome’s equation, in its effects and in N."
)


@dataclass(frozen=True)
class FirstStep:
    design: Design  # without the rows that are sure not to be selected
    probit: Fit
    selected: Design  # those of its rows that the outcome equation fits
    separated: Separated | None

    @property
    def regressors(self) -> Regressors:
        assert self.design.first
        return self.design.first

    def probit_index(self, rows: slice) -> Floats:
        return _with_sure(
            self.design.response[rows], self.regressors.matrix[rows].dot(self.probit.parameters)
        )

    def scores(self, rows: slice) -> Numbers:
        return NORMAL.loglik(
            self.design.response[rows].is_selected.astype(float), self.probit_index(rows)
        ).first[0]

    @property
    def indices(self) -> list[Index]:
        return [Index(self.design.regressors), Index(self.regressors, equation="selection")]

    @property
    def notes(self) -> tuple[Note, ...]:
        notes = tuple(
            replace(note, text=f"First equation: {note.text}") for note in self.probit.notes
        )
        return notes if self.design.response.certain is None else (*notes, STAY)

    def statistic(self, name: str) -> float:
        value = self.probit.statistics()[name]
        assert isinstance(value, float)
        return value


def fit_first(whole: Design, solve: Solver) -> FirstStep:
    assert whole.first
    event = Response(whole.response.is_selected.astype(float))
    if not 0 < event.y.sum() < whole.rows:
        raise NoEstimateError("Every row is selected, or none is.")
    try:
        probit = fit_binary(
            NORMAL, replace(whole, response=event, regressors=whole.first, first=None), solve
        )
    except NoEstimateError as reason:
        raise NoEstimateError(f"First equation: {reason}") from None
    design, separated = _after_separation(whole, probit) if probit.separated else (whole, None)
    selected = replace(design, first=None).take(np.flatnonzero(design.response.is_selected))
    if selected.n <= design.regressors.matrix.width + 1:
        raise NoEstimateError(
            f"Only {selected.n:,.0f} rows are selected, too few for the outcome's coefficients."
        )
    return FirstStep(design, probit, selected, separated)


def _after_separation(whole: Design, probit: Fit) -> tuple[Design, Separated | None]:
    """A row that is sure not to be selected has the likelihood 1, and leaves. One that is sure to be selected still
    has its outcome's density, so it stays, with a copy of another row's first-equation columns that nothing reads."""
    assert probit.separated
    lost = probit.separated.mask & ~whole.response.is_selected
    kept, before = np.flatnonzero(~lost), whole.regressors
    certain, sample = (
        probit.separated.mask[kept],
        whole.sample.take(kept, "their outcome is predicted perfectly"),
    )

    def rebuild(complete: Bools | None) -> Regressors:
        return on_complete(
            lambda known: build_regressors(before.specification, known, before), sample, complete
        )

    rest = replace(whole, first=None).take(kept)
    design = replace(
        rest,
        sample=sample,
        response=replace(rest.response, certain=certain if certain.any() else None),
        regressors=rebuild(rest.complete),
        first=probit.design.regressors.take(np.maximum(np.cumsum(~certain) - 1, 0)),
    )
    return on_selected_rank(design, rebuild), _separated(whole, lost) if lost.any() else None


def _separated(whole: Design, lost: Bools) -> Separated:
    never, limit = np.zeros(lost.sum()), _only_limit(whole.response[np.flatnonzero(lost)])
    mean = {} if limit is None else {"mean": never + limit}
    return Separated(whole, lost, {"probability": never, "odds": never, **mean})


def _with_sure(response: Response, probit_index: Floats) -> Floats:
    return (
        probit_index if response.certain is None else np.where(response.certain, SURE, probit_index)
    )


def knowing_sure_rows(function: RowFunction) -> RowFunction:
    return lambda response, eta: function(
        response, [eta[0], _with_sure(response, eta[1]), *eta[2:]]
    )


def _only_limit(response: Response) -> Numbers | None:
    if response.has_lower == response.has_upper:
        return None
    return response.lower if response.has_lower else response.upper


def two_part_scales(design: Design, conditional_mean: RowFunction) -> dict[str, RowFunction]:
    """`mean` is the outcome as recorded if there is one limit, and that of everyone, seen or not, if there is none.

    Between two limits it is undefined, since the first equation does not say at which of them a row is.
    """

    conditional_mean = knowing_sure_rows(conditional_mean)

    @knowing_sure_rows
    def probability(_: Response, eta: Sequence[Floats]) -> Jet:
        return NORMAL.probability(eta[1]).of(Jet.index(eta, 1))

    def recorded_mean(response: Response, eta: Sequence[Floats]) -> Jet:
        """L + P(selected) (E[y | selected] - L)."""
        limit, given = _only_limit(response), conditional_mean(response, eta)
        assert limit is not None
        excess = probability(response, eta) * replace(given, value=given.value - limit)
        return replace(excess, value=excess.value + limit)

    scales: dict[str, RowFunction] = {
        "conditional_mean": conditional_mean,
        "probability": probability,
        "odds": lambda _, eta: NORMAL.odds(eta[1]).of(Jet.index(eta, 1)),
        "index": linear_index,
    }
    if not design.model.limits:
        return {"mean": linear_index, **scales}
    return scales if _only_limit(design.response) is None else {"mean": recorded_mean, **scales}
