"""The access rule. The bot can read more than its audience may, so every read passes through here.

| What is read                       | The askers          | Where the answer appears                |
|------------------------------------|---------------------|-----------------------------------------|
| This conversation                  | Anyone              | Here                                    |
| A channel in `readable_channels`   | Anyone              | Anywhere                                |
| A public channel that the bot is in| Full members        | Own DM, or unshared and without guests  |
| The same                           | Are in that channel | Own DM                                  |
| A private channel or group DM      | Are in it           | Own DM, and only with `private_in_dm`   |

An app that asks adds no condition and meets none, so the place alone decides. A scheduled job has no asker
and may have several places. It reads a public channel if each of them allows that.

Anything else is refused, and so is anything that could not be looked up. A file must be shared in a
conversation that may be read, and a channel's name is told on the same terms. A refusal reads the same
whether or not the thing exists.
"""

import asyncio
import contextlib
from collections.abc import Iterable
from dataclasses import dataclass

from .formats.quoting import label
from .model import Audience, Gap
from .payload import Node, items, mapping, string
from .settings import Settings
from .slack.base import History, Query, SourceError
from .slack.concurrency import SharedCalls
from .slack.directory import soon
from .slack.live import SlackSource
from .slack.people import Profile

REFUSED = "it does not exist, or may not be read from here"
ANY_PUBLIC = "public"
"""In `read_from`, this stands for what any full member may see: people, and the list of public channels."""
_ASK_ELSEWHERE = "It may help to ask in that channel, or in a DM with the bot"
_INVITE = "If it is a public channel, invite the bot to it. If it is private, ask there"
_JOIN = "If it is a public channel, both the asker and the bot must be in it. Otherwise, ask there"
_FOR_A_JOB = "Say in your answer that it could not be read, and why"
_MAX_SHARES_CHECKED = 5
_MAX_CHANNELS_NAMED = 20
# For more channels than this, one list of the bot's channels is cheaper than a call for each.
_MAX_SINGLE_RECORDS = 5


@dataclass(frozen=True)
class _Place:
    """What one place of the answer allows."""

    channel: str
    dm_with: str = ""
    """The person who alone will see the answer."""
    reads_public: bool = False
    why_not: str = ""


class GuardedSource:
    """A source's messages, files and names, as far as one audience may read them. Make one for each read."""

    def __init__(self, source: SlackSource, audience: Audience, settings: Settings, deadline: float) -> None:
        self._source, self._audience, self._settings = source, audience, settings
        self._deadline = deadline
        self._records: dict[str, Node] = {}
        self._record_lookups: SharedCalls[Node] = SharedCalls()
        self._places_lookup: asyncio.Future[list[_Place]] | None = None
        self._has_listed = False
        self._opened: dict[str, None] = {}

    @property
    def read_from(self) -> tuple[str, ...]:
        """The other conversations whose messages or files this has handed out."""
        return tuple(channel for channel in self._opened if channel != self._audience.channel)

    def note_shown(self, channel: str) -> None:
        """Add to `read_from` a channel of which a result shows something other than messages or files."""
        self._opened[channel] = None

    async def messages(self, query: Query) -> History:
        if not await self._may_read(query.ref.channel):
            return History(query.ref, gaps=(Gap("refused", 0, failure=await self.refusal()),))
        self._opened[query.ref.channel] = None
        return await self._source.messages(query, self._deadline)

    async def file_record(self, file_id: str, deadline: float, named_by: Node | None) -> Node:
        """The record of a file that may be read. Raises SourceError otherwise.

        `named_by` is the post that shows the file, or None if it was asked for by link or by tool.
        A post may also show its author's own file, or one from a public channel that the bot is not in.
        """
        self._deadline = deadline
        try:
            record = await self._source.file_record(file_id, deadline)
        except SourceError as error:
            if error.worth_retrying:
                raise
            record = {}
        shares = mapping(record.get("shares"))
        public = [*mapping(shares.get("public")), *items(record.get("channels"))]
        private = [*mapping(shares.get("private")), *items(record.get("groups")), *items(record.get("ims"))]
        # A channel's own canvas is not shared in a message.
        places = [record.get("linked_channel_id"), *public, *private]
        channels = list(dict.fromkeys(filter(None, map(string, places))))
        if self._audience.channel in channels or (named_by and await self._is_own_file(record, named_by)):
            return record
        allowed = list(filter(self._is_always_readable, channels)) or await self.readable(
            channels[:_MAX_SHARES_CHECKED], needs_bot=named_by is None
        )
        if not allowed:
            raise SourceError(await self.refusal())
        self._opened[allowed[0]] = None
        return record

    async def profiles(self, ids: Iterable[str], deadline: float | None = None) -> dict[str, Profile]:
        """Users, apps and channels by id. A channel is there only if the audience may see into it."""
        self._deadline = deadline or self._deadline
        ids = list(dict.fromkeys(ids))
        channels = [slack_id for slack_id in ids if slack_id.startswith("C")][:_MAX_CHANNELS_NAMED]
        profiles, names = await asyncio.gather(
            self._source.directory.profiles([i for i in ids if not i.startswith("C")], self._deadline),
            asyncio.gather(*map(self._channel_name, channels)),
        )
        return profiles | {
            channel: Profile(name) for channel, name in zip(channels, names, strict=True) if name
        }

    async def names(self, ids: Iterable[str], deadline: float | None = None) -> dict[str, str]:
        return {
            key: profile.name for key, profile in (await self.profiles(ids, deadline)).items() if profile.name
        }

    async def readable(self, channels: Iterable[str], *, needs_bot: bool = True) -> list[str]:
        """Those that may be read. Without `needs_bot`, a public channel that the bot is not in counts too."""
        channels = list(channels)
        if len(set(channels) - self._records.keys()) > _MAX_SINGLE_RECORDS and not self._has_listed:
            with contextlib.suppress(SourceError):
                await self._list_channels()
        verdicts = await asyncio.gather(*(self._may_read(each, needs_bot=needs_bot) for each in channels))
        return [channel for channel, is_allowed in zip(channels, verdicts, strict=True) if is_allowed]

    async def channels(self) -> list[Node]:
        """The records of this conversation and the bot's channels that may be read. Raises SourceError."""
        candidates, places = await asyncio.gather(self._list_channels(), self._places())
        # Only the channels of whoever is in a DM need their members checked, which takes a call for each.
        for place in places:
            if place.dm_with and (self._settings.private_in_dm or not place.reads_public):
                theirs = await self._source.membership.channels(
                    self._deadline, with_private=self._lists_private, user=place.dm_with
                )
                ids = {record.get("id") for record in theirs}
                candidates = [
                    c for c in candidates if c in ids or (place.reads_public and _is_public(self._records[c]))
                ]
        always = filter(None, [self._audience.channel, *self._settings.readable_channels])
        readable = await self.readable(dict.fromkeys([*always, *candidates]))
        records = await asyncio.gather(*map(self.record, readable), return_exceptions=True)
        return [
            {**(record if isinstance(record, dict) else {}), "id": channel}
            for channel, record in zip(readable, records, strict=True)
        ]

    async def why_not_public(self) -> str:
        """Why this audience may not read public channels in general. Empty if it may."""
        barred = [place for place in await self._places() if not place.reads_public]
        return (barred[0].why_not or "the asker is not a full member") if barred else ""

    async def refusal(self) -> str:
        """Why, and what would help. It is about the audience alone, so it tells nothing of what was asked."""
        places = await self._places()
        why_not = next((place.why_not for place in places if place.why_not), "")
        reason = f"{REFUSED} ({why_not})" if why_not else REFUSED
        if self._audience.targets is not None:
            return f"{reason}. {_FOR_A_JOB}" if why_not else f"{reason}. {_INVITE}. {_FOR_A_JOB}"
        return f"{reason}. {_ASK_ELSEWHERE if why_not else _INVITE if places[0].reads_public else _JOIN}"

    @property
    def _lists_private(self) -> bool:
        return self._settings.private_in_dm or bool(self._settings.readable_channels)

    async def _list_channels(self) -> list[str]:
        """The ids of the bot's channels, whose records then need no call of their own."""
        self._has_listed = True
        listed = await self._source.membership.channels(self._deadline, with_private=self._lists_private)
        records = {string(record.get("id")): {"is_member": True} | record for record in listed}
        self._records = records | self._records
        return list(records)

    async def _channel_name(self, channel: str) -> str:
        with contextlib.suppress(SourceError, TimeoutError):
            async with asyncio.timeout_at(soon(self._deadline)):
                if await self._may_read(channel, needs_bot=False):
                    return label(string((await self.record(channel)).get("name")), 80)
        return ""

    async def _is_own_file(self, record: Node, message: Node) -> bool:
        owner, bot = string(record.get("user")), string(message.get("bot_id"))
        if not owner or message.get("user") or not bot:
            return bool(owner) and owner == message.get("user")
        profile = (await self._source.directory.profiles([bot], self._deadline)).get(bot)
        return profile is not None and profile.user_id == owner

    def _is_always_readable(self, channel: str) -> bool:
        return bool(channel) and channel in (self._audience.channel, *self._settings.readable_channels)

    async def _may_read(self, channel: str, *, needs_bot: bool = True) -> bool:
        if self._is_always_readable(channel):
            return True
        if channel == ANY_PUBLIC:
            return not await self.why_not_public()
        try:
            source, places, me = await asyncio.gather(
                self.record(channel), self._places(), self._source.directory.identity(self._deadline)
            )
            teams = [*filter(None, [source.get("context_team_id")]), *items(source.get("shared_team_ids"))]
            # A workspace's own token finds no other workspace's channels. An organisation's token does.
            if not (me.team_id in teams if teams else me.team_id and not me.is_org_wide):
                return False
            is_public = _is_public(source)
            if source.get("is_im") or (needs_bot and is_public and source.get("is_member") is not True):
                return False
            is_opted_in = self._settings.private_in_dm and self._audience.targets is None
            if not (is_public or (is_opted_in and source.get("is_private") is True)):
                return False
            return all([await self._allows(place, channel, is_public) for place in places])
        except SourceError:
            return False

    async def _allows(self, place: _Place, channel: str, is_public: bool) -> bool:
        if place.channel == channel or (is_public and place.reads_public):
            return True
        return bool(place.dm_with) and place.dm_with in await self._source.membership.members(
            channel, self._deadline
        )

    async def record(self, channel: str) -> Node:
        """As `conversations.info` gives it, asked for once in a read. Raises SourceError.

        This alone is not checked, so show nothing of it unless the channel is `readable`.
        """
        if channel not in self._records:
            answer = await self._record_lookups.run(
                channel, lambda: self._source.api.call("conversations.info", self._deadline, channel=channel)
            )
            self._records[channel] = mapping(answer.get("channel"))
        return self._records[channel]

    async def _places(self) -> list[_Place]:
        if self._places_lookup is None:
            channels = self._audience.targets or [self._audience.channel]
            self._places_lookup = asyncio.gather(*map(self._look_up_place, channels))
        return await asyncio.shield(self._places_lookup)

    async def _look_up_place(self, channel: str) -> _Place:
        if not channel:
            where = "also goes outside Slack" if self._audience.targets else "goes to no Slack conversation"
            return _Place("", why_not=f"the answer {where}")
        people = [asker for asker in self._audience.askers if not asker.startswith("B")]
        try:
            if channel.startswith(("U", "W")):
                return await self._own_dm(channel, channel, people)
            return await self._conversation(channel, people)
        except SourceError as error:
            return _Place(channel, why_not=f"access could not be checked: {error}")

    async def _conversation(self, channel: str, people: list[str]) -> _Place:
        membership, deadline = self._source.membership, self._deadline
        checks = [membership.is_full_member(person, deadline) for person in people]
        # A DM has no other members, so asking for them would be a wasted call.
        if not channel.startswith("D"):
            checks.append(membership.has_only_full_members(channel, deadline))
        here, *are_full = await asyncio.gather(self.record(channel), *checks, return_exceptions=True)
        if not isinstance(here, dict):
            raise SourceError(str(here))
        if here.get("is_im") or channel.startswith("D"):
            return await self._own_dm(channel, string(here.get("user")), people)
        is_shared = any(here.get(flag) for flag in ("is_shared", "is_org_shared", "is_pending_ext_shared"))
        if is_shared or here.get("is_ext_shared") is not False:
            return _Place(channel, why_not="this conversation may be shared with another workspace")
        if False in are_full:
            return _Place(channel, why_not="guests are in this conversation, or others who are not members")
        for answer in are_full:
            if isinstance(answer, BaseException):
                raise SourceError(str(answer))
        return _Place(channel, reads_public=True)

    async def _own_dm(self, channel: str, user: str, people: list[str]) -> _Place:
        if not (user and set(people) <= {user}):
            return _Place(channel, why_not="this is not the asker's own DM")
        return _Place(channel, user, await self._source.membership.is_full_member(user, self._deadline))


def _is_public(channel: Node) -> bool:
    return channel.get("is_private") is False and not channel.get("is_mpim")
