"""Splits a docstring into its description and those of the parameters: Google, NumPy or Sphinx style."""

from __future__ import annotations

import inspect
import re
from collections.abc import Collection

_HEADING = re.compile(r"(Args|Arguments|Parameters|Params|Keyword Args|Keyword Arguments):?")
_SPHINX_PARAMETER = re.compile(r":param\s+(?:[^:]+\s)?(\w+):\s*(.*)")
_GOOGLE_PARAMETER = re.compile(r"\**(\w+)\s*(?:\(.*?\))?\s*:\s*(.*)")
_NUMPY_PARAMETER = re.compile(r"\**(\w+)(?:\s*:.*)?()")


def split_docstring(docstring: str, parameters: Collection[str]) -> tuple[str, dict[str, str]]:
    lines = inspect.cleandoc(docstring).splitlines()
    kept: list[str] = []
    described: dict[str, str] = {}
    entry: re.Pattern[str] | None = None
    while lines:
        line = lines.pop(0)
        text = line.strip()
        if _HEADING.fullmatch(text):
            is_underlined = bool(lines) and set(lines[0].strip()) == {"-"}
            entry = _NUMPY_PARAMETER if is_underlined else _GOOGLE_PARAMETER
            lines = lines[1:] if is_underlined else lines
            continue
        match = _SPHINX_PARAMETER.fullmatch(text) or (entry and entry.fullmatch(text))
        if match and match[1] in parameters:
            words = [match[2]]
            while lines and lines[0].strip() and _indent(lines[0]) > _indent(line):
                words.append(lines.pop(0).strip())
            described[match[1]] = " ".join(words).strip()
        elif not text.startswith(":type "):
            kept.append(line)
            if text and not _indent(line):
                entry = None
    return re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip(), described


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
