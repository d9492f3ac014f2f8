"""Time and memory of reading data, beside the bare pandas call. Usage: python benchmarks/reading.py [ROWS]"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import best_time

from regbook.data.dataset import load_dataset
from regbook.spec.load import load_spec

REGRESSORS = [f"x{number}" for number in range(10)]
MEASURE_PEAK = """
import re, sys, pandas, pyreadstat, pyarrow.csv, pyarrow.parquet, reading
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
spec, before = reading.spec_for(sys.argv[1], sys.argv[2:]), peak()
reading.load_dataset(spec)
print((peak() - before) * 1024)
"""


def simulated(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    frame = pd.DataFrame({name: random.normal(size=rows).round(6) for name in REGRESSORS})
    for name, low, high in (("y", 0, 2), ("age", 18, 70), ("region", 0, 9), ("firm", 0, 10_000)):
        frame[name] = random.integers(low, high, rows)
    return frame


def spec_for(file: object, names: list[str]):
    clustered = {"se": {"cluster": "firm"}} if "firm" in names else {}
    return load_spec(
        {
            "data": str(file),
            "quantities": {
                "described": {
                    "type": "summary",
                    "of": [name for name in names if name != "firm"],
                    **clustered,
                }
            },
        }
    )


def added_megabytes(path: Path, names: list[str]) -> float:
    """The growth of a fresh process's peak memory, as Linux reports it."""
    command = [sys.executable, "-c", MEASURE_PEAK, str(path), *names]
    return (
        int(
            subprocess.run(
                command, cwd=Path(__file__).parent, capture_output=True, check=True
            ).stdout
        )
        / 1e6
    )


def time_files(frame: pd.DataFrame, folder: Path) -> None:
    formats = {
        "csv": (partial(frame.to_csv, index=False), pd.read_csv),
        "dta": (partial(frame.to_stata, write_index=False, version=118), pd.read_stata),
        "parquet": (frame.to_parquet, pd.read_parquet),
    }
    for suffix, (write, bare) in formats.items():
        path = folder / f"long.{suffix}"
        write(path)
        ours, theirs = (
            best_time(partial(load_dataset, spec_for(path, list(frame))), 3),
            best_time(partial(bare, path), 3),
        )
        memory = f"{added_megabytes(path, list(frame)):.0f} MB for {frame.size * 8 / 1e6:.0f} MB of values"
        print(f"{suffix:8} {ours:.3f} s, pandas {theirs:.3f} s ({ours / theirs:.2f}x); {memory}")


def time_frames(frame: pd.DataFrame) -> None:
    spec = spec_for("unused.csv", list(frame))
    texts = "firm " + frame["firm"].astype(str)
    for name, firm in {
        "numbers": frame["firm"],
        "text": texts,
        "categories": texts.astype("category"),
    }.items():
        taken = best_time(partial(load_dataset, spec, frame.assign(firm=firm)), 7)
        print(f"frame    {1000 * taken:.0f} ms with identifiers as {name}")


def measure_wide(folder: Path, rows: int = 20_000, columns: int = 2_000) -> None:
    path = folder / "wide.dta"
    values = np.random.default_rng(0).random((rows, columns), np.float32)
    pd.DataFrame(values).add_prefix("x").to_stata(path, write_index=False, version=118)
    taken = best_time(partial(load_dataset, spec_for(path, REGRESSORS)), 1)
    size = path.stat().st_size / 1e6
    print(
        f"10 of {columns:,} columns of a {size:.0f} MB .dta: {taken:.2f} s, {added_megabytes(path, REGRESSORS):.0f} MB"
    )


def main() -> None:
    frame = simulated(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
    print(f"{len(frame):,} rows, {frame.shape[1]} columns")
    time_frames(frame)
    with tempfile.TemporaryDirectory() as folder:
        time_files(frame, Path(folder))
        measure_wide(Path(folder))


if __name__ == "__main__":
    main()
