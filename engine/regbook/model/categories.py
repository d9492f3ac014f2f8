"""What the models of an outcome with categories share."""

from collections.abc import Iterator, Sequence

import numpy as np

from regbook.arrays import Floats
from regbook.design.design import Design
from regbook.design.response import Categories
from regbook.errors import NoEstimateError
from regbook.model.fit import Prediction, Statistics
from regbook.model.jet import RowFunction, odds_of
from regbook.model.likelihood import likelihood_statistics
from regbook.spec.study import Model

MOST_CATEGORIES = 100


def levels_of(design: Design) -> tuple[str, ...]:
    """The codes of the outcome's categories, in their order."""
    assert isinstance(design.response, Categories)
    return design.response.levels


def shares(design: Design) -> Floats:
    """Each category's share of the rows. Separation or a resample may have left one without any."""
    levels = levels_of(design)
    totals = np.bincount(design.response.y.astype(np.intp), design.weights, len(levels))
    if not totals.all():
        raise NoEstimateError(
            f"The category {levels[int(totals.argmin())]} is predicted perfectly wherever it "
            "occurs, so no estimates exist. Merge it with the next, or drop the term that does it."
        )
    return totals / design.total_weight


def scales(design: Design, chances: Sequence[RowFunction]) -> dict[str, Prediction]:
    """The probability and the odds of each category, from its chance."""
    probability = dict(zip(levels_of(design), chances, strict=True))
    odds = {level: odds_of(chance) for level, chance in probability.items()}
    return {"probability": probability, "odds": odds}


def statistics(design: Design, loglik: float, slopes: int) -> Statistics:
    """The fit statistics, against the model that gives each category its share."""
    observed = shares(design)
    null = design.total_weight * float(observed @ np.log(observed))
    return likelihood_statistics(design, loglik, null, slopes + len(observed) - 1, slopes)


def unsupported(model: Model) -> Iterator[tuple[str, str, str]]:
    """The keys that would make the outcome an event or an amount."""
    for key, value in ("event", model.event), ("limits", model.limits):
        if value is not None:
            yield key, f"fits all the outcome's categories, and takes no `{key}`", f"Remove `{key}`"
