"""Average predictions along one variable, beside the data's own means."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from regbook.arrays import Floats
from regbook.data.dataset import Dataset
from regbook.design.parts import bind_term
from regbook.errors import did_you_mean, located, refusal
from regbook.expressions.tree import names
from regbook.inference.uncertainty import Uncertain
from regbook.model.fit import Fit
from regbook.quantities.groups import groups_of
from regbook.quantities.margins import margins
from regbook.quantities.observed import Tally
from regbook.quantities.predictions import LEVEL
from regbook.quantities.request import THIS_COLUMN, Measured, Output, Request
from regbook.quantities.scales import Scale, choose_scale
from regbook.quantities.settings import is_regressor, require_unlinked
from regbook.quantities.vocabulary import models_of
from regbook.results.records import Curve, Estimate
from regbook.spec.display import FigureEntry
from regbook.spec.schema import At, Predictions
from regbook.spec.study import Spec

POINTS = 41
BINS = 20
MOST_CURVES = 24
TAIL = 0.005


def check(spec: Spec, name: str, figure: FigureEntry, dataset: Dataset) -> None:
    with located(spec.place("figures", name, "of")):
        (variable,) = figure.of
        terms = (term for model in models_of(spec, figure) for term in model.all_terms)
        present = {
            each for term in terms for part in bind_term(term, dataset) for each in names(part.node)
        }
        if variable not in present:
            cause = f"'{variable}' is not a regressor of any model that figure '{name}' applies to."
            raise refusal(cause, did_you_mean(variable, sorted(present)))
        if dataset[variable].kind == "categorical":
            raise refusal(
                f"'{variable}' is categorical, so it has no axis.",
                "Use it in `by`, or in `predictions`.",
            )
    with located(spec.place("figures", name, "by")):
        if figure.by == variable:
            raise refusal(
                "`by` names the variable along the curve.", "Name another, or remove `by`."
            )
        if figure.by and len(dataset[figure.by].observed) > MOST_CURVES:
            raise refusal(
                f"'{figure.by}' has more than {MOST_CURVES} values.",
                "Derive a variable with a few bands.",
            )


def answer(request: Request, figure: FigureEntry) -> Measured | None:
    fit, (name,), by = request.fit, figure.of, (figure.by,) if figure.by else ()
    require_unlinked(fit, name)
    scale = choose_scale(figure.scale, request)
    if scale is None or not is_regressor(fit, name):
        return None
    variable = fit.design.sample.variable(name)
    grid = {variable.spell(value): value for value in _grid(fit, name).tolist()}
    asked = Predictions.model_construct(at=At.model_construct(values={name: tuple(grid)}), by=by)
    has_latent = scale.name == "mean" and request.estimator.traits.at_limits == "censored"
    lines = margins(request, asked, [scale, Scale("index")] if has_latent else [scale], [LEVEL])

    def conclude(found: Uncertain) -> Output:
        drawn = lines.conclude(found)
        assert isinstance(drawn, Output)
        x = tuple(map(variable.code, grid))
        binned = _binned(request, name, by, scale.name, (min(grid.values()), max(grid.values())))
        return Output(
            curves=(*_lines(request.name, x, drawn.estimates, scale.name), *binned),
            notes=drawn.notes,
        )

    return Measured(lines.measure, conclude)


def _grid(fit: Fit, name: str) -> Floats:
    """Even steps over the variable's range, short of outliers so far off that they would squash the rest."""
    variable, values = fit.design.sample.variable(name), fit.whole.sample.values(name)
    if variable.kind == "indicator" or any(
        name in index.regressors.specification.factors for index in fit.equations
    ):
        return np.sort(fit.design.sample.levels(name)[0])
    low, high = np.nanquantile(values, [TAIL, 1 - TAIL])
    reach = (high - low) / 2 or np.inf
    inside = values[(values >= low - reach) & (values <= high + reach)]
    grid = np.linspace(inside.min(), inside.max(), POINTS)
    return np.unique(np.round(grid) if variable.period else grid)


def _lines(
    source: str, x: tuple[float, ...], rows: Sequence[Estimate], scale: str
) -> Iterator[Curve]:
    for (drawn, by), run in groupby(rows, lambda row: (row.subject.scale, row.subject.by)):
        y, low, high = zip(*((row.estimate, row.low, row.high) for row in run), strict=True)
        yield Curve(
            THIS_COLUMN,
            source,
            "prediction" if drawn == scale else "latent",
            x,
            y,
            low,
            high,
            (),
            scale,
            by,
        )


def _binned(
    request: Request, name: str, by: Sequence[str], scale: str, ends: tuple[float, float]
) -> Iterator[Curve]:
    design = request.fit.whole
    x, y = (
        design.sample.values(name),
        design.response.observed("probability" if scale == "odds" else scale),
    )
    if y is None:
        return
    for group in groups_of(design.sample, by):
        weights = design.weights_within(group.rows) * design.n / design.total_weight
        if len(
            rows := np.flatnonzero((weights > 0) & (x >= ends[0]) & (x <= ends[1]) & ~np.isnan(y))
        ):
            tally = Tally.of(x[rows], y[rows], weights[rows])
            bins = tally if len(tally.x) <= BINS else tally.in_quantiles(BINS)
            means = bins.sums / (bins.weights - bins.sums if scale == "odds" else bins.weights)
            points = (
                tuple(bins.x.tolist()),
                tuple(mean if np.isfinite(mean) else None for mean in means.tolist()),
            )
            curve = Curve(
                THIS_COLUMN, request.name, "binned", *points, counts=tuple(bins.weights.tolist())
            )
            yield replace(curve, scale=scale, by=group.by)
