"""Who wrote a message, and whether they are shown."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..formats.mentions import with_id
from ..formats.quoting import label
from ..model import Hidden
from ..payload import Node, mapping, profile_name, string
from ..settings import Settings
from ..slack.people import Identity

_SLACK_ITSELF = {"USLACKBOT": "Slackbot", "USLACK": "Slack"}


class Author(NamedTuple):
    id: str
    name: str
    is_app: bool
    is_own: bool
    is_unverified: bool


@dataclass(frozen=True)
class Roster:
    """All that is known about the people and apps in a conversation."""

    me: Identity = field(default_factory=Identity)
    names: Mapping[str, str] = field(default_factory=dict)
    people: Collection[str] = ()
    """Users who are people, even on a post that carries an app's id."""
    untrusted: Collection[str] = ()
    _named: dict[str, Author] = field(default_factory=dict, init=False, repr=False, compare=False)
    """People in `names`, who are the same author on every message that they type."""

    def author(self, message: Node) -> Author:
        user = message.get("user")
        if "bot_id" in message or "subtype" in message or not isinstance(user, str):
            return self._author(message)
        if author := self._named.get(user):
            return author
        author = self._author(message)
        if self.names.get(user) and not author.is_app:
            self._named[user] = author
        return author

    def _author(self, message: Node) -> Author:
        user, bot = string(message.get("user")), string(message.get("bot_id"))
        is_own = self.me.wrote(message)
        is_app = is_own or _is_from_app(message)
        # A person's own token posts with an app's bot_id too.
        is_person = not is_app or (user in self.people and user not in _SLACK_ITSELF and not is_own)
        if is_person:
            name = self.names.get(user) or profile_name(mapping(message.get("user_profile"))) or user
            if is_app and app_name(message).casefold() != name.casefold():
                name = f"{name} via {app_name(message) or 'an app'}"
        else:
            known = _SLACK_ITSELF.get(user) or self.names.get(user) or self.names.get(bot)
            name = app_name(message) or known or user or bot
        return Author(
            user or bot, label(name, 80) or "unknown", is_app, is_own, is_person and user in self.untrusted
        )

    def names_of(self, ids: Iterable[str]) -> dict[str, str]:
        return {slack_id: self.names.get(slack_id, "") for slack_id in ids}

    def write_mention(self, sigil: str, slack_id: str, name: str) -> str:
        """The agent has no use for its own id, which is in nearly every question."""
        return with_id(sigil, "" if slack_id == self.me.user_id else slack_id, name)

    def id_to_look_up(self, message: Node) -> str:
        """The author's id, or "" if the message itself says all that is needed."""
        user = string(message.get("user"))
        if user in _SLACK_ITSELF or (app_name(message) and (self.me.wrote(message) or not user)):
            return ""
        return user or string(message.get("bot_id"))

    def may_be_person_behind_app(self, message: Node) -> bool:
        """True if only a look-up can tell whether a person or an app wrote this."""
        user = string(message.get("user"))
        return (
            bool(user) and user not in _SLACK_ITSELF and _is_from_app(message) and not self.me.wrote(message)
        )


def merged(rosters: Sequence[Roster]) -> Roster:
    """One roster for several conversations, before any has names."""
    return Roster(
        rosters[0].me if rosters else Identity(),
        people={user for roster in rosters for user in roster.people},
        untrusted={user for roster in rosters for user in roster.untrusted},
    )


def hidden_as(author: Author, settings: Settings) -> Hidden | None:
    if author.is_unverified and settings.hide_unverified:
        return "unverified"
    return "app" if author.is_app and not author.is_own and not settings.include_apps else None


def _is_from_app(message: Node) -> bool:
    by_slack = string(message.get("user")) in _SLACK_ITSELF
    return by_slack or bool(message.get("bot_id")) or message.get("subtype") == "bot_message"


def app_name(message: Node) -> str:
    return string(message.get("username")) or string(mapping(message.get("bot_profile")).get("name"))
