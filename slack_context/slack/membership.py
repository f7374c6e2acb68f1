"""Who is in a conversation, and who is a full member of the workspace."""

import asyncio
import contextlib
from collections.abc import Collection

from ..payload import Node, items, nodes, string
from .api import Api, SlackError, next_cursor
from .base import SourceError
from .directory import Directory
from .people import Standing

# Someone who is made a guest counts as a full member for at most this long.
CACHE_SECONDS = 120
MAX_PAGES = 5
MAX_SINGLE_LOOKUPS = 100
# Slack allows five times as many calls of users.info as of users.list.
_LOOKUPS_PER_LIST_PAGE = 5
_PAGE_SIZE = 1_000
_TOO_MANY = "there are too many people here to check for guests"
_UNKNOWN = "Slack did not say whether everyone here is a full member"


class Membership:
    """A conversation's members are never cached, so a guest who has just joined is seen."""

    def __init__(self, api: Api, directory: Directory) -> None:
        self._api, self._directory = api, directory

    async def members(self, channel: str, deadline: float) -> set[str]:
        found: set[str] = set()
        cursor = None
        for _ in range(MAX_PAGES):
            page = await self._api.call(
                "conversations.members", deadline, channel=channel, limit=_PAGE_SIZE, cursor=cursor
            )
            found.update(map(string, items(page.get("members"))))
            if not (cursor := next_cursor(page)):
                return found
        raise SourceError(_TOO_MANY)

    async def channels(self, deadline: float, *, with_private: bool = False, user: str = "") -> list[Node]:
        """The records of the channels that the bot is in, or of those that `user` is in too."""
        found: list[Node] = []
        cursor = None
        for _ in range(MAX_PAGES):
            page = await self._api.call(
                "users.conversations",
                deadline,
                types="public_channel,private_channel" if with_private else "public_channel",
                exclude_archived=True,
                user=user or None,
                limit=_PAGE_SIZE - 1,
                cursor=cursor,
                team_id=await self._directory.workspace(deadline),
            )
            found += nodes(page.get("channels"))
            if not (cursor := next_cursor(page)):
                return found
        raise SourceError("the bot is in too many channels to list them")

    async def is_full_member(self, user: str, deadline: float) -> bool:
        """False for a guest, an outsider and a deactivated account. Raises SourceError if unsure."""
        standings = await self._standings([user], deadline)
        if "unknown" in standings:
            raise SourceError(_UNKNOWN)
        return standings == {"full"}

    async def has_only_full_members(self, channel: str, deadline: float) -> bool:
        """A deactivated account reads nothing, so it is no obstacle. Raises SourceError if unsure."""
        standings = await self._standings(await self.members(channel, deadline), deadline)
        if "guest" not in standings and ("unknown" in standings or "full" not in standings):
            raise SourceError(_UNKNOWN)
        return "guest" not in standings

    async def _standings(self, users: Collection[str], deadline: float) -> set[Standing]:
        await self._list_while_cheaper(users, deadline)
        cached = {user: self._directory.cached(user, CACHE_SECONDS) for user in users}
        # A deactivated account can come back as a guest at any moment, so it is asked about each time.
        known = {user: p for user, p in cached.items() if p and p.standing_in_teams != "deactivated"}
        if len(users) - len(known) > MAX_SINGLE_LOOKUPS:
            raise SourceError(_TOO_MANY)
        me, looked_up = await asyncio.gather(
            self._directory.identity(deadline),
            asyncio.gather(*(self._directory.look_up(user, deadline) for user in users if user not in known)),
        )
        if not me.team_id:
            raise SourceError("Slack did not say which workspace this is")
        return {profile.standing(me.team_id) for profile in (*known.values(), *looked_up)}

    async def _list_while_cheaper(self, users: Collection[str], deadline: float) -> None:
        """Read pages of users.list until they have cost as much as asking for the remaining users would."""
        listing = self._directory.listing(CACHE_SECONDS)
        with contextlib.suppress(SlackError):
            while listing.has_more:
                users = [user for user in users if not self._directory.cached(user, CACHE_SECONDS)]
                if len(users) <= _LOOKUPS_PER_LIST_PAGE * (listing.pages + 2):
                    return
                await self._directory.list_more(listing, deadline)
