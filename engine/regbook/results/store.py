"""results.json. Every float round-trips exactly, and one that is not finite is written as null."""

from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json
from pydantic_core import to_json as encode

from regbook.errors import Place, RegbookError, located, refusal
from regbook.results.migrations import MIGRATIONS, Json
from regbook.results.records import FORMAT_VERSION, Results

_REBUILD = "Delete it and build the spec again."


def to_json(results: Results) -> str:
    """The file's text: one record a line, so that two files compare well in version control."""
    fields = {"format_version": results.format_version} | vars(results)
    lines = [f'"{name}": {_lines(value)}' for name, value in fields.items()]
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _lines(value: object) -> str:
    if isinstance(value, tuple | list) and value:
        return "[\n" + ",\n".join(map(_compact, value)) + "\n]"
    return _compact(value)


def _compact(value: object) -> str:
    return encode(value, inf_nan_mode="null", fallback=_from_numpy).decode()


def _from_numpy(value: Any) -> object:
    return value.tolist()


def read_results(path: Path) -> Results:
    """The results in a file of this or any earlier format."""
    with located(Place(str(path))):
        try:
            text = path.read_bytes()
        except OSError as error:
            cause = f"These results can't be read: {error.strerror}."
            raise refusal(cause, "Build the spec first.") from None
        content = _up_to_date(_parsed(text))
        try:
            return _adapter().validate_python(content)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            where = ".".join(map(str, first["loc"]))
            raise _damaged(f"at {where}: {first['msg']}") from None


@cache
def _adapter() -> TypeAdapter[Results]:
    return TypeAdapter(Results)


def _parsed(text: bytes) -> Json:
    try:
        content = from_json(text)
    except ValueError as error:
        raise _damaged(f"or cut short ({error})") from None
    if not isinstance(content, dict) or not isinstance(content.get("format_version"), int):
        cause = "This is not a results file: it has no format_version."
        raise refusal(cause, "Name a results.json.")
    return content


def _up_to_date(content: Json) -> Json:
    while migration := MIGRATIONS.get(content["format_version"]):
        try:
            content = migration(content)
        except (KeyError, TypeError, AttributeError) as error:
            raise _damaged(f"for one of format {content['format_version']} ({error})") from None
    version = content["format_version"]
    if version == FORMAT_VERSION:
        return content
    cause = f"These results have format {version}, and this regbook reads 1 to {FORMAT_VERSION}."
    upgrade = "Upgrade regbook, or build the spec again with this one."
    raise refusal(cause, upgrade if version > FORMAT_VERSION else _REBUILD)


def _damaged(how: str) -> RegbookError:
    return refusal(f"This results file is damaged {how}.", _REBUILD)
