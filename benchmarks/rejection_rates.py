"""How often each kind of test rejects a true null at 5%.

    python benchmarks/rejection_rates.py [--datasets 5000] [--only wild]

The exit status is 1 if a rate is outside 3.5% to 6.5%. Clustered errors are shown for contrast.
"""

import argparse
import sys
import zlib
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

import regbook

LEVEL, LOWEST, HIGHEST = 0.05, 0.035, 0.065
OUTCOMES = 10  # independent ones in each data set, which share its regressors
BY_STATE = {"cluster": "state"}
WILD = {"wild": 399, **BY_STATE}
FEW = np.array([10, 14, 18, 22, 26, 30, 34, 38, 42, 46, 50, 70])
MANY = np.full(60, 10)


@dataclass(frozen=True)
class Study:
    """`treat` has no effect. A study with a quantity takes its p from that."""

    title: str
    model: dict
    sizes: np.ndarray = field(default_factory=lambda: FEW)
    quantity: dict | None = None
    data: dict = field(default_factory=dict)
    term: str = "treat"
    judged: bool = True

    @property
    def is_family(self) -> bool:
        return self.quantity is not None and self.quantity["type"] == "adjusted_p"


def studies() -> list[Study]:
    def under(estimator: str, se: object, **keys: object) -> dict:
        return {"estimators": [estimator], "se": se, **keys}

    split = {"a": "x < 0", "b": "x >= 0"}
    gap = {"type": "difference", "between": ["m.a", "m.b"], "quantity": "effects"}
    stepdown = {"type": "adjusted_p", "terms": "treat", "method": "romano_wolf", "draws": 999}
    shuffled = {"type": "permutation", "of": "treat", "draws": 199, **BY_STATE}
    survey = {"survey": {"weights": "weight", "strata": "stratum", "psu": "state"}}
    conley = {"conley": 100, "latitude": "lat", "longitude": "lon"}
    tobit = under("tobit", WILD, limits={"lower": 0})
    return [
        Study("OLS, clustered, 12 clusters", under("ols", BY_STATE), judged=False),
        Study("OLS, jackknife, 12 clusters", under("ols", {"jackknife": "state"})),
        Study("OLS, wild, 12 clusters", under("ols", WILD)),
        Study("logit, clustered, 12 clusters", under("logit", BY_STATE), judged=False),
        *(Study(f"{name}, wild, 12 clusters", under(name, WILD)) for name in ("logit", "probit")),
        Study("Tobit, wild, 12 clusters", tobit),
        Study("logit, survey, 60 PSUs", {"estimators": ["logit"]}, MANY, data=survey),
        Study("OLS, Conley, 60 towns", under("ols", conley), MANY),
        Study("OLS, permutation, 12 clusters", under("ols", BY_STATE), quantity=shuffled),
        Study("logit, difference in effects", under("logit", BY_STATE, split=split), MANY, gap),
        Study("OLS, Romano-Wolf, 10 outcomes", under("ols", BY_STATE), MANY, stepdown),
    ]


def draw(study: Study, random: np.random.Generator) -> pd.DataFrame:
    """Half the clusters are treated, and a fifth of the errors' variance is shared within each."""
    count = len(study.sizes)
    state = np.repeat(np.arange(count), study.sizes)
    x = random.normal(size=len(state))

    def shock() -> np.ndarray:
        return np.sqrt(0.2) * random.normal(size=count)[state] + np.sqrt(0.8) * noise()

    def noise() -> np.ndarray:
        return random.normal(size=len(state))

    columns = {"state": state, "x": x, "treat": random.permutation(count)[state] % 2}
    columns |= {"stratum": state // 3, "weight": random.uniform(1, 2, len(state))}
    columns |= {"lat": 2.0 * state - 60 + noise() / 20, "lon": noise() / 20}
    common = shock()  # the outcomes of a family are correlated
    for at in range(OUTCOMES):
        latent = 0.3 * x + ((common + shock()) / np.sqrt(2) if study.is_family else shock())
        is_event = study.model["estimators"][0] in ("logit", "probit")
        columns[f"y{at}"] = 1 * (latent > 0) if is_event else latent
    return pd.DataFrame(columns)


def rejection_rate(study: Study, tests: int) -> tuple[float, int]:
    """The rate, and how many tests it is of. A family is rejected if any of its outcomes is."""
    random = np.random.default_rng(zlib.crc32(study.title.encode()))
    model = {"outcome": [f"y{at}" for at in range(OUTCOMES)], "regressors": ["treat", "x"]}
    quantities = {"q": study.quantity} if study.quantity else {}
    if study.quantity and "quantity" in study.quantity:
        quantities["effects"] = {"type": "effects", "of": "treat"}
    spec = {"data": study.data, "models": {"m": model | study.model}, "quantities": quantities}
    wanted = "q" if study.quantity else "coefficients", study.term
    rejections: list[bool] = []
    while len(rejections) < tests:
        rows = regbook.run(spec, data=draw(study, random), threads=1).results.estimates
        p = [row.p for row in rows if (row.quantity, row.subject.term) == wanted]
        rejected = [each <= LEVEL for each in p if each is not None]
        rejections += [any(rejected)] if study.is_family else rejected
    return float(np.mean(rejections)), len(rejections)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--datasets", type=int, default=5000)
    parser.add_argument("--only", default="", help="the studies whose title holds this text")
    arguments = parser.parse_args()

    print("| test | data sets | rejected |\n|---|--:|--:|")
    has_failed = False
    for study in studies():
        if arguments.only in study.title:
            rate, tests = rejection_rate(study, arguments.datasets)
            print(f"| {study.title} | {tests:,} | {rate:.1%} |", flush=True)
            has_failed |= study.judged and not LOWEST <= rate <= HIGHEST
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
