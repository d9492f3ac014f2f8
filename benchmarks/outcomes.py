"""Times ordered, multinomial, count and interval models beside their peers, on the same data.

    python benchmarks/outcomes.py [--rscript Rscript] [--rows 200000] [--only poisson] [--alone]

Each time runs from a data frame to the coefficients' classical errors. The peers need R with MASS,
survival and fixest, and statsmodels.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from timing import HEADER, best_time, last_numbers, output_of, require_agreement, row

import regbook

R_PEERS = Path(__file__).resolve().parent / "peers" / "outcomes.R"
REGRESSORS = [f"x{number}" for number in range(20)]
TOLERANCES = (1e-3, 1e-2)  # polr stops early, and its errors come from a numerical Hessian

# By title: the model's keys, and the peer.
JOBS = {
    "ordered logit": ({"outcome": "grade", "estimators": ["ordered_logit"]}, "MASS::polr"),
    "multinomial logit": (
        {"outcome": "choice", "estimators": ["multinomial_logit"]},
        "statsmodels",
    ),
    "negative binomial": (
        {"outcome": "spread", "estimators": ["negative_binomial"]},
        "fixest::fenegbin",
    ),
    "interval": ({"bounds": ["low", "high"]}, "survival::survreg"),
    "poisson, two effects": (
        {"outcome": "count", "estimators": ["poisson"], "absorb": ["firm", "market"]},
        "fixest::fepois",
    ),
}


def simulated(rows: int) -> pd.DataFrame:
    """Normal regressors, and an outcome for each job. Those with categories have four."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, len(REGRESSORS)))
    frame = pd.DataFrame(x, columns=REGRESSORS)
    index = x @ np.linspace(0.2, -0.2, len(REGRESSORS))
    frame["grade"] = np.digitize(index + random.logistic(size=rows), [-1, 0, 1])
    utilities = index[:, None] * [0, 1, -1, 0.5] + random.gumbel(size=(rows, 4))
    frame["choice"] = utilities.argmax(axis=1)
    frame["spread"] = random.poisson(np.exp(0.5 + index) * random.gamma(2, 0.5, rows))

    bracket = np.digitize(index + random.normal(size=rows), [-1, 0, 1])
    frame["low"] = np.array([np.nan, -1, 0, 1])[bracket]
    frame["high"] = np.array([-1, 0, 1, np.nan])[bracket]

    for name, groups in ("firm", rows // 20), ("market", 500):
        frame[name] = random.integers(groups, size=rows)
        index = index + random.normal(0, 0.3, groups)[frame[name]]
    frame["count"] = random.poisson(np.exp(0.5 + index))
    return frame


def in_regbook(keys: dict, frame: pd.DataFrame) -> tuple[float, tuple[float, float]]:
    """The seconds, and the first coefficient with its error."""
    model = {"regressors": REGRESSORS, "se": "classical", **keys}
    studies = []
    seconds = best_time(
        lambda: studies.append(regbook.run({"models": {"m": model}, "quantities": {}}, data=frame))
    )
    first = studies[-1].results.estimates[0]
    return seconds, (first.estimate, first.se)


def in_peer(peer: str, frame: pd.DataFrame, rscript: str) -> list[float]:
    """The same three numbers."""
    if peer == "statsmodels":
        import statsmodels.api as sm

        start = time.perf_counter()
        fit = sm.MNLogit(frame.choice, sm.add_constant(frame[REGRESSORS])).fit(disp=False)
        numbers = fit.params.loc["x0", 0], fit.bse.loc["x0", 0]
        return [time.perf_counter() - start, *numbers]

    with tempfile.TemporaryDirectory() as folder:
        frame.to_numpy(float).T.tofile(Path(folder, "data.bin"))
        return last_numbers(output_of(rscript, R_PEERS, peer, folder, *frame.columns))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--only", default="", help="the jobs whose title holds this text")
    parser.add_argument("--alone", action="store_true", help="without the peers")
    options = parser.parse_args()

    frame = simulated(options.rows)
    print(HEADER)
    for title, (keys, peer) in JOBS.items():
        if options.only not in title:
            continue
        seconds, ours = in_regbook(keys, frame)
        if options.alone:
            row(title, seconds)
            continue
        their_seconds, *theirs = in_peer(peer, frame, options.rscript)
        require_agreement(title, ours, theirs, TOLERANCES)
        row(title, seconds, peer, their_seconds)


if __name__ == "__main__":
    main()
