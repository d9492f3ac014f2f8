"""Large grids and bootstraps in several jobs, and what jobs ask a scheduler for."""

import os
import re
import shutil

import pytest

from regbook.pipeline.workflow.needs import MOST_PARTS, Needs, count_parts, unpacked_mb
from workflow.projects import contents, finish, posix_only, read, snakemake, start, write

LARGE_WORK = """\
data: data/small.csv
controls: {a: [a], b: [b], c: [c]}
defaults: {outcome: y, regressors: [x], estimators: [lpm, logit]}
models:
  grid: {vary: {controls: [a, b, c]}}
  resampled: {se: {bootstrap: 199, seed: 1}}
"""


def test_split_work_gives_the_bytes_of_one_job_on_two_cores(built):
    write(built / "specs/grid.yaml", LARGE_WORK)
    assert snakemake(built, "--set-threads", "estimate=2").work[0] == {"grid"}
    whole = contents(built / "results/grid")

    write(built / "config/config.yaml", "fits_per_job: 150\n")
    assert snakemake(built).work[0] == set()

    shutil.rmtree(built / "results/grid")
    shutil.rmtree(built / ".regbook/cache")
    assert "Estimating grid, part 3 of 3" in snakemake(built).text
    assert contents(built / "results/grid") == whole
    assert not contents(built / ".regbook/parts")

    write(built / "config/config.yaml", "")
    assert "Nothing to be done" in snakemake(built).text


@posix_only
def test_a_slurm_job_gets_more_threads_than_the_login_node_has(project, tmp_path):
    pytest.importorskip("snakemake_executor_plugin_slurm")
    submitted = tmp_path / "sbatch.log"
    for name in [
        "sbatch",
        "srun",
        "sacct",
        "squeue",
        "sinfo",
        "sacctmgr",
        "scontrol",
        "scancel",
        "sshare",
    ]:
        script = f'echo "$@" >> "{submitted}"; exit 1' if name == "sbatch" else ""
        write(tmp_path / "mock" / name, f"#!/bin/sh\n{script}\n").chmod(0o755)
    threads = os.cpu_count() + 5
    options = "--profile", "profiles/slurm", "--retries=0", f"--set-threads=estimate={threads}"
    options += "--slurm-init-seconds-before-status-checks=1", "--seconds-between-status-checks=1"
    finish(start("snakemake", project, *options, env={"PATH": f"{tmp_path}/mock:{os.defpath}"}))
    assert set(re.findall(r"cpus-per-task=(\d+)", read(submitted))) == {str(threads)}


@pytest.mark.parametrize(
    ("divisible", "fits_per_job", "on_cluster", "parts"),
    [
        (2997, None, False, 1),
        (2997, None, True, 3),
        (2997, 500, False, 6),
        (0, 1, True, 1),
        (10**9, None, True, MOST_PARTS),
    ],
)
def test_work_is_split_on_a_cluster_or_on_request(divisible, fits_per_job, on_cluster, parts):
    assert count_parts(divisible, fits_per_job, on_cluster) == parts


def test_needs_grow_with_the_data():
    small, large = Needs(data_mb=0.1, fits=12), Needs(data_mb=1000, fits=12)
    assert small.threads == 1 < large.threads
    assert small.mem_mb < 1100
    assert large.mem_mb > 4000
    assert small.minutes < large.minutes


def test_compressed_files_count_for_more_and_missing_ones_for_nothing(tmp_path):
    plain, packed = (write(tmp_path / name, "x" * 1000) for name in ("a.csv", "a.csv.gz"))
    assert unpacked_mb([packed]) > unpacked_mb([plain, tmp_path / "lost.csv"]) == 0.001
