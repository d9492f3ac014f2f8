"""Flat YAML files of options: the project's configuration and the styles."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import yaml

from regbook.errors import Faults, Place, did_you_mean, refusal

Reader = Callable[[yaml.Node], Any]

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def read_options(path: Path, shown: str, readers: Mapping[str, Reader]) -> dict[str, Any]:
    """The file's values by key. `shown` is its name in messages."""
    faults = Faults()
    options: dict[str, Any] = {}
    for key, value in _entries(path, shown):
        with faults.gathering(Place(shown, key.start_mark.line + 1)):
            name = text(key)
            if name not in readers:
                raise refusal(f"Unknown key '{name}'.", did_you_mean(name, readers))
            if name in options:
                raise refusal(f"'{name}' is given twice.", "Keep one.")
            options[name] = readers[name](value)
    faults.raise_any()
    return options


def _entries(path: Path, shown: str) -> list[tuple[yaml.Node, yaml.Node]]:
    try:
        root = yaml.compose(path.read_bytes(), yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise refusal(f"This is not valid YAML: {error.problem}.", "", Place(shown, line)) from None
    except yaml.YAMLError:
        raise refusal("The file is not UTF-8 text.", "Save it as UTF-8.", Place(shown)) from None
    if root is not None and not isinstance(root, yaml.MappingNode):
        raise refusal(
            "Expected lines of the form `key: value`.", "", Place(shown, root.start_mark.line + 1)
        )
    return root.value if root else []


def text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise refusal(
            "Expected one value here.", "Quote text that starts with a bracket or a brace."
        )
    return node.value


def truth(node: yaml.Node) -> bool:
    if (word := text(node).lower()) not in _TRUTH:
        raise refusal(f"'{text(node)}' is neither true nor false.")
    return _TRUTH[word]


def choice(known: Collection[str], noun: str) -> Reader:
    def read(node: yaml.Node) -> str:
        if text(node) not in known:
            raise refusal(f"There is no {noun} '{text(node)}'.", did_you_mean(text(node), known))
        return text(node)

    return read


def number(kind: Callable[[str], float], low: float, high: float) -> Reader:
    def read(node: yaml.Node) -> float:
        try:
            if low <= (value := kind(text(node))) <= high:
                return value
        except ValueError:
            pass
        raise refusal(
            f"'{text(node)}' is not a {'whole ' if kind is int else ''}number from {low} to {high}."
        )

    return read


def several(read: Reader) -> Reader:
    """A list, or one value in place of a list."""
    return lambda node: tuple(
        dict.fromkeys(map(read, node.value if isinstance(node, yaml.SequenceNode) else [node]))
    )
