"""The inputs, outputs, params and resources that the Snakefile gives its rules.

`workflow` and `wildcards` are Snakemake's objects, which have no types.
"""

import re
from collections.abc import Callable
from functools import cache
from pathlib import PurePosixPath
from typing import Any

from snakemake.io import report

from regbook.pipeline.project import files_under
from regbook.pipeline.versions import digest
from regbook.pipeline.workflow.keys import Keys
from regbook.pipeline.workflow.needs import Needs, count_parts, divisible_fits, needs_of
from regbook.pipeline.workflow.ownership import Ownership
from regbook.pipeline.workflow.plan import Plan, Step, is_plain
from regbook.pipeline.workflow.records import last_record

OfWildcards = Callable[[Any], Any]


class Rules:
    """A function of `wildcards` is called late, once the user's own rules have been read too."""

    def __init__(
        self, workflow: Any, plan: Plan, ownership: Ownership, when_read: Callable[[], None]
    ) -> None:
        self.workflow = workflow
        self.when_read = cache(when_read)  # Snakemake has no handler for that moment
        self.plan = plan
        self.ownership = ownership
        self.keys = Keys(workflow, plan, ownership.data_faults)
        self.results = plan.project.results.as_posix()

    # The rules `estimate` and `estimate_part`, which serve every spec

    @property
    def spec_pattern(self) -> str:
        """A regular expression for the names of the specs that can be estimated."""
        return "|".join(map(re.escape, self.plan.specs)) or "(?!)"

    def made_data(self, wildcards: Any) -> list[str]:
        """The spec's data that other jobs make."""
        return self.keys.made_data.inputs(self.plan.specs[wildcards.spec])

    def parts(self, wildcards: Any) -> list[str]:
        """The outputs of `estimate_part` that the spec's estimation merges."""
        folder = self.plan.project.state / "parts" / wildcards.spec
        if not self.workflow.is_main_process:  # which has chosen the parts, and had them made
            return sorted(file.as_posix() for file in folder.glob("*-of-*") if file.is_file())
        count = self._count_parts(wildcards.spec)
        files = [f"{folder.as_posix()}/{part}-of-{count}" for part in range(1, count + 1)]
        return files if count > 1 else []

    def estimation_guard(self, wildcards: Any) -> str:
        """See `Keys.guard`."""
        return self.guard(self.plan.steps["estimate", wildcards.spec])(wildcards)

    def unless_current(self, wildcards: Any) -> list[str]:
        """Inputs that force a job. Current estimates stay, as when only `temp()` data is gone."""
        if self.keys.is_current(self.plan.steps["estimate", wildcards.spec]):
            return self.made_data(wildcards)
        return [self.keys.unrecorded()]

    def estimation_param(self, name: str) -> OfWildcards:
        """One of the digests of what goes into estimation."""
        return lambda wildcards: self.keys.params(self.plan.steps["estimate", wildcards.spec])[name]

    def threads(self, wildcards: Any) -> int:
        """The cores that a job asks for."""
        return self._needs(wildcards.spec).threads

    def mem_mb(self, wildcards: Any, attempt: int) -> int:
        """The memory that a job asks for, with more at each attempt."""
        return attempt * self._needs(wildcards.spec).mem_mb

    def runtime(self, wildcards: Any, attempt: int) -> int:
        """The minutes that a job asks for, with more at each attempt."""
        return attempt * self._needs(wildcards.spec).minutes

    def _needs(self, name: str) -> Needs:
        return needs_of(self.plan.specs[name], self._count_parts(name))

    def _count_parts(self, name: str) -> int:
        step, project = self.plan.steps["estimate", name], self.plan.project
        divisible = divisible_fits(self.plan.specs[name])
        if divisible and self.keys.is_current(step):
            # Another split gives the same bytes, but Snakemake would rerun for the new inputs.
            return last_record(project, step).parts
        on_cluster = self.workflow.remote_exec or self.workflow.non_local_exec
        return count_parts(divisible, project.settings.fits_per_job, on_cluster)

    # The rules that name each of their outputs

    def name(self, step: Step) -> str:
        """Such as `render.wages`. With the dot, no rule of the user's can have the same name."""
        plain = re.sub(r"\W", "_", step.spec, flags=re.ASCII)
        if plain != step.spec:
            plain += "." + digest(step.spec)[:6]
        return f"{step.kind}.{plain}"

    def outputs(self, step: Step) -> list[str]:
        """A step's files, with the tables and figures marked for `snakemake --report`."""
        outputs = []
        for name in step.names:
            output, path = step.output(name), PurePosixPath(name)
            if path.parts[0] in ("tables", "figures"):
                output = report(
                    output,
                    category=step.spec,
                    subcategory=path.parts[0].capitalize(),
                    labels={"file": path.name},
                )
            outputs.append(output)
        return outputs

    def guard(self, step: Step) -> OfWildcards:
        """See `Keys.guard`."""

        def guard(wildcards: Any) -> str:
            self.when_read()
            return self.keys.guard(step)

        return guard

    def params(self, step: Step) -> dict[str, Any]:
        """The digests of what goes into a step, by name."""
        if step.kind != "scores":
            return self.keys.params(step)
        return {
            name: lambda wildcards, name=name: self.keys.params(step)[name]
            for name in ("spec", "data", "software")
        }

    def log(self, step: Step) -> str:
        """Where a job that fails leaves its message. It may have run on another machine."""
        return f"{self.plan.project.state.as_posix()}/logs/{step.kind}/{step.spec or 'index'}.log"

    # The rule `no_such_output`

    @property
    def unmade_pattern(self) -> str:
        """A regular expression for files under results/ that may be asked for, but cannot be made.

        With no rule for them, Snakemake would take an obsolete table for a source file, and once
        that is gone, the old paper that needs it. It would also stop every spec over a missing
        table of a broken one.
        """
        prefix = self.results + "/"
        dropped = [path.removeprefix(prefix) for path in self.ownership.dropped]
        patterns = [re.escape(path) for path in dropped if is_plain(path)]
        for name in self._broken_specs():
            folder = self.plan.project.results / name
            present = [file.relative_to(folder).as_posix() for file in files_under(folder)]
            not_present = "".join(f"(?!{re.escape(file)}$)" for file in filter(is_plain, present))
            any_output = r"(?:report\.pdf|(?:tables|figures|scores)/[^/]+)"
            patterns.append(f"{re.escape(name)}/{not_present}{any_output}")
        return "|".join(patterns)

    def unmade_input(self, wildcards: Any) -> str:
        """The table of a broken spec waits for the job that reports the fault."""
        self.when_read()
        names = [name for name in self._broken_specs() if wildcards.file.startswith(name + "/")]
        if not names or f"{self.results}/{wildcards.file}" in self.ownership.obsolete:
            return self.keys.unrecorded()
        return self.plan.steps["render", max(names, key=len)].outputs[0]

    def _broken_specs(self) -> list[str]:
        return [name for name in self.plan.files if name not in self.plan.specs]
