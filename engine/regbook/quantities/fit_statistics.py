"""The built-in quantity `fit`."""

from itertools import accumulate, pairwise

import numpy as np

from regbook.inference.estimates import Estimates
from regbook.inference.sandwich import cluster_names
from regbook.inference.uncertainty import Uncertain
from regbook.model.fit import Fit, Statistic
from regbook.quantities.coefficients import slopes
from regbook.quantities.request import Measured, Output, Request
from regbook.results.records import Subject


def answer(request: Request) -> Measured:
    tested = {name: len(values) for name, (values, _) in request.fit.restrictions().items()}

    def measure(fit: Fit) -> Estimates:
        """The slopes, then the restrictions that the estimator itself wants tested."""
        parts, restrictions = [slopes(fit)], fit.restrictions() if tested else {}
        for name, count in tested.items():
            values, jacobian = restrictions.get(
                name, (np.full(count, np.nan), np.zeros((count, len(fit.parameters))))
            )
            padded = np.pad(jacobian, ((0, 0), (0, fit.jacobian_width - len(fit.parameters))))
            parts.append(Estimates.of([Subject(name)] * count, values, padded))
        return Estimates.stack(parts)

    def conclude(found: Uncertain) -> Output:
        statistics = {**_of_sample(request.fit), **request.fit.statistics()}
        ends = list(
            accumulate(tested.values(), initial=len(found.variances) - sum(tested.values()))
        )
        for name, (start, stop) in zip(tested, pairwise(ends), strict=True):
            statistics |= {name: own[0]} if (own := found.wald(range(start, stop))) else {}
        if joint := found.wald(range(ends[0])):
            statistics |= {"wald_chi2": joint[0]} | ({} if found.df is None else {"f": joint[1]})
        rows = (
            request.row(term, each.value, each.df, each.p)
            if isinstance(each, Statistic)
            else request.row(term, each)
            for term, each in statistics.items()
        )
        return Output(tuple(row for row in rows if np.isfinite(row.estimate or 0)))

    return Measured(measure, conclude)


def _of_sample(fit: Fit) -> dict[str, float | Statistic]:
    design = fit.design
    observed = design.response.selected
    y = design.response.y
    mean = (
        design.mean(y)
        if observed is None
        else design.mean(np.nan_to_num(y)) / design.mean(observed)
    )
    statistics: dict[str, float | Statistic] = {"n": design.n, "outcome_mean": mean}
    if clusters := cluster_names(fit):
        statistics["clusters"] = min(design.count_groups(name) for name in clusters)
    return statistics
