"""A source that holds its messages, for the demo, for files, and for tests."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ..model import Gap
from ..model.refs import Ref
from ..payload import Node, nodes, parse_ts, string
from .base import ByteAllowance, History, Query, SourceError
from .people import Identity, Profile

_NO_MEMBERS = "this source does not know who may read what"


@dataclass
class MemorySource:
    """It knows nobody's membership, so nothing is read across conversations."""

    channels: Mapping[str, Sequence[Node]]
    """Each channel's messages and replies."""
    names: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)
    """By URL."""
    me: Identity = field(default_factory=Identity)

    async def messages(self, query: Query, deadline: float) -> History:
        channel, asked = query.ref.channel, query.ref.root_ts
        by_ts = {m["ts"]: m for m in self.channels.get(channel, ()) if parse_ts(m.get("ts"))}
        if asked and asked not in by_ts:
            return History(Ref(channel, asked), gaps=(Gap("unread", 0, failure="there is no such message"),))
        root_ts = asked and (string(by_ts[asked].get("thread_ts")) or asked)
        spans = (*query.spans, *filter(None, [query.missed, query.recheck]))
        found = [
            by_ts[ts]
            for ts in sorted(by_ts, key=parse_ts)
            if ts != root_ts
            and by_ts[ts].get("thread_ts") in ([root_ts] if root_ts else [None, ts])
            and any(span.holds(parse_ts(ts)) for span in spans)
        ]
        return History(Ref(channel, root_ts), by_ts.get(root_ts), tuple(found), spans)

    async def identity(self, deadline: float) -> Identity:
        return self.me

    async def profiles(self, ids: Iterable[str], deadline: float) -> Mapping[str, Profile]:
        return {slack_id: Profile(self.names[slack_id]) for slack_id in ids if slack_id in self.names}

    async def file_record(self, file_id: str, deadline: float) -> Node:
        for channel, messages in self.channels.items():
            for file in (file for message in messages for file in nodes(message.get("files"))):
                if file.get("id") == file_id:
                    return {**file, "channels": [channel]}
        raise SourceError("there is no such file")

    async def download(
        self, url: str, *, private: bool, limit: int, allowance: ByteAllowance, deadline: float
    ) -> bytes:
        if url not in self.files:
            raise SourceError("its content is not at hand")
        return self.files[url]

    async def conversation(self, channel: str, deadline: float) -> Node:
        raise SourceError(_NO_MEMBERS)

    async def is_in(self, channel: str, user: str, deadline: float) -> bool:
        raise SourceError(_NO_MEMBERS)

    async def is_full_member(self, user: str, deadline: float) -> bool:
        raise SourceError(_NO_MEMBERS)

    async def has_only_full_members(self, channel: str, deadline: float) -> bool:
        raise SourceError(_NO_MEMBERS)

    async def aclose(self) -> None:
        pass
