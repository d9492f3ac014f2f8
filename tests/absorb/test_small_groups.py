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
