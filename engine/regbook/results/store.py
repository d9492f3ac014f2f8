"""results.json: every float round-trips exactly, and a number that is not finite is written as null."""

from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json
from pydantic_core import to_json as encode

from regbook.errors import Place, RegbookError, refusal
from regbook.results.records import FORMAT_VERSION, Results

_REBUILD = "Delete it and build the spec again."


def to_json(results: Results) -> str:
    """One record a line, so that two files compare well in version control."""
    fields = {"format_version": results.format_version} | vars(results)
    return (
        "{\n" + ",\n".join(f'"{name}": {_lines(value)}' for name, value in fields.items()) + "\n}\n"
    )


def _lines(value: object) -> str:
    if isinstance(value, tuple | list) and value:
        return "[\n" + ",\n".join(map(_compact, value)) + "\n]"
    return _compact(value)


def _compact(value: object) -> str:
    return encode(value, inf_nan_mode="null", fallback=_from_numpy).decode()


def _from_numpy(value: Any) -> object:
    return value.tolist()


def read_results(path: Path) -> Results:
    place = Place(str(path))
    try:
        text = path.read_bytes()
        results = _adapter().validate_json(text)
    except OSError as error:
        raise refusal(
            f"These results can't be read: {error.strerror}.", "Build the spec first.", place
        ) from None
    except ValidationError as error:
        raise _unreadable(text, error, place) from None
    if results.format_version != FORMAT_VERSION:
        raise _other_version(results.format_version, place)
    return results


@cache
def _adapter() -> TypeAdapter[Results]:
    return TypeAdapter(Results)


def _unreadable(text: bytes, error: ValidationError, place: Place) -> RegbookError:
    first = error.errors(include_input=False)[0]
    if first["type"] == "json_invalid":
        return refusal(
            f"This results file is damaged or cut short ({first['msg']}).", _REBUILD, place
        )
    content = from_json(text)
    if not isinstance(content, dict) or not isinstance(content.get("format_version"), int):
        return refusal(
            "This is not a results file: it has no format_version.", "Name a results.json.", place
        )
    if content["format_version"] != FORMAT_VERSION:
        return _other_version(content["format_version"], place)
    where = ".".join(map(str, first["loc"]))
    return refusal(f"This results file is damaged at {where}: {first['msg']}.", _REBUILD, place)


def _other_version(version: int, place: Place) -> RegbookError:
    remedy = (
        "Upgrade regbook, or build the spec again with this one."
        if version > FORMAT_VERSION
        else _REBUILD
    )
    return refusal(
        f"These results have format {version}, and this regbook reads format {FORMAT_VERSION}.",
        remedy,
        place,
    )
