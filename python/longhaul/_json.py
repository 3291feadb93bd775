"""Writes Python's usual kinds of value as JSON."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import enum
import json
import uuid
from collections import abc
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

Json = dict[str, Any]


def to_json(value: Any, fallback: Callable[[Any], Any] | None = None) -> str:
    def plain(value: Any) -> Any:
        if hasattr(value, "model_dump"):
            return value.model_dump(mode="json")
        if dataclasses.is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if isinstance(value, enum.Enum):
            return value.value
        if isinstance(value, datetime.date | datetime.time):
            return value.isoformat()
        if isinstance(value, PurePath | uuid.UUID | decimal.Decimal):
            return str(value)
        if isinstance(value, abc.Mapping):
            return dict(value)
        if isinstance(value, abc.Set | abc.Iterator | abc.ValuesView):
            return list(value)
        if fallback:
            return fallback(value)
        raise TypeError(f"{type(value).__name__} cannot be written as JSON")

    return json.dumps(value, default=plain, ensure_ascii=False, allow_nan=False)
