"""Where regbook and brute force disagree. For a long run, or to look at one seed:

PYTHONPATH=tests python -m differential.compare 0 2000
PYTHONPATH=tests python -m differential.compare 17
"""

import sys
from collections import Counter

import numpy as np
import yaml
from threadpoolctl import threadpool_limits

import regbook
from differential.brute import expected_numbers
from differential.brute.margins import Refusal
from differential.brute.numbers import Key, Number
from differential.draw import draw_case

TOLERANCE = 1e-5  # of a number's size plus its error; absolute for p
ROUNDING = 1e-9  # absolute, for numbers that are zero
FIT_STATISTICS = {"n", "outcome_mean", "loglik"}


def disagreements(case, tally=None):
    """A line for each number that differs, or that only one side gives."""
    expected, right_refusal = _attempt(expected_numbers, case, Refusal)
    found, refusal = _attempt(regbook_numbers, case, regbook.RegbookError)
    if right_refusal or refusal:
        if tally is not None:
            tally["specs refused"] += 1
        agree = right_refusal and right_refusal in refusal
        return [] if agree else [f"the refusal is '{refusal}' and should be '{right_refusal}'"]

    lines = []
    for key in {**expected, **found}:
        right, given = expected.get(key, Number()), found.get(key, Number())
        if fields := _differing_fields(right, given):
            lines.append(f"{' | '.join(key)}: {', '.join(fields)}")
        if tally is not None:
            tally[_kind(right)] += 1
    return lines


def _attempt(compute, case, kind_of_refusal):
    try:
        with threadpool_limits(1):
            return compute(case), ""
    except kind_of_refusal as refusal:
        return {}, str(refusal)


def regbook_numbers(case):
    numbers = {}
    for row in regbook.run(case.spec, data=case.data, threads=1).estimates.itertuples():
        is_linear = row.estimator in ("ols", "lpm")
        compared = FIT_STATISTICS - {"loglik"} if is_linear else FIT_STATISTICS
        is_drawn = row.quantity in ("coefficients", *case.spec["quantities"])
        if is_drawn or (row.quantity == "fit" and row.term in compared and not row.by):
            key = Key(*(getattr(row, field) for field in Key._fields))
            assert key not in numbers, f"two rows for {key}"
            numbers[key] = Number(*(getattr(row, field) for field in Number._fields))
    return numbers


def _differing_fields(right, given):
    size = np.nansum(np.abs([right.estimate, right.se]))
    fields = []
    for name, ours, theirs in zip(Number._fields, right, given, strict=True):
        unit = {"p": 1, "se": ours}.get(name, np.fmax(size, abs(ours)))
        both_withheld = np.isnan(ours) and np.isnan(theirs)
        if not (
            both_withheld or ours == theirs or abs(ours - theirs) <= TOLERANCE * unit + ROUNDING
        ):
            fields.append(f"{name} is {theirs:.8g} and should be {ours:.8g}")
    return fields


def _kind(number):
    if np.isnan(number.estimate):
        return "withheld"
    return "without an error" if np.isnan(number.se) else "with an error"


def main(first, last=None):
    """Compare the seeds from `first` up to `last`. With one seed, print its spec too."""
    if last is None:
        print(yaml.safe_dump(draw_case(first).spec, default_flow_style=None, sort_keys=False))
    seeds = range(first, last or first + 1)
    tally = Counter()
    failures = 0
    for seed in seeds:
        try:
            lines = disagreements(draw_case(seed), tally)
        except Exception as crash:  # a long run goes on
            lines = [repr(crash)]
        failures += bool(lines)
        for line in lines:
            print(f"seed {seed}: {line}", flush=True)
    print(f"{failures} of {len(seeds)} specs disagree. Numbers: {dict(tally)}")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
