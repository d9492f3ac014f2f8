"""Times jobs from a data frame to their standard errors, in regbook and then in each peer."""

import json
import tempfile
from pathlib import Path

from jobs import Job
from timing import PATIENCE, best_time, last_numbers, output_of, require_agreement, row

import regbook
from regbook.design.blocks import available_cores

PEERS = Path(__file__).resolve().parent / "peers"
IN_R = {"fixest", "fixest_absorbing", "fixest_models", "AER", "clogit"}
NAMES = {
    "AER": "AER::tobit, vcovCL",
    "clogit": "survival::clogit",
    "fixest_absorbing": "fixest, absorbing it",
    "fixest_models": "fixest",
    "get_margeff": "statsmodels",
    "gretl": "gretl, 32 nodes",
    "statsmodels_bootstrap": "statsmodels loop",
    "statsmodels_grid": "statsmodels loop",
}


def spec_of(job: Job, quantity: dict | None) -> dict:
    defaults = {"estimators": [job.estimator], **job.model}
    return {
        "defaults": defaults,
        "models": {"m": {}},
        "quantities": {"q": quantity} if quantity else {},
        **job.spec,
    }


def compare(job: Job, frame, options) -> None:
    studies = []
    ours = best_time(lambda: studies.append(regbook.run(spec_of(job, job.quantity), data=frame)))
    if job.without_fit:
        ours -= best_time(lambda: regbook.run(spec_of(job, None), data=frame))
    last = studies[-1].results.columns[-1].key
    wanted = last, "q" if job.quantity else "coefficients", "x0"
    found = next(
        e for e in studies[-1].results.estimates if (e.column, e.quantity, e.subject.term) == wanted
    )
    if options.alone or not job.peers:
        row(job.title, ours)
        return
    with tempfile.TemporaryDirectory() as folder:
        for place, peer in enumerate(job.peers):
            seconds, *numbers = last_numbers(_run_peer(peer, job, frame, Path(folder), options))
            require_agreement(
                f"{job.title}, {peer}", (found.estimate, found.se), numbers, job.tolerance
            )
            row("" if place else job.title, ours, NAMES.get(peer, peer), seconds)


def _run_peer(peer: str, job: Job, frame, folder: Path, options) -> str:
    settings = {
        "estimator": job.estimator,
        "quantity": job.quantity,
        "threads": available_cores(),
        "patience": PATIENCE,
    }
    arguments = peer, folder, json.dumps(job.model | job.for_peers | settings)
    if peer == "gretl":
        frame.to_csv(folder / "data.csv", index=False)
        return output_of("gretlcli", "-b", PEERS / "gretl_probit.inp", cwd=folder)
    if peer in IN_R:
        numbers = (
            frame.assign(firm=frame.firm.str.removeprefix("firm-"))
            if job.for_peers.get("text_ids")
            else frame
        )
        numbers.astype(float).to_numpy().T.tofile(folder / "data.bin")
        (folder / "names.txt").write_text("\n".join(frame.columns) + "\n")
        return output_of(options.rscript, PEERS / "r_peers.R", *arguments)
    frame.to_parquet(folder / "data.parquet")
    return output_of(options.python, PEERS / "python_peers.py", *arguments)
