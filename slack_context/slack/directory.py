"""Names of people, apps and channels in one workspace, and the agent's own identity there."""

import asyncio
import functools
import logging
import math
import time
from collections.abc import Iterable

from ..formats.quoting import label
from ..payload import Node, mapping, profile_name, string
from ..recent import Recent
from .api import Api, SlackError
from .base import Identity, Profile
from .concurrency import SharedCalls

log = logging.getLogger("slack_context")

MAX_CACHED = 5_000
MAX_LOOKUPS = 100
CACHE_SECONDS = 3_600
# A slow lookup costs a name, and not the turn.
LOOKUP_SECONDS = 3
_METHODS = {
    "U": ("users.info", "user"),
    "W": ("users.info", "user"),
    "B": ("bots.info", "bot"),
    "C": ("conversations.info", "channel"),
}
_UNKNOWN_IDS = ("user_not_found", "user_not_visible", "bot_not_found", "channel_not_found")


class Directory:
    def __init__(self, api: Api, team_id: str) -> None:
        self._api = api
        self._team_id = team_id
        self._profiles: Recent[str, tuple[Profile, float]] = Recent(MAX_CACHED)
        """Each with the time at which it expires."""
        self._identity: Identity | None = None
        self._calls: SharedCalls[str] = SharedCalls()

    async def identity(self, deadline: float) -> Identity:
        """Empty when Slack will not say. It is then asked again next time."""
        if self._identity is None:
            await self._calls.run("me", functools.partial(self._fetch_identity, _soon(deadline)))
        return self._identity or Identity()

    async def _fetch_identity(self, deadline: float) -> str:
        try:
            answer = await self._api.call("auth.test", deadline)
        except SlackError as error:
            log.warning("The agent's own posts cannot be told apart: %s", error)
            return str(error)
        is_org_wide = bool(answer.get("is_enterprise_install"))
        team_id = self._team_id if is_org_wide else string(answer.get("team_id"))
        self._identity = Identity(
            string(answer.get("user_id")), string(answer.get("bot_id")), team_id, is_org_wide
        )
        return ""

    async def profiles(self, ids: Iterable[str], deadline: float) -> dict[str, Profile]:
        """With no deadline, there is also no limit on how many are looked up."""
        wanted = [slack_id for slack_id in dict.fromkeys(ids) if slack_id[:1] in _METHODS]
        unknown = [slack_id for slack_id in wanted if not self._is_fresh(slack_id)]
        problems = await asyncio.gather(
            *(
                self._calls.run(slack_id, functools.partial(self._fetch, slack_id, _soon(deadline)))
                for slack_id in unknown[: MAX_LOOKUPS if deadline < math.inf else None]
            )
        )
        for problem in set(problems) - {""}:
            log.warning("Some names stay ids: %s", problem)
        found = {slack_id: kept[0] for slack_id in wanted if (kept := self._profiles.get(slack_id))}
        return {slack_id: profile for slack_id, profile in found.items() if profile != Profile("")}

    def _is_fresh(self, slack_id: str) -> bool:
        kept = self._profiles.get(slack_id)
        return kept is not None and kept[1] >= time.time()

    async def _fetch(self, slack_id: str, deadline: float) -> str:
        """Returns the problem, if there was one."""
        # Another read may have fetched it while this call waited for its turn.
        if self._is_fresh(slack_id):
            return ""
        method, kind = _METHODS[slack_id[0]]
        params: Node = {kind: slack_id}
        if kind == "bot" and self._identity and self._identity.is_org_wide:
            params["team_id"] = self._team_id or None
        try:
            record = mapping((await self._api.call(method, deadline, **params)).get(kind))
        except SlackError as error:
            if error.code not in _UNKNOWN_IDS:
                return str(error)
            record = {}
        self._profiles[slack_id] = (_profile(record), time.time() + CACHE_SECONDS)
        return ""

    async def close(self) -> None:
        await self._calls.close()


def _profile(record: Node) -> Profile:
    # Not everyone in the thread may know what a private channel is called.
    if record.get("is_private"):
        return Profile("")
    name = label(profile_name(mapping(record.get("profile"))) or profile_name(record), 80)
    is_person = record.get("is_bot") is False and not record.get("is_app_user")
    return Profile(name, is_person, string(record.get("user_id")))


def _soon(deadline: float) -> float:
    return (
        deadline
        if deadline == math.inf
        else min(deadline, asyncio.get_running_loop().time() + LOOKUP_SECONDS)
    )
