"""Times each kind of inference beside its peer, from a data frame to the p-value.

    python benchmarks/inference.py [JOB ...] [--python PEERS] [--rscript R] [--survey-rscript R]

The peers are wildboottest and pyfixest in Python, and fixest and survey in R. It stops if a peer's
number disagrees.
"""

import argparse
import math
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import HEADER, best_time, last_numbers, output_of, row

import regbook

PEERS = Path(__file__).resolve().parent / "peers"
REGRESSORS = [f"x{at}" for at in range(10)]
BY_STATE = {"cluster": "state"}


def simulated(rows: int, states: int = 50) -> pd.DataFrame:
    """Ten regressors, of which x0 is a treatment with a small effect, over the United States."""
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(size=(rows, 10)), columns=REGRESSORS)
    frame["x0"] = 1.0 * (frame.x0 > 0)
    frame["state"] = random.integers(states, size=rows)
    shock = random.normal(size=rows) + 0.3 * random.normal(size=states)[frame.state]
    frame["y"] = 2 / math.sqrt(rows) * frame.x0 + 0.3 * frame.x1 + shock
    frame["event"] = 1 * (frame.y > 0)
    frame["stratum"], frame["weight"] = frame.state // 2, random.uniform(1, 3, rows)
    return frame.assign(lat=random.uniform(30, 48, rows), lon=random.uniform(-120, -75, rows))


def timed(frame: pd.DataFrame, quantity: dict | None = None, data: dict | None = None, **keys):
    """regbook's seconds, and its row for x0."""
    model = {"outcome": "y", "regressors": REGRESSORS, "estimators": ["ols"], **keys}
    spec = {"data": data or {}, "models": {"m": model}}
    spec["quantities"] = {"q": quantity} if quantity else {}
    studies = []
    seconds = best_time(lambda: studies.append(regbook.run(spec, data=frame)))
    wanted = "q" if quantity else "coefficients", "x0"
    rows = studies[-1].results.estimates
    return seconds, next(each for each in rows if (each.quantity, each.subject.term) == wanted)


def beside(title: str, ours: tuple, peer: str, command: tuple, frame: pd.DataFrame) -> None:
    """`ours` are the seconds, the number that the peer must match, and the gap allowed."""
    seconds, number, allowed = ours
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(Path(folder) / "data.csv", index=False)
        theirs, their_number = last_numbers(output_of(*command, Path(folder) / "data.csv"))
    if abs(number - their_number) > allowed:
        raise SystemExit(f"{title}: {number} in regbook, but {their_number} in {peer}.")
    row(title, seconds, peer, theirs)


def wild(options: argparse.Namespace) -> None:
    frame = simulated(100_000)
    one = {"type": "errors", "se": {"wild": 9999, **BY_STATE}, "terms": "x0"}
    seconds, found = timed(frame, one, se=BY_STATE)
    title = "wild bootstrap of one coefficient, 9,999 draws, 100,000 rows"
    command = options.python, PEERS / "python_inference.py", "wild"
    beside(title, (seconds, found.p, 0.02), "wildboottest", command, frame)
    row("the same of all 11, with intervals", timed(frame, se=one["se"])[0])


def survey(options: argparse.Namespace) -> None:
    frame = simulated(1_000_000, states=200)
    design = {"survey": {"weights": "weight", "strata": "stratum", "psu": "state"}}
    seconds, found = timed(frame, data=design, outcome="event", estimators=["logit"])
    command = options.survey_rscript or options.rscript, PEERS / "r_inference.R", "survey"
    ours = seconds, found.se, 1e-4 * found.se
    beside("survey logit, 1,000,000 rows", ours, "R survey", command, frame)


def jackknife(_: argparse.Namespace) -> None:
    frame = simulated(1_000_000)
    seconds, once = timed(frame, se={"jackknife": "state"})[0], timed(frame, se=BY_STATE)[0]
    row("jackknife, 50 clusters, 1,000,000 rows", seconds, "one clustered fit in regbook", once)


def conley(options: argparse.Namespace) -> None:
    frame = simulated(100_000)
    seconds, found = timed(frame, se={"conley": 100, "latitude": "lat", "longitude": "lon"})
    command = options.rscript, PEERS / "r_inference.R", "conley"
    ours = seconds, found.se, 0.01 * found.se  # fixest's Earth is a little larger
    beside("Conley, 100 km, 100,000 points", ours, "fixest", command, frame)


def permutation(options: argparse.Namespace) -> None:
    frame = simulated(10_000)
    seconds, found = timed(frame, {"type": "permutation", "of": "x0", "draws": 9999})
    command = options.python, PEERS / "python_inference.py", "permutation"
    peer = "pyfixest loop, scaled from 300"
    beside("9,999 permutations, 10,000 rows", (seconds, found.p, 0.1), peer, command, frame)


def main() -> None:
    jobs = {job.__name__: job for job in (wild, survey, jackknife, conley, permutation)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"default: {', '.join(jobs)}")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--survey-rscript", help="if another R has the package survey")
    options = parser.parse_args()
    print(HEADER)
    for name in options.jobs or jobs:
        jobs[name](options)


if __name__ == "__main__":
    main()
