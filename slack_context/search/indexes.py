"""A reader's indexes: where each is kept, when it is dropped, and what Slack's events say about it.

Every reader has this, so it imports SQLite and touches the disk only once someone searches.
"""

import asyncio
import contextlib
import re
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..payload import Node, mapping, parse_ts, string
from ..recent import Recent
from ..settings import Settings
from ..slack.api import SlackError
from ..slack.live import SlackSource
from .sharing import SharedReads

if TYPE_CHECKING:
    from .filling import Filler
    from .index import ChannelIndex

MAX_CHANNELS = 1_000
MAX_MEMORY_BYTES = 200_000_000
MAX_FILE_BYTES = 1_000_000_000
OUT_OF_REACH = ("channel_not_found", "not_in_channel")

# Background reading stops short of the limit, so that it never causes an index to be dropped.
_FULL = 0.8
_MAX_CHANGES = 10_000
_CHECKS_AT_ONCE = 5
_ENDINGS = ("channel_left", "group_left", "channel_deleted", "group_deleted", "channel_convert_to_private")
_ID = re.compile("[A-Z0-9]+")
# The number changes whenever what is stored does.
_SUFFIX = ".1.index"


@dataclass
class Indexed:
    index: "ChannelIndex"
    is_public: bool
    searched_at: int = field(default_factory=lambda: now())


class Indexes:
    """With a `folder`, public channels' indexes are kept there. All others are in memory."""

    def __init__(self, source: SlackSource, settings: Settings, folder: Path | None = None) -> None:
        self.source, self._settings, self._folder = source, settings, folder
        self.channels: Recent[str, Indexed] = Recent(MAX_CHANNELS)
        """The one that was searched last comes last."""
        self.shared_reads = SharedReads()
        self._changed: Recent[tuple[str, int], None] = Recent(_MAX_CHANGES)
        """The channel and root of each thread that an event has named."""
        self._checked_at: Recent[str, int] = Recent(MAX_CHANNELS)
        self.agent = ""
        """The agent's user id, once a search has learnt it."""
        self._is_closed = False
        self._filler: Filler | None = None

    def note_event(self, event: Mapping[str, Any]) -> None:
        """Remember that a thread changed, or drop a channel that was left or made private."""
        if not (self._folder or self.channels) or not isinstance(event, Mapping):
            return
        channel, kind = string(event.get("channel")), string(event.get("subtype") or event.get("type"))
        if kind in _ENDINGS:
            self.drop(channel)
        elif kind == "member_left_channel":
            self.drop(channel, agent=string(event.get("user")))
        elif event.get("type") in ("message", "app_mention"):
            changed = mapping(event.get("previous_message")) | mapping(event.get("message"))
            # A new top-level message needs no mark, as each search reads the newest page.
            root = (changed or event).get("thread_ts") or changed.get("ts") or event.get("deleted_ts")
            if parse_ts(root):
                self._changed[channel, parse_ts(root)] = None

    def take_changes(self, channel: str) -> list[int]:
        """The roots of the threads that events have named since this was last called."""
        roots = [root for its_channel, root in self._changed if its_channel == channel]
        for root in roots:
            del self._changed[channel, root]
        return roots

    def begin_search(self) -> None:
        """Past the limit on memory, the channels that were searched longest ago are dropped."""
        self._is_closed = False
        sizes = self._bytes_in_memory()
        excess = sum(sizes.values()) - MAX_MEMORY_BYTES
        for channel, size in sizes.items():
            if excess > 0:
                del self.channels[channel]
                excess -= size

    def open(self, channel: str, record: Node) -> "ChannelIndex":
        """`record` is as `conversations.info` has just given it, or empty if Slack would not say."""
        from .index import ChannelIndex

        self.check(channel, record)
        is_public, kept = _is_public(record), self.channels.get(channel)
        if kept and (kept.is_public == is_public or not self._folder):
            index = kept.index
        else:
            index = ChannelIndex(self._settings, self._path(channel) if is_public else None)
        self.channels[channel] = Indexed(index, is_public)
        return index

    def check(self, channel: str, record: Node) -> None:
        """Drop what was stored while the channel was public, if this record shows that it no longer is."""
        if not record:
            return
        self._checked_at[channel] = now()
        if _is_public(record):
            return
        if (kept := self.channels.get(channel)) and kept.is_public:
            self.drop(channel)
        self._delete_files(channel, "")

    async def ask_about(self, channel: str, deadline: float) -> bool:
        """Check a channel against its record now. False if Slack would not say."""
        try:
            answer = await self.source.api.call(
                "conversations.info", deadline, priority="tool", channel=channel
            )
        except SlackError as error:
            self._checked_at[channel] = now()
            if error.code in OUT_OF_REACH:
                self.drop(channel)
            return False
        self.check(channel, mapping(answer.get("channel")))
        return bool(answer.get("channel"))

    async def check_stored(
        self, deadline: float, *, before: int, among: Collection[str] | None = None
    ) -> bool:
        """Ask about a few stored public channels that were last checked before a time. False if none was."""
        stored = {channel for channel, kept in self.channels.copy().items() if kept.is_public}
        stored |= {path.name.partition(".")[0] for path in self._files("*", self.agent or "-")}
        checked_at = dict.fromkeys(stored, 0) | self._checked_at.copy()
        due = [each for each in stored if checked_at[each] < before and (among is None or each in among)]
        due = sorted(due, key=checked_at.__getitem__)[:_CHECKS_AT_ONCE]
        return bool(await asyncio.gather(*(self.ask_about(channel, deadline) for channel in due)))

    def drop(self, channel: str, *, agent: str | None = None) -> None:
        """Forget a channel. Given `agent`, only what was stored under that user id, who has left it."""
        if not _ID.fullmatch(channel) or not (agent is None or _ID.fullmatch(agent)):
            return
        if agent in (None, self.agent) and (kept := self.channels.pop(channel, None)):
            # A search that is still running must not write the file again.
            kept.index.path = None
        self._delete_files(channel, agent or "")

    def is_full(self, index: "ChannelIndex") -> bool:
        if index.path:
            return index.bytes > MAX_FILE_BYTES
        return sum(self._bytes_in_memory().values()) > _FULL * MAX_MEMORY_BYTES

    def start_filling(self) -> bool:
        """Go on reading the searched channels in the background. False if nothing will be read."""
        from .filling import Filler

        if self._is_closed:
            return False
        self._filler = self._filler or Filler(self)
        self._filler.start()
        newest = [*self.channels.copy().values()][-1:]
        return self.source.api.pacer.has_calls_to_spare and any(not self.is_full(k.index) for k in newest)

    async def close(self) -> None:
        """Stop the background reading, and free the memory. Searches that are running still finish."""
        self._is_closed = True
        self.channels.clear()
        if self._filler:
            await self._filler.stop()

    def _bytes_in_memory(self) -> dict[str, int]:
        return {key: kept.index.bytes for key, kept in self.channels.copy().items() if not kept.index.path}

    def _path(self, channel: str) -> Path | None:
        """The agent's id is in the name, so that readers of several workspaces may share a folder."""
        if not (self._folder and _ID.fullmatch(channel) and _ID.fullmatch(self.agent)):
            return None
        kind = "all" if self._settings.include_attachments else "no-attachments"
        return self._folder / f"{channel}.{self.agent}.{kind}{_SUFFIX}"

    def _files(self, channel: str, agent: str) -> list[Path]:
        """Of any version, and with SQLite's journals."""
        with contextlib.suppress(OSError):
            return list(self._folder.glob(f"{channel}.{agent or '*'}.*.index*")) if self._folder else []
        return []

    def _delete_files(self, channel: str, agent: str) -> None:
        for path in self._files(channel, agent):
            with contextlib.suppress(OSError):
                path.unlink()


def _is_public(record: Node) -> bool:
    """True for a public channel that the bot is in."""
    is_direct = record.get("is_im") or record.get("is_mpim")
    return record.get("is_private") is False and not is_direct and record.get("is_member") is not False


def now() -> int:
    """In microseconds, as messages' times are."""
    return int(time.time() * 1_000_000)
