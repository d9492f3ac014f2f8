"""One job of benchmarks/inference.py in its Python peer. Prints the seconds and the p-value."""

import sys
import time

import numpy as np
import pandas as pd

REGRESSORS = [f"x{at}" for at in range(10)]
FORMULA = f"y ~ {' + '.join(REGRESSORS)}"
LOOPED = 300  # of 9,999 permutations


def wild(frame: pd.DataFrame) -> float:
    from statsmodels.api import OLS
    from wildboottest.wildboottest import wildboottest

    model = OLS(frame.y, frame[REGRESSORS].assign(constant=1.0))
    found = wildboottest(model, B=9999, cluster=frame.state, param="x0", seed=1, show=False)
    return float(found["p-value"].iloc[0])


def permutation(frame: pd.DataFrame) -> float:
    from pyfixest import feols

    def size(data: pd.DataFrame) -> float:
        return abs(feols(FORMULA, data, vcov="iid", lean=True).coef()["x0"])

    random, observed = np.random.default_rng(1), size(frame)
    drawn = [size(frame.assign(x0=random.permutation(frame.x0))) for _ in range(LOOPED)]
    return float(np.mean(np.array(drawn) >= observed))


job, data = {"wild": wild, "permutation": permutation}[sys.argv[1]], pd.read_csv(sys.argv[2])
times = []
for _ in range(4 if job is wild else 2):  # the first run imports and compiles
    start = time.perf_counter()
    p = job(data)
    times.append(time.perf_counter() - start)
print(min(times) * (1 if job is wild else 9999 / LOOPED), p)
