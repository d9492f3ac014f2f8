"""Faults that users can mend, each with its place, cause and remedy."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import SupportsFloat


@dataclass(frozen=True)
class Place:
    """A file, and a line in it if one is known. It prints as `specs/main.yaml:12`."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        if self.line is None:
            return self.file
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Fault:
    """One thing that is wrong. The cause and the remedy are whole sentences."""

    cause: str
    remedy: str = ""
    place: Place | None = None

    def __str__(self) -> str:
        message = f"{self.cause} {self.remedy}".strip()
        if self.place is None:
            return message
        return f"{self.place}: {message}"


class RegbookError(Exception):
    """One or more faults in a spec or its data. Shown to the user without a traceback."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__(*faults)
        self.faults = tuple(dict.fromkeys(faults))  # each once, in order

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


class NoEstimateError(Exception):
    """The data give this column no numbers.

    The message is the reason, and the rest of the report is built.
    """


class NotRenderedError(RegbookError):
    """The estimates were written, but a table, figure or report could not be made from them."""


def refusal(cause: str, remedy: str = "", place: Place | None = None) -> RegbookError:
    """An error with one fault, for the caller to raise."""
    return RegbookError(Fault(cause, remedy, place))


@contextmanager
def located(place: Place | None) -> Iterator[None]:
    """Gives a place to faults raised by code that does not know where its input came from."""
    try:
        yield
    except RegbookError as error:
        placed = []
        for fault in error.faults:
            placed.append(replace(fault, place=fault.place or place))
        raise RegbookError(*placed) from None


class Faults:
    """Gathers the faults of independent steps, so that all are reported at once."""

    def __init__(self) -> None:
        self.found: list[Fault] = []

    def add(self, cause: str, remedy: str = "", place: Place | None = None) -> None:
        """Records one fault."""
        self.found.append(Fault(cause, remedy, place))

    @contextmanager
    def gathering(self, place: Place | None = None) -> Iterator[None]:
        """Records the faults that a step raises, at `place` if they have none, and goes on."""
        try:
            with located(place):
                yield
        except RegbookError as error:
            self.found.extend(error.faults)

    def raise_any(self) -> None:
        """Raises one error with all the faults, if there are any."""
        if self.found:
            raise RegbookError(*self.found)


def listing(items: Iterable[object], most: int = 12) -> str:
    """The items with commas between them: `a, b, c`, or past `most`, `a, b and 5 more`."""
    texts = [str(item) for item in items]
    shown = ", ".join(texts[:most])
    left_out = len(texts) - most
    if left_out > 0:
        return f"{shown} and {left_out:,} more"
    return shown


def counted(count: SupportsFloat, noun: str) -> str:
    """A count with its noun: `1 row`, `1,204 rows`."""
    ending = "" if count == 1 else "s"
    return f"{float(count):,.0f} {noun}{ending}"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A remedy for an unknown name: the nearest known one, or else the choices."""
    spellings = {choice.casefold(): choice for choice in known}
    if not spellings:
        return "None is defined."
    close = get_close_matches(name.casefold(), spellings, n=1)
    if close:
        return f"Did you mean '{spellings[close[0]]}'?"
    return f"Choose from: {listing(spellings.values())}."
