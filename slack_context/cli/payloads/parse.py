"""Finds the messages in whatever JSON people have."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...formats.quoting import label
from ...offline.export_files import Omissions
from ...offline.inputs import InputFile
from ...offline.json_stream import Unreadable, json_values
from ...offline.versions import MESSAGE_TYPES, has_content, nested_replies
from ...payload import Node, items, mapping, string
from ...render import RENDERERS

FIXTURE_FORMAT = 1
EXPECTATIONS = ("must_contain", "must_not_contain", "once")

_WRAPPERS = ("payload", "event", "message")
_MAX_WRAPPERS = 20


@dataclass
class Payload:
    """Iterating gives each message of a file with its JSON path, and fills in the rest on the way."""

    source: InputFile
    omissions: Omissions
    names: dict[str, str] = field(default_factory=dict)
    expectations: dict[str, list[str]] = field(default_factory=dict)
    _strays: int = 0
    _first_stray: str = ""

    def __iter__(self) -> Iterator[tuple[str, str, Node]]:
        """The JSON path, the channel if the file names one, and the message."""
        blocks, has_messages = [], False
        for path, value in json_values(self.source.open, self._report):
            if _is_block(value):
                blocks.append(value)
            else:
                for found in self._messages(path, "", value):
                    has_messages = True
                    yield found
                self._after_value(path, value)
        if blocks:
            yield "$", "", {"blocks": blocks}
        if self._strays and self.source.role == "extra" and not has_messages:
            self.omissions.files.append(self.source.name)
        elif self._strays:
            more = f" (and {self._strays - 1:,} more entries)" if self._strays > 1 else ""
            self._report(self._first_stray + more)

    def _after_value(self, path: str, value: object) -> None:
        """Called once the messages in one of the file's values have all been given."""

    def _report(self, cause: str) -> None:
        self.omissions.on_problem(self.source.name, cause)

    def _messages(self, path: str, channel: str, value: object) -> Iterator[tuple[str, str, Node]]:
        """The messages in `value`. If it holds none, that is counted and the rest of the file is read."""
        try:
            yield from self._unwrapped(path, channel, value)
        except Unreadable as error:
            self._strays += 1
            self._first_stray = self._first_stray or str(error)

    def _unwrapped(self, path: str, channel: str, value: object) -> Iterator[tuple[str, str, Node]]:
        if not isinstance(value, dict):
            raise Unreadable(f"{path} is {_json_kind(value)}, not a Slack message")
        if path.count(".") > _MAX_WRAPPERS:
            raise Unreadable("a message is nested too deeply to be found")
        if value.get("ok") is False:
            needed = f", needing the scope {value['needed']}" if value.get("needed") else ""
            raise Unreadable(
                f"an error response from Slack: {string(value.get('error'))[:80] or 'no code'}{needed}"
            )
        kind = string(value.get("type"))
        if "channel" in value:
            channel = label(string(value["channel"]) or string(mapping(value["channel"]).get("id")))
        elif "messages" in value:
            channel = label(string(value.get("channel_id"))) or channel
        if kind in MESSAGE_TYPES:
            yield from _with_replies(path, channel, value)
            return
        self._note_fixture(value)
        wrapper = next((key for key in _WRAPPERS if isinstance(value.get(key), dict)), None)
        if isinstance(value.get("messages"), list):
            for index, item in enumerate(value["messages"]):
                yield from self._messages(f"{path}.messages[{index}]", channel, item)
        elif wrapper:
            yield from self._messages(f"{path}.{wrapper}", channel, value[wrapper])
        elif has_content(value):
            yield from _with_replies(path, channel, value)
        elif kind and self.source.role != "extra":
            self.omissions.events[kind[:80]] += 1
        else:
            raise Unreadable(f"{path} is not a Slack message: it has no text, blocks, attachments or files")

    def _note_fixture(self, value: Node) -> None:
        if "message" not in value and "messages" not in value:
            return
        if (version := str(value.get("format", FIXTURE_FORMAT))).removesuffix(".0") != str(FIXTURE_FORMAT):
            raise Unreadable(f"a fixture of format {version[:20]}; this version reads {FIXTURE_FORMAT}")
        self.names |= {key: string(name) for key, name in mapping(value.get("names")).items()}
        for key in EXPECTATIONS:
            if key in value:
                if not isinstance(value[key], list) or not all(isinstance(fact, str) for fact in value[key]):
                    raise Unreadable(f"the fixture's {key} is not a list of strings")
                self.expectations.setdefault(key, []).extend(items(value[key]))


def _with_replies(path: str, channel: str, message: Node) -> Iterator[tuple[str, str, Node]]:
    yield path, channel, message
    for steps, reply in nested_replies(message):
        yield path + steps, channel, reply


def _is_block(value: object) -> bool:
    kind = string(mapping(value).get("type"))
    return kind in RENDERERS or (bool(kind) and "block_id" in mapping(value))


def _json_kind(value: object) -> str:
    return {str: "a string", list: "a list", bool: "a boolean", type(None): "null"}.get(
        type(value), "a number"
    )
