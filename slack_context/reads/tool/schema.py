"""The tool's description for a model, and the reading of its arguments."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from ...formats.notes import TOOL_NAME
from ...formats.quoting import label
from ...model import END_OF_TIME, Audience, Side, Span
from ...model.refs import Ref
from ...payload import parse_ts, string

if TYPE_CHECKING:
    from anthropic.types import ToolParam
    from openai.types.chat import ChatCompletionFunctionToolParam
    from openai.types.responses import FunctionToolParam

DESCRIPTION = """\
Find and read what is in Slack beyond what you were shown. Each of these takes one call:
- Has this happened before? Who said what? target=channel search=orders-api-5xx. Replies are searched too.
- Not sure which channel: target=all search=rotate signing keys. Without search, it lists the channels.
- What happened since a time, in new and old threads: target=channel after=2026-03-11 09:00
- A channel's topic, canvas and newest messages: target=#backend
- A person's id, title and time zone, or a group's members: target=@Kenji Sato
- A linked message with its thread, or a file: its link or id as the target.
A note such as [40 older replies left out; before=1773300793.100481] ends with the arguments that fetch it. \
Results say what was not looked at: never report that as absent. It reads only what everyone who will see \
your answer may read. A turn has few calls, 10 by default."""
_ARGUMENTS = {
    "target": (
        "'channel' for this channel, #name, 'all' for every channel, @name, a Slack link, an id, "
        "or a message's ts. Default: this thread only."
    ),
    "search": (
        'Keywords or a whole question. Best matches first. "A phrase" and from:name work as in Slack. '
        "In a file, a line must hold every word."
    ),
    "before": "Only what came before this: a message's ts, or a UTC time such as 2026-03-12 09:14.",
    "after": "Only what came after this. In a long file or message, the character to go on from.",
}
_MAX_SEARCH = 200
# No ts is this small, and no file has this many characters.
_OFFSET = re.compile(r"\d{1,8}", re.ASCII)
# As Slack writes a mention, and as we do.
_MENTION = re.compile(r"<(?:[@#]|!subteam\^)(\w+)(?:\|.*)?>|[@#].*\((\w+)\)")
_PERSON_ID = re.compile(r"[UWS][A-Z0-9]{2,}")
_CHANNEL_NAME = re.compile(r"#[\w.-]{1,80}|(?![\d.]+$)[a-z0-9_.-]{1,80}")
_TS = re.compile(r"p?(\d{10})\.?(\d{6})?", re.ASCII)


def _parameters() -> dict[str, Any]:
    properties = {name: {"type": "string", "description": text} for name, text in _ARGUMENTS.items()}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def openai_tool() -> "ChatCompletionFunctionToolParam":
    """The tool, as an item of `tools` in OpenAI's Chat Completions API."""
    return {
        "type": "function",
        "function": {"name": TOOL_NAME, "description": DESCRIPTION, "parameters": _parameters()},
    }


def responses_tool() -> "FunctionToolParam":
    """The tool, as an item of `tools` in OpenAI's Responses API."""
    return {
        "type": "function",
        "name": TOOL_NAME,
        "description": DESCRIPTION,
        "parameters": _parameters(),
        "strict": False,
    }


def anthropic_tool() -> "ToolParam":
    """The tool, as an item of `tools` in Anthropic's Messages API."""
    return {"name": TOOL_NAME, "description": DESCRIPTION, "input_schema": _parameters()}


class BadCall(Exception):
    """Its message is a sentence that the model can act on."""


@dataclass(frozen=True)
class Call:
    ref: Ref
    """Empty if the target is a `name`."""
    search: str
    span: Span
    offset: int | None
    """Where to go on in a long file or message."""
    name: str = ""
    """A target that has to be looked up: "all", "#channel" or "@person"."""
    has_target: bool = True

    @property
    def side(self) -> Side:
        """The end of the span that matters most."""
        return "oldest" if self.span.oldest else "newest"

    @classmethod
    def parse(cls, arguments: object, audience: Audience) -> "Call":
        """`arguments` is a mapping, or its JSON. Raises BadCall."""
        given = _strings(arguments)
        target = given.get("target", "")
        if mention := _MENTION.fullmatch(target):
            target = mention[1] or mention[2]
        name = _name(target)
        ref = Ref() if name else _target(target, audience)
        search, before, after = (given.get(key, "") for key in ("search", "before", "after"))
        if len(search) > _MAX_SEARCH:
            raise BadCall(f"search can be {_MAX_SEARCH} characters at most. Give a few words.")
        offset = int(after) if _OFFSET.fullmatch(after) and (ref.file or ref.ts) else None
        if ref.file and (before or (after and offset is None)):
            raise BadCall("A file has no times. Use search, or give after as a number of characters.")
        oldest = _time("after", after) + 1 if after and offset is None else 0
        latest = _time("before", before) - 1 if before else END_OF_TIME
        if name.startswith("@") and (search or before or after):
            raise BadCall(
                "To search what someone wrote, give a channel as the target, and from:name in search."
            )
        if name == "all" and (before or after) and not search:
            raise BadCall("To catch up, give one channel as the target. target=all alone lists them.")
        if oldest > latest:
            raise BadCall("after must be earlier than before.")
        return cls(ref, " ".join(search.split()), Span(oldest, latest), offset, name, bool(target))


def _strings(arguments: object) -> dict[str, str]:
    try:
        given = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments or {}
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, Mapping):
        raise BadCall("The arguments must be a JSON object.")
    for name, value in given.items():
        if name not in _ARGUMENTS:
            raise BadCall(f"There is no argument {label(str(name), 40)}. Use {', '.join(_ARGUMENTS)}.")
        if value not in (None, "") and not string(value):
            raise BadCall(f"{name} must be a string.")
    return {
        name: f"{value:.6f}" if isinstance(value, float) else string(value).strip()
        for name, value in given.items()
    }


def _name(target: str) -> str:
    if target.lower() in ("", "thread", "channel") or Ref.parse(target):
        return ""
    if target.lower() == "all":
        return "all"
    if (target.startswith("@") and target[1:].strip()) or _PERSON_ID.fullmatch(target):
        return "@" + target.removeprefix("@").strip()[:_MAX_SEARCH]
    return "#" + target.removeprefix("#") if _CHANNEL_NAME.fullmatch(target) else ""


def _target(text: str, audience: Audience) -> Ref:
    if text.lower() in ("", "thread", "channel"):
        if not audience.channel:
            raise BadCall("This job has no conversation of its own. Name a channel as the target.")
        return Ref(audience.channel, "" if text.lower() == "channel" else audience.thread_ts)
    ref = Ref.parse(text)
    if ref is None:
        raise BadCall(
            "target must be a Slack link, #channel, @person, an id, a message's ts, 'channel' or 'all'."
        )
    return ref if ref.channel or ref.file else Ref(audience.channel, ts=ref.ts)


def _time(name: str, text: str) -> int:
    if match := _TS.fullmatch(text):
        return parse_ts(f"{match[1]}.{match[2] or 0}")
    if (linked := Ref.parse(text)) and linked.ts:
        return parse_ts(linked.ts)
    try:
        time = datetime.fromisoformat(text.removesuffix("UTC").strip())
        return min(max(round(time.replace(tzinfo=time.tzinfo or UTC).timestamp() * 1e6), 1), END_OF_TIME - 1)
    except (ValueError, OverflowError):
        raise BadCall(
            f"{name} must be a message's ts, such as 1773300793.100481, "
            "or a date and time, such as 2026-03-12 09:14."
        ) from None
