"""What Slack's records say of people, of apps, and of the agent itself."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..formats.quoting import label
from ..payload import Node, items, mapping, profile_name, string
from ..render.markdown import join

Standing = Literal["full", "guest", "deactivated", "unknown"]
"""Someone of another workspace counts as a guest."""


@dataclass(frozen=True)
class Identity:
    """The agent, in one workspace. Its fields are empty if Slack would not say."""

    user_id: str = ""
    bot_id: str = ""
    team_id: str = ""
    is_org_wide: bool = False
    url: str = ""
    """The workspace's address, with which its permalinks begin."""
    person_id: str = ""
    """With a user token: its owner. The agent then has no user of its own."""

    def wrote(self, message: Node) -> bool:
        if self.person_id:
            # What the token's owner types is theirs. What is posted with the token carries a bot_id.
            return message.get("user") == self.person_id and bool(message.get("bot_id"))
        # Posts under a custom name have no user, and some file uploads have no bot_id.
        by_user = bool(self.user_id) and message.get("user") == self.user_id
        return by_user or (bool(self.bot_id) and message.get("bot_id") == self.bot_id)


class Profile(NamedTuple):
    """A user, an app or a channel."""

    name: str
    is_person: bool = False
    user_id: str = ""
    """For an app: its bot user."""
    real_name: str = ""
    handle: str = ""
    title: str = ""
    zone: str = ""
    """Such as Europe/Berlin."""
    utc_offset: int | None = None
    """In seconds."""
    teams: tuple[str, ...] = ()
    standing_in_teams: Standing = "unknown"

    @classmethod
    def of(cls, record: Node) -> "Profile":
        # Not everyone in a thread may know what a private channel is called.
        if record.get("is_private"):
            return cls("")
        details, offset = mapping(record.get("profile")), record.get("tz_offset")
        # In Enterprise Grid, a colleague's `team_id` may name another of their workspaces.
        teams = [record.get("team_id"), *items(mapping(record.get("enterprise_user")).get("teams"))]
        return cls(
            label(profile_name(details) or profile_name(record), 80),
            is_person=record.get("is_bot") is False and not record.get("is_app_user"),
            user_id=string(record.get("user_id")),
            real_name=label(string(details.get("real_name") or record.get("real_name")), 80),
            handle=label(string(record.get("name")), 80),
            title=label(string(details.get("title"))),
            zone=label(string(record.get("tz")), 40),
            utc_offset=offset if type(offset) is int else None,
            teams=tuple(filter(None, map(string, teams))),
            standing_in_teams=_standing(record),
        )

    @property
    def time_zone(self) -> str:
        """Such as "Asia/Tokyo, UTC+09:00"."""
        if self.utc_offset is None:
            return self.zone
        hours, minutes = divmod(abs(self.utc_offset) // 60, 60)
        return join(", ", self.zone, f"UTC{'-' if self.utc_offset < 0 else '+'}{hours:02}:{minutes:02}")

    def standing(self, team_id: str) -> Standing:
        is_outsider = self.teams and team_id not in self.teams and self.standing_in_teams != "deactivated"
        if is_outsider:
            return "guest"
        return "unknown" if self.standing_in_teams == "full" and not self.teams else self.standing_in_teams


def _standing(user: Node) -> Standing:
    if user.get("deleted"):
        return "deactivated"
    if any(map(user.get, ("is_restricted", "is_ultra_restricted", "is_stranger"))):
        return "guest"
    return "full" if user.get("is_restricted") is False else "unknown"
