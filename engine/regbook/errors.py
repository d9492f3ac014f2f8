"""Faults that users can mend, each with its place, cause and remedy."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import SupportsFloat


@dataclass(frozen=True)
class Place:
    file: str
    line: int | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Fault:
    cause: str
    remedy: str = ""
    place: Place | None = None

    def __str__(self) -> str:
        message = f"{self.cause} {self.remedy}".strip()
        return f"{self.place}: {message}" if self.place else message


class RegbookError(Exception):
    """One or more faults in a spec or its data. Shown to the user without a traceback."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__(*faults)
        self.faults = tuple(dict.fromkeys(faults))

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


class NoEstimateError(Exception):
    """The data give this column no numbers. The message is the reason, and the rest of the report is built."""


class NotRenderedError(RegbookError):
    """The estimates were written, but a table, figure or report could not be made from them."""


def refusal(cause: str, remedy: str = "", place: Place | None = None) -> RegbookError:
    return RegbookError(Fault(cause, remedy, place))


@contextmanager
def located(place: Place | None) -> Iterator[None]:
    """Give a place to faults raised by code that does not know where its input came from."""
    try:
        yield
    except RegbookError as error:
        raise RegbookError(
            *(replace(fault, place=fault.place or place) for fault in error.faults)
        ) from None


class Faults:
    """Gathers the faults of independent steps, so that all are reported at once."""

    def __init__(self) -> None:
        self.found: list[Fault] = []

    def add(self, cause: str, remedy: str = "", place: Place | None = None) -> None:
        self.found.append(Fault(cause, remedy, place))

    @contextmanager
    def gathering(self, place: Place | None = None) -> Iterator[None]:
        try:
            with located(place):
                yield
        except RegbookError as error:
            self.found.extend(error.faults)

    def raise_any(self) -> None:
        if self.found:
            raise RegbookError(*self.found)


def listing(items: Iterable[object], most: int = 12) -> str:
    texts = [str(item) for item in items]
    return ", ".join(texts[:most]) + (
        f" and {len(texts) - most:,} more" if len(texts) > most else ""
    )


def counted(count: SupportsFloat, noun: str) -> str:
    """`1 row`, `1,204 rows`."""
    return f"{float(count):,.0f} {noun}{'' if count == 1 else 's'}"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A remedy for an unknown name: the nearest known one, or else the choices."""
    by_folded = {choice.casefold(): choice for choice in known}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[close[0]]}'?"
    return f"Choose from: {listing(by_folded.values())}." if by_folded else "None is defined."
