"""A `where`, which may carry the words that tables use for it."""

from typing import Annotated, Any

from pydantic import PlainValidator

from regbook.errors import refusal
from regbook.expressions.parse import parse
from regbook.spec.faults import as_value_error
from regbook.spec.fields import Expression, Section, key


class Condition(str):
    """The text of a `where`. Its label is no part of its value, so editing that refits nothing."""

    label: str = ""


class LabelledCondition(Section):
    """The long form of a `where`."""

    condition: Expression = key(..., "The expression that the rows must meet.")
    label: str = key("", "These rows in words, such as 'women under 40'.")


def label_of(condition: str | None) -> str:
    """The label that the spec gives a `where`, or an empty text."""
    return condition.label if isinstance(condition, Condition) else ""


def _condition(written: Any) -> str:
    if isinstance(written, dict):
        labelled = LabelledCondition.model_validate(written)
        condition = Condition(labelled.condition)
        condition.label = labelled.label.strip()
        return condition
    with as_value_error():
        if not isinstance(written, str):
            raise refusal("It must be one condition.", "Join several with 'and'.")
        parse(written)
    return written


Where = Annotated[str, PlainValidator(_condition, json_schema_input_type=str | LabelledCondition)]
