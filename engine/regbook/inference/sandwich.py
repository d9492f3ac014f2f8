"""The covariance of a fit's parameters, by Stata's conventions. Nothing here depends on the estimator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from regbook.arrays import Floats, Ints
from regbook.design.blocks import in_order, total
from regbook.errors import NoEstimateError
from regbook.model.fit import Fit
from regbook.model.jet import per_row
from regbook.model.newton import solve_symmetric
from regbook.results.records import ErrorRule, Note


@dataclass(frozen=True)
class Variance:
    matrix: Floats  # of theta
    notes: tuple[Note, ...] = ()
    noise: Floats | None = (
        None  # a variance below J noise J' is rounding, as when each cluster's scores sum to zero
    )

    def covariance(self, jacobian: Floats) -> Floats:
        """J V J', the delta method."""
        return jacobian @ self.matrix @ jacobian.T

    def variances(self, jacobian: Floats) -> Floats:
        found = np.einsum("qp,qp->q", jacobian @ self.matrix, jacobian)
        return (
            found
            if self.noise is None
            else found * (found > np.einsum("qp,qp->q", jacobian @ self.noise, jacobian))
        )


def cluster_names(fit: Fit) -> tuple[str, ...]:
    se = fit.design.model.se
    return se.cluster or ((fit.unit,) if fit.unit and se.kind != "classical" else ())


def error_rule(fit: Fit) -> ErrorRule:
    model = fit.design.model
    clusters = {name: fit.design.count_groups(name) for name in cluster_names(fit)}
    if model.se.kind == "bootstrap":
        return ErrorRule("bootstrap", clusters, replicates=model.se.bootstrap, seed=model.se.seed)
    df = min(clusters.values()) - 1 if clusters and fit.rule.df_from_clusters else fit.rule.df
    return ErrorRule("cluster" if clusters else model.se.kind, clusters, model.information, df)


def variance(fit: Fit) -> Variance:
    bread = solve_symmetric(fit.information, np.eye(len(fit.parameters)))
    if fit.design.model.se.kind == "classical":
        return Variance(fit.dispersion * bread)
    filling = (
        meat(fit, lambda rows: fit.indices[0].regressors.matrix[rows].quadratic(bread))
        + fit.added_meat()
    )
    matrix = bread @ filling @ bread
    found = clipped(matrix, fit) if len(cluster_names(fit)) > 1 else Variance(matrix)
    return replace(found, noise=noise_share(fit) * bread)


def noise_share(fit: Fit) -> float:
    """A variance below this share of the bread is rounding."""
    return 1e-13 * min(1, fit.design.total_weight / fit.design.n) * fit.dispersion


def meat(fit: Fit, leverage: Callable[[slice], Floats]) -> Floats:
    """The scores' covariance, with its small-sample factor. `leverage` gives z_i' B z_i, for hc2 and hc3."""
    kind, clusters, n = fit.design.model.se.kind, cluster_names(fit), fit.design.n
    if not clusters:
        factor = n / (n - fit.rule.lost) if kind == "robust" else 1.0
        return factor * _row_meat(fit, leverage, {"hc2": 1, "hc3": 2}.get(kind, 0))
    count = min(fit.design.count_groups(name) for name in clusters)
    if count < 2:
        raise NoEstimateError("The rows fitted lie in one cluster.")
    return count / (count - 1) * (n - 1) / (n - fit.rule.lost) * _cluster_meat(fit, clusters)


def _row_meat(fit: Fit, leverage: Callable[[slice], Floats], leverage_power: int) -> Floats:
    """sum_i s_i s_i' / (1 - h_i)^power. A frequency weight repeats the row, and any other scales its score."""
    design = fit.design

    def block_meat(rows: slice) -> list[Floats]:
        blocks = [index.regressors.matrix[rows] for index in fit.indices]
        ones = np.ones(blocks[0].rows)
        weights = ones if design.weights is None else design.weights[rows]
        scale = ones if design.frequency_weighted else weights
        counts = weights * scale
        if leverage_power:
            counts = counts / _unexplained(scale * leverage(rows)) ** leverage_power
        pairs = list(zip(blocks, fit.scores(rows), strict=True))
        return [
            np.block(
                [
                    [z.gram(counts * (u * v), None if y is z and v is u else y) for y, v in pairs]
                    for z, u in pairs
                ]
            )
        ]

    return total(block_meat, fit.design.regressors.matrix.blocks)[0]


def _unexplained(leverage: Floats) -> Floats:
    """1 - h_i. A row that is fitted exactly has a zero residual, and adds nothing."""
    left = 1 - leverage
    return np.where(left > 1e-10, left, np.inf)


def all_scores(fit: Fit) -> Floats:
    """u, (indices, n)."""
    design = fit.design
    scores = np.empty((len(fit.indices), design.rows))

    def fill(rows: slice) -> None:
        scores[:, rows] = [per_row(u, rows.stop - rows.start) for u in fit.scores(rows)]

    in_order(fill, design.regressors.matrix.blocks)
    return scores


def _cluster_meat(fit: Fit, clusters: Sequence[str]) -> Floats:
    """sum_g S_g S_g' with S_g the cluster's summed scores; for two variables, M1 + M2 - M12."""
    design = fit.design
    scores = design.weighted(all_scores(fit))

    def of(*names: str) -> Floats:
        sums = _summed_scores(fit, scores, *design.sample.groups(*names))
        frequencies = design.group_frequencies(*names)
        return (sums if frequencies is None else sums / frequencies) @ sums.T

    return (
        of(*clusters) if len(clusters) == 1 else of(clusters[0]) + of(clusters[1]) - of(*clusters)
    )


def _summed_scores(fit: Fit, scores: Floats, groups: Ints, count: int) -> Floats:
    """(p, G)."""
    return np.vstack(
        [
            i.regressors.matrix.group_sums(u, groups, count)
            for i, u in zip(fit.indices, scores, strict=True)
        ]
    )


def clipped(matrix: Floats, fit: Fit) -> Variance:
    """Set negative eigenvalues of the coefficients' covariance to zero (Cameron, Gelbach and Miller 2011)."""
    scale = np.sqrt(np.abs(matrix.diagonal())) + 1e-100
    if np.linalg.eigvalsh(matrix / np.outer(scale, scale)).min() > -1e-10:
        return Variance(matrix)
    transform = np.zeros_like(matrix)
    for index, span in zip(fit.indices, fit.spans, strict=True):
        transform[span, span] = index.regressors.transform[index.regressors.kept]
    values, vectors = _graded_eigh(transform @ matrix @ transform.T)
    negative = np.linalg.solve(transform, vectors[:, values < 0])
    note = Note(
        "The two-way clustered covariance had negative eigenvalues, which were set to zero."
    )
    return Variance(matrix - (negative * values[values < 0]) @ negative.T, (note,))


def _graded_eigh(matrix: Floats) -> tuple[Floats, Floats]:
    """The variance of a coefficient on dollars squared may be 1e-30 of the intercept's. QR iteration keeps its digits
    if the largest variances come first; NumPy's divide and conquer does not."""
    from scipy.linalg import eigh

    order = np.argsort(-np.abs(matrix.diagonal()), kind="stable")
    values, vectors = eigh(matrix[np.ix_(order, order)], driver="ev")
    return values, vectors[np.argsort(order)]
