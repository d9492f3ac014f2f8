"""What all comparisons share: the clock, the check that numbers agree, and the table's rows."""

import math
import os
import subprocess
import time
from collections.abc import Callable

# Python normally keeps compiled modules; a shell that forbids it would slow every command.
ENVIRONMENT = {
    name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"
}
PATIENCE = 8  # seconds after which a job is not repeated
HEADER = "| job | regbook | peer | peer's time | ratio |\n|---|--:|---|--:|--:|"


def best_time(
    work: Callable[[], object], repeats: int = 5, before: Callable[[], object] = lambda: None
) -> float:
    times: list[float] = []
    while len(times) < repeats and sum(times) < PATIENCE:
        before()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def output_of(*command: object, cwd: object = None) -> str:
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(f"{command[0]} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def last_numbers(output: str) -> list[float]:
    lines = [line for line in output.splitlines() if line[:1].isdigit()]
    return [float(word) for word in lines[-1].split()]


def require_agreement(title: str, ours, theirs, tolerances) -> None:
    for name, our, their, tolerance in zip(
        ("estimates", "errors"), ours, theirs, tolerances, strict=True
    ):
        if not math.isclose(our, their, rel_tol=tolerance):
            raise SystemExit(f"{title}: the {name} differ: {our} in regbook, {their} in the peer.")


def row(title: str, ours: float, peer: str = "", theirs: float | None = None) -> None:
    compared = f"{theirs:.3g} s | {theirs / ours:.1f}×" if theirs else " | "
    print(f"| {title} | {ours:.3g} s | {peer} | {compared} |", flush=True)
