"""One run of Snakemake over a project: what the Snakefile's rules and handlers call."""

import logging
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from regbook.errors import Place, RegbookError, listing, refusal
from regbook.pipeline.outputs import writing
from regbook.pipeline.project import Project
from regbook.pipeline.schema_file import renew_schema
from regbook.pipeline.startup import end_quickly
from regbook.pipeline.workflow.needs import Needs
from regbook.pipeline.workflow.plan import Plan
from regbook.pipeline.workflow.workers import Workers
from regbook.presentation.settings import CONFIG

_WRAPPED_FAULT = re.compile(
    r'RuleException:\nRegbookError in file "[^\n]*", line \d+:\n(.*?)(\n  File "[^\n]*)*\s*',
    re.DOTALL,
)


class Build:
    """`workflow` and `wildcards` are Snakemake's objects, which have no types."""

    def __init__(self, workflow: Any) -> None:
        end_quickly()
        self.workflow = workflow
        self.project = Project(Path())
        with _ending_the_run():
            self.plan = Plan(self.project)
            self.results = _results_folder(self.project)
        self.ledger = self.plan.ledger
        self.workers = Workers()
        logging.getLogger("snakemake.logging").addFilter(_without_traceback)
        # A job on a cluster reads the Snakefile too, and must leave other jobs' records alone.
        if workflow.is_main_process:
            self.plan.void_stale_receipts()

    @property
    def spec_pattern(self) -> str:
        return "|".join(map(re.escape, self.plan.specs)) or "(?!)"

    def made_data(self, wildcards: Any) -> list[str]:
        """The data files that the project's own rules make.

        Other data is no input, but part of the key: a missing input would stop the build of every spec.
        """
        files = (os.path.normpath(file) for file in self.plan.data(wildcards.spec))
        return [
            file for file in files if any(rule.is_producer(file) for rule in self.workflow.rules)
        ]

    def parts(self, wildcards: Any) -> list[str]:
        name = wildcards.spec
        count = self._count_parts(name)
        folder = self.project.state / "parts" / name / self.plan.key("estimated", name)
        return (
            [(folder / f"{part}-of-{count}").as_posix() for part in range(1, count + 1)]
            if count > 1
            else []
        )

    def threads(self, wildcards: Any) -> int:
        return self._needs(wildcards).threads

    def mem_mb(self, wildcards: Any, attempt: int) -> int:
        return attempt * self._needs(wildcards).mem_mb

    def runtime(self, wildcards: Any, attempt: int) -> int:
        return attempt * self._needs(wildcards).minutes

    def estimate_part(self, wildcards: Any, threads: int, output: str) -> None:
        with self._job(wildcards.spec) as file:
            part, parts = int(wildcards.part) - 1, int(wildcards.parts)
            self.workers.call(
                "estimate_part", file=file, part=part, parts=parts, threads=threads, output=output
            )

    def estimate(self, name: str, threads: int, parts: list[str]) -> None:
        key = self.plan.key("estimated", name)
        with self._job(name) as file:
            self.ledger.folder(name).withdraw()  # if the job is killed, no old table stays behind
            self.workers.call("estimate", file=file, key=key, threads=threads, parts=list(parts))
        for leftovers in (self.project.state / "parts" / name).glob("[0-9a-f]" * len(key)):
            if leftovers.name != key:
                shutil.rmtree(leftovers, ignore_errors=True)

    def render(self, name: str) -> None:
        with self._job(name) as file:
            self.workers.call("render", file=file, key=self.plan.key("rendered", name))

    def index(self) -> None:
        if self.plan.refused:
            raise refusal(f"Cannot build {listing(self.plan.refused)}.")
        self.workers.call(
            "index", files=self._spec_files(), failures={}, key=self.plan.key("indexed")
        )

    def start(self) -> None:
        from filelock import FileLock, Timeout

        # Snakemake's own lock outlives a killed build, and then blocks the next. The system releases this one.
        self.lock = FileLock(self.project.state / "lock", thread_local=False)
        with _ending_the_run(), writing(self.project.state):
            try:
                self.lock.acquire(blocking=False)
            except Timeout:
                raise refusal(
                    "Another build of this project is running.", "Wait for it to end."
                ) from None
            shutil.rmtree(self.ledger.failures, ignore_errors=True)
            self.ledger.keep_only(self.plan.specs)
            renew_schema(self.project.root)
        if self.workflow.local_exec:
            # The limiter spares a cluster's queue. Here its timer would only hold every build for a second.
            self.workflow.scheduler.job_rate_limiter = None

    def report_failures(self) -> None:
        """Remove the outputs that no longer match their specs, and give the reasons in the index and on screen."""
        failures = {name: str(fault) for name, fault in self.plan.refused.items()}
        with _ending_the_run():
            for name in self.plan.specs:
                if not self.plan.is_current("estimated", name):
                    self.ledger.folder(name).withdraw()
                elif not self.plan.is_current("rendered", name):
                    self.ledger.withdraw_rendered(name)
                else:
                    continue
                failures[name] = self._reason(name)
            if failures:
                print(
                    f"\nNot built: {listing(failures)}",
                    *dict.fromkeys(failures.values()),
                    "",
                    sep="\n",
                    file=sys.stderr,
                )
            self.workers.call(
                "index", files=self._spec_files(), failures=failures, key=self.plan.key("indexed")
            )

    def _count_parts(self, name: str) -> int:
        return self.plan.parts(
            name, on_cluster=self.workflow.remote_exec or self.workflow.non_local_exec
        )

    def _needs(self, wildcards: Any) -> Needs:
        return self.plan.needs(wildcards.spec, self._count_parts(wildcards.spec))

    def _reason(self, name: str) -> str:
        if message := self.ledger.failure(name):
            return message
        file = self.plan.specs[name].as_posix()
        if failed := [other for other in self.plan.others(name) if self.ledger.failure(other)]:
            return f"{file}: Its tables take columns from {listing(failed)}, which failed."
        return f"{file}: Its jobs did not finish. See Snakemake's log, and build again."

    def _spec_files(self) -> dict[str, str]:
        return {name: str(file) for name, file in self.plan.specs.items()}

    @contextmanager
    def _job(self, name: str) -> Iterator[str]:
        """Gives the spec's file, and keeps the job's fault for the index: the job may be on another machine."""
        file = self.plan.specs[name]
        try:
            yield str(file)
        except RegbookError as error:
            message = str(error) if file.as_posix() in str(error) else f"{file.as_posix()}: {error}"
            with suppress(RegbookError):
                self.ledger.note_failure(name, message)
            raise refusal(message) from None


def _results_folder(project: Project) -> str:
    folder = project.results.as_posix()
    if "{" in folder or "}" in folder:
        raise refusal(
            f"Snakemake would read the braces in '{folder}' as a wildcard.",
            "Rename it.",
            Place(CONFIG),
        )
    return folder


@contextmanager
def _ending_the_run() -> Iterator[None]:
    try:
        yield
    except RegbookError as error:
        sys.exit(str(error))


def _without_traceback(record: logging.LogRecord) -> bool:
    """Snakemake wraps a job's exception in lines of the Snakefile, which say nothing about a spec's fault."""
    if match := _WRAPPED_FAULT.fullmatch(str(record.msg)):
        record.msg = match[1]
    return True
