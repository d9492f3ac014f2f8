"""The rows of an `effects` or a `predictions`: terms, points, groups, comparisons and tests."""

import itertools
from dataclasses import replace
from operator import methodcaller

import numpy as np

from differential.brute.algebra import independent_columns
from differential.brute.averages import Point
from differential.brute.numbers import LOG_ODDS, LOGS, Number, tested, tested_in_logs, tested_within
from differential.brute.short_panels import ShortPanel

ROUNDING = 1e-9


class Refusal(Exception):
    """The spec is at fault. The message is a part of what regbook should say."""


def margins(fit, errors, quantity):
    """Each row's term, point and group, with its number."""
    points, at_means = _points(fit.design, quantity.get("at", {}))
    groups = _groups(fit.design, quantity.get("by"))
    for term, method, *arguments in _terms(fit.design, quantity):
        grid = {}
        for (at, values), (by, rows) in itertools.product(points.items(), groups.items()):
            point = Point(fit, quantity["scale"], values, rows, at_means)
            grid[at, by] = methodcaller(method, *arguments)(point)
        if "compare" in quantity:
            grid = _compared(fit, grid, list(points), list(groups), quantity["compare"])

        withheld = ""
        if fit.design.absorbed and not (fit.family.is_linear or fit.family.is_count):
            is_slope = method == "slope" and not values
            moved = [*values, *arguments[:1]]
            withheld = ShortPanel(fit).withholds(quantity["scale"], moved, is_slope, at_means)
        for (at, by), average in grid.items():
            number = _number(fit, errors, quantity, average)
            if withheld != "estimate":
                yield [term, at, by], Number(number.estimate) if withheld else number


def _points(design, at):
    """The values to set, by their name in the results; and whether the rest are at their means."""
    if at == "means":
        return {"means": {}}, True
    lists = {name: values for name, values in at.items() if name != "others"}
    for name, values in lists.items():
        if name in design.levels or design.is_indicator(name):
            for value in set(values) - set(design.data[name]):
                raise Refusal(f"{name} is never {value}")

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


def _terms(design, quantity):
    """Each term, with the method of `Point` that gives it and that method's arguments."""
    if quantity["type"] == "predictions":
        yield "", "prediction"
        return
    of = quantity.get("of") or design.with_own_effect()
    estimable = [
        design.names[place] for place in independent_columns(design.matrix(design.observed))
    ]
    for name in of:
        if not any(design.moves(name, column) for column in estimable):
            continue
        if isinstance(of, dict):
            yield name, "change", name, *of[name]
        elif name in design.levels:
            base, *others = design.levels[name]
            for level in others:
                yield f"{name}={level}", "change", name, base, level
        elif ":" in name or design.is_product_of_indicators(name):
            yield name, "product_alone", name
        elif design.is_indicator(name):
            yield name, "change", name, 0, 1
        else:
            yield name, "slope", name


def _compared(fit, grid, points, groups, compare):
    """Each point against the first or, with one point, each group against the first."""
    compared = {}
    for (at, by), average in grid.items():
        first = (points[0], by) if len(points) > 1 else (at, groups[0])
        if first == (at, by):
            continue
        base = grid[first]
        if compare == "difference":
            value, own, other = average.value - base.value, 1, -1
        elif _is_determined(fit, average) and _is_determined(fit, base) and base.value:
            value = average.value / base.value
            own, other = 1 / base.value, -value / base.value
        else:
            continue
        compared[at, by] = replace(
            average,
            value=value,
            gradient=own * average.gradient + other * base.gradient,
            sampling=own * average.sampling + other * base.sampling,
            groups=average.groups + base.groups,
            is_at_separation=average.is_at_separation or base.is_at_separation,
            is_positive=average.is_positive and base.is_positive,
        )
    return compared


def _is_determined(fit, average):
    along_open_directions = average.gradient[len(fit.parameters) :]
    return np.isfinite(average.value) and np.abs(along_open_directions).max(initial=0) < ROUNDING


def _number(fit, errors, quantity, average):
    if not _is_determined(fit, average):
        return Number()
    is_fixed_by_form = np.abs(average.gradient).max() < ROUNDING
    if average.is_at_separation or is_fixed_by_form:
        return Number(average.value)

    estimate = average.value, *errors.of_average(average, quantity.get("population"))
    is_prediction = quantity["type"] == "predictions"
    compare, scale = quantity.get("compare"), quantity["scale"]
    if compare == "ratio":
        may_be_negative = scale == "index" or (scale.endswith("mean") and fit.y.min() < 0)
        if is_prediction and average.is_positive and not may_be_negative:
            return tested_in_logs(*estimate)
        return tested(*estimate, null=1)
    bounded = {"probability": LOG_ODDS, "odds": LOGS}.get(scale)
    if bounded and is_prediction and not compare and not fit.family.is_linear:
        return tested_within(bounded, *estimate)
    return tested(*estimate)
