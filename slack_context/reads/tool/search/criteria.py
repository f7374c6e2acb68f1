"""Resolves the names in a search, and decides whose messages it may match."""

import asyncio
import json
from collections.abc import Iterable, Mapping

from ....payload import Node, author_id
from ....search.query import Search, Term, name_words
from ....search.ranking import Criteria
from ....select.authors import Roster, app_name, hidden_as
from ....slack.directory import soon
from ....slack.people import Profile
from ...gather import Read

_MAX_NAMESAKES = 20


class Resolver:
    def __init__(self, read: Read, search: Search) -> None:
        self._read, self._search = read, search
        self._names: dict[str, frozenset[str]] = {}
        """The words of each user's or app's names, by id."""
        self._terms = list(search.terms)
        self.named: set[str] = set()
        """The ids of the people whom the search names, after `from:` or among its words."""

    async def load_people(self) -> None:
        """A word that is someone's name also finds what they wrote, and mentions of them."""
        everyone, _ = await self._read.source.directory.everyone(soon(self._read.deadline))
        await asyncio.to_thread(self._learn_people, everyone)

    def _learn_people(self, everyone: Mapping[str, Profile]) -> None:
        self._learn(everyone)
        for term in self._search.terms:
            people = [user for user in self._called(term.forms[0]) if everyone[user].is_person]
            if 0 < len(people) <= _MAX_NAMESAKES and not term.is_required:
                self._terms += {Term(tuple(people))} - set(self._terms)
                self.named.update(people)
        self.named.update(user for name in self._search.authors for user in self._called(name))

    async def criteria(self, author_keys: Iterable[str]) -> Criteria:
        read, me = self._read, await self._read.identity()
        posts: dict[str, Node] = {key: json.loads(key) for key in author_keys}
        roster = await read.roster(list(posts.values())) if read.settings.hide_unverified else Roster(me)
        authors = {key: roster.author(post) for key, post in posts.items()}
        return Criteria(
            self._terms,
            by=await self._wanted_among(posts) if self._search.authors else None,
            hidden={key: why for key, author in authors.items() if (why := hidden_as(author, read.settings))},
            apps={key for key, author in authors.items() if author.is_app},
            own={key for key, author in authors.items() if author.is_own},
            mention_of_agent=Term((me.user_id,)),
        )

    async def _wanted_among(self, posts: Mapping[str, Node]) -> set[str]:
        ids = {key: author_id(post) for key, post in posts.items()}
        # The list of users lacks apps, people of other workspaces, and whoever lies beyond its limit.
        if unknown := {ids[key] for key, post in posts.items() if not app_name(post)} - self._names.keys():
            self._names |= dict.fromkeys(unknown, frozenset())
            self._learn(await self._read.guarded.profiles(sorted(unknown)))
        wanted = set()
        for name in self._search.authors:
            users = {name, *(self._read.audience.askers if name.casefold() == "me" else self._called(name))}
            wanted |= {key for key in posts if ids[key] in users}
            wanted |= {key for key, post in posts.items() if _holds(name_words(app_name(post)), name)}
        return wanted

    def _learn(self, profiles: Mapping[str, Profile]) -> None:
        self._names |= {key: name_words(f"{p.name} {p.real_name} {p.handle}") for key, p in profiles.items()}

    def _called(self, name: str) -> list[str]:
        return [slack_id for slack_id, words in self._names.items() if _holds(words, name)]


def _holds(words: frozenset[str], name: str) -> bool:
    return frozenset() < name_words(name) <= words
