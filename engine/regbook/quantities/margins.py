"""What effects and predictions share: evaluation points, subgroups and comparisons."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product

import numpy as np

from regbook.arrays import Floats, Ints, Rows
from regbook.data.dataset import Dataset
from regbook.design.blocks import total
from regbook.design.links import written
from regbook.design.parts import bind_term
from regbook.errors import did_you_mean, listing, located, refusal
from regbook.expressions.tree import names
from regbook.inference.estimates import Estimates
from regbook.model.fit import AS_IS, Fit
from regbook.quantities.averages import Target, as_jacobian, block_sums
from regbook.quantities.comparisons import compared
from regbook.quantities.counterfactual import Counterfactuals
from regbook.quantities.groups import Group, groups_of
from regbook.quantities.observations import Settings, as_observed, at_means, blocks_of
from regbook.quantities.request import Measured, Request
from regbook.quantities.scales import Scale
from regbook.quantities.vocabulary import models_of
from regbook.results.records import Note, Subject
from regbook.spec.schema import Effects, Margin
from regbook.spec.study import Spec

MOST_NUMBERS = 50_000
MOST_DERIVATIVES = 200_000_000  # each number has one for every parameter, fixed effects too
ABSORBED = "Not estimable: it moves a variable whose fixed effects are absorbed."

Averages = Mapping[Target, tuple[float, Floats]]  # each with its row of the Jacobian


@dataclass(frozen=True)
class Recipe:
    """One number at each point and in each group, made from some averages."""

    subject: Subject
    targets: Callable[[Settings], Sequence[Target]]
    combine: Callable[[Fit, Sequence[tuple[float, Floats]]], tuple[float, Floats]] = (
        lambda _, found: found[0]
    )
    reason: str = ""  # why there is no number


def margins(
    request: Request,
    quantity: Margin,
    scale: Scale,
    recipes: Sequence[Recipe],
    *,
    per_term: bool = False,
) -> Measured:
    fit = request.fit
    with located(request.spec.place("quantities", request.name, "at")):
        points = _points(fit, quantity.at.values)
    if any(is_absorbed(fit, name) for name in quantity.at.values):
        recipes = [replace(recipe, reason=ABSORBED) for recipe in recipes]
    known = [group.by for group in groups_of(fit.whole.sample, quantity.by)]
    _require_sensible(quantity, len(points), len(known), len(recipes), fit.jacobian_width)
    wanted, reasons = _planned(fit, recipes, points)
    reasons *= len(known)
    targets = list(
        dict.fromkeys(target for at_point in wanted for needs in at_point for target in needs)
    )
    unsettled = any(
        index.regressors.separating & quantity.at.values.keys() for index in fit.indices
    )
    predicting = partial(
        scale.predicting, stay_certain=not (unsettled or quantity.at.others_at_means)
    )
    pinned = scale.limits(predicting(fit)) is not None and not unsettled
    layout = [
        replace(
            recipe.subject,
            scale=scale.name,
            at=_spelled(fit, point),
            at_means=quantity.at.others_at_means,
            by=by,
        )
        for by, point, recipe in product(known, points, recipes)
    ]

    def measure(fit: Fit) -> Estimates:
        fit = predicting(fit)
        groups = {group.by: group for group in groups_of(fit.whole.sample, quantity.by)}
        found = []
        for group in (groups.get(by, Group(by, np.zeros(0, np.intp))) for by in known):
            if quantity.at.others_at_means:
                averages = _at_means(fit, scale, targets, group, per_term)
            else:
                averages = _averaged(fit, scale, targets, group, pinned)
            for at_point in wanted:
                pairs = zip(recipes, at_point, strict=True)
                found += [
                    recipe.combine(fit, [averages[target] for target in needs])
                    for recipe, needs in pairs
                ]
        values = np.array(
            [np.nan if reason else value for (value, _), reason in zip(found, reasons, strict=True)]
        )
        estimates = Estimates(
            layout, values, np.array([row for _, row in found]), [AS_IS] * len(found), reasons
        )
        return (
            compared(estimates, fit, quantity, (len(known), len(points), len(recipes)))
            if quantity.compare
            else estimates
        )

    return request.rows(measure, *_notes(request, quantity, predicting(fit), pinned))


def _planned(
    fit: Fit, recipes: Sequence[Recipe], points: Sequence[Settings]
) -> tuple[list[list[list[Target]]], list[str]]:
    """The targets by point and recipe; and for each such pair in turn, why it has no number."""
    counterfactuals = Counterfactuals.of(fit)
    completed, obstacle = cache(counterfactuals.completed), cache(counterfactuals.obstacle)
    wanted = [
        [
            [Target(completed(each.settings), each.slope) for each in recipe.targets(point)]
            for recipe in recipes
        ]
        for point in points
    ]
    reasons = [
        recipe.reason or max((obstacle(target.settings) for target in needs), default="")
        for at_point in wanted
        for recipe, needs in zip(recipes, at_point, strict=True)
    ]
    return wanted, reasons


def check_margin(spec: Spec, name: str, quantity: Margin, dataset: Dataset) -> None:
    """Some models may lack a variable that is set or moved, but not all."""
    models = models_of(spec, quantity)
    parts = {
        part for model in models for term in model.all_terms for part in bind_term(term, dataset)
    }
    moved = {variable for part in parts for variable in names(part.node)}
    within = {
        variable
        for part in parts
        if part.made_from
        for variable in names(dataset.bind(part.made_from))
    }
    named = [("at", list(quantity.at.values), moved | within)]
    if isinstance(quantity, Effects):
        named.append(
            (
                "of",
                list(quantity.of or ()),
                moved | {part.name for part in parts if quantity.per_term},
            )
        )
    for key, variables, present in named:
        for variable in (variable for variable in variables if variable not in present):
            cause = (
                f"'{variable}' is not a regressor of any model that quantity '{name}' applies to."
            )
            raise refusal(
                cause, did_you_mean(variable, sorted(present)), spec.place("quantities", name, key)
            )


def value_of(fit: Fit, name: str, level: str) -> float:
    """The value that a spec names for a variable that it sets."""
    require_unlinked(fit, name)
    sample = fit.whole.sample
    variable = sample.variable(name)
    code = variable.code(level)
    if variable.kind != "continuous" or any(
        name in index.regressors.specification.factors for index in fit.indices
    ):
        values = (
            fit.design.sample.levels(name)[0] if is_regressor(fit, name) else sample.values(name)
        )
        if code not in values and (variable.kind != "indicator" or code not in sample.values(name)):
            choices = listing(
                variable.spell(value) for value in np.unique(values[~np.isnan(values)])
            )
            cause = f"{name} is never {level} in the sample of model '{fit.design.model.entry}'."
            raise refusal(cause, f"Its values there are {choices}.")
    return code


def is_regressor(fit: Fit, name: str) -> bool:
    return any(name in index.regressors.specification.variables for index in fit.indices)


def is_absorbed(fit: Fit, name: str) -> bool:
    return any(name in effect for effect in fit.design.model.absorb)


def require_unlinked(fit: Fit, name: str) -> None:
    for index in fit.indices:
        if formula := index.regressors.specification.links.formulas.get(name):
            cause = f"'{name}' equals {written(formula, fit.design.sample)}, so it cannot move by itself."
            raise refusal(cause, f"Name {' or '.join(names(formula))} instead.")


def _points(fit: Fit, values: Mapping[str, Sequence[str]]) -> list[Settings]:
    axes = (
        [(name, value_of(fit, name, level)) for level in levels] for name, levels in values.items()
    )
    return list(product(*axes))


def _spelled(fit: Fit, point: Settings) -> tuple[tuple[str, str], ...]:
    return tuple((name, fit.design.sample.variable(name).spell(value)) for name, value in point)


def _require_sensible(quantity: Margin, points: int, groups: int, recipes: int, width: int) -> None:
    most = min(MOST_NUMBERS, MOST_DERIVATIVES // width)
    if (count := points * groups * recipes) > most:
        cause = f"This asks for {count:,} numbers per column; the limit is {most:,}."
        raise refusal(cause, "Name fewer variables in `of`, or fewer values in `at` and `by`.")
    if quantity.compare and points == groups == 1:
        raise refusal(
            "`compare` has nothing to compare.",
            "Give `at` two values, or `by` a variable with two groups.",
        )


def _notes(request: Request, quantity: Margin, predicting: Fit, pinned: bool) -> Iterator[Note]:
    whole = request.fit.whole
    if lacking := whole.n - predicting.whole.n:
        cause = "the outcome’s regressors are missing, or take values that no selected row has"
        yield request.note(f"These numbers leave out {lacking:,.0f} rows in which {cause}.")
    if predicting.separated and (quantity.at.others_at_means or not pinned):
        yield request.note("These numbers leave out the rows that are predicted perfectly.")
    model = request.model
    if (
        model.absorb
        and model.se.kind == "cluster"
        and not (isinstance(quantity, Effects) or quantity.compare)
    ):
        yield request.note(
            "Errors of predictions take the fixed effects as given; a cluster bootstrap does not."
        )
    for name in quantity.by:
        if missing := whole.count(np.isnan(whole.sample.values(name))):
            yield request.note(
                f"{{0}} is missing in {missing:,.0f} rows, which are in no group.", name
            )


def _fitted_rows(fit: Fit, group: Group) -> Ints | None:
    """A group's rows among those fitted."""
    if group.rows is None or fit.separated is None:
        return group.rows
    fitted = ~fit.separated.mask
    return (np.cumsum(fitted) - 1)[group.rows[fitted[group.rows]]]


def _averaged(
    fit: Fit, scale: Scale, targets: Sequence[Target], group: Group, pinned: bool
) -> Averages:
    rows, function = _fitted_rows(fit, group), scale.function(fit)

    def in_block(block: Rows) -> list[Floats]:
        corrected = fit.noise[block].removed_from(function) if fit.noise else function
        return block_sums(fit, corrected, targets, as_observed(fit, block))

    sums = total(in_block, blocks_of(fit, rows))
    weights = fit.design.weights
    weight = (
        fit.design.total_weight
        if rows is None
        else len(rows)
        if weights is None
        else weights[rows].sum()
    )
    if pinned and fit.separated and (limits := scale.limits(fit)) is not None:
        lost = fit.whole.weights_within(group.rows)[fit.separated.mask]
        weight += lost.sum()
        sums[0] += np.array([target.slope is None for target in targets]) * (lost @ limits)
    return dict(
        zip(
            targets,
            zip(sums[0] / weight, as_jacobian(fit, sums) / weight, strict=True),
            strict=True,
        )
    )


def _at_means(
    fit: Fit, scale: Scale, targets: Sequence[Target], group: Group, per_term: bool
) -> Averages:
    rows, function = _fitted_rows(fit, group), scale.function(fit)
    if fit.noise:
        function = fit.noise.at_mean(fit.design.weights_within(rows)).removed_from(function)
    sums = block_sums(fit, function, targets, at_means(fit, rows, per_term=per_term))
    return dict(zip(targets, zip(sums[0], as_jacobian(fit, sums), strict=True), strict=True))
