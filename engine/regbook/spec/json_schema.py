"""The JSON Schema with which editors complete and check specs."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from regbook.spec.entries import SpecFile


def json_schema() -> dict[str, Any]:
    schema = _with_yaml_scalars(SpecFile.model_json_schema(schema_generator=_Untitled))
    return {"$schema": GenerateJsonSchema.schema_dialect, **schema, "title": "regbook spec"}


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _with_yaml_scalars(schema: Any) -> Any:
    """An editor reads `0` and `true` as a number and a boolean, where we keep the text. It knows no discriminators."""
    if isinstance(schema, list):
        return list(map(_with_yaml_scalars, schema))
    if not isinstance(schema, dict):
        return schema
    converted = {
        key: _with_yaml_scalars(value) for key, value in schema.items() if key != "discriminator"
    }
    if schema.get("type") == "string" and not {"enum", "const"} & schema.keys():
        converted["type"] = ["string", "number", "boolean"]
    if "const" in schema.get("properties", {}).get("type", {}):
        converted["required"] = ["type", *schema.get("required", [])]
    return converted
