"""What a change makes the real `snakemake` do again."""

import os
import shutil

from regbook.pipeline.versions import PACKAGE
from regbook.resources import project_files
from workflow.projects import contents, edit, regbook, sample, snakemake, write

BOTH = {"small", "large"}


def test_no_change_does_nothing_even_when_files_are_touched(built):
    for file in (built / "specs").rglob("*.*"):
        file.touch()
    assert "Nothing to be done" in snakemake(built).text


def test_a_label_or_table_edit_only_renders_and_leaves_no_stale_file(built):
    edit(built / "specs/small.yaml", "Schooling", "Years at school")
    edit(built / "specs/small.yaml", "  effects: {", "  renamed: {")
    assert snakemake(built).work == (set(), {"small"})
    assert "Years at school" in (built / "results/small/tables/renamed.tex").read_text()
    assert not list(built.glob("results/small/tables/effects*"))


def test_a_model_edit_refits_that_spec_even_without_snakemakes_records(built):
    edit(built / "specs/small.yaml", "[x, d]", "[x, d, a]")
    shutil.rmtree(built / ".snakemake")
    assert snakemake(built).work == ({"small"}, {"small"})
    assert ",coefficients,a," in (built / "results/small/estimates.csv").read_text()


def test_a_data_edit_that_keeps_size_and_date_refits_that_spec(built):
    data, estimates = built / "specs/data/large.csv", built / "results/large/estimates.csv"
    before, status = estimates.read_text(), data.stat()
    edit(data, ",1\n", ",0\n")
    os.utime(data, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert data.stat().st_size == status.st_size > 1_000_000
    assert snakemake(built).work == ({"large"}, {"large"})
    assert estimates.read_text() != before


def test_config_style_and_template_edits_only_render(built):
    table = built / "results/small/tables/effects.tex"
    assert "***" in table.read_text()
    write(built / "config/config.yaml", "style: aea\nformats: [latex]\n")
    assert snakemake(built).work == (set(), BOTH)
    assert "***" not in table.read_text()
    assert not table.with_suffix(".html").exists()

    write(built / "templates/tables/float.tex.j2", "my own template\n")
    assert snakemake(built).work == (set(), BOTH)
    assert table.read_text() == "my own template\n"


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
    assert (built / "results/small/tables/effects.tex").read_text() == "a newer template\n"

    schema = (built / "config/spec.schema.json").read_text()
    with (installed / "estimators/logit.py").open("a") as source:
        source.write("# edited\n")
    assert snakemake(built, env=env).work == (BOTH, BOTH)
    assert (built / "config/spec.schema.json").read_text() != schema


def test_deleted_and_damaged_outputs_come_back(built):
    before = contents(built / "results")
    (built / "results/large/tables/effects.tex").unlink()
    write(built / "results/small/estimates.csv", "model,outc")
    assert snakemake(built).work == ({"small"}, BOTH)
    assert contents(built / "results") == before


def test_a_renamed_spec_takes_its_outputs_along_and_leaves_other_files(built):
    notes = write(built / "results/small/notes.txt", "mine")
    (built / "specs/small.yaml").rename(built / "specs/tiny.yaml")
    (built / "specs/large.yaml").unlink()
    assert snakemake(built).work == ({"tiny"}, {"tiny"})
    assert list((built / "results/small").iterdir()) == [notes]
    assert not (built / "results/large").exists()
    assert "large" not in (built / "results/index.html").read_text().partition("<body")[2]


def test_a_table_follows_the_other_spec_that_it_draws_on(built):
    table = built / "results/small/tables/effects.tex"
    edit(
        built / "specs/small.yaml",
        "{quantity: effects}",
        "{quantity: effects, columns: [main.lpm, large/main.lpm]}",
    )
    assert snakemake(built).work == (set(), {"small"})
    assert "30,000" in table.read_text().replace("{,}", ",")
    assert regbook(built, "run", "specs/small.yaml", "--out", "alone").status == 0
    assert contents(built / "alone") == contents(built / "results/small")

    write(built / "specs/data/large.csv", sample(777).to_csv(index=False))
    assert snakemake(built).work == ({"large"}, BOTH)
    assert "777" in table.read_text()

    (built / "specs/data/large.csv").unlink()
    assert "take columns from large, which failed" in snakemake(built).fault
    assert not table.exists()


def test_data_made_by_the_projects_own_rule_is_made_first(built):
    write(built / "raw.csv", sample(555).to_csv(index=False))
    with (built / "Snakefile").open("a") as snakefile:
        snakefile.write(
            'rule clean:\n input: "raw.csv"\n output: "specs/data/small.csv"\n shell: "cp {input} {output}"\n'
        )
    assert snakemake(built).work == ({"small"}, {"small"})
    assert "555" in (built / "results/small/tables/effects.tex").read_text()
    assert "Nothing to be done" in snakemake(built).text


def test_the_config_can_name_the_folders(project):
    (project / "specs").rename(project / "studies")
    write(project / "config/config.yaml", "specs: studies\nresults: paper/built\n")
    assert snakemake(project).work == (BOTH, BOTH)
    assert (project / "paper/built/small/report.html").exists()
    assert not (project / "results").exists()
