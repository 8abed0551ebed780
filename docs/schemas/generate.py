"""Writes the JSON Schemas beside this file from the code's own types: `python docs/schemas/generate.py`."""

import json
from pathlib import Path
from typing import Any

import msgspec

from unsnarl.schema import REQUIRED_FIELDS, Event, ThreadRecord, WireMessage
from unsnarl.streams.validation import DeadLetter


def schema_of(struct: type[msgspec.Struct]) -> dict[str, Any]:
    definitions = msgspec.json.schema(struct)["$defs"]
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **definitions.pop(struct.__name__)}
    return schema | ({"$defs": definitions} if definitions else {})


def output_schema(struct: type[msgspec.Struct]) -> dict[str, Any]:
    """In what unsnarl writes, every key is present."""
    return schema_of(struct) | {"required": list(struct.__struct_fields__)}


def message_schema() -> dict[str, Any]:
    """Which fields a message needs depends on its kind."""
    rules = []
    for kind, fields in REQUIRED_FIELDS.items():
        condition = {"properties": {"kind": {"const": kind}}, "required": ["kind"]}
        if kind == "message":
            condition = {"properties": {"kind": {"enum": [kind, None]}}}
        given = {field: {"not": {"enum": [None] if field == "text" else [None, ""]}} for field in fields}
        rules.append({"if": condition, "then": {"required": list(fields), "properties": given}})
    return schema_of(WireMessage) | {"title": "Message", "allOf": rules}


SCHEMAS = {
    "message.json": message_schema(),
    "event.json": output_schema(Event),
    "thread.json": output_schema(ThreadRecord),
    "dead-letter.json": output_schema(DeadLetter),
}

if __name__ == "__main__":
    for name, schema in SCHEMAS.items():
        Path(__file__).with_name(name).write_text(json.dumps(schema, indent=2) + "\n")
