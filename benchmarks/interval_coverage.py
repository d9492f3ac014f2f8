"""How often 95% intervals cover the true average effect. Usage: python benchmarks/interval_coverage.py [DATASETS]

Each data set has 1,000 rows in 100 clusters, and comes from the model that is fitted to it. Regressors are fixed
across data sets, so the truth is the effect averaged over them. For clustered errors, a cluster's rows share a
normal shock through a copula, which leaves each row's own distribution as the model says.
"""

import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

import regbook

ROWS, CLUSTERS, SHARED = 1_000, 100, 0.3
ERRORS = {
    "robust": "robust",
    "clustered": {"cluster": "firm"},
    "bootstrap": {"bootstrap": 199, "cluster": "firm"},
}
MEANS = {
    "lpm": lambda index: 0.45 + 0.2 * index,
    "logit": expit,
    "probit": ndtr,
    "tobit": lambda index: index * ndtr(index) + np.exp(-(index**2) / 2) / np.sqrt(2 * np.pi),
}

FIXED = np.random.default_rng(0)
FIRM = np.arange(ROWS) % CLUSTERS
X = FIXED.uniform(-0.75, 0.75, ROWS) + FIXED.uniform(-0.75, 0.75, CLUSTERS)[FIRM]
D = FIXED.integers(2, size=CLUSTERS)[FIRM]


def index(x, d):
    return -0.2 + 0.6 * x - 0.15 * x**2 + 0.5 * d


def truth(estimator):
    mean = MEANS[estimator]
    slope = (mean(index(X + 1e-6, D)) - mean(index(X - 1e-6, D))) / 2e-6
    return slope.mean(), (mean(index(X, 1)) - mean(index(X, 0))).mean()


def covers(task):
    estimator, errors, seed = task
    random = np.random.default_rng([seed, list(MEANS).index(estimator), list(ERRORS).index(errors)])
    shared = 0 if errors == "robust" else SHARED
    shock = np.sqrt(shared) * random.normal(size=CLUSTERS)[FIRM] + np.sqrt(
        1 - shared
    ) * random.normal(size=ROWS)
    y = (
        (index(X, D) + shock).clip(0)
        if estimator == "tobit"
        else ndtr(shock) < MEANS[estimator](index(X, D))
    )
    se = {**ERRORS[errors], "seed": seed} if errors == "bootstrap" else ERRORS[errors]
    model = {"outcome": "y", "regressors": ["x", "x^2", "d"], "estimators": [estimator], "se": se}
    spec = {
        "models": {"m": model | ({"limits": {"lower": 0}} if estimator == "tobit" else {})},
        "quantities": {"q": {"type": "effects", "scale": "mean"}},
    }
    study = regbook.run(spec, data=pd.DataFrame({"y": y, "x": X, "d": D, "firm": FIRM}), threads=1)
    rows = [row for row in study.results.estimates if row.quantity == "q"]
    return [row.low <= true <= row.high for row, true in zip(rows, truth(estimator), strict=True)]


def main(datasets=1_000):
    print(
        "| estimator | errors | data sets | slope | discrete change | simulation error |\n|---|---|--:|--:|--:|--:|"
    )
    within = True
    with ProcessPoolExecutor() as pool:
        for estimator in MEANS:
            for errors in ERRORS:
                count = datasets // 2 if errors == "bootstrap" else datasets
                tasks = [(estimator, errors, seed) for seed in range(count)]
                shares, error = (
                    np.mean(list(pool.map(covers, tasks, chunksize=10)), axis=0),
                    np.sqrt(0.95 * 0.05 / count),
                )
                print(
                    f"| {estimator} | {errors} | {count:,} | {shares[0]:.1%} | {shares[1]:.1%} | {error:.1%} |",
                    flush=True,
                )
                within &= bool((np.abs(shares - 0.95) <= 3 * error).all())
    return 0 if within else "Some coverage is more than three simulation errors from 95%."


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
