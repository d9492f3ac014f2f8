"""Estimates that have the same name in two columns, and yet measure different things."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from regbook.design.response import Categories
from regbook.inference.replicates import to_parameters
from regbook.model.estimates import Estimates
from regbook.model.fit import Fit
from regbook.results.records import Subject

OTHER_BASE = (
    "Not computed: the two columns measure it against different levels of {name}. Give that "
    "variable a base that both samples have, or merge the levels that one of them lacks."
)
OTHER_TERMS = (
    "Not computed: one column drops {name} as collinear, which changes what this measures. "
    "Leave out the same terms in both."
)
OTHER_SCALE = (
    "Not computed: one column gives a probability and the other an amount. Set the quantity's "
    "scale key."
)


def why_unlike(first: Fit, old: Estimates, second: Fit, new: Estimates) -> str:
    """Why one estimate of each fit cannot be set against the other; empty if it can."""
    (subject,), model = new.subjects, second.design.model
    is_mixed = [old.subjects[0].scale, subject.scale].count("probability") == 1
    if is_mixed and model.limits and model.outcome == first.design.model.outcome:
        return OTHER_SCALE
    is_combination = not (subject.term or subject.scale)
    for each in _coefficients_in(new, second) if is_combination else [subject]:
        if reason := _other_base(first, second, each):
            return reason
        if name := _merged_into(each, first, second) or _merged_into(each, second, first):
            return OTHER_TERMS.format(name=name)
    return ""


def _coefficients_in(estimate: Estimates, fit: Fit) -> list[Subject]:
    subjects = []
    for equation in fit.equations:
        regressors = equation.regressors
        for column in compress(regressors.specification.columns, regressors.kept):
            subjects.append(Subject(equation.term_name(column.name)))
    derivative = to_parameters(fit)
    sizes = np.abs(estimate.jacobian[0, : len(derivative)] @ derivative)
    return list(compress(subjects, sizes > 1e-10 * sizes.max(initial=0)))


def _merged_into(subject: Subject, fit: Fit, other: Fit) -> str:
    """A collinear term that the subject's own stands in for, and that the other fit estimates.

    So it is with a set of dummies whose base is not in the sample.
    """
    estimated = set()
    for equation in other.equations:
        columns = compress(equation.regressors.specification.columns, equation.regressors.kept)
        estimated |= {equation.term_name(column.name) for column in columns}
    for equation in fit.equations:
        regressors = equation.regressors
        if regressors.relations is None or "collinear" not in regressors.status:
            continue
        names = [equation.term_name(column.name) for column in regressors.specification.columns]
        kept = list(compress(names, regressors.kept))
        if subject.term not in kept:
            continue
        units = np.linalg.norm(regressors.transform / regressors.spreads, axis=1)[regressors.kept]
        sizes = np.abs(regressors.relations[regressors.kept]) / units[:, None]
        is_related = sizes[kept.index(subject.term)] > 1e-7 * sizes.max(axis=0)
        for place in np.flatnonzero(~regressors.kept)[is_related]:
            if regressors.status[place] == "collinear" and names[place] in estimated:
                return names[place]
    return ""


def _bases(fit: Fit, subject: Subject) -> dict[str, object]:
    """By variable, the levels that a number is measured against, but does not name."""
    if subject.scale not in ("", "index") and "xb" not in subject.scale:
        return {}
    bases: dict[str, object] = {}
    cuts: list[str] = []  # they stand for the intercept
    response, outcome = fit.design.response, fit.design.model.outcome
    if isinstance(response, Categories):
        if with_equations := {each.category for each in fit.equations if each.category}:
            bases[outcome] = set(response.levels) - with_equations
        elif subject.term in (cuts := [each.name for each in fit.derived]):
            bases[outcome] = response.levels
    return bases if subject.scale else bases | _regressors_bases(fit, subject, cuts)


def _regressors_bases(fit: Fit, subject: Subject, cuts: Sequence[str]) -> dict[str, object]:
    """A coefficient depends on a regressor's base if its term is crossed with that regressor."""
    bases: dict[str, object] = {}
    for equation in fit.equations:
        specification = equation.regressors.specification
        names = [equation.term_name(column.name) for column in specification.columns]
        if subject.term not in (*names, *cuts):
            continue
        own = [term.variables for term in specification.terms if subject.term in names[term.span]]
        for term in specification.terms:
            if all(variables <= term.variables for variables in own):
                for name, factor in specification.factors.items():
                    if name in term.factors:
                        bases[name] = factor.spelled[factor.base]
    return bases


def _other_base(first: Fit, second: Fit, subject: Subject) -> str:
    """Why a number means something else in each fit, as when one sample lacks a base level."""
    own, others = _bases(first, subject), _bases(second, subject)
    differing = (name for name in own if others.get(name, own[name]) != own[name])
    return next((OTHER_BASE.format(name=name) for name in differing), "")
