"""The averages of a logit or probit whose absorbed effects bias them, as in fixed-effects.md."""

import numpy as np

from differential.brute.algebra import dummies, span
from differential.brute.families import Probit

MOST_BIAS_IN_ERRORS = 1
MOST_SHOWN_BIAS = 0.25


class ShortPanel:
    """The measures of the rule."""

    def __init__(self, fit):
        self.fit = fit
        design = fit.design
        weights = fit.weights
        self.design_effect = weights @ weights / weights.sum()
        self.lost = 1 - weights.sum() / design.weights.sum()
        effects = [dummies(codes[fit.is_fitted]) for codes in design.absorbed]
        self.groups = max(
            zip(design.absorbed, effects, strict=True), key=lambda pair: len(set(pair[0]))
        )[1]

        index = fit.matrix @ fit.parameters
        basis = span(np.sqrt(fit.curvatures)[:, None] * np.hstack(effects))
        scaled = np.sqrt(fit.curvatures) * index
        within = (scaled - basis @ (basis.T @ scaled)) / np.sqrt(fit.curvatures)
        information = fit.curvatures * within**2
        slopes = np.count_nonzero(fit.names)
        self.z = np.sqrt(max(information.sum() / self.design_effect - slopes, 0))

        total = max(information.sum(), self.design_effect)
        skew = -index if isinstance(fit.family, Probit) else 1 - 2 * fit.family.probability(index)
        self.correction = self.imbalance = 0
        for effect in effects:
            variances = (fit.curvatures * weights) @ effect / (fit.curvatures @ effect) ** 2
            self.correction -= (fit.curvatures * skew * within) @ effect @ variances / (2 * total)
            one_over_length = effect @ (weights**2 @ effect / (weights @ effect) ** 2)
            deviations = one_over_length - np.average(one_over_length, weights=weights)
            self.imbalance += abs(information @ deviations / total)

    def withholds(self, scale, moved, is_slope, at_means):
        """`estimate`, `error` or nothing, for an average that moves these variables."""
        if scale == "index":
            return ""
        if at_means or scale != "probability":
            bias = abs(self.correction)
        elif not moved:
            return ""
        else:
            bias = (0.3 if is_slope else 0.6) * self.correction**2 + 5 * self.imbalance
            bias += 0.1 * self.lost * max(map(self._squared_reach, moved))
        if bias * self.z <= MOST_BIAS_IN_ERRORS:
            return ""
        return "estimate" if bias > MOST_SHOWN_BIAS else "error"

    def _squared_reach(self, name):
        fit, design = self.fit, self.fit.design
        errors = np.sqrt(np.diag(np.linalg.inv(fit.information)) * self.design_effect)
        log_odds = 4 / np.sqrt(2 * np.pi) if isinstance(fit.family, Probit) else 1
        sizes = fit.weights @ self.groups
        farthest = 0
        for place, column in enumerate(fit.names):
            values = fit.matrix[:, place] * design.units[fit.kept[place]]
            if design.moves(name, column) and np.isin(values, [0, 1]).all():
                ones = (fit.weights * values) @ self.groups
                reach = (
                    log_odds * fit.parameters[place] * np.abs(sizes - 2 * ones).sum() / sizes.sum()
                )
                farthest = max(farthest, reach**2 * abs(fit.parameters[place]) / errors[place])
        return farthest / max(self.z, 1)
