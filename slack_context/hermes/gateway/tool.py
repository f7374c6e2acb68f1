"""Offers `slack_read` to Hermes's Slack sessions, and answers its calls."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ... import openai_tool
from ...formats.notes import TOOL_NAME
from ...payload import mapping
from . import askers, seams
from .wrapping import wrap_function

# Not "slack", which would hide a user's MCP server of that name.
TOOLSET = "slack_context"

_NO_TURN = f"{TOOL_NAME} works only while you answer someone's message in Slack, and in scheduled jobs."
_DENIAL = re.compile(r"You do NOT have access to Slack-specific APIs[^\n]*")
_ABILITY = (
    f"You can read Slack's messages and files with {TOOL_NAME}. It searches a channel or all channels, "
    "replies included, catches up since a time, and looks up people, groups and a channel's topic. "
    "Do not promise any other Slack action, unless you have a tool for it."
)


def offer() -> bool:
    """Give Slack sessions the tool. Returns False if Hermes's config or a lost seam rules that out."""
    toolsets, registry, read_variable = (
        seams.TOOLSETS.find(),
        seams.REGISTRY.find(),
        seams.SESSION_VARIABLE.find(),
    )
    if not (toolsets and registry and read_variable and _is_wanted()):
        return False
    is_first = TOOLSET not in toolsets
    if is_first:
        # Hermes enables a toolset on each platform whose default set holds its tools. That list can be
        # shared with other platforms, so it is replaced and not changed.
        toolsets["hermes-slack"]["tools"] = [*toolsets["hermes-slack"]["tools"], TOOL_NAME]
        toolsets[TOOLSET] = {"description": "Read more of Slack", "tools": [TOOL_NAME], "includes": []}
        # From 0.22, this also keeps it from another platform that asks for every toolset.
        (seams.TOOLSET_PLATFORMS.find() or {})[TOOLSET] = frozenset({"slack", "cron"})
    # This comes second, as it is what makes Hermes forget the toolsets that it has resolved.
    registry.register(
        name=TOOL_NAME,
        toolset=TOOLSET,
        schema=openai_tool()["function"],
        handler=_answer,
        check_fn=_is_wanted,
        # A result fits our own budget, and ends with how to go on. Hermes would keep only its start.
        max_result_size_chars=math.inf,
    )
    if is_first:
        wrap_function(seams.DEFERRAL, _never_defer)
        wrap_function(seams.SYSTEM_PROMPT, _without_denial)
    return True


def _is_wanted() -> bool:
    """False if the operator has given Slack no tools at all, or has disabled ours."""
    config = seams.CONFIG.call()
    if config is None:
        return False
    disabled = re.findall(r"[\w*-]+", json.dumps(mapping(config.get("agent")).get("disabled_toolsets")))
    is_empty = mapping(config.get("platform_toolsets")).get("slack") in ([], "[]")
    return not is_empty and {TOOLSET, "hermes-slack", "all", "*"}.isdisjoint(disabled)


def _never_defer(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    return args[:1] != (TOOL_NAME,) and original(*args, **kwargs)


def _without_denial(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    prompt = original(*args, **kwargs)
    return _DENIAL.sub(_ABILITY, prompt) if isinstance(prompt, str) else prompt


def _answer(arguments: Any, session_id: str | None = None, **_: Any) -> str | dict[str, Any]:
    """Runs in one of Hermes's worker threads."""
    caller = askers.current()
    if caller is None:
        return _NO_TURN
    audience = caller.audience
    context = caller.wait_for(caller.reader.call_tool(arguments, audience, is_trusted=caller.is_trusted))
    if caller.audience != audience:
        # Someone joined during the call, and must pass too.
        return _answer(arguments, session_id)
    # The rest of the session's own channel counts too, since stock Hermes stores no more than the thread.
    refs = {message.ref for message in context.messages if message.ref.channel}
    beyond = {ref.channel for ref in refs if not audience.thread_ts or ref.thread_ts != audience.thread_ts}
    caller.note_read({*context.read_from, *beyond}, session_id)
    images = tuple(media for media in context.media if media.is_image)
    if not images:
        return context.text
    # Hermes takes no other files in a result, and the text gives every file's content or path.
    parts = replace(context, media=images).to_openai()
    return {"_multimodal": True, "content": parts, "text_summary": context.text}
