"""Finds the data that the build itself makes, however the spec and the rule spell its path.

Snakemake joins two rules only where one's input is the same text as the other's output.
"""

import glob
import os
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import Any

from regbook.pipeline.project import absolute, path_from, with_home
from regbook.pipeline.specs import data_files, data_sources
from regbook.spec.study import Spec


class Products:
    """Outputs with fixed names. `folders` are those among them that are a `directory()`."""

    def __init__(self, outputs: Iterable[str], folders: Collection[str] = ()) -> None:
        self.folders = folders
        self.real_folder = cache(os.path.realpath)
        self.by_location = {self._location(Path(output)): output for output in outputs}

    def read_by(self, spec: Spec) -> list[str]:
        """The outputs that are, or hold, the spec's data, whether or not they exist yet."""
        found = [self.holding(file) for file in data_files(spec)]
        for source in data_sources(spec):
            for written in source.files:
                path = spec.folder / with_home(written)
                if not os.path.isfile(path):  # noqa: PTH113  a pattern, or maybe a folder
                    found += self._matching(path)
        return [output for output in dict.fromkeys(found) if output]

    def holding(self, file: Path) -> str | None:
        """The output that is this file or its target, or is a folder around it."""
        if "\0" in str(file):
            return None
        for location in self._location(file), Path(os.path.realpath(file)):
            if location in self.by_location:
                return self.by_location[location]
            for folder in location.parents:
                if self.by_location.get(folder) in self.folders:
                    return self.by_location[folder]
        return None

    def _matching(self, path: Path) -> list[str]:
        if "\0" in str(path) or self.holding(path):
            return []
        pattern = Path(os.path.realpath(path)).parts
        matches = []
        for location, output in self.by_location.items():
            if _matches(pattern, location.parts, is_folder=output in self.folders):
                matches.append(output)
        return matches

    def _location(self, path: Path) -> Path:
        """The folder is resolved and the name is not, since a rule's output may be a link."""
        return Path(self.real_folder(path.parent), path.name)


class MadeData:
    """Which of a spec's data come from rules. `rules` are Snakemake's, with the user's own."""

    def __init__(self, rules: Iterable[Any], our_outputs: Iterable[str]) -> None:
        outputs = [output for rule in rules for output in rule.output]
        fixed = [output for output in outputs if not output.contains_wildcard()]
        folders = {str(output) for output in fixed if output.is_directory}
        self.products = Products([*our_outputs, *map(str, fixed)], folders)
        self.patterns = [output for output in outputs if output.contains_wildcard()]

    def inputs(self, spec: Spec) -> list[str]:
        """What must be made before the spec is estimated, in the spelling of its rules."""
        inputs = self.products.read_by(spec)
        for file in data_files(spec):
            if not self.products.holding(file) and (made := self._by_wildcard(file)):
                inputs.append(made)
        return list(dict.fromkeys(inputs))

    def is_made(self, file: Path) -> bool:
        """Whether a rule makes the file, or a folder that holds it."""
        return bool(self._output_with(file))

    def would_make_again(self, spec: Spec, files: Iterable[Path]) -> bool:
        """Whether estimating the spec would first bring back these files, which are gone."""
        missing = {output for output in self.inputs(spec) if not os.path.lexists(output)}
        return all(self._output_with(file) in missing for file in files)

    def _output_with(self, file: Path) -> str | None:
        return self.products.holding(file) or self._by_wildcard(file)

    def _by_wildcard(self, file: Path) -> str | None:
        if "\0" in str(file):
            return None
        for spelling in _spellings(file):
            for path in (spelling, *spelling.parents):
                text = path.as_posix()
                if "{" in text or (glob.has_magic(text) and not os.path.lexists(path)):
                    continue
                for pattern in self.patterns:
                    if (path == spelling or pattern.is_directory) and pattern.match(text):
                        return text
        return None


def _spellings(file: Path) -> list[Path]:
    """The ways in which a rule may name a file: relative or absolute, through links or not."""
    full = [absolute(file), Path(os.path.realpath(file))]
    relative = [Path(path_from(Path(), path)) for path in full]
    return list(dict.fromkeys([*relative, *full]))


def _matches(pattern: Sequence[str], parts: Sequence[str], is_folder: bool) -> bool:
    """Whether a path fits a glob pattern, lies in a folder that does, or may hold such files."""
    if not pattern:
        return True
    if pattern[0] == "**":
        tails = (parts[start:] for start in range(len(parts) + 1))
        return any(_matches(pattern[1:], tail, is_folder) for tail in tails)
    if not parts:
        return is_folder
    fits = parts[0] == pattern[0] or fnmatch(parts[0], pattern[0])
    return fits and _matches(pattern[1:], parts[1:], is_folder)
