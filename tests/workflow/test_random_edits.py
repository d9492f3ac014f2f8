"""After any edits, whatever is asked of `snakemake` equals a clean build, byte for byte.

REGBOOK_SEEDS=1,2,3 tries other sequences.
"""

import json
import os
import random
import shutil

import pytest

from regbook.pipeline.init import start_project
from workflow.projects import add_copy_rule, contents, regbook, sample, snakemake, visible, write

EDITS_PER_BUILD = 3
BUILT = ("results", ".regbook", ".snakemake", "paper.tex", "cleaned")


class Researcher:
    """Keeps three specs: `a` reads data from a rule, `b` reads a's scores, `c` shows a's column."""

    def __init__(self, root, seed):
        self.root, self.random = root, random.Random(seed)
        self.config, self.options = {"formats": ["latex"], "waves": [1]}, []
        model = {"outcome": "y", "regressors": ["x"], "estimators": ["lpm", "logit"]}
        self.a = {
            "data": "../cleaned/a.csv",
            "models": {"m": model},
            "quantities": {"risk": {"type": "scores", "data": "data/c.csv", "models": ["m"]}},
            "tables": {"main": {}},
        }
        mean = {"outcome": "m.lpm.prediction", "regressors": [], "estimators": ["ols"]}
        self.b = {"data": "../results/a/scores/risk.csv", "models": {"m": mean}}
        self.c = {
            "data": "data/c.csv",
            "models": {"m": dict(model)},
            "tables": {"both": {"columns": ["m.lpm", "a/m.lpm"]}},
        }
        self.specs = {"a": self.a, "b": self.b, "c": self.c}
        self.new_raw_data()
        self.new_data()
        self.save()
        start_project(root)
        add_copy_rule(root, "raw.csv", "cleaned/a.csv", "clean")
        add_copy_rule(root, "results/c/tables/both.tex", "paper.tex", "paper")

    def save(self):
        for file in self.root.glob("specs/**/*.yaml"):
            if file.relative_to(self.root / "specs").with_suffix("").as_posix() not in self.specs:
                file.unlink()
        for name, spec in self.specs.items():
            write(self.root / f"specs/{name}.yaml", json.dumps(spec))
        write(self.root / "config/config.yaml", json.dumps(self.config))

    def word(self):
        return f"w{self.random.randrange(10**6)}"

    def some_output(self):
        names = sorted(visible(self.root / "results"))
        return self.root / "results" / self.random.choice(names or ["index.html"])

    # Edits of the specs

    def new_label(self):
        self.random.choice([self.a, self.c])["variables"] = {"x": self.word()}

    def new_title(self):
        self.random.choice([self.a, self.b, self.c])["title"] = self.word()

    def new_regressor(self):
        self.a["models"]["m"]["regressors"] = ["x", self.random.choice("abcd")]

    def new_bootstrap(self):
        errors = {"bootstrap": 50, "seed": self.random.randrange(99)}
        self.c["models"]["boot"] = {"outcome": "y", "regressors": ["x"], "se": errors}

    def new_quantity(self):
        self.a["quantities"][self.word()] = {"type": "effects"}

    def new_table(self):
        self.c["tables"][self.word()] = {"models": ["m"]}

    def renamed_table(self):
        self.a["tables"] = {self.word(): {}}

    def new_figure(self):
        self.c["figures"] = {self.word(): {"type": "effects", "models": ["m"]}}

    def new_spec(self):
        self.specs[f"more/{self.word()}"] = {"data": "../data/c.csv", "models": self.a["models"]}

    def renamed_spec(self):
        (name,) = [name for name, spec in self.specs.items() if spec is self.b]
        self.specs[self.word()] = self.specs.pop(name)

    def broken_spec(self):
        self.random.choice([self.a, self.b, self.c])["modles"] = {}

    # Edits of the data, config and templates

    def new_raw_data(self):
        write(self.root / "raw.csv", self.rows())

    def new_data(self):
        write(self.root / "specs/data/c.csv", self.rows())

    def new_data_with_the_old_date(self):
        file = self.root / "specs/data/c.csv"
        status = file.stat()
        self.new_data()
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))

    def rows(self):
        return sample(self.random.randrange(80, 120), self.random.randrange(99)).to_csv(index=False)

    def new_style(self):
        self.config["style"] = self.random.choice(["aea", "apa"])

    def new_formats(self):
        self.config["formats"] = ["latex", self.random.choice(["markdown", "word", "excel"])]

    def new_split(self):
        self.config["fits_per_job"] = 100

    def config_on_the_command_line(self):
        self.options = ["--config", "formats=[latex,text]"]

    def new_template(self):
        write(self.root / "templates/tables/numbers.tex.j2", self.word())

    # What happens to the outputs and records

    def deleted_output(self):
        self.some_output().unlink(missing_ok=True)

    def edited_output(self):
        if (file := self.some_output()).exists():
            write(file, self.word())

    def lost_snakemake_folder(self):
        shutil.rmtree(self.root / ".snakemake", ignore_errors=True)

    def lost_regbook_folder(self):
        shutil.rmtree(self.root / ".regbook", ignore_errors=True)

    def trial_by_regbook_run(self):
        self.save()
        write(self.root / "specs/a.yaml", json.dumps(self.a | {"defaults": {"where": "x < 1"}}))
        regbook(self.root, "run", "specs/a.yaml")


HELPERS = ("save", "word", "some_output", "rows")
EDITS = [name for name in vars(Researcher) if name[0] != "_" and name not in HELPERS]


def clean_build(researcher, folder):
    shutil.copytree(researcher.root, folder, ignore=shutil.ignore_patterns(*BUILT))
    return snakemake(folder, "all", "paper.tex", *researcher.options)


@pytest.mark.parametrize("seed", os.environ.get("REGBOOK_SEEDS", "0").split(","))
def test_a_random_target_equals_a_clean_build(tmp_path, seed):
    researcher = Researcher(tmp_path / "project", int(seed))
    root, choose = researcher.root, researcher.random
    assert snakemake(root, "all", "paper.tex").status == 0
    edits = choose.sample(EDITS, len(EDITS))
    for start in range(0, len(edits), EDITS_PER_BUILD):
        researcher.options = []
        for spec in researcher.specs.values():
            spec.pop("modles", None)
        for edit in edits[start : start + EDITS_PER_BUILD]:
            getattr(researcher, edit)()
        researcher.save()

        clean = tmp_path / f"clean{start}"
        reference = clean_build(researcher, clean)
        assert reference.status == 0 or "modles" in reference.text, reference.text
        outputs = [f"results/{name}" for name in sorted(visible(clean / "results"))]
        target = choose.choice(["all", "paper.tex", choose.choice(outputs), choose.choice(outputs)])
        outcome = snakemake(root, target, *researcher.options)

        story = f"{target} after {edits[: start + EDITS_PER_BUILD]}\n{outcome.text}"
        assert "Traceback" not in outcome.text, story
        if target == "all":
            assert outcome.status == reference.status, story
            assert visible(root / "results") == visible(clean / "results"), story
        elif (clean / target).exists():
            assert (root / target).read_bytes() == (clean / target).read_bytes(), story
        else:
            assert outcome.status == 1, story

    assert snakemake(root, "all", "paper.tex", *researcher.options).status == reference.status
    assert contents(root / "results") == contents(clean / "results")
