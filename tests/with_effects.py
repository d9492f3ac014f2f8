"""Simulated panels, and a model fitted both with absorbed effects and with their dummies."""

import numpy as np
import pandas as pd
import pytest

from fitted import fit


def panel(units=40, periods=6, seed=3):
    """Unbalanced. `y` is 0/1, constant in some units; `amount` is continuous; `sex` is fixed."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"unit": np.repeat(np.arange(units), periods), "year": np.tile(np.arange(periods), units)}
    )
    rows, own = len(frame), random.normal(size=units)[frame.unit]
    frame = frame.assign(
        x=random.normal(size=rows) + 0.5 * own,
        z=random.uniform(1, 4, rows),
        d=random.integers(2, size=rows),
        g=random.choice(["a", "b", "c"], rows),
        sex=frame.unit % 2,
        region=frame.unit // 5,
        shop=random.integers(9, size=rows),
        w=random.integers(1, 4, rows),
    )
    index = 0.6 * frame.x - 0.2 * frame.z + 0.5 * frame.d + 0.1 * frame.year + 0.8 * own
    frame = frame.assign(
        y=(index + random.logistic(size=rows) > 0).astype(int),
        amount=index + random.normal(size=rows),
    )
    return frame[(random.random(rows) > 0.1) | (frame.year < 2)].reset_index(drop=True)


def both_ways(frame, absorb, regressors, quantities=None, **model):
    dummies = [f"factor({name})" for name in absorb]
    return (
        fit(frame, quantities, regressors=regressors, absorb=absorb, **model),
        fit(frame, quantities, regressors=[*dummies, *regressors], **model),
    )


def assert_same(absorbed, explicit, estimator, quantity="coefficients", se_ratio=1.0, rel=2e-6):
    """Every number of the absorbed fit, against the same one in the other."""
    wanted = {row.subject: row for row in explicit.rows(estimator, quantity)}
    rows = absorbed.rows(estimator, quantity)
    assert any(row.se for row in rows)
    for row in rows:
        other = wanted[row.subject]
        assert row.estimate == pytest.approx(other.estimate, rel=rel, abs=1e-11), row.subject
        assert (row.se or 0) == pytest.approx((other.se or 0) * se_ratio, rel=rel, abs=1e-8), (
            row.subject
        )
