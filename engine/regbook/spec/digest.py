"""What a spec's results depend on. The workflow asks this of every spec at each start, so nothing is validated."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from regbook.errors import RegbookError
from regbook.spec.document import Tree, read_document

# The key of each section's entries that only presents results.
_PRESENTING = {
    "variables": "label",
    "likelihoods": "label",
    "models": "label",
    "quantities": "label",
    "figures": "title",
}


def estimation_digest(source: Path | Mapping[Any, Any]) -> str:
    """Changes with all that can change a number; not with titles, labels, tables, comments or layout."""
    try:
        return tree_digest(read_document(source).tree)
    except RegbookError as error:
        return _hashed([fault.cause for fault in error.faults])


def data_files(path: Path) -> list[Path]:
    """The spec's data file, then those that it scores, each before its catalog. None if the spec cannot be read."""
    try:
        tree = _mapping(read_document(path).tree)
    except RegbookError:
        return []
    owners = [tree, *map(_mapping, _mapping(tree.get("quantities")).values())]
    files = (
        _mapping(_long_data(owner.get("data"))).get(key)
        for owner in owners
        for key in ("file", "catalog")
    )
    return [
        path.parent / file
        for file in dict.fromkeys(file for file in files if file and isinstance(file, str))
    ]


def tree_digest(tree: Tree) -> str:
    if not isinstance(tree, dict):
        return _hashed(tree)
    tree = _without(_bare_conditions(tree), "title", "tables")
    kept = {key: value for key, value in tree.items() if value is not None}
    for section, presenting in _PRESENTING.items():
        if isinstance(entries := kept.get(section), dict):
            kept[section] = {
                name: _without(entry or {}, presenting) for name, entry in entries.items()
            }
    kept["defaults"] = _without(kept.get("defaults", {}), "label")
    kept["data"] = _without(_long_data(kept.get("data", {})), "source")
    labelled = _mapping(kept.get("variables"))
    kept["variables"], labels = _split_labels(kept.get("variables", {}))
    estimation = "\n".join(_texts({**kept, "data": _without(kept["data"], "file")}))
    words, folded_words = set(_words(estimation)), set(_words(estimation.casefold()))
    used_labels = [
        label for label in labels if folded_words.issuperset(_words(label[-1].casefold()))
    ]
    # A variable that nothing else mentions may be misspelt, which only reading the data can tell.
    unused_variables = sorted(name for name in labelled if not words.issuperset(_words(name)))
    return _hashed([sorted(kept.items()), used_labels, unused_variables])


def _bare_conditions(tree: Tree) -> Tree:
    """The tree with each labelled `where` as its condition alone."""
    if not isinstance(tree, dict):
        return tree
    bare = {key: _bare_conditions(value) for key, value in tree.items()}
    where = _mapping(tree.get("where"))
    if "condition" in where and where.keys() <= {"condition", "label"}:
        bare["where"] = where["condition"]
    return bare


def _split_labels(variables: Tree) -> tuple[Tree, list[tuple[str, str, str]]]:
    """The variables with their levels as bare codes, and each (variable, code, label)."""
    if not isinstance(variables, dict):
        return variables, []
    kept, labels = {}, []
    for name, entry in variables.items():
        if levels := _mapping(_mapping(entry).get("levels")):
            labels += [(name, code, str(label)) for code, label in levels.items()]
            entry = entry | {"levels": dict.fromkeys(levels)}
        if entry and not isinstance(entry, str):
            kept[name] = entry
    return kept, labels


def _words(text: str) -> list[str]:
    """Texts are compared word by word, which takes linear time and can only err towards estimating again."""
    return re.findall(r"\w+", text)


def _texts(tree: Tree) -> Iterator[str]:
    if isinstance(tree, str):
        yield tree
    elif tree:
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from _texts(item)


def _without(section: Tree, *keys: str) -> Tree:
    """Its other keys, sorted, since their order means nothing."""
    return (
        {key: section[key] for key in sorted(section) if key not in keys}
        if isinstance(section, dict)
        else section
    )


def _long_data(data: Tree) -> Tree:
    return {"file": data} if isinstance(data, str | list) else data


def _mapping(tree: Tree) -> dict[str, Tree]:
    return tree if isinstance(tree, dict) else {}


def _hashed(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
