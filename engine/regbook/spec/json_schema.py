"""The JSON Schema with which editors complete and check specs."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from regbook.spec.entries import SpecFile


def json_schema() -> dict[str, Any]:
    """The schema of a spec file, ready to be written as JSON."""
    generated = SpecFile.model_json_schema(schema_generator=_Untitled)
    return {
        "$schema": GenerateJsonSchema.schema_dialect,
        **_for_yaml_editors(generated),
        "title": "regbook spec",
    }


class _Untitled(GenerateJsonSchema):
    """Leaves out the titles that pydantic makes from the keys' names."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _for_yaml_editors(schema: Any) -> Any:
    """A copy of the schema, or of any part of it, in the form that an editor needs."""
    if isinstance(schema, list):
        return [_for_yaml_editors(part) for part in schema]
    if not isinstance(schema, dict):
        return schema

    # An editor knows no discriminators, so a required `type` tells the kinds of entry apart.
    converted = {}
    for key, value in schema.items():
        if key != "discriminator":
            converted[key] = _for_yaml_editors(value)
    type_key = schema.get("properties", {}).get("type", {})
    if "const" in type_key:
        converted["required"] = ["type", *schema.get("required", [])]

    # It reads `0` and `true` as a number and a boolean, where we keep the text.
    has_choices = "enum" in schema or "const" in schema
    if schema.get("type") == "string" and not has_choices:
        converted["type"] = ["string", "number", "boolean"]
    return converted
