"""How far logit and probit with fixed effects are from the truth, with and without the bias correction.

    python benchmarks/bias_correction.py [--replications 200] [--seed 1]

The true coefficient is 1, and x is correlated with the effects. The true average effect is that of each sample drawn.
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from regbook.pipeline.estimate import estimate
from regbook.spec.load import load_spec

LINKS = {"logit": stats.logistic, "probit": stats.norm}
ONE_WAY, TWO_WAY = ["unit"], ["unit", "period"]
PANELS = [
    (500, 4, ONE_WAY),
    (500, 8, ONE_WAY),
    (250, 16, ONE_WAY),
    (200, 10, TWO_WAY),
    (50, 50, TWO_WAY),
]


def draw(
    link: str, units: int, periods: int, two_way: bool, random: np.random.Generator
) -> tuple[pd.DataFrame, float]:
    """A panel and its true average effect."""
    unit, period = np.divmod(np.arange(units * periods), periods)
    effects = (
        0.5 * random.normal(size=units)[unit] + two_way * 0.25 * random.normal(size=periods)[period]
    )
    x = 0.5 * effects + 0.7 * random.normal(size=len(unit))
    y = x + effects > LINKS[link].rvs(size=len(unit), random_state=random)
    frame = pd.DataFrame({"unit": unit, "period": period, "x": x, "y": y.astype(int)})
    return frame, float(LINKS[link].pdf(x + effects).mean())


def replicate(
    link: str, units: int, periods: int, absorb: list[str], random: np.random.Generator
) -> Iterator[dict]:
    frame, true_effect = draw(link, units, periods, absorb == TWO_WAY, random)
    model = {
        "outcome": "y",
        "regressors": ["x"],
        "absorb": absorb,
        "estimators": [link, f"{link}_bc"],
        "se": "classical",
    }
    for row in estimate(load_spec({"models": {"m": model}}), frame).results.estimates:
        if truth := {"coefficients": 1.0, "effects": true_effect}.get(row.quantity):
            panel = {
                "effects": len(absorb),
                "units": units,
                "periods": periods,
                "estimator": row.column.estimator,
            }
            yield {
                **panel,
                "quantity": row.quantity,
                "ratio": row.estimate / truth,
                "covers": row.low < truth < row.high,
            }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--replications", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    random = np.random.default_rng(arguments.seed)
    runs = [(link, *panel) for panel in PANELS for link in LINKS] * arguments.replications
    found = pd.DataFrame(row for run in runs for row in replicate(*run, random))
    means = (
        found.groupby(["effects", "periods", "units", "estimator", "quantity"])
        .mean()
        .unstack()
        .swaplevel(axis=1)
    )
    print(
        "ratio: the mean estimate over the truth. covers: the share of 95% intervals that hold the truth.\n"
    )
    print(means.sort_index(axis=1, ascending=[True, False]).round(3).to_string())


if __name__ == "__main__":
    main()
