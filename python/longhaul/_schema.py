"""From Python types to JSON Schema, and from JSON back to values of those types."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import enum
import inspect
import json
import re
import types
import typing
import uuid
from collections import abc
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin, get_type_hints

from ._json import Json, to_json

NO_DEFAULT: Any = inspect.Parameter.empty

_SCALARS: dict[Any, str] = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_SPELLED: dict[Any, tuple[Json, Callable[[str], Any]]] = {
    # Before 3.11, fromisoformat does not know Z.
    datetime.datetime: ({"format": "date-time"}, lambda s: datetime.datetime.fromisoformat(s.replace("Z", "+00:00"))),
    datetime.date: ({"format": "date"}, datetime.date.fromisoformat),
    datetime.time: ({"format": "time"}, datetime.time.fromisoformat),
    uuid.UUID: ({"format": "uuid"}, uuid.UUID),
    decimal.Decimal: ({}, decimal.Decimal),
    Path: ({}, Path),
}
_COLLECTIONS: dict[Any, Callable[[Any], Any]] = {
    **dict.fromkeys([list, abc.Sequence, abc.MutableSequence, abc.Iterable, abc.Collection], list),
    tuple: tuple,
    set: set,
    abc.Set: set,
    frozenset: frozenset,
}
# The attributes of annotated_types' markers, which Pydantic's Field is made of too.
_KEYWORDS = {
    "description": "description",
    "gt": "exclusiveMinimum",
    "ge": "minimum",
    "lt": "exclusiveMaximum",
    "le": "maximum",
    "multiple_of": "multipleOf",
    "pattern": "pattern",
}


class Shape(NamedTuple):
    """A type's schema, and how to make a value of the type. `convert` raises on JSON that does not fit."""

    schema: Json
    convert: Callable[[Any], Any]


class Member(NamedTuple):
    """A function's parameter, or a record's field."""

    name: str
    annotation: Any
    required: bool
    default: Any = NO_DEFAULT
    description: str | None = None


def output_shape(annotation: Any) -> Shape | None:
    """None if the answer is to be plain text."""
    shapes = _Shapes()
    return None if annotation in (None, str) else shapes.whole(shapes.of(annotation))


def shape_of_members(members: Iterable[Member], others: Any = NO_DEFAULT) -> Shape:
    """An object with these members, and any number of the type `others`. It converts to a dict."""
    shapes = _Shapes()
    return shapes.whole(shapes.record(members, others))


class _Shapes:
    """Records are written in place, which more providers understand. Only recursive ones go to `$defs`."""

    def __init__(self) -> None:
        self._definitions: Json = {}
        self._classes: dict[type, Shape | None] = {}
        self._recursive: set[type] = set()

    def whole(self, shape: Shape) -> Shape:
        return Shape({**shape.schema, "$defs": self._definitions}, shape.convert) if self._definitions else shape

    def of(self, annotation: Any) -> Shape:
        annotation = type(None) if annotation is None else annotation
        origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
        if annotation in (Any, object, NO_DEFAULT) or isinstance(annotation, typing.TypeVar):
            return Shape({}, lambda value: value)
        if isinstance(annotation, str):
            return self.of(self._named(annotation))
        if origin is Annotated:
            return _annotated(self.of(arguments[0]), arguments[1:])
        if _wrapper_name(annotation) in ("Required", "NotRequired", "ReadOnly"):
            return self.of(arguments[0])
        if origin in (typing.Union, types.UnionType):
            return _union([self.of(option) for option in arguments])
        if origin is Literal:
            return _choice(arguments)
        if origin in _SCALARS:
            return Shape({"type": _SCALARS[origin]}, lambda value: _expect(origin, value))
        if origin in _SPELLED:
            keywords, parse = _SPELLED[origin]
            return Shape({"type": "string", **keywords}, lambda value: parse(_expect(str, value)))
        if origin is tuple and arguments and arguments[-1] is not ...:
            return _fixed_tuple([self.of(item) for item in arguments])
        if origin in _COLLECTIONS:
            return _collection(_COLLECTIONS[origin], self.of(arguments[0] if arguments else Any))
        if origin in (dict, abc.Mapping, abc.MutableMapping):
            return _mapping(*(self.of(part) for part in arguments or (Any, Any)))
        if hasattr(origin, "__supertype__"):
            return self.of(origin.__supertype__)
        if type(origin).__name__ == "TypeAliasType":
            return self.of(origin.__value__)
        if isinstance(origin, enum.EnumMeta):
            return _choice(list(origin))
        if hasattr(origin, "model_json_schema"):
            return self._pydantic(origin)
        if isinstance(origin, type) and (dataclasses.is_dataclass(origin) or hasattr(origin, "__required_keys__")):
            return self._class(origin)
        raise TypeError(f"{annotation!r} has no form in JSON")

    def record(self, members: Iterable[Member], others: Any = NO_DEFAULT) -> Shape:
        shapes: dict[str, Shape] = {}
        required: list[str] = []
        for member in members:
            schema, convert = self.of(member.annotation)
            if member.description:
                schema = {"description": member.description, **schema}
            shapes[member.name] = Shape({**schema, **_default(member.default)}, convert)
            if member.required:
                required.append(member.name)
        rest = None if others is NO_DEFAULT else self.of(others)

        def convert_all(value: Any) -> Json:
            if missing := [name for name in required if name not in _expect(dict, value)]:
                raise ValueError(f"`{missing[0]}` is missing")
            converted = {}
            for name, item in _expect(dict, value).items():
                if (shape := shapes.get(name, rest)) is None:
                    raise ValueError(f"`{name}` is unknown")
                converted[name] = shape.convert(item)
            return converted

        schema = {
            "type": "object",
            "properties": {name: shape.schema for name, shape in shapes.items()},
            "required": required,
            "additionalProperties": False if rest is None else rest.schema or True,
        }
        return Shape(schema, convert_all)

    def _named(self, name: str) -> Any:
        """Python 3.10 leaves the string in `list["Part"]` unresolved."""
        for cls in reversed(self._classes):
            if found := cls if cls.__name__ == name else getattr(inspect.getmodule(cls), name, None):
                return found
        raise TypeError(f"{name!r} is not known; put the whole annotation in quotes")

    def _class(self, cls: type) -> Shape:
        def convert(value: Any) -> Any:
            finished = self._classes[cls]
            assert finished
            return cls(**finished.convert(value))

        if cls not in self._classes:
            self._classes[cls] = None
            self._classes[cls] = self.record(_members(cls))
        name = f"{cls.__name__}{list(self._classes).index(cls) or ''}"
        record = self._classes[cls]
        if record is None:
            self._recursive.add(cls)
            return Shape({"$ref": f"#/$defs/{name}"}, convert)
        if cls in self._recursive:
            self._definitions[name] = record.schema
        return Shape(record.schema, convert)

    def _pydantic(self, model: Any) -> Shape:
        prefix = re.sub(r"\W", "_", model.__name__) + "."
        schema = model.model_json_schema(ref_template=f"#/$defs/{prefix}{{model}}")
        self._definitions.update({prefix + name: part for name, part in schema.pop("$defs", {}).items()})
        # By way of JSON, so that a strict model takes dates and enums in their JSON form.
        return Shape(schema, lambda value: model.model_validate_json(json.dumps(value)))


def _members(cls: Any) -> list[Member]:
    hints = get_type_hints(cls, localns={cls.__name__: cls}, include_extras=True)
    if not dataclasses.is_dataclass(cls):
        # With postponed annotations, __required_keys__ cannot see Required and NotRequired.
        marks = {"Required": True, "NotRequired": False}
        return [
            Member(name, hint, marks.get(_wrapper_name(hint), name in cls.__required_keys__))
            for name, hint in hints.items()
        ]
    missing = dataclasses.MISSING
    return [
        Member(
            field.name,
            hints[field.name],
            required=field.default is missing and field.default_factory is missing,
            default=NO_DEFAULT if field.default is missing else field.default,
        )
        for field in dataclasses.fields(cls)
        if field.init
    ]


def _wrapper_name(annotation: Any) -> str:
    """By name, since these come from typing or from typing_extensions, depending on the version."""
    return str(getattr(get_origin(annotation), "_name", ""))


def _default(value: Any) -> Json:
    try:
        return {} if value is NO_DEFAULT else {"default": json.loads(to_json(value))}
    except (TypeError, ValueError):
        return {}


def _expect(kind: type, value: Any) -> Any:
    if type(value) is kind:
        return value
    # JSON has one kind of number.
    if {kind, type(value)} == {int, float} and (kind is float or value.is_integer()):
        return kind(value)
    raise ValueError(f"{value!r} is not of type {kind.__name__}")


def _annotated(shape: Shape, markers: Iterable[Any]) -> Shape:
    schema = dict(shape.schema)
    unit = "Items" if schema.get("type") == "array" else "Length"
    keywords = {**_KEYWORDS, "min_length": f"min{unit}", "max_length": f"max{unit}"}
    for marker in markers:
        if isinstance(marker, str):
            schema["description"] = marker
            continue
        for part in [marker, *getattr(marker, "metadata", ())]:
            for attribute, keyword in keywords.items():
                if isinstance(value := getattr(part, attribute, None), str | int | float):
                    schema[keyword] = value
    return Shape(schema, shape.convert)


def _union(options: list[Shape]) -> Shape:
    def convert(value: Any) -> Any:
        problems = []
        for option in options:
            try:
                return option.convert(value)
            except (ValueError, TypeError, ArithmeticError) as problem:
                problems.append(str(problem))
        raise ValueError("; ".join(problems))

    return Shape({"anyOf": [option.schema for option in options]}, convert)


def _choice(choices: abc.Sequence[Any]) -> Shape:
    values = [json.loads(to_json(choice)) for choice in choices]
    kinds = {_SCALARS.get(type(value)) for value in values}
    typed = {"type": kinds.pop()} if len(kinds) == 1 and None not in kinds else {}

    def convert(value: Any) -> Any:
        if value not in values:
            raise ValueError(f"{value!r} is not one of {values}")
        return choices[values.index(value)]

    return Shape({**typed, "enum": values}, convert)


def _collection(collect: Callable[[Any], Any], item: Shape) -> Shape:
    return Shape(
        {"type": "array", "items": item.schema}, lambda value: collect(map(item.convert, _expect(list, value)))
    )


def _fixed_tuple(items: list[Shape]) -> Shape:
    schemas = [item.schema for item in items]
    # Some providers refuse an array without `items`, and do not read `prefixItems`.
    schema = {"type": "array", "prefixItems": schemas, "items": {"anyOf": schemas}}
    return Shape(
        {**schema, "minItems": len(items), "maxItems": len(items)},
        lambda value: tuple(item.convert(part) for item, part in zip(items, _expect(list, value), strict=True)),
    )


def _mapping(key: Shape, item: Shape) -> Shape:
    # JSON spells every key as a string.
    decode = json.loads if key.schema.get("type") in ("integer", "number", "boolean") else str
    return Shape(
        {"type": "object", "additionalProperties": item.schema or True},
        lambda value: {key.convert(decode(name)): item.convert(part) for name, part in _expect(dict, value).items()},
    )
