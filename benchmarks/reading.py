"""Time and memory of reading data, beside the bare library calls, and the time of long expressions.

Usage: python benchmarks/reading.py [ROWS]
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import csv, parquet
from timing import best_time

from regbook.data.dataset import load_dataset
from regbook.spec.load import load_spec
from regbook.spec.study import Spec

REGRESSORS = [f"x{number}" for number in range(10)]
MEASURE_PEAK = """
import re, sys, pandas, pyreadstat, pyarrow.csv, pyarrow.parquet, reading
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
spec, before = reading.spec_for(sys.argv[1], sys.argv[2:]), peak()
reading.load_dataset(spec)
print((peak() - before) * 1024)
"""


def simulated(rows: int) -> pd.DataFrame:
    """Ten normal regressors, an outcome, and three columns of whole numbers."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({name: random.normal(size=rows).round(6) for name in REGRESSORS})
    for name, low, high in (("y", 0, 2), ("age", 18, 70), ("region", 0, 9), ("firm", 0, 10_000)):
        frame[name] = random.integers(low, high, rows)
    return frame


def spec_for(file: object, names: list[str], variables: dict | None = None) -> Spec:
    """A spec that uses these columns, with `firm` as its cluster."""
    summary = {"type": "summary", "of": [name for name in names if name != "firm"]}
    if "firm" in names:
        summary["se"] = {"cluster": "firm"}
    return load_spec({"data": str(file), "variables": variables, "quantities": {"all": summary}})


def added_megabytes(path: Path, names: list[str]) -> float:
    """The growth of a fresh process's peak memory, as Linux reports it."""
    command = [sys.executable, "-c", MEASURE_PEAK, str(path), *names]
    return int(subprocess.check_output(command, cwd=Path(__file__).parent)) / 1e6


def time_files(frame: pd.DataFrame, folder: Path) -> None:
    """Each format, beside the faster of pandas and pyarrow."""
    formats = {
        "csv": (partial(frame.to_csv, index=False), pd.read_csv, csv.read_csv),
        "dta": (partial(frame.to_stata, write_index=False, version=118), pd.read_stata),
        "parquet": (frame.to_parquet, pd.read_parquet, parquet.read_table),
    }
    for suffix, (write, *bare_calls) in formats.items():
        path = folder / f"long.{suffix}"
        write(path)
        ours = best_time(partial(load_dataset, spec_for(path, list(frame))), 5)
        bare = min(best_time(partial(read, path), 5) for read in bare_calls)
        memory = f"{added_megabytes(path, list(frame)):.0f} MB for {frame.size * 8 / 1e6:.0f} MB"
        print(
            f"{suffix:8} {ours:.3f} s, bare {bare:.3f} s ({ours / bare:.2f}x); {memory} of values"
        )


def time_frames(frame: pd.DataFrame) -> None:
    """A data frame, with three kinds of identifier."""
    spec = spec_for("unused.csv", list(frame))
    texts = "firm " + frame["firm"].astype(str)
    identifiers = {"numbers": frame["firm"], "text": texts, "categories": texts.astype("category")}
    for name, firm in identifiers.items():
        taken = best_time(partial(load_dataset, spec, frame.assign(firm=firm)), 7)
        print(f"frame    {1000 * taken:.0f} ms with identifiers as {name}")


def time_wide(folder: Path, rows: int = 20_000, columns: int = 2_000) -> None:
    """A few columns of a wide Stata file."""
    path = folder / "wide.dta"
    values = np.random.default_rng(0).random((rows, columns), np.float32)
    pd.DataFrame(values).add_prefix("x").to_stata(path, write_index=False, version=118)
    taken = best_time(partial(load_dataset, spec_for(path, REGRESSORS)), 1)
    what = f"10 of {columns:,} columns of a {path.stat().st_size / 1e6:.0f} MB .dta"
    print(f"{what}: {taken:.2f} s, {added_megabytes(path, REGRESSORS):.0f} MB")


def time_expressions(rows: int = 10_000) -> None:
    """Long definitions, from reading the spec to the variable's values."""
    items = pd.DataFrame(np.random.default_rng(0).integers(0, 60, (rows, 100))).add_prefix("q")
    branches = "".join(f"ifelse(q0 == {code}, {code % 7}, " for code in range(60))
    chain = {f"v{step}": f"v{step - 1} + 1" for step in range(1, 1000)}
    definitions = {
        "a sum of 100 items": {"v": " + ".join(items)},
        "an ifelse of 60 branches": {"v": branches + "0" + ")" * 60},
        "a chain of 1,000 variables": {"v0": "q0", **chain, "v": "v999"},
    }

    def load(variables: dict) -> None:
        load_dataset(spec_for("unused.csv", ["v"], variables), items)

    for name, expressions in definitions.items():
        variables = {variable: {"from": text} for variable, text in expressions.items()}
        print(f"{name}: {best_time(partial(load, variables), 1):.3f} s on {rows:,} rows")


def main() -> None:
    """Prints every measurement."""
    frame = simulated(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
    print(f"{len(frame):,} rows, {frame.shape[1]} columns")
    time_frames(frame)
    time_expressions()
    with tempfile.TemporaryDirectory() as folder:
        time_files(frame, Path(folder))
        time_wide(Path(folder))


if __name__ == "__main__":
    main()
