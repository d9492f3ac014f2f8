"""Shows the progress of long work on standard error, and stays silent for short work."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

SECONDS_BEFORE_BARS = 1.0
SECONDS_BETWEEN_LINES = 3.0


class Lines:
    """A line now and then: for logs, and for jobs that share a terminal."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.last = time.monotonic()

    def __call__(self, task: str, done: int, total: int) -> None:
        now = time.monotonic()
        if now - self.last >= SECONDS_BETWEEN_LINES:
            self.last = now
            sys.stderr.write(f"{self.name}: {task}: {done:,} of {total:,}\n")


class Bars:
    """A bar for each unfinished task."""

    def __init__(self) -> None:
        self.started = time.monotonic()
        self.lock = threading.Lock()
        self.display: Progress | None = None
        self.tasks: dict[str, TaskID] = {}

    def __call__(self, task: str, done: int, total: int) -> None:
        if time.monotonic() - self.started < SECONDS_BEFORE_BARS:
            return
        with self.lock:
            self.display = self.display or _start_display()
            if task not in self.tasks:
                self.tasks[task] = self.display.add_task(task)
            self.display.update(self.tasks[task], completed=done, total=total, visible=done < total)

    def close(self) -> None:
        """Take the bars off the screen."""
        if self.display:
            self.display.stop()


def _start_display() -> "Progress":
    from rich import progress
    from rich.console import Console

    display = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
    )
    display.start()
    return display


@contextmanager
def shown_progress(name: str) -> Iterator[Callable[[str, int, int], None]]:
    """Bars on a terminal, and else lines that begin with `name`."""
    if not sys.stderr.isatty():
        yield Lines(name)
        return
    bars = Bars()
    try:
        yield bars
    finally:
        bars.close()
