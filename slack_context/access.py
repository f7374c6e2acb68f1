"""The access rule. The bot can read more than its audience may, so every read passes through here.

| What is read                       | The askers          | Where the answer appears                |
|------------------------------------|---------------------|-----------------------------------------|
| This conversation                  | Anyone              | Here                                    |
| A channel in `readable_channels`   | Anyone              | Anywhere                                |
| A public channel that the bot is in| Full members        | Own DM, or unshared and without guests  |
| The same                           | Are in that channel | Own DM                                  |
| A private channel or group DM      | Are in it           | Own DM, and only with `private_in_dm`   |

Anything else is refused, and so is anything that could not be looked up. A file must be shared in a
conversation that may be read. A refusal reads the same whether or not the thing exists.
"""

import asyncio
import contextlib
from dataclasses import dataclass

from .model import Audience, Gap
from .payload import Node, items, mapping, string
from .settings import Settings
from .slack.base import History, Query, Source, SourceError

REFUSED = "it does not exist, or may not be read from here"
_MAX_SHARES_CHECKED = 5


@dataclass(frozen=True)
class _Place:
    """What the place of the answer allows."""

    dm_with: str = ""
    """The asker, if nobody else will see the answer."""
    reads_public: bool = False
    why_not: str = ""


class GuardedSource:
    """A source's messages and files, as far as one audience may read them. Make one for each read."""

    def __init__(self, source: Source, audience: Audience, settings: Settings, deadline: float) -> None:
        self._source, self._audience, self._settings = source, audience, settings
        self._deadline = deadline
        self._place_lookup: asyncio.Task[_Place] | None = None

    async def messages(self, query: Query) -> History:
        if await self._may_read(query.ref.channel):
            return await self._source.messages(query, self._deadline)
        return History(query.ref, gaps=(Gap("refused", 0, failure=await self._refusal()),))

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
        channels = list(dict.fromkeys(map(string, public + private)))
        if self._is_always_readable(*channels) or (named_by and await self._is_own_file(record, named_by)):
            return record
        checks = [
            self._may_read(channel, needs_bot=named_by is None) for channel in channels[:_MAX_SHARES_CHECKED]
        ]
        if any(await asyncio.gather(*checks)):
            return record
        raise SourceError(await self._refusal())

    async def _is_own_file(self, record: Node, message: Node) -> bool:
        owner, bot = string(record.get("user")), string(message.get("bot_id"))
        if not owner or message.get("user") or not bot:
            return bool(owner) and owner == message.get("user")
        profile = (await self._source.profiles([bot], self._deadline)).get(bot)
        return profile is not None and profile.user_id == owner

    def _is_always_readable(self, *channels: str) -> bool:
        return not {self._audience.channel, *self._settings.readable_channels}.isdisjoint(channels)

    async def _may_read(self, channel: str, *, needs_bot: bool = True) -> bool:
        if self._is_always_readable(channel):
            return True
        try:
            source, place, me = await asyncio.gather(
                self._source.conversation(channel, self._deadline),
                self._place(),
                self._source.identity(self._deadline),
            )
            teams = [*filter(None, [source.get("context_team_id")]), *items(source.get("shared_team_ids"))]
            # A workspace's own token finds no other workspace's channels. An organisation's token does.
            if not (me.team_id in teams if teams else me.team_id and not me.is_org_wide):
                return False
            is_public = source.get("is_private") is False and not source.get("is_mpim")
            if source.get("is_im") or (needs_bot and is_public and source.get("is_member") is not True):
                return False
            if is_public and place.reads_public:
                return True
            is_opted_in = self._settings.private_in_dm and source.get("is_private") is True
            if not (place.dm_with and (is_public or is_opted_in)):
                return False
            return await self._source.is_in(channel, place.dm_with, self._deadline)
        except SourceError:
            return False

    async def _refusal(self) -> str:
        """The reason is about this conversation alone, so it tells nothing of the one that was asked for."""
        why_not = (await self._place()).why_not
        return f"{REFUSED} ({why_not})" if why_not else REFUSED

    async def _place(self) -> _Place:
        self._place_lookup = self._place_lookup or asyncio.create_task(self._look_up_place())
        return await self._place_lookup

    async def _look_up_place(self) -> _Place:
        source, channel, deadline = self._source, self._audience.channel, self._deadline
        # A DM has no other members, so asking for them would be a wasted call.
        guest_check = (
            asyncio.sleep(0, False)
            if channel.startswith("D")
            else source.has_only_full_members(channel, deadline)
        )
        here, has_no_guests, *askers_are_full = await asyncio.gather(
            source.conversation(channel, deadline),
            guest_check,
            *(source.is_full_member(asker, deadline) for asker in self._audience.askers),
            return_exceptions=True,
        )
        if not isinstance(here, dict):
            return _Place(why_not=f"access could not be checked: {here}")
        if here.get("is_im"):
            user = string(here.get("user"))
            if user and set(self._audience.askers) <= {user}:
                with contextlib.suppress(SourceError):
                    return _Place(user, await source.is_full_member(user, deadline))
            return _Place(why_not="access could not be checked")
        is_shared = any(here.get(flag) for flag in ("is_shared", "is_org_shared", "is_pending_ext_shared"))
        if is_shared or here.get("is_ext_shared") is not False:
            return _Place(why_not="this conversation may be shared with another workspace")
        for answer in (has_no_guests, *askers_are_full):
            if isinstance(answer, BaseException):
                return _Place(why_not=f"access could not be checked: {answer}")
            if not answer:
                return _Place(why_not="guests are in this conversation")
        return _Place(reads_public=True)
