"""Wooldridge's extended two-way design, for a treatment that starts at different dates.

It is an ordinary regression on cohorts, periods, a dummy for each treated cell, and the products
of all three with the covariates. So any single-index estimator can fit it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from regbook.arrays import Bools, Floats, Ints
from regbook.data.grouping import factorize
from regbook.data.numerals import spell_number
from regbook.data.panel import is_uneven
from regbook.data.variable import Variable
from regbook.design.absorbed.dummies import Dummies
from regbook.design.absorbed.idle import singletons
from regbook.design.design import Design
from regbook.design.eligibility import SINGLETONS, unfit_sample
from regbook.design.parts import bind_term
from regbook.design.sample import Sample
from regbook.errors import counted, listing, refusal
from regbook.expressions.tree import Name, names
from regbook.results.records import Note
from regbook.spec.study import Model, Part, Term

MOST_CELLS = 2_000
DESIGN_TERMS = "cohort_and_period_terms"  # tables leave these out, as they do a control set
UNTREATED = "untreated"  # the base level of the cells, whose code is 0


@dataclass(frozen=True, eq=False)
class Timing:
    """When each cohort starts, on one sample. Cohort 0 is never treated, and may have no rows."""

    time: Variable
    starts: Floats  # by cohort; infinite for cohort 0
    periods: Floats
    cohort: Ints  # by row
    period: Ints

    @classmethod
    def of(cls, time: Variable, start: Floats, period: Floats) -> "Timing":
        """From each row's start, which is infinite if it never comes, and its period."""
        starts, cohort = factorize(np.where(np.isinf(start), -np.inf, start))
        if np.isfinite(starts[0]):
            starts, cohort = np.append(-np.inf, starts), cohort + 1
        periods, places = factorize(period)
        starts = np.append(np.inf, starts[1:])
        return cls(time, starts, periods, cohort.astype(np.intp), places.astype(np.intp))

    @property
    def after(self) -> Bools:
        """Which cells are treated, (cohorts, periods)."""
        return self.periods >= self.starts[:, None]

    @property
    def present(self) -> Bools:
        """Which cells have rows."""
        shape = len(self.starts), len(self.periods)
        return np.bincount(self.cell, minlength=shape[0] * shape[1]).reshape(shape) > 0

    @property
    def cell(self) -> Ints:
        """Each row's place among all cells, cohort by cohort."""
        return self.cohort * len(self.periods) + self.period

    @property
    def event_times(self) -> Floats:
        """By cell, the time since the start. Days and codes such as 202012 give way to periods."""
        if is_uneven(self.time):
            first = np.searchsorted(self.periods, self.starts)
            return (np.arange(len(self.periods)) - first[:, None]).astype(float)
        return np.round(self.periods - self.starts[:, None], 9)

    def modelled(self, *, leads: bool) -> Bools:
        """The cells with a dummy. With `leads`, all of a treated cohort's but its last before."""
        present, after = self.present, self.after
        if not leads:
            return present & after
        chosen = present & np.any(present & after, axis=1, keepdims=True)
        chosen[np.arange(len(chosen)), self._last_before(present & ~after)] = False
        return chosen

    def reference(self) -> str:
        """With leads, the event time that is left out, if it is the same in all cohorts."""
        present, after = self.present, self.after
        left_out = self.event_times[np.arange(len(present)), self._last_before(present & ~after)]
        times = np.unique(left_out[(present & after).any(axis=1)])
        return spell_number(float(times[0])) if len(times) == 1 else ""

    def _last_before(self, before: Bools) -> Ints:
        return len(self.periods) - 1 - np.argmax(before[:, ::-1], axis=1)


@dataclass(frozen=True, eq=False)
class Adoption:
    """The variables that a treatment adds to a sample."""

    cohort: str  # the names of the three regressors
    period: str
    cell: str
    treated: Bools  # by row of the file: at or after the start
    groupings: dict[str, Variable]  # `event_time`, `cohort` and `period`, for averages
    reference: str  # the event time from which leads are measured, if there are any
    with_leads: Variable  # the cells, as they are under `comparison: never`


@dataclass(frozen=True, eq=False, kw_only=True)
class StaggeredDesign(Design):
    """A design whose model has the terms of cohorts, periods and cells."""

    adoption: Adoption

    @property
    def scaffolding(self) -> tuple[str, ...]:
        """See `Design`."""
        return self.adoption.cohort, self.adoption.period, self.adoption.cell

    def with_leads(self) -> Self:
        """The same rows, with a dummy for the cells before each cohort's start too."""
        dataset = self.sample.dataset.with_variables([self.adoption.with_leads])
        sample = replace(self.sample, dataset=dataset, coded_as=None)
        return replace(self, sample=sample).subsample(np.arange(self.rows))


def staggered(model: Model, sample: Sample) -> tuple[Model, Sample, Adoption, tuple[Note, ...]]:
    """The model with all its terms, on the rows that have a comparison."""
    assert model.treatment
    time = sample.variable(str(sample.dataset.spec.data.time))
    _require_dates(model, sample.variable(model.treatment.start), time)
    _require_plain_covariates(model, sample, time.name)
    if time.missing:
        known = np.flatnonzero(~np.isnan(sample.values(time.name)))
        sample = sample.take(known, f"{time.name} is missing", same_levels=False)
    start, period = _starts(model, sample), sample.values(time.name)
    _require_plain_zero(model, sample.values(model.treatment.start), period)

    notes = list(_method(model))
    if (is_late := np.isfinite(start) & (start > period.max())).any():
        start = np.where(is_late, np.inf, start)
        notes.append(Note("Units that start after the last period count as never treated."))
    timing = Timing.of(time, start, period)
    leads = model.treatment.comparison == "never"
    usable = np.ones(sample.size, bool)
    for cells, reason, text in _without_comparison(model, timing):
        kept = ~cells.ravel()[timing.cell]
        sample = sample.take(np.flatnonzero(kept[usable]), reason, same_levels=False)
        usable &= kept
        notes.append(Note(text))
    if not usable.all():
        if model.absorb:  # the rows that left may have been a group's only others
            shared = ~_singletons(model, sample)
            usable[usable] = shared
            sample = sample.take(np.flatnonzero(shared), SINGLETONS, same_levels=False)
        timing = Timing.of(time, start[usable], period[usable])

    regressors, adoption = _variables(model, sample, timing, leads=leads)
    sample = replace(sample, dataset=sample.dataset.with_variables(regressors))
    terms = tuple(_terms(model, adoption, str(sample.dataset.spec.data.panel), time.name))
    return replace(model, terms=terms), sample, adoption, tuple(notes)


def _method(model: Model) -> Iterator[Note]:
    assert model.treatment
    units = "never" if model.treatment.comparison == "never" else "not yet"
    yield Note(f"The extended two-way estimator compares with units that are {units} treated.")
    if model.terms:
        text = "A treated cell’s own coefficient is its effect where the covariates are zero."
        yield Note(text, quantities=("coefficients",))


def _singletons(model: Model, sample: Sample) -> Bools:
    weights, frequencies = model.weights, None
    if weights and weights.kind == "frequency":
        frequencies = sample.values(weights.variable)
    alone = singletons(Dummies.of(model, sample), frequencies)
    if alone.all():
        raise _unfit(model, "the fixed effects fit every row that is left", "Remove `absorb`.")
    return alone


def _unfit(model: Model, problem: str, remedy: str) -> Exception:
    fault = refusal(f"In model '{model.entry}', {problem}.", remedy, model.place("treatment"))
    return unfit_sample(model, f"In this sample {problem}.", fault)


def _require_dates(model: Model, start: Variable, time: Variable) -> None:
    for variable in (start, time):
        if variable.texts:
            cause = f"'{variable.name}' is text, so periods cannot be compared with starts."
            remedy = "Give it numbers or dates. Never treated is 0, or listed under `data.missing`."
            raise refusal(cause, remedy, model.place("treatment"))
    if start.period != time.period:
        cause = f"'{start.name}' and '{time.name}' do not count time in the same units."
        remedy = "Derive one from the other's kind with `from`, as in year(date)."
        raise refusal(cause, remedy, model.place("treatment"))


def _require_plain_covariates(model: Model, sample: Sample, time: str) -> None:
    assert model.treatment
    for term in model.terms:
        used = {name for part in bind_term(term, sample.dataset) for name in names(part.node)}
        for name in used & {time, model.treatment.start}:
            cause = f"Model '{model.entry}' has '{name}' among its regressors."
            remedy = "Remove it: `treatment` adds cohorts, periods and their products itself."
            raise refusal(cause, remedy, term.place)


def _require_plain_zero(model: Model, start: Floats, period: Floats) -> None:
    """Where time is counted from a reform, a start of 0 may be a date rather than never."""
    assert model.treatment
    if period.min() < 0 <= period.max() and (start == 0).any():
        raise refusal(
            f"The periods pass through 0, so a start of 0 in '{model.treatment.start}' could mean "
            "that period or never.",
            "If it means never, list 0 under `data.missing` for that variable. If it is a period, "
            "derive the time and the start with a constant added, so that all periods are above 0.",
            model.place("treatment"),
        )


def _starts(model: Model, sample: Sample) -> Floats:
    """Each row's start, which is infinite if it never comes."""
    assert model.treatment
    name, panel = model.treatment.start, str(sample.dataset.spec.data.panel)
    if not sample.size:
        raise _unfit(model, "no row has a period", "Check `data.time`.")
    written = sample.values(name)
    start = np.where(np.isnan(written) | (written == 0), np.inf, written)
    units, count = sample.groups(panel)
    of_unit = np.empty(count)
    of_unit[units] = start
    differing = np.flatnonzero(of_unit[units] != start)
    if len(differing):
        unit = sample.variable(panel).spell(sample.values(panel)[differing[0]])
        how_many = counted(len(np.unique(units[differing])), "unit")
        raise refusal(
            f"The start '{name}' varies within {how_many}, such as {panel} {unit}.",
            "It must be the unit's first treated period in all its rows, or 0 or missing in all. "
            "A 0/1 indicator of being treated is not that.",
            model.place("treatment"),
        )
    return start


def _without_comparison(model: Model, timing: Timing) -> Iterator[tuple[Bools, str, str]]:
    """The cells that say nothing about any effect, with the reason and a note."""
    assert model.treatment
    present, after, spell = timing.present, timing.after, timing.time.spell
    if not (present & after).any():
        problem = "no unit is treated in any period"
        raise _unfit(model, problem, "Check that `start` is in the units of `data.time`.")
    if model.treatment.comparison == "never" and not present[0].any():
        remedy = "Write `comparison: not_yet`, which compares with the units that start later."
        raise _unfit(model, "no unit is never treated", remedy)

    untreated = present & ~after
    always = np.asarray(present.any(axis=1) & ~untreated.any(axis=1))
    if always.any():
        starts = listing(map(spell, timing.starts[always]))
        text = f"Cohorts that are never seen untreated are left out ({starts})."
        yield present & always[:, None], "their cohort is treated from the start", text
    present = present & ~always[:, None]

    controls = present[0] if model.treatment.comparison == "never" else untreated.any(axis=0)
    lacking = present.any(axis=0) & ~controls
    if not (present & after & controls).any():
        problem = "no treated cohort has both an earlier period and a unit to compare with"
        raise _unfit(model, problem, "It needs units that start later or never; check `start`.")
    if lacking.any():
        periods = listing(map(spell, timing.periods[lacking]))
        text = f"Periods without a unit to compare with are left out ({periods})."
        yield present & lacking, "their period has no unit to compare with", text


def _variables(
    model: Model, sample: Sample, timing: Timing, *, leads: bool
) -> tuple[list[Variable], Adoption]:
    """The three regressors, and the rest that averages need."""
    if (count := np.count_nonzero(timing.modelled(leads=leads))) > MOST_CELLS:
        problem = f"there are {count:,} cohorts by periods, and the limit is {MOST_CELLS:,}"
        raise _unfit(model, problem, "Use coarser periods, or a shorter span of them.")
    starts = ("never", *map(timing.time.spell, timing.starts[1:]))
    periods = tuple(map(timing.time.spell, timing.periods))

    def in_file(values: np.ndarray) -> Floats:
        column = np.zeros(sample.dataset.rows)  # other rows are never read
        column[sample.rows] = values
        return column

    def category(name: str, places: Ints, texts: tuple[str, ...]) -> Variable:
        while name in sample.dataset:
            name += "_"
        return Variable(name, "categorical", in_file(places), texts=texts)

    def cells(modelled: Bools) -> Variable:
        codes = np.where(modelled.ravel(), np.cumsum(modelled), 0)
        texts = [f"{starts[cohort]} in {periods[at]}" for cohort, at in np.argwhere(modelled)]
        return category("cell", codes[timing.cell], (UNTREATED, *texts))

    cohort = category("cohort", timing.cohort, starts)
    period = category("period", timing.period, periods)
    cell = cells(timing.modelled(leads=leads))
    times, places = np.unique(timing.event_times, return_inverse=True)
    spelled = tuple(
        spell_number(each + 0.0) if np.isfinite(each) else "" for each in times.tolist()
    )
    event_time = category("event_time", places.ravel()[timing.cell], spelled)
    adoption = Adoption(
        cohort.name,
        period.name,
        cell.name,
        in_file(timing.after.ravel()[timing.cell]) == 1,
        {"event_time": event_time, "cohort": cohort, "period": period},
        timing.reference() if leads else "",
        cell if leads else cells(timing.modelled(leads=True)),
    )
    return [cohort, period, cell, event_time], adoption


def _terms(model: Model, adoption: Adoption, panel: str, time: str) -> Iterator[Term]:
    """Absorbed units take the place of the cohorts, and absorbed periods that of their dummies."""
    place = model.place("treatment")
    cohort, period, cell = (
        Part(Name(name), factor=True) for name in (adoption.cohort, adoption.period, adoption.cell)
    )
    for part, variable in (cohort, panel), (period, time):
        if (variable,) not in model.absorb:
            yield Term((part,), DESIGN_TERMS, place)
    yield from model.terms
    for part in (cohort, period):
        yield from (Term((*term.parts, part), DESIGN_TERMS, place) for term in model.terms)
    yield Term((cell,), place=place)
    yield from (Term((*term.parts, cell), place=place) for term in model.terms)
