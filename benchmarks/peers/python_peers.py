"""Times one Python peer. Usage: python_peers.py PEER FOLDER SETTINGS_AS_JSON. Prints seconds, estimate and error."""

import json
import sys
import time
import warnings
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd


def formula(job, regressors=None, factor="C"):
    terms = (
        " + ".join(regressors or job["regressors"])
        .replace("age^2", "I(age**2)")
        .replace("factor(", f"{factor}(")
    )
    return f"{job['outcome']} ~ {terms}"


def pyfixest(frame, job):
    import pyfixest as pf

    written = formula(job) + (" | " + " + ".join(job["absorb"]) if job.get("absorb") else "")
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

    name = estimator or job["estimator"]
    model = getattr(smf, "ols" if name == "lpm" else name)(formula(job, regressors), frame)
    return model.fit(**errors) if name == "lpm" else model.fit(disp=0, **errors)


def statsmodels(frame, job):
    def timed():
        fit = _statsmodels(
            frame, job, cov_type="cluster", cov_kwds={"groups": pd.factorize(frame.firm)[0]}
        )
        return fit.params["x0"], fit.bse["x0"]

    return timed


def get_margeff(frame, job):
    fit = _statsmodels(frame, job, cov_type="cluster", cov_kwds={"groups": frame.firm})
    return lambda: fit.get_margeff(dummy=True).summary_frame().loc["x0"].iloc[:2]


def marginaleffects(frame, job):
    import marginaleffects as me

    frame = frame.assign(region=frame.region.astype(str).astype("category"))
    fit = _statsmodels(
        frame,
        job,
        regressors=[term.replace("factor(region)", "region") for term in job["regressors"]],
    )
    quantity = job["quantity"]

    def timed():
        if "by" in quantity:
            found = me.avg_slopes(fit, by=quantity["by"]).sort(quantity["by"])
        else:
            grid = me.datagrid(model=fit, age=quantity["at"]["age"], grid_type="counterfactual")
            found = me.avg_slopes(fit, variables=quantity["of"], newdata=grid, by="age").sort("age")
        row = next(row for row in found.iter_rows(named=True) if row["term"] == "x0")
        return row["estimate"], row["std_error"]

    return timed


def statsmodels_bootstrap(frame, job):
    """The draws are regbook's, so that the errors can be compared. Each refit starts from the full sample's."""
    import statsmodels.api as sm

    x, y = sm.add_constant(frame[job["regressors"]]).to_numpy(), frame.y.to_numpy()

    def timed():
        whole = sm.Logit(y, x).fit(disp=0).params
        draws = []
        for number in range(job["se"]["bootstrap"]):
            rows = np.random.default_rng(np.random.SeedSequence(0, spawn_key=(number,))).integers(
                len(y), size=len(y)
            )
            draws.append(sm.Logit(y[rows], x[rows]).fit(start_params=whole, disp=0).params[1])
        return whole[1], np.std(draws, ddof=1)

    return timed


def statsmodels_grid(frame, job):
    controls = job["vary"]["controls"]
    subsets = [
        list(subset) for size in range(len(controls) + 1) for subset in combinations(controls, size)
    ]

    def timed():
        for subset in subsets:
            regressors = job["regressors"] + [name.removeprefix("with_") for name in subset]
            _statsmodels(frame, job, "lpm", regressors, cov_type="HC1")
            effects = [
                _statsmodels(frame, job, name, regressors, cov_type="HC0").get_margeff()
                for name in ("probit", "logit")
            ]
        return effects[-1].summary_frame().loc["x0"].iloc[:2]

    return timed


def main(peer, folder, settings):
    warnings.simplefilter("ignore")
    job = json.loads(settings)
    timed = globals()[peer](pd.read_parquet(Path(folder) / "data.parquet"), job)
    times = []
    while len(times) < 3 and sum(times) < job["patience"]:
        start = time.perf_counter()
        numbers = timed()
        times.append(time.perf_counter() - start)
    print(min(times), *numbers)


if __name__ == "__main__":
    main(*sys.argv[1:])
