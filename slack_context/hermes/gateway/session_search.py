"""Applies the access rule to Hermes's `session_search`, which can find any session from any other.

A session is left out whole, since its title, its answers and its summaries can all repeat what it read.
"""

import functools
import json
from collections.abc import Callable
from typing import Any

from ... import Settings
from ...access import ANY_PUBLIC
from ...payload import Node, mapping, nodes, string
from . import askers, origins, seams
from .host import StoredSessions
from .wrapping import log_errors, wrap_function

# These are the same whatever was left out. Otherwise a search would tell whether it holds a word.
_NOTE = "Sessions that hold Slack conversations which may not be read from here are not searched."
_NONE_FOUND = "No matching sessions found. All terms must match; use OR to broaden the search."
_REFUSED = "That session does not exist, or holds Slack conversations which may not be read from here."
_MAY_READ_SLACK = ("", "unknown", "slack", "cron", "subagent")
_MOST_RESULTS = 10


def guard(settings: Settings) -> None:
    wrap_function(seams.SESSION_SEARCH, functools.partial(_search, settings))


def _search(settings: Settings, original: Callable[..., str], *args: Any, **kwargs: Any) -> str:
    """Runs in one of Hermes's worker threads."""
    answer = original(*args, **kwargs)
    with log_errors("check the sessions that were found"):
        found = mapping(json.loads(answer))
        stored, session_id = StoredSessions(kwargs.get("db")), kwargs.get("current_session_id")
        allowed = functools.partial(_allowed, settings, stored, session_id)
        if "results" not in found:
            if not found.get("session_id") or allowed([found], 1):
                return answer
        else:
            results = nodes(found["results"])
            room = len(results)
            shown = allowed(results, room)
            if len(shown) < room:
                # Those that were left out must not take the place of others.
                more = mapping(json.loads(original(*args, **{**kwargs, "limit": _MOST_RESULTS})))
                shown = allowed(nodes(more.get("results")), room)
            return json.dumps(_with_results(found, shown), ensure_ascii=False)
    return json.dumps({"success": False, "error": _REFUSED})


def _with_results(found: Node, results: list[Node]) -> Node:
    if not results:
        # Hermes says so if its index is incomplete.
        caveat = {key: found[key] for key in ("index_rebuild",) if key in found}
        found = {"success": True, "message": _NONE_FOUND, **caveat}
    # Hermes's other counts, and its message when browsing, include what was left out.
    kept = {key: value for key, value in found.items() if key != "sessions_searched"}
    if found.get("mode") == "browse":
        kept.pop("message", None)
    return {**kept, "results": results, "count": len(results), "note": _NOTE}


def _allowed(
    settings: Settings, stored: StoredSessions, session_id: str | None, entries: list[Node], room: int
) -> list[Node]:
    """The first `room` entries that the caller may see. What they read becomes part of what it has read."""
    read = [(entry, _origins_of(entry, stored)) for entry in entries]
    channels, caller = set().union(*(seen for _, seen in read)), askers.current()
    if caller and channels:
        refused = caller.wait_for(origins.refused(channels, caller.reader, caller.audience))
    else:
        refused = channels - set(settings.readable_channels)
    if settings.private_in_dm:
        # A session without a record may then have read a private channel.
        refused |= {ANY_PUBLIC}
    shown = [(entry, seen) for entry, seen in read if refused.isdisjoint(seen)][:room]
    if caller and channels:
        caller.note_read(set().union(*(seen for _, seen in shown)), session_id)
    return [entry for entry, _ in shown]


def _origins_of(entry: Node, stored: StoredSessions) -> set[str]:
    """An entry can have its parent session's title, so that one counts too."""
    source = string(entry.get("source") or mapping(entry.get("session_meta")).get("source"))
    channels: set[str] = set()
    for session_id in filter(None, (string(entry.get(key)) for key in ("session_id", "parent_session_id"))):
        if known := origins.recorded(session_id, stored):
            channels |= known.channels
        elif source in _MAY_READ_SLACK:
            # Another profile's session has no rows here.
            rows = stored.lineage(session_id)[1]
            channels |= origins.presumed(rows).channels if rows else {ANY_PUBLIC}
    return channels
