"""Broken specs, odd names, killed builds and full disks, through the real `snakemake`."""

import os
import resource
import shutil
import signal

import pytest
from filelock import FileLock

from workflow.projects import SPEC, add_study, contents, edit, finish, snakemake, start, write


def test_broken_specs_fail_with_their_messages_while_the_others_build(built):
    edit(built / "specs/small.yaml", "outcome: y", "outcom: y")
    write(built / "specs/garbled.yaml", "models: [\n")
    add_study(built, "lost.yaml", data="nowhere.csv")
    add_study(built, "sound.yaml")
    for _ in range(2):
        printed = snakemake(built).fault
        index = (built / "results/index.html").read_text()
        for text in (printed, index):
            assert all(
                part in text
                for part in ("small.yaml:5", "Did you mean", "garbled.yaml:", "nowhere.csv")
            )
    assert "sound/report.html" in index
    assert (built / "results/sound/report.html").exists()
    assert not contents(built / "results/small")

    edit(built / "specs/small.yaml", "outcom: y", "outcome: y")
    (built / "specs/garbled.yaml").unlink()
    (built / "specs/lost.yaml").unlink()
    assert snakemake(built).work == ({"small"}, {"small"})
    assert "Did you mean" not in (built / "results/index.html").read_text()


def test_a_broken_table_keeps_the_fits_but_no_old_table(built):
    edit(built / "specs/small.yaml", "quantity: effects", "quantity: efects")
    assert "efects" in snakemake(built).fault
    assert set(contents(built / "results/small")) == {
        "results.json",
        "estimates.csv",
        ".regbook-files.json",
    }


@pytest.mark.parametrize("config", ["stlye: aea", "results: out{1}"])
def test_a_broken_config_gets_its_message(built, config):
    write(built / "config/config.yaml", config)
    assert "config/config.yaml:" in snakemake(built).fault


def test_odd_names_build_or_are_refused_by_name(built):
    data = "data/{odd} $(touch hacked) 'é'.csv"
    shutil.copy(built / "specs/data/small.csv", built / "specs" / data)
    write(
        built / "specs/part two/Größe (v1.2).yml",
        SPEC.format(data="").replace("data/", f'"../{data}"'),
    )
    refused = [
        "a{b}.yaml",
        "$(touch hacked).yaml",
        "it's.yaml",
        "twin.yaml",
        "twin.yml",
        "small/tables.yaml",
    ]
    for name in [*refused, ".#lock.yaml"]:
        add_study(built, name)
    printed = snakemake(built).fault
    assert all(f"specs/{name}: " in printed for name in refused)
    assert "lock.yaml" not in printed
    assert (built / "results/part two/Größe (v1.2)/tables/effects.tex").exists()
    assert not list(built.rglob("hacked"))


@pytest.mark.parametrize("moment", ["Rendering", "Writing the index"])
def test_the_next_build_finishes_a_killed_one(project, first_build, moment):
    build = start("snakemake", project, start_new_session=True)
    next(line for line in build.stdout if moment in line)
    os.killpg(build.pid, signal.SIGKILL)
    finish(build)
    assert snakemake(project).status == 0
    assert contents(project / "results") == contents(first_build / "results")


def test_a_full_disk_leaves_no_partial_file_and_the_next_build_finishes(project, first_build):
    whole = contents(first_build / "results")
    limit = len(whole["small/report.html"]) - 100

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    assert "Cannot write here" in snakemake(project, "--quiet=rules", preexec_fn=fill_disk).fault
    left = {
        name: text
        for name, text in contents(project / "results/small").items()
        if not name.startswith(".")
    }
    assert all(text == whole[f"small/{name}"] for name, text in left.items())
    assert snakemake(project).status == 0
    assert contents(project / "results") == whole


def test_a_second_build_at_the_same_time_is_refused(built):
    edit(built / "specs/small.yaml", "Schooling", "School")
    with FileLock(built / ".regbook/lock"):
        assert "Another build of this project is running" in snakemake(built).fault
