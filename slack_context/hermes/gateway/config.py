"""Settings, as Hermes's config.yaml spells them under `platforms.slack.extra`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...settings import Settings


@dataclass(frozen=True, kw_only=True)
class HermesSettings(Settings):
    index_on_disk: bool = True


FIELD_OF_KEY = {
    "include_external_bot_thread_context": "include_apps",
    "parse_attachments_in_thread_context": "include_attachments",
    "own_replies": "own_replies",
    "thread_context_max_chars": "max_chars",
    "thread_context_timeout": "timeout",
    "thread_context_hide_unverified": "hide_unverified",
    "thread_context_alert_graphs": "alert_graphs",
    "thread_context_max_images": "max_images",
    "thread_context_max_files": "max_files",
    "thread_context_max_image_bytes": "max_image_bytes",
    "thread_context_max_file_bytes": "max_file_bytes",
    "thread_context_max_total_bytes": "max_total_bytes",
    "thread_context_max_inline_chars": "max_inline_chars",
    "thread_context_nearby_messages": "nearby_messages",
    "thread_context_max_links": "max_links",
    "thread_context_max_tool_calls": "max_tool_calls",
    "thread_context_readable_channels": "readable_channels",
    "thread_context_private_in_dm": "private_in_dm",
    "thread_context_index_on_disk": "index_on_disk",
}
_SWITCHES = {"yes": True, "on": True, "no": False, "off": False}


def read_settings(extra: Mapping[str, Any]) -> tuple[HermesSettings, list[str]]:
    """The settings, and a line for each value that was replaced by its default."""
    settings, problems = HermesSettings(), []
    for key, value in extra.items():
        field = FIELD_OF_KEY.get(key)
        if field is None:
            if str(key).startswith("thread_context_"):
                problems.append(f"{key} is not a setting, and is ignored")
            continue
        try:
            settings = replace(settings, **{field: _unquoted(value)})
        except ValueError as error:
            rule = str(error).removeprefix(field)
            problems.append(f"{key}{rule}, not {value!r}; the default, {getattr(settings, field)!r}, is used")
    return settings, problems


def _unquoted(value: Any) -> Any:
    """The number, switch or list in a string. YAML's quotes and `${VARIABLE}` turn them into strings."""
    if not isinstance(value, str):
        return value
    word = value.strip().lower()
    try:
        return _SWITCHES[word] if word in _SWITCHES else json.loads(value if "[" in word else word)
    except ValueError:
        return word
