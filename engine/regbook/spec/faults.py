"""pydantic's errors in users' words."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pydantic_core import ErrorDetails

from regbook.errors import Fault, RegbookError, did_you_mean
from regbook.spec.document import Keys, dotted
from regbook.spec.habits import nearest

_WANTED = {
    "string": "one value",
    "tuple": "a list",
    "list": "a list",
    "dict": "a mapping of names to values",
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "bool": "true or false",
}
_BOUNDS = {
    "greater_than": "above {gt:,}",
    "greater_than_equal": "at least {ge:,}",
    "less_than": "below {lt:,}",
    "less_than_equal": "at most {le:,}",
    "too_short": "a list of at least {min_length}",
    "too_long": "a list of at most {max_length}",
}


@dataclass(frozen=True)
class Unknown:
    """Stands in for the value of an unknown key."""

    known: tuple[str, ...]


@contextmanager
def as_value_error() -> Iterator[None]:
    """pydantic gathers only ValueErrors, so a refusal travels inside one."""
    try:
        yield
    except RegbookError as error:
        raise ValueError(error.faults[0]) from None


def explain(error: ErrorDetails, keys: Keys) -> Fault:
    """`keys` leads from the top of the spec to the value."""
    given, context = error["input"], error.get("ctx", {})
    match error["type"]:
        case "value_error":
            reason = context["error"].args[0]
            fault = reason if isinstance(reason, Fault) else Fault(str(reason))
            return Fault(f"{dotted(keys)}: {fault.cause}", fault.remedy)
        case "extra_forbidden":
            return unknown_key(keys, given.known if isinstance(given, Unknown) else ())
        case "missing":
            return Fault(f"{dotted(keys[:-1])} needs the key '{keys[-1]}'.", "Add it.")
        case _ if given is None:
            return Fault(f"{dotted(keys)} has no value.", "Give it one, or remove the key.")
        case "literal_error":
            choices = re.findall(r"'([^']*)'", context["expected"])
            return Fault(
                f"{dotted(keys)} cannot be {_described(given)}.", did_you_mean(str(given), choices)
            )
        case kind if kind in _BOUNDS:
            return Fault(
                f"{dotted(keys)} is out of range.", f"It must be {_BOUNDS[kind].format(**context)}."
            )
    wanted = _WANTED.get(error["type"].split("_")[0])
    remedy = f"It must be {wanted}." if wanted else f"{error['msg']}."
    if error["type"] == "string_type":
        remedy += " If it is text with brackets or ': ', quote it."
    return Fault(f"{dotted(keys)} cannot be {_described(given)}.", remedy)


def unknown_key(keys: Keys, known: tuple[str, ...]) -> Fault:
    name = str(keys[-1])
    remedy = "Put a space after the colon." if ":" in name else nearest(name, known)
    return Fault(f"{dotted(keys[:-1])} has no key '{name}'.", remedy)


def _described(value: object) -> str:
    if isinstance(value, str):
        return f"'{value[:80]}'"
    return "a mapping" if isinstance(value, dict) else "a list"
