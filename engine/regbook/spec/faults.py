"""pydantic's errors in users' words."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pydantic_core import ErrorDetails

from regbook.errors import Fault, RegbookError, did_you_mean
from regbook.spec.document import Keys, dotted
from regbook.spec.habits import nearest

MOST_CHARACTERS_SHOWN = 80

# By the first word of pydantic's type of error, as in `int_parsing`.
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
# By pydantic's type of error, to be filled from its context.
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
    """One of pydantic's errors as a fault. `keys` leads from the top of the spec to the value."""
    given = error["input"]
    context = error.get("ctx", {})
    match error["type"]:
        case "value_error":  # from one of our own checks
            reason = context["error"].args[0]
            fault = reason if isinstance(reason, Fault) else Fault(str(reason))
            return Fault(f"{dotted(keys)}: {fault.cause}", fault.remedy)
        case "extra_forbidden":
            known = given.known if isinstance(given, Unknown) else ()
            return unknown_key(keys, known)
        case "missing":
            return Fault(f"{dotted(keys[:-1])} needs the key '{keys[-1]}'.", "Add it.")
        case _ if given is None:
            return Fault(f"{dotted(keys)} has no value.", "Give it one, or remove the key.")
        case "literal_error":
            choices = re.findall(r"'([^']*)'", context["expected"])
            remedy = did_you_mean(str(given), choices)
        case kind if kind in _BOUNDS:
            bound = _BOUNDS[kind].format(**context)
            return Fault(f"{dotted(keys)} is out of range.", f"It must be {bound}.")
        case _:
            remedy = _remedy_for_wrong_type(error)
    return Fault(f"{dotted(keys)} cannot be {_described(given)}.", remedy)


def _remedy_for_wrong_type(error: ErrorDetails) -> str:
    first_word = error["type"].split("_")[0]
    if first_word not in _WANTED:
        return f"{error['msg']}."
    remedy = f"It must be {_WANTED[first_word]}."
    if error["type"] == "string_type":
        remedy += " If it is text with brackets or ': ', quote it."
    return remedy


def unknown_key(keys: Keys, known: tuple[str, ...]) -> Fault:
    """The fault of a key, the last of `keys`, that is not among the `known` ones."""
    name = str(keys[-1])
    cause = f"{dotted(keys[:-1])} has no key '{name}'."
    if ":" in name:  # YAML reads `{type:effects}` as one key
        return Fault(cause, "Put a space after the colon.")
    return Fault(cause, nearest(name, known))


def _described(value: object) -> str:
    if isinstance(value, str):
        return f"'{value[:MOST_CHARACTERS_SHOWN]}'"
    if isinstance(value, dict):
        return "a mapping"
    return "a list"
