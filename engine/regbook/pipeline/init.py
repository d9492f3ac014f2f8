"""Starts a project. It gets no copy of the rules or templates, so upgrading regbook upgrades those."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from regbook.errors import Place, refusal
from regbook.pipeline.outputs import write_whole, writing
from regbook.pipeline.project import Project, has_our_snakefile
from regbook.pipeline.schema_file import SCHEMA_FILE, schema_text
from regbook.resources import project_files

_COPIED = ("config/config.yaml", "profiles/default/profile.yaml", "profiles/slurm/profile.yaml")
_EXAMPLE_SPEC = "mortgages.yaml"
_EXAMPLE_DATA = "data/hmda.csv"

_SNAKEFILE = '''\
"""Builds every spec under specs/ into results/, with the rules of the installed regbook. Add your own below."""

from regbook.resources import project_files


include: project_files() / "Snakefile"


rule all:
    input:
        rules.index.output,
'''
_GITIGNORE = "/results/\n/.regbook/\n/.snakemake/\n"
_EDITOR_SETTINGS = {"yaml.schemas": {f"./{SCHEMA_FILE}": ["specs/**/*.yaml", "specs/**/*.yml"]}}


@dataclass(frozen=True)
class Started:
    written: tuple[str, ...]
    kept: tuple[str, ...]  # these were there already


def start_project(folder: Path, data: Path | None = None) -> Started:
    project = Project(folder)
    with writing(folder):
        _refuse_other_workflow(folder)
        files = _common_files() | _first_spec(project, data)
        kept = tuple(name for name in files if os.path.lexists(folder / name))
    written = tuple(name for name in files if name not in kept)
    for name in written:
        write_whole(folder / name, files[name])
    return Started(written, kept)


def _refuse_other_workflow(folder: Path) -> None:
    if (folder / "Snakefile").exists() and not has_our_snakefile(folder):
        remedy = "Start the project in a folder of its own."
        raise refusal(
            "This Snakefile belongs to another workflow.", remedy, Place(str(folder / "Snakefile"))
        )


def _common_files() -> dict[str, bytes]:
    texts = {
        "Snakefile": _SNAKEFILE,
        ".gitignore": _GITIGNORE,
        ".vscode/settings.json": json.dumps(_EDITOR_SETTINGS, indent=2) + "\n",
        SCHEMA_FILE: schema_text(),
    }
    return {name: text.encode() for name, text in texts.items()} | {
        name: _shipped(name) for name in _COPIED
    }


def _first_spec(project: Project, data: Path | None) -> dict[str, bytes]:
    if data is not None:
        return _starter(project, data)
    if project.specs.is_dir() and any(project.specs.iterdir()):
        return {}
    specs = project.settings.specs
    return {
        f"{specs}/{_EXAMPLE_SPEC}": _schema_comment(project).encode()
        + _shipped(f"specs/{_EXAMPLE_SPEC}"),
        f"{specs}/{_EXAMPLE_DATA}": _shipped(f"specs/{_EXAMPLE_DATA}"),
    }


def _starter(project: Project, data: Path) -> dict[str, bytes]:
    """The spec points at the file where it lies: a copy would miss later corrections to it."""
    from regbook.data.starter import starter_spec

    text = _schema_comment(project) + starter_spec(data, _from_specs(project, data))
    name = re.sub(r"[^\w-]+", "_", data.name.partition(".")[0]).strip("_") or "study"
    return {f"{project.settings.specs}/{name}.yaml": text.encode()}


def _schema_comment(project: Project) -> str:
    return f"# yaml-language-server: $schema={_from_specs(project, project.root / SCHEMA_FILE)}\n"


def _from_specs(project: Project, file: Path) -> str:
    return Path(
        os.path.relpath(file.parent.resolve() / file.name, project.specs.resolve())
    ).as_posix()


def _shipped(name: str) -> bytes:
    return (project_files() / name).read_bytes()
