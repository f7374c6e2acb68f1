"""Who is in a conversation, and who is a full member of the workspace."""

import asyncio
import time

from ..payload import Node, items, mapping, nodes, string
from .api import Api, next_cursor
from .base import SourceError
from .concurrency import SharedCalls
from .directory import Directory

# Someone who is made a guest counts as a full member for at most this long.
CACHE_SECONDS = 120
MAX_PAGES = 5
MAX_SINGLE_LOOKUPS = 100
_PAGE_SIZE = 1_000
_TOO_MANY = "there are too many people here to check for guests"


class Membership:
    """A conversation's members are never cached, so a guest who has just joined is seen."""

    def __init__(self, api: Api, directory: Directory) -> None:
        self._api, self._directory = api, directory
        self._calls: SharedCalls[None] = SharedCalls()
        self._expires = 0.0
        self._is_full: dict[str, bool] = {}
        self._pages_listed = 0
        self._list_cursor = ""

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

    async def is_full_member(self, user: str, deadline: float) -> bool:
        self._forget_if_stale()
        if user not in self._is_full:
            await self._calls.run(user, lambda: self._look_up(user, deadline))
        return self._is_full.get(user, False)

    async def has_only_full_members(self, channel: str, deadline: float) -> bool:
        self._forget_if_stale()
        # One page of users.list covers most workspaces, so it is fetched at once.
        listing = asyncio.sleep(0) if self._pages_listed else self._list_more(deadline)
        members, _ = await asyncio.gather(self.members(channel, deadline), listing)
        while len(members - self._is_full.keys()) > MAX_SINGLE_LOOKUPS:
            if not self._list_cursor or self._pages_listed >= MAX_PAGES:
                raise SourceError(_TOO_MANY)
            await self._list_more(deadline)
        # users.list omits people of other organisations, and those who joined since it was read.
        return bool(members) and all(
            await asyncio.gather(*(self.is_full_member(user, deadline) for user in members))
        )

    async def _list_more(self, deadline: float) -> None:
        await self._calls.run("users.list", lambda: self._list_page(deadline))

    async def _list_page(self, deadline: float) -> None:
        me = await self._directory.identity(deadline)
        page = await self._api.call(
            "users.list",
            deadline,
            limit=_PAGE_SIZE,
            cursor=self._list_cursor or None,
            team_id=me.team_id if me.is_org_wide else None,
        )
        self._is_full |= {
            string(user.get("id")): _is_full(user, me.team_id) for user in nodes(page.get("members"))
        }
        self._pages_listed += 1
        self._list_cursor = next_cursor(page)

    async def _look_up(self, user: str, deadline: float) -> None:
        me, answer = await asyncio.gather(
            self._directory.identity(deadline), self._api.call("users.info", deadline, user=user)
        )
        self._is_full[user] = _is_full(mapping(answer.get("user")), me.team_id)

    def _forget_if_stale(self) -> None:
        if time.time() > self._expires:
            self._expires = time.time() + CACHE_SECONDS
            self._is_full, self._pages_listed, self._list_cursor = {}, 0, ""

    async def close(self) -> None:
        await self._calls.close()


def _is_full(user: Node, team_id: str) -> bool:
    if not team_id:
        raise SourceError("Slack did not say which workspace this is")
    # In Enterprise Grid, a colleague's `team_id` may name another of their workspaces.
    teams = [user.get("team_id"), *items(mapping(user.get("enterprise_user")).get("teams"))]
    is_guest = user.get("is_restricted") is not False or user.get("is_ultra_restricted")
    # A deactivated account reads nothing, and Slack leaves out most of its fields.
    return bool(user.get("deleted")) or (team_id in teams and not (is_guest or user.get("is_stranger")))
