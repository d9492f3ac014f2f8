"""Loads specs under the names that their project gives them."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from regbook.errors import did_you_mean, refusal
from regbook.pipeline.project import Project, find_spec
from regbook.presentation.settings import load_settings
from regbook.results.records import VariableRecord
from regbook.spec.exhibits import other_specs
from regbook.spec.load import load_spec
from regbook.spec.study import Spec


def read_spec(source: Path | Mapping[str, Any], project: Project | None) -> Spec:
    """A spec to be fitted."""
    from regbook.estimators.registry import names

    return _load(source, names(), project)


def read_fitted_spec(file: Path, project: Project) -> Spec:
    """A spec to be shown. Its estimators go unchecked, which spares importing them."""
    return _load(file, None, project)


def _load(
    source: Path | Mapping[str, Any], estimators: Collection[str] | None, project: Project | None
) -> Spec:
    name = project.name_of(source) if project and isinstance(source, Path) else None
    return load_spec(source, name=name, estimators=estimators)


def names_drawn_on(spec: Spec) -> tuple[str, ...]:
    return tuple(other_specs(spec))


def specs_drawn_on(spec: Spec, project: Project | None) -> dict[str, Spec]:
    return {name: read_spec(file, project) for name, file in files_drawn_on(spec, project).items()}


def check_tables(
    spec: Spec,
    others: Mapping[str, Spec],
    project: Project | None,
    variables: Mapping[str, VariableRecord],
) -> None:
    """Refuses, before any fit, the names in its tables that can refer to nothing."""
    if spec.tables:
        from regbook.estimators.registry import available
        from regbook.presentation.tables.vetting import vet_tables

        traits = {name: estimator.traits for name, estimator in available(spec).items()}
        vet_tables(spec, variables, project.settings if project else load_settings(None), others, traits)


def files_drawn_on(spec: Spec, project: Project | None) -> dict[str, Path]:
    """The other specs that its tables take columns from: among the project's, or else beside this one."""
    folder = project.specs if project and project.holds(spec.folder) else spec.folder
    files = {}
    for name in names_drawn_on(spec):
        if (file := find_spec(folder, name)) is None:
            remedy = (
                did_you_mean(name, project.discover()[0])
                if project
                else f"Put {name}.yaml beside this spec."
            )
            cause = f"A table takes columns from '{name}', but no spec has that name."
            raise refusal(cause, remedy, spec.place("tables"))
        files[name] = file
    return files
