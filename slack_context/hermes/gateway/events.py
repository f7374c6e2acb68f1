"""Reads and changes Hermes's message events, using only the fields that survive when one is rebuilt."""

import filecmp
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ...model.refs import TS
from ...payload import mapping, string
from .host import team_of

# The lists that run parallel to `media_urls`, with their value for "not known". Hermes refuses a
# message in which one of them is neither empty nor as long as `media_urls`.
_PARALLEL_LISTS = {"media_text_inlined": None, "media_filenames": ""}


class MessageId(NamedTuple):
    team: str
    channel: str
    ts: str


def message_id(event: Any) -> MessageId | None:
    """Which Slack message `event` stands for. None for slash commands and for Hermes's own events."""
    raw = mapping(getattr(event, "raw_message", None))
    # The event that /retry makes has only the raw message.
    for ts in (getattr(event, "message_id", None), raw.get("ts")):
        if is_ts(ts) and not getattr(event, "internal", False):
            return MessageId(team_of(event.source), event.source.chat_id, string(ts))
    return None


def is_ts(value: object) -> bool:
    return bool(re.fullmatch(TS, string(value)))


def add_images(event: Any, images: Mapping[str, str]) -> None:
    """Attach the history's images, given as MIME types by path, each once. Does blocking I/O.

    They go ahead of the message's own files, as the history goes ahead of its text.
    """
    if not images:
        return
    attached = list(event.media_urls)
    # Hermes may have copied the event's files, so contents are compared, not paths.
    found = {path: _index_of_content(path, attached) for path in images}
    new = {path: images[path] for path, index in found.items() if index is None}
    paths = [*attached, *new]
    first = [paths.index(path) if index is None else index for path, index in found.items()]
    order = list(dict.fromkeys([*first, *range(len(paths))]))
    lists = {"media_urls": paths, "media_types": [*event.media_types, *new.values()]}
    for name, unknown in _PARALLEL_LISTS.items():
        if hasattr(event, name):
            lists[name] = [*(getattr(event, name) or []), *[unknown] * len(paths)]
    for name, values in {name: [values[i] for i in order] for name, values in lists.items()}.items():
        setattr(event, name, values)


def _index_of_content(path: str, others: list[str]) -> int | None:
    try:
        return next((i for i, other in enumerate(others) if filecmp.cmp(path, other, shallow=False)), None)
    except OSError:
        return None


def drop_files(event: Any, paths: Iterable[str]) -> None:
    """Take these files, or Hermes's copies of them, off the event. Does blocking I/O."""
    for path in paths:
        if (index := _index_of_content(path, event.media_urls)) is not None:
            _drop(event, slice(index, index + 1))


def drop_first_files(event: Any, count: int) -> None:
    _drop(event, slice(count))


def _drop(event: Any, places: slice) -> None:
    for name in ("media_urls", "media_types", *_PARALLEL_LISTS):
        if values := list(getattr(event, name, None) or []):
            del values[places]
            setattr(event, name, values)
