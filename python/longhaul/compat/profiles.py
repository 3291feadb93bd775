"""`model_profiles`, as the content of an `llm_config.yaml`."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

_LISTS = {
    "main": "models",
    "thinking": "thinking_models",
    "compressor": "compressor_models",
    "figure": "figure_models",
    "read_figure": "read_figure_models",
}
_SHARED = (
    "temperature",
    "max_tokens",
    "max_context_window",
    "timeout",
    "stream_timeout",
    "first_chunk_timeout",
    "multimodal",
    "compressor_multimodal",
)
# Any other provider speaks OpenAI's API.
_PREFIXES = {"openrouter": "openrouter", "google": "gemini", "anthropic": "anthropic"}


def build_llm_config_from_profiles(
    payload: Mapping[str, Any], *, base_config: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """With `mode: split` each role has a profile of its own, and otherwise all have the one in `unified`."""
    config = {"base_url": "", "api_key": "", **(base_config or {})}
    config.update({key: payload[key] for key in _SHARED if payload.get(key) is not None})
    is_split = _text(payload, "mode").lower() == "split"
    for role, key in _LISTS.items():
        profile = payload.get(role if is_split else "unified")
        if isinstance(profile, Mapping) and (name := _model_name(profile)):
            own = {
                "base_url": _text(profile, "base_url"),
                "api_key": _text(profile, "api_key"),
                "tool_choice": _text(profile, "tool_choice").lower(),
                "provider": profile.get("provider_options"),
                "deployments": profile.get("deployments"),
            }
            own = {key: value for key, value in own.items() if value}
            config[key] = [{"name": name, **own} if own else name]
    return copy.deepcopy(config)


def _model_name(profile: Mapping[str, Any]) -> str:
    name = _text(profile, "model") or _text(profile, "name")
    provider = _text(profile, "provider").lower().replace("-", "_").removesuffix("_official")
    prefix = _PREFIXES.get(provider, "openai")
    if provider == "google":
        name = name.removeprefix("google/")
    # OpenRouter's ids start with their vendor, which must not be sent OpenRouter's key.
    whole = {prefix} if provider == "openrouter" else {prefix, "openai", "anthropic", "google", "openrouter"}
    first, slash, _ = name.partition("/")
    return name if not name or (slash and first in whole) else f"{prefix}/{name}"


def _text(values: Mapping[str, Any], key: str) -> str:
    return str(values.get(key) or "").strip()
