"""Finding rows that the regressors predict perfectly, for which no maximum likelihood estimate exists.

A row's side is 1 or -1 if its likelihood rises for ever as its index goes that way, and 0 if not. Rows are
separated by a direction g with side_i x_i'g >= 0 in all rows, and x_i'g = 0 where the side is 0.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from regbook.arrays import Bools, Floats
from regbook.design.blocks import in_order
from regbook.design.design import Design
from regbook.design.rank import free_directions
from regbook.design.regressors import listed
from regbook.errors import NoEstimateError, counted
from regbook.expressions.tree import Name, Number
from regbook.model.likelihood import IndexLikelihood
from regbook.model.newton import Optimum, Solver
from regbook.model.separation.limits import Separation
from regbook.results.records import Note

PREDICTED_PERFECTLY = "their outcome is predicted perfectly"
NEARLY_CERTAIN = -1e-3  # a row's log likelihood
ON_THE_PLANE = 1e-6
CONSTRAINTS_PER_ROUND = 500


@dataclass(frozen=True)
class Problem:
    """A likelihood whose first index is on the design's regressors."""

    sides: Callable[[Design], Floats]
    likelihood: Callable[[Design], IndexLikelihood]
    start: Callable[[Design], Floats]
    screen: "Callable[[Design, Floats], Finding | None] | None" = None  # in place of the usual ones
    search: "Callable[[Design, Floats, IndexLikelihood, Optimum], Finding | None] | None" = None
    remedy: str = ""  # for when every row is separated


@dataclass(frozen=True)
class Finding:
    terms: tuple[str, ...]
    rows: Bools
    together: bool = False  # no term does it alone
    subject: str = ""  # how the note starts where fixed effects do it, and no term


@dataclass(frozen=True)
class Solution:
    design: Design  # without the separated rows
    likelihood: IndexLikelihood
    optimum: Optimum
    separation: Separation | None
    notes: tuple[Note, ...]


def solve_without_separated(whole: Design, problem: Problem, solve: Solver) -> Solution:
    design, kept = whole, None
    notes: list[Note] = []
    while True:
        sides = problem.sides(design)
        finding = (problem.screen or screen_terms)(design, sides)
        if finding is None:
            design = design.swept()
            likelihood = problem.likelihood(design)
            optimum = solve(likelihood, problem.start(design), patient=False)
            finding = (
                None
                if optimum.converged
                else (problem.search or _search)(design, sides, likelihood, optimum)
            )
        if finding is None:
            break
        remaining = np.flatnonzero(~finding.rows)
        if abs(sides[remaining].sum()) == len(remaining):
            remediable = sides.all() and not design.model.absorb
            raise NoEstimateError(_complete(finding, problem.remedy if remediable else ""))
        notes.append(_note(finding, design.count(finding.rows)))
        kept = remaining if kept is None else kept[remaining]
        design = design.without_separated(remaining, PREDICTED_PERFECTLY)
    if not optimum.converged:
        optimum = solve(likelihood, optimum.parameters).required()
    if kept is None:
        return Solution(design, likelihood, optimum, None, ())
    fitted = np.bincount(kept, minlength=whole.rows) > 0
    separation = Separation(whole, np.where(fitted, 0.0, problem.sides(whole)), fitted)
    return Solution(
        design,
        likelihood,
        optimum,
        separation,
        (*notes, *_new_bases(design)),
    )


def _new_bases(design: Design) -> Iterator[Note]:
    """When a base level's rows leave, the last level left is dropped, and so takes its place, as in Stata."""
    specification = design.regressors.specification
    for term in specification.terms[1:]:
        if isinstance(term.stored, Number) and len(term.factors) == 1:
            (name,) = term.factors
            factor = specification.factors[name]
            if (
                term.width < len(factor.codes)
                and not (design.sample.levels(name)[1] == factor.base).any()
            ):
                text = "Without the rows of the base level {0}, the last level that is left takes its place."
                yield Note(text, (f"{name}={factor.spelled[factor.base]}",))


def _complete(finding: Finding, remedy: str) -> str:
    culprits = ", ".join(finding.terms[:6]) + (" and others" if len(finding.terms) > 6 else "")
    culprits = "the fixed effects" if finding.subject else culprits
    return f"The outcome is predicted perfectly in every row (by {culprits}), so no estimates exist. {remedy}".strip()


def _note(finding: Finding, count: float) -> Note:
    before = "A combination of " if finding.together else ""
    verb = "predicts" if finding.together or len(finding.terms) == 1 else "predict"
    rows = counted(count, "row")
    after = f" perfectly in {rows}, which are left out of the fit but not of averages."
    return (
        Note(finding.subject + after)
        if finding.subject
        else listed(before, finding.terms, f" {verb} the outcome{after}")
    )


def screen_terms(design: Design, sides: Floats) -> Finding | None:
    """Indicators and levels that occur on one side only: most cases, found without fitting."""
    found = list(_one_sided(design, sides))
    if not found:
        return None
    return Finding(
        tuple(name for names, _ in found for name in names),
        np.logical_or.reduce([rows for _, rows in found]),
    )


def _one_sided(design: Design, sides: Floats) -> Iterator[tuple[list[str], Bools]]:
    sample, specification = design.sample, design.regressors.specification
    for term in specification.terms[1:]:
        if isinstance(term.stored, Number) and len(term.factors) == 1:
            (name,) = term.factors
            places = sample.levels(name)[1]
            counts = np.bincount(places)
            if (pure := (counts > 0) & (np.abs(np.bincount(places, sides)) == counts)).any():
                yield (
                    [
                        f"{name}={specification.factors[name].spelled[at]}"
                        for at in np.flatnonzero(pure)
                    ],
                    pure[places],
                )
        elif (
            not term.factors
            and isinstance(term.stored, Name)
            and sample.variable(term.stored.name).kind == "indicator"
        ):
            name, ones = term.stored.name, sample.values(term.stored.name)
            count, balance = ones.sum(), ones @ sides
            if 0 < count == abs(balance):
                yield [name], ones == 1
            if 0 < design.rows - count == abs(sides.sum() - balance):
                yield [f"{name}=0"], ones == 0


def _search(
    design: Design, sides: Floats, likelihood: IndexLikelihood, stalled: Optimum
) -> Finding | None:
    """Only rows that the diverging fit has all but decided can be separated, and only along directions that leave
    the other rows' indices alone. Those are few, so the linear program stays small."""
    matrix = design.regressors.matrix
    logliks = np.concatenate(
        in_order(lambda rows: likelihood.jet(stalled.parameters, rows).value, matrix.blocks)
    )
    suspects = (sides != 0) & (logliks > NEARLY_CERTAIN)
    direction = stalled.parameters[: matrix.width]
    if sides.all() and (sides * matrix.dot(direction) > 0).all():
        return along_direction(design, direction, np.ones(design.rows, bool))
    free = free_directions(
        matrix.full_gram(), matrix.full_gram((~suspects).astype(float))
    ) * np.sqrt(design.rows)
    if not suspects.any() or not free.size:
        return None
    margins = sides[suspects, None] * matrix[np.flatnonzero(suspects)].dot(free)
    margins[np.abs(margins) < ON_THE_PLANE / 100] = 0
    weights = _widest_separation(margins)
    rows = np.zeros(design.rows, bool)
    rows[suspects] = margins @ weights > ON_THE_PLANE
    return along_direction(design, free @ weights, rows) if rows.any() else None


def _widest_separation(margins: Floats) -> Floats:
    """Maximize sum_i a_i'g subject to a_i'g >= 0 and |g| <= 1, adding constraints as they are broken."""
    from scipy.optimize import linprog

    active = np.zeros(len(margins), bool)
    while True:
        bounds = margins[active]
        solved = linprog(
            -margins.mean(axis=0), A_ub=-bounds, b_ub=np.zeros(len(bounds)), bounds=(-1, 1)
        )
        if solved.x is None:
            return np.zeros(margins.shape[1])
        reached = np.where(active, 0, margins @ solved.x)
        if reached.min() >= -ON_THE_PLANE / 10:
            return solved.x
        active[np.argsort(reached)[: min(CONSTRAINTS_PER_ROUND, np.count_nonzero(reached < 0))]] = (
            True
        )


def along_direction(design: Design, direction: Floats, rows: Bools) -> Finding:
    """Name the columns that carry the direction."""
    regressors, specification = design.regressors, design.regressors.specification
    values = specification.values(design.sample, slice(None))
    sizes = [
        np.full(term.width, np.abs(values.evaluate(term.stored)).max())
        for term in specification.terms
    ]
    reach = np.abs(regressors.transform @ direction * np.concatenate(sizes))[1:]
    terms = tuple(
        specification.columns[at + 1].name
        for at in np.flatnonzero(reach > 1e-5 * reach.max(initial=0))
    )
    return Finding(terms, rows, together=len(terms) > 1)
