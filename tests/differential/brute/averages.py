"""One effect or prediction: set the variables, rebuild the matrix, predict, and average."""

from dataclasses import dataclass

import numpy as np

from differential.brute import predict
from differential.brute.fit import Fit

STEP = 4e-3  # large, since what it differentiates may itself be a numerical slope


@dataclass(frozen=True)
class Average:
    value: float
    gradient: np.ndarray  # in the parameters
    sampling: np.ndarray  # what each row of the design adds by being averaged over
    groups: tuple[np.ndarray, ...]  # the sets of rows that it averages over
    moved: frozenset[str]  # the variables that it sets, or whose effect it is
    is_at_separation: bool  # whether the values set take it to a limit
    is_positive: bool  # of a comparison, whether both sides are


@dataclass(frozen=True)
class Point:
    """Where averages are taken: a scale, the values set, and some rows or their means."""

    fit: Fit
    scale: str
    values: dict
    rows: np.ndarray
    at_means: bool

    def prediction(self):
        at = self._with_exclusions()

        def by_row(state):
            return predict.prediction(self.fit, self.scale, self._matrix(state, at))

        sets_separating = any(self._is_separating(name) for name in self.values)
        effects_are_finite = self.fit.design.dummies[self.fit.is_fitted].any(axis=0).all()
        keeps_limit = sets_separating and effects_are_finite
        return self._average(by_row, [at], keeps_limit_at_means=keeps_limit)

    def change(self, name, start, end):
        held = dict.fromkeys(self.fit.design.excluded_by(name), 0) | self._with_exclusions()
        ends = [held | {name: start}, held | {name: end}]

        def by_row(state):
            before, after = (self._matrix(state, at) for at in ends)
            return predict.change(self.fit, self.scale, before, after)

        return self._average(by_row, ends)

    def slope(self, name):
        design, at = self.fit.design, self._with_exclusions()

        def by_row(state):
            state = design.with_values(state, at)

            def matrix(step):
                moved = design.with_values(state, {name: state[name] + step}, hold_steps=True)
                return design.matrix(moved)

            return predict.slope(self.fit, self.scale, matrix(0), _derivative(matrix))

        return self._average(by_row, [at], also_moved=name)

    def product_alone(self, name):
        """The change in a product's own column, over the rows where it is 1."""
        design = self.fit.design
        place = design.names.index(name)

        def by_row(state):
            after = self._matrix(state, self.values)
            before = after.copy()
            before[:, place] = 0
            return predict.change(self.fit, self.scale, before, after)

        is_one = design.matrix(design.observed)[:, place] == 1
        among = Point(self.fit, self.scale, self.values, self.rows & is_one, self.at_means)
        return among._average(by_row, [self.values], also_moved=name)

    def _matrix(self, state, values):
        design = self.fit.design
        return design.matrix(design.with_values(state, values))

    def _with_exclusions(self):
        ones = [name for name, value in self.values.items() if value == 1]
        zeros = [other for name in ones for other in self.fit.design.excluded_by(name)]
        return dict.fromkeys(zeros, 0) | self.values

    def _average(self, by_row, settings, also_moved="", keeps_limit_at_means=False):
        """`by_row` takes a state, and gives each row's value and gradient."""
        design = self.fit.design
        shares = design.weights[self.rows] / design.weights[self.rows].sum()
        state = {name: column[self.rows] for name, column in design.observed.items()}
        sampling = np.zeros(len(self.rows))
        if self.at_means:
            state, deviations = self._at_means(by_row, state, shares)
            (value,), (gradient,) = by_row(state)
        else:
            values, gradients = by_row(state)
            value, gradient = shares @ values, shares @ gradients
            deviations = values - value
        sampling[self.rows] = shares * deviations

        before = self.fit.directions.sides(design.matrix(state))
        after = np.array([self.fit.directions.sides(self._matrix(state, at)) for at in settings])
        is_flat = not predict.is_linear(self.fit, self.scale) and (np.abs(after) == 1).all(axis=1)
        is_undecided = np.isnan(after).any() and not self.fit.is_fitted.all()
        is_lost_at_means = self.at_means and np.all(is_flat) and not keeps_limit_at_means
        if is_undecided or is_lost_at_means or not all(map(self._can_be_set, settings)):
            value = np.nan

        is_sent = np.nan_to_num(after[:, before == 0]).any()
        is_at_separation = is_sent or np.any(is_flat)
        moved = frozenset({also_moved, *settings[0]} - {""})
        return Average(value, gradient, sampling, (self.rows,), moved, is_at_separation, value > 0)

    def _at_means(self, by_row, state, shares):
        """The one row at the means, and how the number changes as they move towards each row."""
        design = self.fit.design
        means = {name: (shares @ column)[None] for name, column in state.items()}

        def towards_each_row(step):
            moved = {name: means[name] + step * (state[name] - means[name]) for name in state}
            return by_row(design.at_means(moved))[0]

        return design.at_means(means), _derivative(towards_each_row)

    def _can_be_set(self, values):
        """An absorbed variable cannot, nor can two indicators that exclude each other both be 1."""
        design = self.fit.design
        absorbed = {name for effect in design.model.get("absorb", []) for name in effect.split(":")}
        ones = [name for name, value in values.items() if value == 1]
        excluded = {other for name in ones for other in design.excluded_by(name)}
        return absorbed.isdisjoint(values) and excluded.isdisjoint(ones)

    def _is_separating(self, name):
        """Whether a separating direction changes one of a variable's coefficients."""
        fit = self.fit
        columns = [fit.design.moves(name, column) for column in fit.design.names]
        return np.abs(fit.directions.free[columns]).max(initial=0) > 1e-7


def _derivative(function):
    """At zero, by the central difference of fourth order."""
    near = function(STEP) - function(-STEP)
    far = function(2 * STEP) - function(-2 * STEP)
    return (8 * near - far) / (12 * STEP)
