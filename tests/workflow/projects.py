"""Small projects, and the real commands run on them."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links, signals or limits")

SPEC = """\
data: data/{data}
variables:
  x: Schooling
models:
  main: {{outcome: y, regressors: [x, d], estimators: [lpm, logit]}}
tables:
  effects: {{quantity: effects}}
"""


def sample(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 4)).round(6), columns=["x", "a", "b", "c"])
    frame["d"] = rng.integers(2, size=rows)
    frame["y"] = (frame.x + frame.d / 2 + rng.logistic(size=rows) > 0).astype(int)
    return frame


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")
    return path


def read(path):
    return path.read_text(encoding="utf-8")


def append(path, text):
    write(path, read(path) + text)


def edit(path, old, new):
    text = read(path)
    assert old in text
    write(path, text.replace(old, new, 1))


def add_study(project, name, data="small.csv"):
    return write(project / "specs" / name, SPEC.format(data=data))


def add_copy_rule(project, source, copy, name="copy"):
    """A rule of the user's own that needs no shell."""
    rule = f"""
rule {name}:
    input: {source!r}
    output: {copy!r}
    run:
        import shutil
        shutil.copyfile(input[0], output[0])
"""
    append(project / "Snakefile", rule)


def contents(folder):
    """The bytes of each file outside Snakemake's own folder."""
    files = {}
    for file in folder.rglob("*"):
        name = file.relative_to(folder).as_posix()
        if file.is_file() and not name.startswith(".snakemake/"):
            files[name] = file.read_bytes()
    return files


def visible(folder):
    return {name: text for name, text in contents(folder).items() if "/." not in f"/{name}"}


def rows_fitted(project, spec):
    estimates = pd.read_csv(project / "results" / spec / "estimates.csv")
    return estimates.query("quantity == 'fit' and term == 'n'").estimate.iloc[0]


@dataclass(frozen=True)
class Outcome:
    status: int
    text: str

    def specs(self, verb):
        return set(re.findall(rf"^Job \d+: {verb} ([^,\n]+)$", self.text, re.MULTILINE))

    @property
    def work(self):
        """The specs that a successful build fitted, and those that it rendered."""
        assert self.status == 0, self.text
        return self.specs("Estimating"), self.specs("Rendering")

    @property
    def fault(self):
        assert self.status == 1, self.text
        assert not re.search(r'Traceback|^ +File "', self.text, re.MULTILINE), self.text
        return self.text


def start(module, folder, *arguments, env=None, **options):
    """Python's folder is not on PATH, as when an environment has not been activated."""
    path = {"PATH": os.defpath} if os.name == "posix" else {}
    environment = os.environ | path | {"PYTHONIOENCODING": "utf-8"} | (env or {})
    command = [sys.executable, "-P", "-m", module, *map(str, arguments)]
    pipes = {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "encoding": "utf-8",
        "errors": "replace",
    }
    return subprocess.Popen(command, cwd=folder, env=environment, **pipes, **options)


def finish(process):
    text, _ = process.communicate(timeout=600)
    return Outcome(process.returncode, text)


def snakemake(project, *arguments, **options):
    return finish(start("snakemake", project, "--cores=2", *arguments, **options))


def regbook(folder, *arguments, **options):
    return finish(start("regbook", folder, *arguments, **options))
