"""Tells apart people who share a name, also when they write in different turns."""

import functools
from collections.abc import Iterable, Mapping

from ..payload import digest

Namesakes = Mapping[str, tuple[str, ...]]
"""People's ids, by the hash of their name."""


def with_people(known: Namesakes, people: Iterable[tuple[str, str]]) -> Namesakes:
    """`people` are pairs of id and name."""
    found = dict(known)
    for user, name in dict.fromkeys(people):
        key = _key(name)
        if user not in found.get(key, ()):
            found[key] = (*found.get(key, ()), user)
    return found


def ambiguous_ids(known: Namesakes) -> set[str]:
    return {user for users in known.values() if len(users) > 1 for user in users}


@functools.lru_cache(maxsize=10_000)
def _key(name: str) -> str:
    return digest(name.casefold())
