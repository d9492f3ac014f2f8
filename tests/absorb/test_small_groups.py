"""An average over the fixed effects of a few clusters has only those to measure its variance."""

import numpy as np
import pandas as pd
from pytest import approx
from scipy import stats

from fitted import fit


def test_a_small_group_has_its_own_degrees_of_freedom():
    random = np.random.default_rng(0)
    unit = np.repeat(np.arange(60), 4)
    frame = pd.DataFrame({"unit": unit, "x": random.normal(size=240), "few": 1 * (unit < 5)})
    frame["y"] = frame.x + random.normal(size=60)[unit] + random.normal(size=240)
    means = {"type": "predictions", "by": ["few"]}
    quantities = {"means": means, "gap": means | {"compare": "difference"}}
    quantities["slopes"] = {"type": "effects", "by": ["few"]}
    model = {"regressors": ["x"], "absorb": ["unit"], "se": {"cluster": "unit"}}
    found = fit(frame, quantities, outcome="y", estimators=["ols"], **model)

    many, few = found.rows("ols", "means")
    assert (many.df, few.df) == (59, 4)
    assert few.high - few.estimate == approx(stats.t.ppf(0.975, 4) * few.se)
    assert [row.df for row in found.rows("ols", "gap")] == [4]
    assert [row.df for row in found.rows("ols", "slopes")] == [59, 59]


def test_a_few_movers_do_not_hide_that_most_effects_lie_within_clusters():
    random = np.random.default_rng(0)
    unit = np.repeat(np.arange(200), 4)
    frame = pd.DataFrame({"unit": unit, "x": random.normal(size=800), "town": unit % 40})
    frame.loc[[0, 4], "town"] = 39
    frame["y"] = frame.x + random.normal(size=200)[unit] + random.normal(size=800)
    level = {"type": "predictions", "at": {"x": [0]}}
    quantities = {"given": level, "sampled": level | {"population": True}}
    model = {"regressors": ["x"], "absorb": ["unit"], "se": {"cluster": "town"}}
    found = fit(frame, quantities, outcome="y", estimators=["ols"], **model)

    assert found.row("ols", "given").se is None
    assert "population: true" in found.row("ols", "given").reason
    assert found.row("ols", "sampled").se == approx(np.sqrt(1.25 / 200), rel=0.25)
    assert found.row("ols", "coefficients", "x").se > 0
