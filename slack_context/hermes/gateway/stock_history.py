"""Hermes's own thread history. Its fetch is put off, and is made after all if a turn needs it."""

import asyncio
import functools
import inspect
from typing import Any

from ...formats.frame import RULE
from ...formats.quoting import FRAME_END, FRAME_START, quote
from ...recent import Recent
from . import events, seams
from .host import Hermes, team_of
from .references import escape_references
from .wrapping import AsyncMethod, wrap


class StockHistory:
    def __init__(self, hermes: Hermes) -> None:
        self.is_deferred = False
        """Set once a message has reached the graft. Until then Hermes fetches as it always does."""
        self._originals: dict[seams.Seam, AsyncMethod] = {}
        self._calls = Recent[tuple[seams.Seam, str, str, str], tuple[dict[str, Any], Any]](1_000)
        """The arguments and result of Hermes's recent calls, by method, channel, thread and message."""
        for seam in (seams.STOCK_HISTORY, seams.STOCK_PARENT, seams.STOCK_IMAGES):
            if original := hermes.find(seam):
                self._originals[seam] = original
                wrap(hermes.adapter, seam.name, functools.partial(self._intercept, seam))

    async def _intercept(self, seam: seams.Seam, original: AsyncMethod, *args: Any, **kwargs: Any) -> Any:
        # From 0.20 the wake rules use the same methods, with an empty `current_ts` or with mentions kept.
        is_for_prompt = kwargs.get("strip_bot_mention", True) and events.is_ts(
            kwargs.get("current_ts" if seam is seams.STOCK_HISTORY else "thread_ts")
        )
        if args or not is_for_prompt or not kwargs.keys() >= {"channel_id", "thread_ts"}:
            return await original(*args, **kwargs)
        # The root's images come from the history's cache, so that method finds none without our help.
        returns_text = inspect.signature(original).return_annotation in (str, "str")
        result = "" if self.is_deferred and returns_text else await self._fetch(seam, **kwargs)
        key = (seam, kwargs["channel_id"], kwargs["thread_ts"], kwargs.get("current_ts", ""))
        self._calls[key] = (kwargs, result)
        return result

    async def _fetch(self, seam: seams.Seam, **arguments: Any) -> Any:
        """Call Hermes's method. Its text is other people's words, so that comes back cleaned and quoted."""
        result = await self._originals[seam](**arguments)
        if not (result and isinstance(result, str)):
            return result
        if seam is seams.STOCK_PARENT:
            # Hermes puts this in the middle of a line.
            return escape_references(f"\n{quote(result)}\n")
        history = quote(result.strip().removesuffix(FRAME_END).strip())
        return escape_references(f"{FRAME_START}. {RULE}]\n{history}\n{FRAME_END}\n\n")

    def _call(self, seam: seams.Seam, event: Any) -> tuple[dict[str, Any], Any]:
        ts = event.message_id if seam is seams.STOCK_HISTORY else ""
        return self._calls.get((seam, event.source.chat_id, event.reply_to_message_id, ts), ({}, None))

    def move_out_of_text(self, event: Any) -> None:
        """Move Hermes's history to `channel_context`. Through 0.19 it is in the text, and hides a command."""
        _, history = self._call(seams.STOCK_HISTORY, event)
        if history and not event.channel_context and history in event.text:
            event.text, event.channel_context = event.text.replace(history, "", 1), history.strip()

    def count_images(self, event: Any) -> int:
        """How many of the event's files are Hermes's copies of the root's images. They come first."""
        _, found = self._call(seams.STOCK_IMAGES, event)
        return len(set(event.media_urls).intersection(found[0])) if found else 0

    async def restore(self, event: Any, *, starts_empty: bool = False) -> None:
        """Give `event` what it would hold without the graft.

        A message replayed after a restart has no call on record. It gets the thread if it `starts_empty`.
        """
        if not event.reply_to_message_id:
            return
        arguments, _ = self._call(seams.STOCK_HISTORY, event)
        thread = {
            "channel_id": event.source.chat_id,
            "thread_ts": event.reply_to_message_id,
            "team_id": team_of(event.source),
        }
        if starts_empty and not arguments:
            arguments = {**thread, "current_ts": event.message_id}
        if arguments and not event.channel_context and seams.STOCK_HISTORY in self._originals:
            event.channel_context = (await self._fetch(seams.STOCK_HISTORY, **arguments) or "").strip()
            is_whole_thread = not arguments.get("force_refresh")
            if is_whole_thread and (collect := self._originals.get(seams.STOCK_IMAGES)):
                paths, mime_types = await collect(**thread)
                await asyncio.to_thread(events.add_images, event, dict(zip(paths, mime_types, strict=True)))
        event.channel_context = escape_references(event.channel_context or "") or None
        arguments, _ = self._call(seams.STOCK_PARENT, event)
        if arguments:
            event.reply_to_text = event.reply_to_text or await self._fetch(seams.STOCK_PARENT, **arguments)
