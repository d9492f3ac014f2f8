"""What a change makes the real `snakemake` do again."""

import os
import shutil

from regbook.pipeline.versions import PACKAGE
from regbook.resources import project_files
from workflow.projects import contents, edit, posix_only, read, regbook, sample, snakemake, write

BOTH = {"small", "large"}


def test_no_change_does_nothing_even_when_files_are_touched(built):
    for file in (built / "specs").rglob("*.*"):
        file.touch()
    assert "Nothing to be done" in snakemake(built).text


def test_a_label_or_table_edit_only_renders_and_leaves_no_stale_file(built):
    edit(built / "specs/small.yaml", "Schooling", "Years at school")
    edit(built / "specs/small.yaml", "  effects: {", "  renamed: {")
    assert snakemake(built).work == (set(), {"small"})
    assert "Years at school" in read(built / "results/small/tables/renamed.tex")
    assert not list(built.glob("results/small/tables/effects*"))


def test_a_model_edit_refits_that_spec_even_without_snakemakes_records(built):
    edit(built / "specs/small.yaml", "[x, d]", "[x, d, a]")
    shutil.rmtree(built / ".snakemake")
    assert snakemake(built).work == ({"small"}, {"small"})
    assert ",coefficients,a," in read(built / "results/small/estimates.csv")


def test_a_data_edit_that_keeps_size_and_date_refits_that_spec(built):
    data, estimates = built / "specs/data/large.csv", built / "results/large/estimates.csv"
    before, status = read(estimates), data.stat()
    data.write_bytes(data.read_bytes().replace(b",1,0", b",1,1", 1))
    os.utime(data, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert data.stat().st_size == status.st_size > 1_000_000
    assert snakemake(built).work == ({"large"}, {"large"})
    assert read(estimates) != before


def test_config_style_and_template_edits_only_render(built):
    table = built / "results/small/tables/effects.tex"
    assert "***" in read(table)
    write(built / "config/config.yaml", "style: aea\nformats: [latex]\n")
    assert snakemake(built).work == (set(), BOTH)
    assert "***" not in read(table)
    assert not table.with_suffix(".html").exists()

    write(built / "templates/tables/float.tex.j2", "my own template\n")
    assert snakemake(built).work == (set(), BOTH)
    assert read(table) == "my own template\n"


def test_an_upgrade_brings_its_templates_and_an_engine_edit_refits(built, tmp_path):
    installed = shutil.copytree(PACKAGE, tmp_path / "site/regbook")
    for folder in ("config", "templates"):
        shutil.copytree(
            project_files() / folder, installed / "project" / folder, dirs_exist_ok=True
        )
    shutil.copy(project_files() / "Snakefile", installed / "project")
    env = {"PYTHONPATH": str(installed.parent)}

    write(installed / "project/templates/tables/float.tex.j2", "a newer template\n")
    assert snakemake(built, env=env).work == (set(), BOTH)
    assert read(built / "results/small/tables/effects.tex") == "a newer template\n"

    schema = read(built / "config/spec.schema.json")
    with (installed / "estimators/logit.py").open("a") as source:
        source.write("# edited\n")
    assert snakemake(built, env=env).work == (BOTH, BOTH)
    assert read(built / "config/spec.schema.json") != schema


def test_deleted_and_damaged_outputs_come_back(built):
    before = contents(built / "results")
    (built / "results/large/tables/effects.tex").unlink()
    write(built / "results/small/estimates.csv", "model,outc")
    outcome = snakemake(built)
    assert outcome.work == ({"small"}, BOTH)
    assert "Missing output files: results/large/tables/effects.tex" in outcome.text
    assert contents(built / "results") == before


def test_a_renamed_spec_takes_its_outputs_along_and_leaves_other_files(built):
    notes = write(built / "results/small/notes.txt", "mine")
    (built / "specs/small.yaml").rename(built / "specs/tiny.yaml")
    (built / "specs/large.yaml").unlink()
    assert snakemake(built).work == ({"tiny"}, {"tiny"})
    assert list((built / "results/small").iterdir()) == [notes]
    assert not (built / "results/large").exists()
    assert "large" not in read(built / "results/index.html").partition("<body")[2]


def test_a_table_follows_the_other_spec_that_it_draws_on(built):
    table = built / "results/small/tables/effects.tex"
    edit(
        built / "specs/small.yaml",
        "{quantity: effects}",
        "{quantity: effects, columns: [main.lpm, large/main.lpm]}",
    )
    assert snakemake(built).work == (set(), {"small"})
    assert "30,000" in read(table).replace("{,}", ",")
    assert regbook(built, "run", "specs/small.yaml", "--out", "alone").status == 0
    assert contents(built / "alone") == contents(built / "results/small")

    write(built / "specs/data/large.csv", sample(777).to_csv(index=False))
    assert snakemake(built).work == ({"large"}, BOTH)
    assert "777" in read(table)

    (built / "specs/data/large.csv").unlink()
    assert "take columns from large, which failed" in snakemake(built).fault
    assert not table.exists()


@posix_only
def test_an_edit_in_a_linked_folder_of_templates_is_rendered(built):
    (built / "templates").mkdir()
    (built / "templates/tables").symlink_to("../lab")
    for draft in "first", "second":
        write(built / "lab/bare.tex.j2", draft)
        assert snakemake(built).work == (set(), BOTH)
        assert read(built / "results/small/tables/effects.tabular.tex") == draft


def test_what_regbook_run_wrote_from_another_version_of_the_spec_is_replaced(built):
    before = contents(built / "results")
    edit(built / "specs/small.yaml", "[x, d]", "[x, d, a]")
    assert regbook(built, "run", "specs/small.yaml").status == 0
    edit(built / "specs/small.yaml", "[x, d, a]", "[x, d]")
    assert snakemake(built).work == ({"small"}, {"small"})
    assert contents(built / "results") == before


def test_an_edit_is_seen_when_snakemake_is_told_to_go_by_dates(built):
    edit(built / "specs/small.yaml", "Schooling", "School")
    assert snakemake(built, "--rerun-triggers=mtime").work == (set(), {"small"})


def test_a_new_model_fits_only_itself(built):
    cached = set(contents(built / ".regbook/cache"))
    inodes = {name: (built / ".regbook/cache" / name).stat().st_ino for name in cached}
    edit(built / "specs/small.yaml", "models:\n", "models:\n  new: {outcome: y, regressors: [a]}\n")
    assert snakemake(built).work == ({"small"}, {"small"})
    assert set(contents(built / ".regbook/cache")) > cached
    assert inodes == {name: (built / ".regbook/cache" / name).stat().st_ino for name in cached}


def test_the_config_can_name_the_folders(project):
    (project / "specs").rename(project / "studies")
    write(project / "config/config.yaml", "specs: studies\nresults: paper/built\n")
    assert snakemake(project).work == (BOTH, BOTH)
    assert (project / "paper/built/small/report.html").exists()
    assert not (project / "results").exists()
