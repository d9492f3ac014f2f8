"""What `init` and `check` print."""

import shlex
import shutil
import sysconfig
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from regbook.errors import listing
from regbook.results.records import VariableRecord
from regbook.spec.study import Model, Spec

if TYPE_CHECKING:
    from regbook.pipeline.check import Checked
    from regbook.pipeline.init import Started


def next_steps(folder: Path, started: "Started") -> str:
    lines = [f"  wrote {name}" for name in started.written] + [
        f"  kept your {name}" for name in started.kept
    ]
    return "\n".join(
        [
            *lines,
            "To build results/index.html:",
            f"  cd {shlex.quote(str(folder))} && {_snakemake()}",
        ]
    )


def _snakemake() -> str:
    """The command that reaches the Snakemake installed with regbook, whether or not its environment is active."""
    ours = shutil.which("snakemake", path=sysconfig.get_path("scripts"))
    return "snakemake" if ours in (None, shutil.which("snakemake")) else shlex.quote(str(ours))


def check_summary(spec: Spec, checked: "Checked") -> str:
    variables = [
        (name, variable.kind, _details(variable)) for name, variable in checked.variables.items()
    ]
    # The subsets of `vary` share one sample, so they give one line.
    samples = dict.fromkeys(
        (
            _title(model),
            f"{rows:,} rows",
            "; ".join(f"{loss.rows:,} left out: {loss.reason}" for loss in losses),
        )
        for model, rows, losses in checked.samples
    )
    lines = [f"{spec.file}: no faults; {checked.rows:,} rows", "  Variables", *_aligned(variables)]
    return "\n".join([*lines, *(["  Samples", *_aligned(list(samples))] if samples else []), ""])


def _details(variable: VariableRecord) -> str:
    levels = f"{len(variable.levels):,} levels: {listing(variable.levels.values(), 6)}"
    details = (
        levels if variable.kind == "categorical" else "",
        f"from {variable.definition}" if variable.definition else "",
        f"{variable.missing:,} missing" if variable.missing else "",
    )
    return "; ".join(filter(None, details))


def _title(model: Model) -> str:
    return f"{model.entry} ({', '.join(filter(None, (model.outcome, model.sample)))})"


def _aligned(rows: Sequence[tuple[str, ...]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("    " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
