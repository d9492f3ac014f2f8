"""What all comparisons share: the clock, the check that numbers agree, and the table's rows."""

import math
import os
import subprocess
import time
from collections.abc import Callable

# Python normally keeps compiled modules; a shell that forbids it would slow every command.
ENVIRONMENT = dict(os.environ)
ENVIRONMENT.pop("PYTHONDONTWRITEBYTECODE", None)

PATIENCE = 8  # seconds after which a job is not repeated
ERROR_CHARACTERS = 2_000  # shown from the end of a failed command's output
HEADER = "| job | regbook | peer | peer's time | ratio |\n|---|--:|---|--:|--:|"


def best_time(
    work: Callable[[], object], repeats: int = 5, before: Callable[[], object] | None = None
) -> float:
    """The least wall-clock seconds that `work` takes. `before` precedes each run, off the clock."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < PATIENCE:
        if before is not None:
            before()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def output_of(*command: object, cwd: object = None) -> str:
    """Runs a command and returns what it prints. It stops the benchmarks if the command fails."""
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} failed:\n{done.stderr[-ERROR_CHARACTERS:]}")
    return done.stdout


def last_numbers(output: str) -> list[float]:
    """The numbers on the last line that starts with a digit."""
    lines = [line for line in output.splitlines() if line[:1].isdigit()]
    return [float(word) for word in lines[-1].split()]


def require_agreement(title: str, ours, theirs, tolerances) -> None:
    """Stops the benchmarks unless the numbers agree, within relative tolerances.

    `ours`, `theirs` and `tolerances` are pairs: for an estimate, and for its standard error.
    """
    names = ("estimates", "errors")
    for name, our, their, tolerance in zip(names, ours, theirs, tolerances, strict=True):
        if not math.isclose(our, their, rel_tol=tolerance):
            raise SystemExit(f"{title}: the {name} differ: {our} in regbook, {their} in the peer.")


def row(title: str, ours: float, peer: str = "", theirs: float | None = None) -> None:
    """Prints one row of the table, from regbook's seconds and a peer's."""
    their_time = ""
    ratio = ""
    if theirs:
        their_time = f"{theirs:.3g} s"
        ratio = f"{theirs / ours:.1f}×"
    print(f"| {title} | {ours:.3g} s | {peer} | {their_time} | {ratio} |", flush=True)
