"""Reads the files of a workspace export: its lists of users and channels, and each channel's days."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from os.path import abspath, split

from ..formats.quoting import label
from ..payload import Node, mapping, profile_name, string
from .inputs import USER_LISTS, InputFile
from .json_stream import json_values
from .spool import Channel
from .versions import CONTENT_KEYS, MESSAGE_TYPES, REPLY_KEYS, nested_replies

_MAX_NAMED = 5


@dataclass
class Omissions:
    """All that a read of files did not turn into a message."""

    on_problem: Callable[[str, str], None]
    """Told the name of a file that could not be read whole, and why."""
    events: Counter[str] = field(default_factory=Counter)
    """By their type."""
    files: list[str] = field(default_factory=list)
    merged: Counter[str] = field(default_factory=Counter)

    def notes(self) -> list[str]:
        notes = [f"Merged into their messages: {kind}: {count:,}" for kind, count in self.merged.items()]
        if self.events:
            kinds = _some([f"{kind}: {count:,}" for kind, count in self.events.most_common()])
            notes.append(f"Skipped events that are not messages: {self.events.total():,} ({kinds})")
        if self.files:
            names = _some([split(name)[1] for name in self.files])
            notes.append(f"Skipped files that are not messages in JSON: {len(self.files):,} ({names})")
        return notes


def _some(words: Sequence[str]) -> str:
    return ", ".join(words[:_MAX_NAMED]) + (", …" if len(words) > _MAX_NAMED else "")


class Lists:
    """What the lists at the top of an export say."""

    def __init__(self, sources: Iterable[InputFile], omissions: Omissions) -> None:
        self.names: dict[str, str] = {}
        self.people: set[str] = set()
        self._ids: dict[tuple[str, str], str] = {}
        """By the export's top folder, and the channel's folder in it."""
        self._channels: dict[str, Channel] = {}
        for source in sources:
            if source.role == "list":
                self._read(source, omissions)

    def _read(self, source: InputFile, omissions: Omissions) -> None:
        top, kind = source.folder, source.file_name
        for _, value in json_values(source.open, partial(omissions.on_problem, source.name)):
            record = mapping(value)
            if not (slack_id := string(record.get("id"))):
                continue
            profile = mapping(record.get("profile"))
            name = profile_name(profile) or profile_name(record)
            if kind not in USER_LISTS:
                self._ids[top, unicodedata.normalize("NFC", name or slack_id)] = slack_id
            elif record.get("is_bot") is False and not record.get("is_app_user"):
                self.people.add(slack_id)
            # Not everyone who reads a mention may know what a private channel is called.
            if name and kind in (*USER_LISTS, "channels.json") and not record.get("is_private"):
                # An app's posts may carry only its bot's id, or its own.
                ids = (slack_id, string(profile.get("bot_id")), string(profile.get("api_app_id")))
                self.names |= dict.fromkeys(filter(None, ids), name)

    def channel_of(self, day: InputFile) -> Channel:
        """The channel that a day's file belongs to. Its id appears in notes, so is made safe for a prompt."""
        if (folder := day.folder) not in self._channels:
            # macOS splits a folder name's accents from their letters.
            name = unicodedata.normalize("NFC", split(abspath(folder))[1])  # noqa: PTH100
            slack_id = self._ids.get((split(folder)[0], name))
            self._channels[folder] = Channel(label(slack_id or name, 255), name, "" if slack_id else folder)
        return self._channels[folder]


def entries_of_day(day: InputFile, channel: Channel, omissions: Omissions) -> Iterator[tuple[Channel, Node]]:
    strays = 0
    for _, entry in json_values(day.open, partial(omissions.on_problem, day.name)):
        kind = entry.get("type") if isinstance(entry, dict) else ""
        if kind in MESSAGE_TYPES or (kind is None and any(key in entry for key in CONTENT_KEYS)):
            yield channel, entry
            if not REPLY_KEYS.isdisjoint(entry):
                yield from ((channel, reply) for _, reply in nested_replies(entry))
        elif kind:
            omissions.events[string(kind)[:80]] += 1
        else:
            strays += 1
    if strays:
        omissions.on_problem(day.name, f"entries that are not Slack messages: {strays:,}")
