"""Tells a session's own posts from others under the agent's identity, such as a cron job's.

Each task that works for a session is marked, and whatever a marked task posts is noted in that session's
record. Any other post is shown to the agent, so a post that is missed here is repeated and never lost.
"""

import asyncio
import contextlib
import functools
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

from slack_sdk.web.async_client import AsyncWebClient

from ...payload import Node, digest, mapping, nodes, string
from .ledger import Ledger, Record
from .wrapping import AsyncMethod, log_errors

_POSTING_METHODS = ("chat.postMessage", "chat.startStream", "files.completeUploadExternal")
WATCHED_SINCE = time.time()

_session: ContextVar[tuple[Ledger, str] | None] = ContextVar("slack_context_session", default=None)


@functools.cache
def watch() -> None:
    """Wrap the method of Slack's SDK through which all of Hermes's posts go."""
    api_call = AsyncWebClient.api_call

    @functools.wraps(api_call)
    async def call_and_note(client: Any, api_method: str, **kwargs: Any) -> Any:
        if api_method not in _POSTING_METHODS:
            return await api_call(client, api_method, **kwargs)
        try:
            response = await api_call(client, api_method, **kwargs)
        except asyncio.CancelledError:
            # Hermes cancels a progress post when its turn ends. Slack may show it, and we never learn its ts.
            await _note(_text_hashes, kwargs.get("json"))
            raise
        await _note(_ids, response)
        return response

    AsyncWebClient.api_call = call_and_note  # type: ignore[method-assign,assignment]


def mark(ledger: Ledger, key: str) -> None:
    """What this task and its descendants post from now on belongs to the record `key`."""
    _session.set((ledger, key))


@contextlib.contextmanager
def unmarked() -> Iterator[None]:
    """Within the block, the task starts without a mark. Afterwards it has its earlier one."""
    token = _session.set(None)
    try:
        yield
    finally:
        _session.reset(token)


async def send(original: AsyncMethod, *args: Any, **kwargs: Any) -> Any:
    """Wraps the adapter's `send`. A cron job that is run from a turn inherits that turn's mark."""
    is_cron = "job_id" in (kwargs.get("metadata") or ())
    with unmarked() if is_cron else contextlib.nullcontext():
        return await original(*args, **kwargs)


def recogniser(ledger: Ledger, key: str) -> Callable[[Node], bool]:
    """A test of whether the session wrote a post. Its first use does blocking I/O."""

    @functools.cache
    def load() -> tuple[set[str], float]:
        record = ledger.load(key)
        return set(record.posts), record.posts_since or WATCHED_SINCE

    def is_from_session(message: Node) -> bool:
        posts, since = load()
        return float(message["ts"]) < since or not posts.isdisjoint(_ids(message) + _text_hashes(message))

    return is_from_session


def _ids(post: Any) -> list[str]:
    """A post's ts and its files' ids. Slack's answer to an upload has only the latter."""
    ids = [post.get("ts"), *(file.get("id") for file in nodes(post.get("files")))]
    return [string(each) for each in ids if each]


def _text_hashes(post: Any) -> list[str]:
    text = string(mapping(post).get("text"))
    return [digest(text)] if text else []


async def _note(identify: Callable[[Any], list[str]], post: Any) -> None:
    def change(record: Record) -> None:
        record.posts += identify(post)
        record.posts_since = record.posts_since or WATCHED_SINCE

    if session := _session.get():
        with log_errors("note a post of its own"):
            ledger, key = session
            await asyncio.shield(asyncio.to_thread(ledger.update, key, change))
