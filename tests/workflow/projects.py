"""Small projects, and the real commands run on them."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd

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
    path.write_text(text, encoding="utf-8")
    return path


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    write(path, text.replace(old, new, 1))


def add_study(project, name, data="small.csv"):
    return write(project / "specs" / name, SPEC.format(data=data))


def contents(folder):
    return {
        file.relative_to(folder).as_posix(): file.read_bytes()
        for file in folder.rglob("*")
        if file.is_file()
    }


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
    environment = os.environ | {"PATH": os.defpath} | (env or {})
    command = [sys.executable, "-P", "-m", module, *map(str, arguments)]
    pipes = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "encoding": "utf-8",
        "errors": "replace",
    }
    return subprocess.Popen(command, cwd=folder, env=environment, **pipes, **options)


def finish(process):
    text, _ = process.communicate(timeout=300)
    return Outcome(process.returncode, text)


def snakemake(project, *arguments, **options):
    return finish(start("snakemake", project, "--cores=2", *arguments, **options))


def regbook(folder, *arguments, **options):
    return finish(start("regbook", folder, *arguments, **options))
