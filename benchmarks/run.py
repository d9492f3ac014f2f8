"""Reruns the comparisons, peers beside regbook, and prints a Markdown table. It stops if any numbers disagree."""

import argparse
import platform
import sys

import commands
import floor
from fits import compare
from jobs import JOBS
from simulated import union, union_like
from timing import HEADER

from regbook.design.blocks import available_cores

OTHERS = {
    "floor": floor.passes,
    "cold": commands.cold,
    "edit_loop": commands.edit_loop,
    "many_specs": commands.many_specs,
    "large": commands.large,
    "reading": commands.reading,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "jobs", nargs="*", metavar="JOB", help=f"default: all of {', '.join([*JOBS, *OTHERS])}"
    )
    parser.add_argument(
        "--python", default=sys.executable, help="a Python with the `benchmarks` extra"
    )
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument(
        "--union", help="Stata's union.dta, in place of a simulated panel of its size"
    )
    parser.add_argument("--alone", action="store_true", help="time regbook only")
    options = parser.parse_args()
    if unknown := set(options.jobs) - {*JOBS, *OTHERS}:
        parser.error(f"no such job: {', '.join(unknown)}")
    print(
        f"{platform.machine()}, {available_cores()} cores, Python {platform.python_version()}\n\n{HEADER}"
    )
    for name in options.jobs or [*JOBS, *OTHERS]:
        if job := JOBS.get(name):
            compare(
                job,
                union(options.union) if options.union and job.data is union_like else job.data(),
                options,
            )
        else:
            OTHERS[name](options)


if __name__ == "__main__":
    main()
