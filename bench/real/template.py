"""Mends SmolLM3's chat template.

llama-server learns how to parse a tool call by rendering one through the template. The publisher's renders none, so the
server hands every call over as text.
"""

import mmap
import struct
from pathlib import Path

from ..results import Broken

KEY = b"tokenizer.chat_template"
GGUF_STRING = 8

REPLY = r"""{{- content.lstrip("\n") + "<|im_end|>\n" -}}"""
REPLY_WITH_CALLS = r"""{%- set reply = namespace(text=content.lstrip("\n"), gap="\n" if content else "") -%}
        {%- for call in message.tool_calls or [] -%}
            {%- set reply.text = reply.text ~ reply.gap ~ '<tool_call>\n{"name": "' ~ call.function.name -%}
            {%- set reply.text = reply.text ~ '", "arguments": ' ~ (call.function.arguments | tojson) -%}
            {%- set reply.text = reply.text ~ "}\n</tool_call>" -%}
            {%- set reply.gap = "\n" -%}
        {%- endfor -%}
        {{- reply.text ~ "<|im_end|>\n" -}}"""


def mended(model: Path) -> str:
    """The template in the GGUF file `model`, with past calls in the form that its instructions ask for."""
    template = _read(model)
    if template.count(REPLY) != 1:
        raise Broken(f"Only SmolLM3's chat template can be mended, and {model} does not hold it.")
    return template.replace(REPLY, REPLY_WITH_CALLS)


def _read(model: Path) -> str:
    """Searches for the one entry, so that the runner needs no GGUF library. Empty if there is none."""
    if not model.stat().st_size:
        return ""
    entry = struct.pack("<Q", len(KEY)) + KEY + struct.pack("<I", GGUF_STRING)
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start = data.find(entry)
        if start < 0:
            return ""
        data.seek(start + len(entry))
        length = int.from_bytes(data.read(8), "little")
        return data.read(length).decode()
