"""Panels for the estimators that take a unit as a whole."""

import numpy as np
import pandas as pd

from fitted import fit_spec

PANEL_ESTIMATORS = ["conditional_logit", "re_logit", "re_probit"]


def long_form(units=60, periods=6, sigma=1.0, seed=5):
    """Unbalanced and shuffled. `sex`, `region` and `w` are fixed for each unit."""
    random, rows = np.random.default_rng(seed), units * periods
    unit, year = np.divmod(np.arange(rows), periods)
    frame = pd.DataFrame(
        {
            "unit": unit,
            "year": year,
            "x": random.normal(size=rows),
            "d": random.integers(2, size=rows),
        }
    )
    index = 0.8 * frame.x + 0.5 * frame.d - 0.3 + sigma * random.normal(size=units)[unit]
    frame = frame.assign(
        y=(index + random.normal(size=rows) > 0).astype(int),
        sex=unit % 2,
        region=unit // 3,
        w=random.integers(1, 4, units)[unit],
    )
    return frame.sample(frac=0.85, random_state=seed).reset_index(drop=True)


def fit_panel(
    frame, estimator, regressors=("x", "d"), quantities=None, panel="unit", threads=None, **keys
):
    model = {
        "outcome": "y",
        "regressors": list(regressors),
        "estimators": [estimator],
        "se": "classical",
        **keys,
    }
    spec = {
        "data": {"panel": panel},
        "models": {"m": model},
        **({"quantities": quantities} if quantities else {}),
    }
    return fit_spec(spec, frame, threads=threads)


def differences(function, at, step=1e-4):
    """Central differences, with a last axis for the argument."""
    return np.stack(
        [(function(at + h) - function(at - h)) / (2 * step) for h in step * np.eye(len(at))],
        axis=-1,
    )


def errors_by_definition(logliks, at):
    """From each unit's log likelihood: the summed score, and the classical and clustered errors."""
    scores = differences(logliks, at)
    bread = np.linalg.inv(-differences(lambda point: differences(logliks, point).sum(axis=0), at))
    sandwich = bread @ scores.T @ scores @ bread * len(scores) / (len(scores) - 1)
    return scores.sum(axis=0), np.sqrt(bread.diagonal()), np.sqrt(sandwich.diagonal())
