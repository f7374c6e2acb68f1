"""The tool's job of looking up a person or a group."""

import asyncio
import re
import time
from collections.abc import Iterator, Mapping

from ...access import ANY_PUBLIC
from ...formats.frame import Frame
from ...formats.mentions import with_id
from ...formats.quoting import label, quote
from ...model.result import ThreadContext
from ...payload import Node, items, nodes, string
from ...search.query import name_words
from ...slack.api import SlackError
from ...slack.base import SourceError
from ...slack.people import Profile
from ..finish import failed, of_lines
from ..gather import Read

_MOST_SHOWN, _MOST_MEMBERS = 10, 50
# The budget that each person needs, and each of a group's members.
_PERSON_ROOM, _MEMBER_ROOM = 1_000, 200
_USER_ID = re.compile(r"[UW][A-Z0-9]{2,}")
_ONLY_HERE = "From here, only the people in this conversation can be looked up"


async def look_up(read: Read, frame: Frame, name: str) -> ThreadContext:
    """`name` is a person's or a group's, or their id. A guest learns only of those in the conversation."""
    try:
        if not await read.guarded.why_not_public():
            read.guarded.note_shown(ANY_PUBLIC)
            (people, unsearched), (groups, ungrouped) = await asyncio.gather(
                _people(read, name), _groups(read, name)
            )
            gaps = [unsearched, ungrouped if not people else ""]
        else:
            people, groups, gaps = await _people_here(read, name), [], [_ONLY_HERE]
    except SourceError as error:
        return failed(frame, "unread", "The list of people", str(error))
    most = min(read.settings.max_chars // _PERSON_ROOM, _MOST_SHOWN)
    lines = [line for user, profile in list(people.items())[:most] for line in _person(user, profile)]
    for group in groups[:1]:
        lines += await _group(read, group)
    if len(people) > most:
        gaps.append(f"{len(people) - most:,} more people have such a name. Give more of it")
    notes = [frame.notes.left_out("unread", 0, words) for words in gaps if words]
    return of_lines(frame, [*(lines or ["[No such name among those that were searched.]"]), *notes])


async def _people(read: Read, name: str) -> tuple[dict[str, Profile], str]:
    """Those of this name, and what was not searched."""
    directory = read.source.directory
    if _USER_ID.fullmatch(name) and (profile := await directory.look_up(name, read.deadline)).name:
        return {name: profile}, ""
    everyone, is_whole = await directory.everyone(read.deadline)
    unsearched = f"Slack's list of people was not read whole, so only {len(everyone):,} were searched"
    return _named(everyone, name), "" if is_whole else unsearched


async def _people_here(read: Read, name: str) -> dict[str, Profile]:
    channel = read.audience.channel
    is_conversation = channel.startswith(("C", "D", "G"))
    members = await read.source.membership.members(channel, read.deadline) if is_conversation else set()
    wanted = [name] if name in members else sorted(members)
    return _named(await read.source.directory.profiles(wanted, read.deadline), name)


def _named(people: Mapping[str, Profile], name: str) -> dict[str, Profile]:
    """Those who have exactly this name. Failing that, those whose names' words begin with its words."""
    wanted = name_words(name)
    names = {
        user: [name_words(n) for n in (p.name, p.real_name, p.handle)] for user, p in people.items() if p.name
    }
    found = [user for user, own in names.items() if user == name or (wanted and wanted in own)] or [
        user
        for user, own in names.items()
        if wanted and all(any(word.startswith(start) for words in own for word in words) for start in wanted)
    ]
    found.sort(key=lambda user: people[user].standing_in_teams == "deactivated")
    return {user: people[user] for user in found}


def _person(user: str, profile: Profile) -> Iterator[str]:
    marks = [
        profile.real_name if profile.real_name != profile.name else "",
        "" if profile.is_person else "app",
    ]
    marks += [profile.standing_in_teams] if profile.standing_in_teams in ("guest", "deactivated") else []
    marks.append(f"time zone {profile.time_zone}" if profile.time_zone else "time zone not known")
    if profile.utc_offset is not None:
        marks.append(time.strftime("now %a %H:%M there", time.gmtime(time.time() + profile.utc_offset)))
    yield f"{with_id('@', user, profile.name)} [{', '.join(filter(None, marks))}]"
    yield quote(profile.title and f"Title: {profile.title}")


async def _groups(read: Read, name: str) -> tuple[list[Node], str]:
    """The groups of this name, and why none could be searched."""
    if _USER_ID.fullmatch(name):
        return [], ""
    try:
        team = await read.source.directory.workspace(read.deadline)
        answer = await read.source.api.call(
            "usergroups.list", read.deadline, priority="tool", include_users=True, team_id=team
        )
    except SlackError as error:
        return [], f"Groups were not searched: {error}"
    wanted, groups = name_words(name), nodes(answer.get("usergroups"))
    keys = ("id", "handle", "name")
    return [g for g in groups if wanted and any(name_words(string(g.get(key))) == wanted for key in keys)], ""


async def _group(read: Read, group: Node) -> list[str]:
    members = [label(string(user), 40) for user in items(group.get("users"))]
    most = min(read.settings.max_chars // _MEMBER_ROOM, _MOST_MEMBERS)
    names = await read.names(members[:most])
    listed = [with_id("@", user, names.get(user, user)) for user in members[:most]]
    listed += [f"and {len(members) - most:,} more"] if len(members) > most else []
    handle = with_id("@", label(string(group.get("id")), 40), label(string(group.get("handle")), 80))
    about = ": ".join(filter(None, (label(string(group.get(key)), 200) for key in ("name", "description"))))
    return [
        f"{handle} [group of {len(members):,}]",
        quote(about),
        f"[Its members: {', '.join(listed) or 'none'}]",
    ]
