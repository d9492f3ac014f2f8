"""Variances under each rule, and the estimates that get none."""

import numpy as np
from scipy.linalg import sqrtm

from differential.brute.algebra import dummies, null_space, span
from differential.brute.sample import cluster_names, group_codes

FEWEST_CLUSTERS = 4
SMALL_GROUP = 12
MOST_FROM_ONE_CLUSTER = 0.25
NEGLIGIBLE = 1e-7
TINY = NEGLIGIBLE**2  # for variances


def _root(variance, classical):
    """No error where the variance is negative, or zero but for rounding."""
    return np.sqrt(variance) if variance > 1e-12 * classical else np.nan


class Errors:
    """The covariance of a fit's parameters, absorbed effects included, and what follows from it."""

    def __init__(self, fit):
        self.fit = fit
        design = fit.design
        self.rule = design.model["se"]
        self.clusters = [group_codes(design.data, name) for name in cluster_names(design.model)]
        self.cluster_count = self.count_clusters(fit.is_fitted)
        self.bread = np.linalg.inv(fit.information)
        # What each row of the design adds to the parameters; nothing, if it is separated.
        self.influence = np.zeros((len(fit.y), len(fit.parameters)))
        self.influence[fit.is_fitted] = fit.scores @ self.bread
        if self.rule in ("hc2", "hc3"):
            leverage = fit.weights * np.sum(fit.matrix @ self.bread * fit.matrix, axis=1)
            # A row with a leverage of 1 has no residual, and what it identifies has no error.
            room = np.where(leverage > 1 - NEGLIGIBLE, 1, 1 - leverage)
            self.influence /= room[:, None] ** (0.5 if self.rule == "hc2" else 1)

        plain = self._classical() if self.rule == "classical" else self._spread(self.influence)
        self.clipping = self._clipping(plain)
        self.covariance = plain + self.clipping
        self.nested = self._nested_directions()
        self.lone_by_cluster = self._lone_directions()
        self.lone = span(np.hstack([self.nested[:, :0], *self.lone_by_cluster]))

    @property
    def df(self):
        """Of t; NaN for z."""
        rows, columns = self.fit.matrix.shape
        if self.fit.family.has_sigma and not self.fit.family.is_count:
            return rows - (columns - 1)
        if not self.fit.family.is_linear:
            return np.nan
        return self.cluster_count - 1 if self.clusters else rows - columns

    def count_clusters(self, rows):
        return min((len(set(codes[rows])) for codes in self.clusters), default=np.inf)

    def can_test(self, place):
        """Whether a parameter has an error: it must survive the loss of any one cluster."""
        needs_one_cluster = np.abs(self.lone[place]).max(initial=0) > NEGLIGIBLE
        return self.cluster_count >= FEWEST_CLUSTERS and not needs_one_cluster

    def of_parameter(self, place):
        if not self.can_test(place):
            return np.nan
        return _root(self.covariance[place, place], self.bread[place, place])

    def of_average(self, average, population):
        """An average's error and degrees of freedom. `population` is the key's value or None."""
        gradient = average.gradient[: len(self.bread)]
        classical = gradient @ self.bread @ gradient
        depends_on_nested = self._classical_variance_along(gradient, self.nested) > TINY * classical
        counts_rows = depends_on_nested if population is None else population

        missed = self._classical_variance_along(gradient, self._missed(average.moved, counts_rows))
        in_group = min(map(self.count_clusters, average.groups))
        is_narrow = depends_on_nested and in_group < FEWEST_CLUSTERS
        if self.cluster_count < FEWEST_CLUSTERS or (counts_rows and is_narrow):
            return np.nan, self.df
        if missed > MOST_FROM_ONE_CLUSTER * classical:
            return np.nan, self.df

        if self.rule == "classical" and not counts_rows:
            return _root(gradient @ self.covariance @ gradient, classical), self.df
        # Summed by row first, so that a variance of zero is not lost in rounding.
        influence = self.influence @ gradient + (average.sampling if counts_rows else 0)
        variance = self._spread(influence[:, None]).item() + gradient @ self.clipping @ gradient
        is_among_many = counts_rows and self.cluster_count >= 30
        is_small = is_among_many and depends_on_nested and in_group < SMALL_GROUP
        return _root(variance, classical), in_group - 1 if is_small else self.df

    def _missed(self, moved, counts_rows):
        """The lone directions whose variance an average's error does not see.

        `population` sees those that no variable spreads by being moved. Without it, a spec takes
        those as given that are nested effects.
        """
        design = self.fit.design
        is_moved = [any(design.moves(name, column) for name in moved) for column in self.fit.names]
        missed = []
        for lone in self.lone_by_cluster:
            beyond_nested = lone - self.nested @ (self.nested.T @ lone)
            spread = lone[is_moved]
            seen = lone @ null_space(spread if counts_rows else np.vstack([spread, beyond_nested]))
            missed.append(lone @ null_space(seen.T @ self.fit.information @ lone))
        return span(np.hstack([self.lone[:, :0], *missed]))

    def _classical(self):
        fit = self.fit
        if not fit.family.is_linear:
            return self.bread
        rows, columns = fit.matrix.shape
        residuals = fit.y - fit.matrix @ fit.parameters
        return self.bread * (fit.weights @ residuals**2) / (rows - columns)

    def _spread(self, influence):
        """The model's rule, applied to what each row adds to some estimates."""
        rows = len(self.fit.matrix)
        is_linear = self.fit.family.is_linear
        if self.rule in ("hc2", "hc3"):
            return influence.T @ influence
        if not self.clusters:
            lost = self._count_parameters() if is_linear else 1
            return influence.T @ influence * rows / (rows - lost)

        def by_cluster(codes):
            sums = dummies(codes).T @ influence
            return sums.T @ sums

        spread = sum(map(by_cluster, self.clusters))
        if len(self.clusters) == 2:
            first, second = self.clusters
            spread = spread - by_cluster(first * (second.max() + 1) + second)
        if is_linear:
            spread = spread * (rows - 1) / (rows - self._count_parameters())
        return spread * self.cluster_count / max(self.cluster_count - 1, 1)

    def _count_parameters(self):
        """K, as reghdfe has it: an absorbed effect that is nested in a cluster does not count."""
        absorbed = self.fit.design.absorbed
        if not absorbed:
            return len(self.fit.kept)
        counted = [dummies(codes) for codes in absorbed if not self._is_nested(codes)]
        levels = span(np.hstack([np.ones((len(self.fit.y), 1)), *counted])).shape[1]
        return levels + sum(name != "" for name in self.fit.names)

    def _clipping(self, covariance):
        """What setting negative eigenvalues to zero adds, in the metric of the information."""
        if len(self.clusters) < 2:
            return np.zeros_like(covariance)
        shown = np.flatnonzero(self.fit.names)
        block = np.ix_(shown, shown)
        root = sqrtm(self.bread[block]).real
        whitening = np.linalg.inv(root)
        values, axes = np.linalg.eigh(whitening @ covariance[block] @ whitening)
        # Absorbed effects follow the slopes as they do in the fit.
        axes = self.bread[:, shown] @ whitening @ axes
        return axes * np.maximum(-values, 0) @ axes.T

    def _is_nested(self, codes):
        return any(
            len({*zip(codes, cluster, strict=True)}) == len({*codes}) for cluster in self.clusters
        )

    def _is_one_cluster(self, column):
        members = [dummies(codes[self.fit.is_fitted]).T for codes in self.clusters]
        return any((column == each).all(axis=1).any() for each in members)

    def _nested_directions(self):
        """The changes of parameters that shift the levels of effects nested in a cluster."""
        fit, design = self.fit, self.fit.design
        effects = design.absorbed + [group_codes(design.data, name) for name in design.levels]
        nested = [dummies(codes)[fit.is_fitted] for codes in effects if self._is_nested(codes)]
        # An indicator of one whole cluster is that cluster's effect too.
        shown = [column for column, name in zip(fit.matrix.T, fit.names, strict=False) if name]
        indicators = [column for column in shown if self._is_one_cluster(column)]
        shifts = np.column_stack([fit.matrix[:, :0], *nested, *indicators])
        return self._with_sigma(span(np.linalg.lstsq(fit.matrix, shifts)[0]))

    def _lone_directions(self):
        """For each cluster, or row, the changes of parameters that it alone would notice."""
        fit = self.fit
        if self.clusters:
            codes = [cluster[fit.is_fitted] for cluster in self.clusters]
            left_out = [cluster == code for cluster in codes for code in set(cluster)]
        elif self.rule == "classical":
            left_out = []
        else:
            # Only a row with a leverage near 1 can matter, which saves time.
            leverage = np.sum(span(fit.matrix) ** 2, axis=1)
            left_out = [np.arange(len(leverage)) == row for row in np.flatnonzero(leverage > 0.9)]
        lost = [null_space(fit.matrix[~rows]) for rows in left_out]
        return [self._with_sigma(directions) for directions in lost if directions.size]

    def _with_sigma(self, directions):
        return np.pad(directions, [(0, int(self.fit.family.has_sigma)), (0, 0)])

    def _classical_variance_along(self, gradient, directions):
        along = gradient @ directions
        return along @ np.linalg.solve(directions.T @ self.fit.information @ directions, along)
