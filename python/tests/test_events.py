"""The event classes, against the JSON Schema of the binary's events."""

import dataclasses
import inspect
import json
import typing
from pathlib import Path

import pytest

from longhaul import events

SCHEMA = json.loads((Path(__file__).parents[2] / "docs" / "event.schema.json").read_text(encoding="utf-8"))
VARIANTS = {variant["properties"]["type"]["const"]: variant for variant in SCHEMA["oneOf"]}
FIELD_NAMES = {"from": "from_"}


def resolved(schema):
    """The definition that a schema refers to, or else the schema itself."""
    if "$ref" not in schema:
        return schema
    return SCHEMA["$defs"][schema["$ref"].removeprefix("#/$defs/")]


def properties_of(event_type):
    variant = VARIANTS[event_type]
    return {**SCHEMA["properties"], **variant["properties"], **resolved(variant)["properties"]}


def required_of(event_type):
    variant = VARIANTS[event_type]
    return {*SCHEMA["required"], *variant["required"], *resolved(variant)["required"]}


def choices_of(schema):
    """The strings that an enumeration allows."""
    schema = resolved(schema)
    choices = set(schema.get("enum", []))
    if "const" in schema:
        choices.add(schema["const"])
    for branch in schema.get("oneOf", []):
        choices |= choices_of(branch)
    return choices


def class_of(event_type):
    return getattr(events, event_type.title().replace("_", ""))


def field_names(cls):
    return {field.name for field in dataclasses.fields(cls)}


def sample(event_type, keys):
    """An event in which each of the keys has a value of its own. The classes do not check the values' types."""
    raw = {key: f"the {key}" for key in keys}
    raw["type"] = event_type
    if "usage" in raw:
        raw["usage"] = {"requests": 3}
    return raw


def test_there_is_one_class_for_each_type():
    classes = {cls for _, cls in inspect.getmembers(events, inspect.isclass) if events.Event in cls.__bases__}
    assert classes == {class_of(event_type) for event_type in VARIANTS}


def test_usage_has_the_fields_of_the_schema():
    assert field_names(events.Usage) == set(SCHEMA["$defs"]["Usage"]["properties"])


@pytest.mark.parametrize("event_type", VARIANTS)
def test_a_class_has_the_fields_of_the_schema_and_no_others(event_type):
    expected = {FIELD_NAMES.get(key, key) for key in properties_of(event_type)}
    assert field_names(class_of(event_type)) == {*expected, "raw"}


@pytest.mark.parametrize("event_type", VARIANTS)
def test_every_field_is_read(event_type):
    raw = sample(event_type, properties_of(event_type))

    event = events.parse_event(raw)

    assert type(event) is class_of(event_type)
    for key, value in raw.items():
        expected = events.Usage(requests=3) if key == "usage" else value
        assert getattr(event, FIELD_NAMES.get(key, key)) == expected


@pytest.mark.parametrize("event_type", VARIANTS)
def test_only_the_required_fields_are_needed(event_type):
    event = events.parse_event(sample(event_type, required_of(event_type)))
    assert type(event) is class_of(event_type)


@pytest.mark.parametrize("event_type", VARIANTS)
def test_a_literal_has_the_choices_of_the_schema(event_type):
    properties = properties_of(event_type)
    for name, hint in typing.get_type_hints(class_of(event_type)).items():
        if typing.get_origin(hint) is typing.Literal:
            assert set(typing.get_args(hint)) == choices_of(properties[name]), name
