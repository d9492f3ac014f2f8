"""A project's configuration, and where its templates and styles are found."""

from dataclasses import dataclass
from pathlib import Path, PurePath

import yaml

from regbook.errors import Place, refusal
from regbook.presentation import options
from regbook.presentation.formats import FORMATS
from regbook.resources import project_files

CONFIG = "config/config.yaml"


@dataclass(frozen=True)
class Settings:
    project: Path | None
    specs: str
    results: str
    style: str
    formats: tuple[str, ...]
    pdf: bool
    fits_per_job: int | None = None

    @property
    def template_folders(self) -> tuple[Path, ...]:
        return _template_folders(self.project)


def load_settings(project: Path | None = None) -> Settings:
    """Our defaults, under the project's config/config.yaml if it has one."""
    readers = {
        "specs": _folder,
        "results": _folder,
        "style": options.choice(style_files(project), "style"),
        "formats": options.several(options.choice(FORMATS, "format")),
        "pdf": options.truth,
        "fits_per_job": options.number(int, 1, 1_000_000_000),
    }
    values = options.read_options(project_files() / CONFIG, CONFIG, readers)
    if project and (project / CONFIG).is_file():
        values |= options.read_options(project / CONFIG, CONFIG, readers)
    if PurePath(values["specs"]).is_relative_to(values["results"]):
        raise refusal(
            "The specs are inside the results folder, which is rebuilt.",
            "Keep them apart.",
            Place(CONFIG),
        )
    return Settings(project, **values)


def style_files(project: Path | None) -> dict[str, Path]:
    folders = reversed(_template_folders(project))
    return {
        path.stem: path for folder in folders for path in sorted((folder / "styles").glob("*.y*ml"))
    }


def _template_folders(project: Path | None) -> tuple[Path, ...]:
    """The project's first, so that it overrides ours file by file."""
    return tuple(root / "templates" for root in (project, project_files()) if root)


def _folder(node: yaml.Node) -> str:
    if not (name := options.text(node).strip()):
        raise refusal(
            "The folder has no name.", "Name one, or delete the line to keep the default."
        )
    return PurePath(name).as_posix()
