"""Effects and predictions: set the variables, rebuild the matrix, predict each row, and average."""

import itertools
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from differential.brute.numbers import Number, tested, tested_as_probability, tested_in_logs
from differential.brute.predict import change, prediction, slope

STEP = 1e-3


@dataclass(frozen=True)
class Average:
    value: float
    gradient: np.ndarray  # in the parameters
    sampling: np.ndarray  # what each row of the design adds by being averaged over
    groups: tuple[np.ndarray, ...]  # the sets of rows that it averages over
    is_at_separation: bool = False  # whether it sets a variable to a level that separates


def averages(fit, errors, quantity):
    """Each row of an `effects` or a `predictions`."""
    points, at_means = _points(quantity.get("at", {}))
    groups = _groups(fit.design, quantity.get("by"))
    for term, measure in _measures(fit, quantity):
        grid = {}
        for (at, values), (by, rows) in itertools.product(points.items(), groups.items()):
            grid[at, by] = measure(values, rows, at_means)
        if "compare" in quantity:
            grid = _compared(grid, list(points), list(groups), quantity["compare"])
        for (at, by), average in grid.items():
            yield [term, at, by], _number(fit, errors, quantity, average)


def _points(at):
    """The values to set, by their name in the results; and whether the rest are at their means."""
    if at == "means":
        return {"means": {}}, True
    lists = {name: values for name, values in at.items() if name != "others"}
    points = {}
    for values in itertools.product(*lists.values()):
        point = dict(zip(lists, values, strict=True))
        named = point | ({"others": "means"} if "others" in at else {})
        points[";".join(f"{name}={value}" for name, value in named.items())] = point
    return points, "others" in at


def _groups(design, by):
    if not by:
        return {"": np.ones(len(design.data), bool)}
    (name,) = by
    values = design.data[name]
    return {f"{name}={level}": (values == level).to_numpy() for level in sorted({*values.dropna()})}


def _measures(fit, quantity):
    """Each term, with the function that gives its average at a point and in a group."""
    design, scale = fit.design, quantity["scale"]
    if quantity["type"] == "predictions":
        yield "", partial(_prediction, fit, scale)
        return
    of = quantity.get("of") or design.with_own_effect()
    for name in of:
        if isinstance(of, dict):
            yield name, partial(_change, fit, scale, name, *of[name])
        elif name in design.levels:
            base, *others = design.levels[name]
            for level in others:
                yield f"{name}={level}", partial(_change, fit, scale, name, base, level)
        elif ":" in name or design.is_product_of_indicators(name):
            yield name, partial(_product_alone, fit, scale, name)
        elif design.is_indicator(name):
            yield name, partial(_change, fit, scale, name, 0, 1)
        else:
            yield name, partial(_slope, fit, scale, name)


def _prediction(fit, scale, values, rows, at_means):
    design = fit.design
    values = _with_exclusions(design, values)

    def by_row(state):
        return prediction(fit, scale, design.matrix(design.with_values(state, values)))

    return _average(fit, by_row, rows, at_means, [values])


def _change(fit, scale, name, start, end, values, rows, at_means):
    design = fit.design
    held = dict.fromkeys(design.excluded_by(name), 0) | _with_exclusions(design, values)
    ends = [held | {name: start}, held | {name: end}]

    def by_row(state):
        return change(fit, scale, *(design.matrix(design.with_values(state, at)) for at in ends))

    return _average(fit, by_row, rows, at_means, ends)


def _product_alone(fit, scale, name, values, rows, at_means):
    """The change in a product's own column, over the rows where it is 1."""
    design = fit.design
    place = design.names.index(name)

    def by_row(state):
        after = design.matrix(design.with_values(state, values))
        before = after.copy()
        before[:, place] = 0
        return change(fit, scale, before, after)

    is_one = design.matrix(design.observed)[:, place] == 1
    return _average(fit, by_row, rows & is_one, at_means, [values])


def _slope(fit, scale, name, values, rows, at_means):
    design = fit.design
    values = _with_exclusions(design, values)

    def by_row(state):
        state = design.with_values(state, values)

        def matrix(step):
            moved = design.with_values(state, {name: state[name] + step}, hold_steps=True)
            return design.matrix(moved)

        return slope(fit, scale, matrix(0), _derivative(matrix))

    return _average(fit, by_row, rows, at_means, [values])


def _with_exclusions(design, values):
    zeros = [other for name in values if values[name] == 1 for other in design.excluded_by(name)]
    return dict.fromkeys(zeros, 0) | values


def _derivative(function):
    """At zero, by the central difference of fourth order."""
    near = function(STEP) - function(-STEP)
    far = function(2 * STEP) - function(-2 * STEP)
    return (8 * near - far) / (12 * STEP)


def _average(fit, by_row, rows, at_means, settings):
    """`by_row` takes a state, and gives each row's value and gradient."""
    design = fit.design
    shares = design.weights[rows] / design.weights[rows].sum()
    state = {name: column[rows] for name, column in design.observed.items()}
    sampling = np.zeros(len(rows))
    if at_means:
        means = {name: (shares @ column)[None] for name, column in state.items()}
        (value,), (gradient,) = by_row(design.at_means(means))

        def towards_each_row(step):
            moved = {name: means[name] + step * (state[name] - means[name]) for name in state}
            return by_row(design.at_means(moved))[0]

        sampling[rows] = shares * _derivative(towards_each_row)
    else:
        values, gradients = by_row(state)
        value, gradient = shares @ values, shares @ gradients
        sampling[rows] = shares * (values - value)

    is_at_separation = any(_separates(fit, *pair) for at in settings for pair in at.items())
    return Average(value, gradient, sampling, (rows,), is_at_separation)


def _separates(fit, name, value):
    """Whether the rows that have this level are all predicted perfectly."""
    design = fit.design
    if name in design.levels:
        has_level = design.observed[f"{name}={value}"] == 1
    elif design.is_indicator(name):
        has_level = design.observed[name] == value
    else:
        return False
    return has_level.any() and not fit.is_fitted[has_level].any()


def _compared(grid, points, groups, compare):
    """Each point against the first or, with one point, each group against the first."""
    compared = {}
    for (at, by), average in grid.items():
        first = (points[0], by) if len(points) > 1 else (at, groups[0])
        if first == (at, by):
            continue
        base = grid[first]
        if compare == "difference":
            value, own, other = average.value - base.value, 1, -1
        else:
            value = average.value / base.value
            own, other = 1 / base.value, -value / base.value
        compared[at, by] = replace(
            average,
            value=value,
            gradient=own * average.gradient + other * base.gradient,
            sampling=own * average.sampling + other * base.sampling,
            groups=average.groups + base.groups,
            is_at_separation=average.is_at_separation or base.is_at_separation,
        )
    return compared


def _number(fit, errors, quantity, average):
    if not np.isfinite(average.value):
        return Number()
    if average.is_at_separation:
        return Number(average.value)

    se = errors.of_average(average, quantity.get("population"))
    is_prediction = quantity["type"] == "predictions"
    compare = quantity.get("compare")
    if compare == "ratio":
        if is_prediction and quantity["scale"] != "index" and average.value > 0:
            return tested_in_logs(average.value, se, errors.df)
        return tested(average.value, se, errors.df, null=1)
    is_probability = is_prediction and not compare and quantity["scale"] == "probability"
    if is_probability and not fit.family.is_linear:
        return tested_as_probability(average.value, se, errors.df)
    return tested(average.value, se, errors.df)
