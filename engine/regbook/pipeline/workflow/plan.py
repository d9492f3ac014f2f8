"""Decides which steps are out of date, by the content of what goes into them and never by the clock."""

from functools import cached_property, partial
from pathlib import Path

from regbook.pipeline.outputs import read_record
from regbook.pipeline.project import Project
from regbook.pipeline.versions import digest, display_digest, engine_digest, settings_digest
from regbook.pipeline.workflow.ledger import Ledger, Step
from regbook.pipeline.workflow.memo import Memo
from regbook.pipeline.workflow.needs import Needs, count_parts, unpacked_mb
from regbook.pipeline.workflow.outline import Outline, outline


class Plan:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.ledger = Ledger(project)
        self.specs, self.refused = self.project.discover()
        self.memo = Memo(self.project.state / "memo.json")

    def data(self, name: str) -> list[Path]:
        return [Path(file) for file in self._outline(name)["data"]]

    def others(self, name: str) -> list[str]:
        """The specs that its tables draw on. Rendering reports those that do not exist."""
        return [other for other in self._outline(name)["others"] if other in self.specs]

    def parts(self, name: str, on_cluster: bool) -> int:
        return count_parts(
            self._outline(name)["divisible"], self.project.settings.fits_per_job, on_cluster
        )

    def needs(self, name: str, parts: int = 1) -> Needs:
        return Needs(unpacked_mb(self.data(name)), self._outline(name)["fits"] // parts + 1)

    def key(self, step: Step, name: str = "") -> str:
        """A digest of all that goes into the step."""
        match step:
            case "estimated":
                return _digest(
                    engine_digest(),
                    self._outline(name)["digest"],
                    *map(self.memo.hash, self.data(name)),
                )
            case "rendered":
                drawn = (name, *self.others(name))
                specs = [
                    (spec, self.memo.hash(self.specs[spec]), self.key("estimated", spec))
                    for spec in drawn
                ]
                return _digest(self._display_digest, *specs)
            case "indexed":
                return _digest(
                    self._display_digest,
                    *self.refused,
                    *(self.key("rendered", s) for s in self.specs),
                )

    def is_current(self, step: Step, name: str = "") -> bool:
        receipt = read_record(self.ledger.receipt(step, name))
        return receipt.get("key") == self.key(step, name) and all(
            self.memo.hash(self.project.results / name / file) == written
            for file, written in receipt["files"].items()
        )

    def void_stale_receipts(self) -> None:
        """A missing receipt makes Snakemake run the step again, even where its own records are gone.

        It looks for missing inputs only behind a step that is due, so all later steps lose their receipts too.
        """
        estimates = {name for name in self.specs if self._void("estimated", name)}
        renders = [
            self._void("rendered", s, not estimates.isdisjoint((s, *self.others(s))))
            for s in self.specs
        ]
        self._void("indexed", "", any(renders))
        self.memo.save()

    def _void(self, step: Step, name: str, inputs_stale: bool = False) -> bool:
        if stale := inputs_stale or not self.is_current(step, name):
            self.ledger.receipt(step, name).unlink(missing_ok=True)
        return stale

    def _outline(self, name: str) -> Outline:
        return self.memo.about(
            self.specs[name], self._outline_topic, partial(outline, project=self.project)
        )

    @cached_property
    def _outline_topic(self) -> str:
        return f"outline {_digest(engine_digest(), display_digest())}"

    @cached_property
    def _display_digest(self) -> str:
        return _digest(display_digest(), settings_digest(self.project.root))


def _digest(*parts: object) -> str:
    """Short, since it names a folder."""
    return digest(*parts)[:20]
