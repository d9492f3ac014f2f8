"""Broken specs, odd names, killed builds and full disks, through the real `snakemake`."""

import shutil

import psutil
import pytest
from filelock import FileLock

from workflow.projects import (
    SPEC,
    add_copy_rule,
    add_study,
    append,
    contents,
    edit,
    finish,
    posix_only,
    read,
    sample,
    snakemake,
    start,
    visible,
    write,
)


def test_broken_specs_fail_with_their_messages_while_the_others_build(built):
    edit(built / "specs/small.yaml", "outcome: y", "outcom: y")
    write(built / "specs/garbled.yaml", "models: [\n")
    add_study(built, "lost.yaml", data="nowhere.csv")
    add_study(built, "sound.yaml")
    for _ in range(2):
        printed = snakemake(built).fault
        index = read(built / "results/index.html")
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
    assert "Did you mean" not in read(built / "results/index.html")


def test_a_broken_template_keeps_the_estimates_but_no_old_table(built):
    write(built / "templates/tables/float.tex.j2", "<< no_such_name >>")
    assert "no_such_name" in snakemake(built).fault
    assert set(visible(built / "results/small")) == {"results.json", "estimates.csv"}


def test_a_rule_that_needs_a_broken_specs_table_stops_no_other_spec(built):
    add_copy_rule(built, "results/small/tables/effects.tex", "paper.tex")
    edit(built / "specs/small.yaml", "outcome: y", "outcom: y")
    for rows in 111, 222:  # the second time, the table is no longer there
        write(built / "specs/data/large.csv", sample(rows).to_csv(index=False))
        assert "Did you mean 'outcome'" in snakemake(built, "all", "paper.tex").fault
        assert str(rows) in read(built / "results/large/tables/effects.tex")
        assert not (built / "paper.tex").exists()
        assert not visible(built / "results/small")


def test_a_rule_that_needs_a_dropped_table_fails(built):
    add_copy_rule(built, "results/small/tables/effects.tex", "paper.tex")
    assert snakemake(built, "paper.tex").status == 0
    edit(built / "specs/small.yaml", "  effects: {", "  renamed: {")
    append(built / "Snakefile", 'rule submit:\n    input: "paper.tex"\n')
    for _ in range(2):  # the second time, the table is no longer there
        assert "effects.tex: No spec makes this file" in snakemake(built, "submit").fault
        assert not (built / "results/small/tables/effects.tex").exists()

    add_copy_rule(
        built, "results/{spec}/tables/renamed.tex", "results/{spec}/tables/effects.tex", "own"
    )
    assert snakemake(built, "submit").status == 0


def test_data_that_its_rule_cannot_make_fails_its_spec_alone(built):
    """Snakemake would drop the estimation, and render the old estimates under the new spec."""
    add_copy_rule(built, "specs/data/{name}.csv", "clean/{name}.csv")
    edit(built / "specs/small.yaml", "data/small.csv", "../clean/smal.csv")
    add_study(built, "new.yaml", data="../../clean/none.csv")
    edit(built / "specs/large.yaml", "data/large.csv", "../clean/small.csv")
    message = snakemake(built).fault
    assert "small.yaml:1: Its data, clean/smal.csv, does not exist" in message
    assert "new.yaml:1: Its data, clean/none.csv, does not exist" in message
    assert not visible(built / "results/small")

    # Estimates that are current outlive their data, as with any rule of Snakemake.
    (built / "specs/data/small.csv").unlink()
    (built / "clean/small.csv").unlink()
    edit(built / "specs/large.yaml", "Schooling", "School years")
    assert snakemake(built, "results/large/report.html").work == (set(), {"large"})


@pytest.mark.parametrize("damage", ["", '{"files": 3, "specs": 3, "report.tex": 3, "parts": []}'])
def test_damaged_records_are_rebuilt(built, damage):
    before = contents(built / "results")
    records = [*built.glob("results/**/.regbook*"), *built.glob(".regbook/**/*.*")]
    for record in [*records, built / ".snakemake/regbook/hashes.json"]:
        write(record, damage)
    assert snakemake(built).status == 0
    assert contents(built / "results") == before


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
    build = start("snakemake", project)
    next(line for line in build.stdout if moment in line)
    workers = psutil.Process(build.pid).children(recursive=True)
    build.kill()
    finish(build)  # the workers hold its output open, so they have ended too
    assert workers
    assert snakemake(project).status == 0
    assert contents(project / "results") == contents(first_build / "results")


@posix_only
def test_a_full_disk_leaves_no_partial_file_and_the_next_build_finishes(project, first_build):
    import resource

    whole = contents(first_build / "results")
    limit = len(whole["small/report.html"]) - 100

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    assert "Cannot write here" in snakemake(project, "--quiet=rules", preexec_fn=fill_disk).fault
    left = visible(project / "results/small")
    assert all(text == whole[f"small/{name}"] for name, text in left.items())
    assert snakemake(project).status == 0
    assert contents(project / "results") == whole


def test_a_second_build_at_the_same_time_is_refused(built):
    edit(built / "specs/small.yaml", "Schooling", "School")
    with FileLock(built / ".regbook/lock"):
        assert "Another build of this project is running" in snakemake(built).fault
