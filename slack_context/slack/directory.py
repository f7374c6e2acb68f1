"""The people and apps of one workspace, and the agent's own identity there."""

import asyncio
import contextlib
import functools
import logging
import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..payload import Node, mapping, nodes, string
from ..recent import Recent
from .api import Api, SlackError, next_cursor
from .concurrency import SharedCalls
from .people import Identity, Profile

log = logging.getLogger("slack_context")

MAX_LIST_PAGES = 10
MAX_CACHED = 15_000
MAX_LOOKUPS = 100
CACHE_SECONDS = 3_600
# A slow lookup costs a name, and not the turn.
LOOKUP_SECONDS = 3
_LIST_PAGE_SIZE = 1_000
_METHODS = {
    "U": ("users.info", "user"),
    "W": ("users.info", "user"),
    "B": ("bots.info", "bot"),
    "C": ("conversations.info", "channel"),
}
_UNKNOWN_IDS = ("user_not_found", "user_not_visible", "bot_not_found", "channel_not_found")


@dataclass
class Listing:
    """How far `users.list` has been read."""

    began: float = field(default_factory=lambda: time.time())
    pages: int = 0
    cursor: str = ""

    @property
    def is_whole(self) -> bool:
        return bool(self.pages) and not self.cursor

    @property
    def has_more(self) -> bool:
        return not self.is_whole and self.pages < MAX_LIST_PAGES


class Directory:
    def __init__(self, api: Api, team_id: str) -> None:
        self._api, self._team_id = api, team_id
        self._profiles: Recent[str, tuple[Profile, float]] = Recent(MAX_CACHED)
        """Each with the time at which it was read."""
        self._listing = Listing(began=0)
        self._identity: Identity | None = None
        self._calls: SharedCalls[None] = SharedCalls()
        self._lookups: SharedCalls[Profile] = SharedCalls()

    async def identity(self, deadline: float) -> Identity:
        """Empty when Slack will not say. It is then asked again next time."""
        if self._identity is None:
            await self._calls.run("auth.test", functools.partial(self._fetch_identity, soon(deadline)))
        return self._identity or Identity()

    async def _fetch_identity(self, deadline: float) -> None:
        try:
            answer = await self._api.call("auth.test", deadline)
        except SlackError as error:
            log.warning("The agent's own posts cannot be told apart: %s", error)
            return
        user, bot = string(answer.get("user_id")), string(answer.get("bot_id"))
        is_org_wide = bool(answer.get("is_enterprise_install"))
        self._identity = Identity(
            user_id=user if bot else "",
            bot_id=bot,
            team_id=self._team_id if is_org_wide else string(answer.get("team_id")),
            is_org_wide=is_org_wide,
            url=string(answer.get("url")),
            person_id="" if bot else user,
        )

    async def workspace(self, deadline: float) -> str | None:
        """The `team_id` argument, which only an organisation-wide token must give."""
        me = await self.identity(deadline)
        return (me.is_org_wide and me.team_id) or None

    def cached(self, slack_id: str, max_age: float = CACHE_SECONDS) -> Profile | None:
        kept = self._profiles.get(slack_id)
        return kept[0] if kept and time.time() - kept[1] <= max_age else None

    async def profiles(self, ids: Iterable[str], deadline: float) -> dict[str, Profile]:
        """Those that could be found in time. With no deadline, there is no limit on how many are fetched."""
        wanted = [slack_id for slack_id in dict.fromkeys(ids) if slack_id[:1] in _METHODS]
        # An old name is better than none, if the look-up fails.
        found = {slack_id: old for slack_id in wanted if (old := self.cached(slack_id, math.inf))}
        problems = set()

        async def refresh(slack_id: str) -> None:
            try:
                found[slack_id] = self.cached(slack_id) or await self.look_up(slack_id, soon(deadline))
            except SlackError as error:
                problems.add(str(error))

        stale = [slack_id for slack_id in wanted if not self.cached(slack_id)]
        await asyncio.gather(*map(refresh, stale[: MAX_LOOKUPS if deadline < math.inf else None]))
        for problem in problems:
            log.warning("Some names stay ids: %s", problem)
        return {slack_id: profile for slack_id, profile in found.items() if profile != Profile("")}

    async def look_up(self, slack_id: str, deadline: float) -> Profile:
        """Ask Slack now. The profile of an id that it does not know is empty. Raises SlackError."""
        return await self._lookups.run(slack_id, functools.partial(self._fetch, slack_id, deadline))

    async def _fetch(self, slack_id: str, deadline: float) -> Profile:
        method, kind = _METHODS.get(slack_id[:1], _METHODS["U"])
        params: Node = {kind: slack_id}
        if kind == "bot":
            params["team_id"] = await self.workspace(deadline)
        try:
            profile = Profile.of(mapping((await self._api.call(method, deadline, **params)).get(kind)))
        except SlackError as error:
            if error.code not in _UNKNOWN_IDS:
                raise
            profile = Profile("")
        # A channel can turn private at any moment, and its name with it.
        if kind != "channel":
            self._profiles[slack_id] = (profile, time.time())
        return profile

    def listing(self, max_age: float) -> Listing:
        """The progress of listing everyone, which starts again once it is `max_age` seconds old."""
        if time.time() - self._listing.began > max_age:
            self._listing = Listing()
        return self._listing

    async def list_more(self, listing: Listing, deadline: float) -> None:
        """Cache the next page of `users.list`. It never waits for a rate limit. Raises SlackError."""
        await self._calls.run((listing.began, listing.pages), lambda: self._list_page(listing, deadline))

    async def _list_page(self, listing: Listing, deadline: float) -> None:
        pages = listing.pages
        page = await self._api.call(
            "users.list",
            deadline,
            optional=True,
            limit=_LIST_PAGE_SIZE,
            cursor=listing.cursor or None,
            team_id=await self.workspace(deadline),
        )
        for user in nodes(page.get("members")):
            self._profiles[string(user.get("id"))] = (Profile.of(user), time.time())
        # Another thread's event loop may have read the same page meanwhile.
        if listing.pages == pages:
            listing.pages, listing.cursor = pages + 1, next_cursor(page)

    async def everyone(self, deadline: float) -> tuple[dict[str, Profile], bool]:
        """The users that are known, by id, and whether those are all that the workspace has."""
        listing = self.listing(CACHE_SECONDS)
        with contextlib.suppress(SlackError):
            while listing.has_more:
                await self.list_more(listing, deadline)
        users = {key: kept[0] for key, kept in self._profiles.copy().items() if not key.startswith("B")}
        return users, listing.is_whole

    async def close(self) -> None:
        await self._calls.close()
        await self._lookups.close()


def soon(deadline: float) -> float:
    """The deadline for a look-up that a read can do without."""
    if deadline == math.inf:
        return deadline
    return min(deadline, asyncio.get_running_loop().time() + LOOKUP_SECONDS)
