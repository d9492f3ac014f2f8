"""Times whole commands: cold builds beside an R script, the edit loop, and one large file through each interface."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from fits import PEERS
from jobs import HOURS
from simulated import cross_section
from timing import best_time, last_numbers, output_of, require_agreement, row

SCRIPTS = Path(sys.executable).parent
MROZ = Path(__file__).resolve().parents[1] / "specs" / "data" / "mroz.csv"
STUDY = """data: data/study{number}.csv
variables: {{educ: Schooling}}
models:
  work:
    outcome: hours
    limits: {{lower: 0}}
    regressors: [nwifeinc, educ, exper, exper^2, age, kidslt6, kidsge6]
    se: classical
"""
PEAK = """
import re, sys, regbook
regbook.run(sys.argv[1], out=sys.argv[2])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@contextmanager
def project(studies: int) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as temporary:
        folder, mroz = Path(temporary), pd.read_csv(MROZ)
        output_of(SCRIPTS / "regbook", "init", folder)
        shutil.rmtree(folder / "specs")
        (folder / "specs" / "data").mkdir(parents=True)
        for number in range(studies):
            mroz.drop(index=number).to_csv(
                folder / "specs" / "data" / f"study{number}.csv", index=False
            )
            (folder / "specs" / f"study{number}.yaml").write_text(STUDY.format(number=number))
        yield folder


def _clean(folder: Path) -> None:
    for name in "results", ".regbook", ".snakemake":
        shutil.rmtree(folder / name, ignore_errors=True)


def _cold_build(folder: Path, repeats: int = 3) -> float:
    return best_time(
        lambda: output_of(SCRIPTS / "snakemake", cwd=folder), repeats, lambda: _clean(folder)
    )


def cold(options) -> None:
    title, studies = "Cold `snakemake`, four small studies", 4
    with project(studies) as folder:
        ours = _cold_build(folder)
        if options.alone:
            row(title, ours)
            return
        printed = []
        theirs = best_time(
            lambda: printed.append(
                output_of(options.rscript, PEERS / "studies.R", folder, studies)
            ),
            2,
        )
        estimates = pd.read_csv(folder / "results" / f"study{studies - 1}" / "estimates.csv")
        found = estimates.query(
            "estimator == 'logit' and quantity == 'effects' and term == 'educ'"
        ).iloc[0]
        require_agreement(
            title, (found.estimate, found.se), last_numbers(printed[-1]), (1e-4, 1e-3)
        )
        row(title, ours, "R script", theirs)


def many_specs(_) -> None:
    with project(200) as folder:
        row("Cold `snakemake`, 200 small studies", _cold_build(folder, 1))
        row(
            "The same with nothing to do",
            best_time(lambda: output_of(SCRIPTS / "snakemake", cwd=folder), 2),
        )


def edit_loop(_) -> None:
    with project(4) as folder:
        spec = folder / "specs" / "study0.yaml"
        _cold_build(folder, 1)

        def build() -> None:
            output_of(SCRIPTS / "snakemake", cwd=folder)

        edited = best_time(
            build,
            before=lambda: spec.write_text(spec.read_text().replace("Schooling", "Schooling.")),
        )
        row("`snakemake` with nothing to do", best_time(build))
        with tempfile.TemporaryDirectory() as bare:
            Path(bare, "Snakefile").write_text("rule all:\n    input: 'Snakefile'\n")
            no_op = best_time(lambda: output_of(SCRIPTS / "snakemake", "--cores", 1, cwd=bare))
        row("`snakemake` after a label edit", edited, "Snakemake's own no-op", no_op)
        run = best_time(
            lambda: output_of(SCRIPTS / "regbook", "run", spec, cwd=folder),
            before=lambda: _clean(folder),
        )
        imports = best_time(lambda: output_of(sys.executable, "-c", "import pandas, scipy.special"))
        row("`regbook run`, one small study", run, "`import pandas, scipy.special`", imports)


def large(_) -> None:
    for rows in 1_000_000, 10_000_000:
        _through_each_interface(rows)


def _through_each_interface(rows: int) -> None:
    """Four models with clustered errors and all effects, from a Parquet file to the report."""
    with project(0) as folder:
        spec, peaks = folder / "specs" / "large.yaml", []
        cross_section(rows).to_parquet(folder / "specs" / "data" / "large.parquet")
        spec.write_text(json.dumps({"data": "data/large.parquet", "models": {"m": HOURS}}))
        seconds = best_time(
            lambda: peaks.append(output_of(sys.executable, "-c", PEAK, spec, folder / "results")), 2
        )
        row(
            f"Four models and all effects, {rows:,} rows, Python (peak {int(peaks[0]) * 1024 / 1e9:.2f} GB)",
            seconds,
        )
        command = SCRIPTS / "regbook", "run", spec
        row(
            "The same by `regbook run`",
            best_time(lambda: output_of(*command, cwd=folder), 2, lambda: _clean(folder)),
        )
        row("The same by `snakemake`", _cold_build(folder, 2))


def reading(_) -> None:
    print(f"\n{output_of(sys.executable, Path(__file__).with_name('reading.py'))}")
