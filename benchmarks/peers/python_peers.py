"""Times one Python peer, and prints its seconds, estimate and error.

Usage: python_peers.py PEER FOLDER SETTINGS_AS_JSON

Each peer is a function of its name here. It takes the data and the job's settings, does what is
not to be timed, and returns the work that is. That work returns x0's estimate and error.
"""

import json
import sys
import time
import warnings
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

MOST_REPEATS = 3


def formula(job, regressors=None):
    """The job's model, or its outcome on these regressors, as a patsy formula."""
    terms = " + ".join(regressors or job["regressors"])
    terms = terms.replace("age^2", "I(age**2)")
    terms = terms.replace("factor(", "C(")
    return f"{job['outcome']} ~ {terms}"


def pyfixest(frame, job):
    """A fit with clustered errors, and fixed effects if the job has any."""
    import pyfixest as pf

    written = formula(job)
    if job.get("absorb"):
        written += " | " + " + ".join(job["absorb"])
    errors = {"CRV1": job["se"]["cluster"]}

    def timed():
        if job["estimator"] in ("lpm", "ols"):
            fit = pf.feols(written, frame, vcov=errors)
        else:
            fit = pf.feglm(written, frame, family=job["estimator"], vcov=errors)
        return fit.coef()["x0"], fit.se()["x0"]

    return timed


def _statsmodels(frame, job, estimator=None, regressors=None, **errors):
    import statsmodels.formula.api as smf

    estimator = estimator or job["estimator"]
    written = formula(job, regressors)
    if estimator == "lpm":
        return smf.ols(written, frame).fit(**errors)
    model = getattr(smf, estimator)(written, frame)
    return model.fit(disp=0, **errors)


def _effect_of_x0(margins):
    """The estimate and error in statsmodels' marginal effects."""
    return margins.summary_frame().loc["x0"].iloc[:2]


def statsmodels(frame, job):
    """A fit with errors clustered by firm."""

    def timed():
        firms, _ = pd.factorize(frame.firm)
        fit = _statsmodels(frame, job, cov_type="cluster", cov_kwds={"groups": firms})
        return fit.params["x0"], fit.bse["x0"]

    return timed


def get_margeff(frame, job):
    """statsmodels' average effects, without the fit."""
    fit = _statsmodels(frame, job, cov_type="cluster", cov_kwds={"groups": frame.firm})

    def timed():
        return _effect_of_x0(fit.get_margeff(dummy=True))

    return timed


def marginaleffects(frame, job):
    """Average effects by a group or at some ages, without the fit."""
    import marginaleffects as me

    frame = frame.assign(region=frame.region.astype(str).astype("category"))
    regressors = [term.replace("factor(region)", "region") for term in job["regressors"]]
    fit = _statsmodels(frame, job, regressors=regressors)
    quantity = job["quantity"]

    def timed():
        if "by" in quantity:
            found = me.avg_slopes(fit, by=quantity["by"]).sort(quantity["by"])
        else:
            grid = me.datagrid(model=fit, age=quantity["at"]["age"], grid_type="counterfactual")
            found = me.avg_slopes(fit, variables=quantity["of"], newdata=grid, by="age").sort("age")
        first = next(row for row in found.iter_rows(named=True) if row["term"] == "x0")
        return first["estimate"], first["std_error"]

    return timed


def statsmodels_bootstrap(frame, job):
    """A loop of logits, each of which starts from the full sample's estimates.

    The draws are regbook's, so that the errors can be compared.
    """
    import statsmodels.api as sm

    x = sm.add_constant(frame[job["regressors"]]).to_numpy()
    y = frame.y.to_numpy()
    x0 = 1  # its column, after the constant

    def timed():
        whole = sm.Logit(y, x).fit(disp=0).params
        draws = []
        for number in range(job["se"]["bootstrap"]):
            random = np.random.default_rng(np.random.SeedSequence(0, spawn_key=(number,)))
            rows = random.integers(len(y), size=len(y))
            refit = sm.Logit(y[rows], x[rows]).fit(start_params=whole, disp=0)
            draws.append(refit.params[x0])
        return whole[x0], np.std(draws, ddof=1)

    return timed


def statsmodels_grid(frame, job):
    """An LPM, and a probit's and a logit's average effects, for every subset of the controls."""
    controls = [name.removeprefix("with_") for name in job["vary"]["controls"]]
    subsets = []
    for size in range(len(controls) + 1):
        subsets.extend(combinations(controls, size))

    def timed():
        for subset in subsets:
            regressors = [*job["regressors"], *subset]
            _statsmodels(frame, job, "lpm", regressors, cov_type="HC1")
            for estimator in ("probit", "logit"):
                fit = _statsmodels(frame, job, estimator, regressors, cov_type="HC0")
                margins = fit.get_margeff()
        return _effect_of_x0(margins)  # the last logit's

    return timed


def main(peer, folder, settings):
    """Prints the peer's best time on the data in the folder, and its numbers."""
    warnings.simplefilter("ignore")
    job = json.loads(settings)
    frame = pd.read_parquet(Path(folder) / "data.parquet")
    prepare = globals()[peer]
    timed = prepare(frame, job)

    times = []
    while len(times) < MOST_REPEATS and sum(times) < job["patience"]:
        start = time.perf_counter()
        numbers = timed()
        times.append(time.perf_counter() - start)
    print(min(times), *numbers)


if __name__ == "__main__":
    main(*sys.argv[1:])
