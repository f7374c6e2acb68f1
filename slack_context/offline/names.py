"""The names of people and apps that messages carry, for messages that carry none."""

import re
from collections import defaultdict
from collections.abc import Mapping

from ..payload import Node, mapping, profile_name, string

# As in "added an integration to this channel: <https://example.slack.com/services/B0123|Jenkins>".
_BOT_LINK = re.compile(r"<[^<>|]*+\|([^<>]++)>")


class PostedNames:
    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        """By the id of a user, a bot or an app."""
        self._apps: dict[str, str] = {}
        """An app has a bot id for each of its webhooks. This gives the app's id by each of those."""
        self._usernames: defaultdict[str, set[str]] = defaultdict(set)

    def note(self, message: Node) -> None:
        if "user_profile" in message and (user := string(message.get("user"))) not in self._names:
            self._add(user, profile_name(mapping(message["user_profile"])))
        if "bot_id" in message and (bot := string(message["bot_id"])):
            self._note_app(bot, message)

    def _note_app(self, bot: str, message: Node) -> None:
        profile, link = (
            mapping(message.get("bot_profile")),
            _BOT_LINK.fullmatch(string(message.get("bot_link"))),
        )
        name = string(profile.get("name")) or (link[1] if link else "")
        self._add(bot, name)
        if app := string(message.get("app_id") or profile.get("app_id")):
            self._apps[bot] = app
            self._add(app, name)
        if (username := string(message.get("username"))) and len(self._usernames[bot]) < 2:
            self._usernames[bot].add(username)

    def _add(self, slack_id: str, name: str) -> None:
        if name:
            self._names.setdefault(slack_id, name)

    def with_listed(self, listed: Mapping[str, str]) -> dict[str, str]:
        """All names by id. Those in `listed` have the last word."""
        names = self._names | dict(listed)
        # A bot that posts under several names, as a bridge does, is called by none of them.
        by_username = {bot: min(used) for bot, used in self._usernames.items() if len(used) == 1}
        by_app = {bot: names[app] for bot, app in self._apps.items() if app in names}
        return by_username | by_app | names
