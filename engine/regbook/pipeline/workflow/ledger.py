"""The workflow's records of what it built and what failed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from regbook.pipeline.estimation_files import is_estimation_file
from regbook.pipeline.outputs import (
    OutputFolder,
    read_record,
    remove_empty_folders,
    stays_inside,
    write_record,
)
from regbook.pipeline.project import Project

Step = Literal["estimated", "rendered", "indexed"]


@dataclass(frozen=True)
class Ledger:
    """The index has the empty name where a spec has its own."""

    project: Project

    def folder(self, name: str) -> OutputFolder:
        return OutputFolder(self.project.results / name, guarded=False)

    def receipt(self, step: Step, name: str = "") -> Path:
        """Holds the key of all that went into a finished step, and the hashes of the files that came out."""
        return self.project.state / step / f"{name or 'index'}.json"

    def publish(self, step: Step, name: str, key: str, files: Mapping[str, bytes]) -> None:
        """Write a step's files in place of its earlier ones, and last its receipt."""
        hashes = self.folder(name).publish(
            files, lambda file: is_estimation_file(file) == (step == "estimated")
        )
        write_record(self.receipt(step, name), {"key": key, "files": hashes})

    def withdraw_rendered(self, name: str) -> None:
        self.folder(name).withdraw(lambda file: not is_estimation_file(file))

    @property
    def failures(self) -> Path:
        return self.project.state / "failed"

    def note_failure(self, name: str, message: str) -> None:
        write_record(self.failures / f"{name}.json", {"message": message})

    def failure(self, name: str) -> str:
        return read_record(self.failures / f"{name}.json").get("message", "")

    def keep_only(self, names: Collection[str]) -> None:
        """Remove what was built from specs that have since been deleted or renamed."""
        record = (
            self.project.results / ".regbook-specs.json"
        )  # here it outlives .regbook/, and travels with results
        built = read_record(record).get("specs", [])
        for name in filter(stays_inside, set(built).difference(names)):
            self.folder(name).withdraw()
            remove_empty_folders(self.folder(name).path, self.project.results)
            self.receipt("estimated", name).unlink(missing_ok=True)
            self.receipt("rendered", name).unlink(missing_ok=True)
        if built != sorted(names):
            write_record(record, {"specs": sorted(names)})
