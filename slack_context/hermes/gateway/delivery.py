"""Puts a turn's context on its event: ours if it can be had, and otherwise Hermes's own."""

import asyncio
import logging
from dataclasses import replace
from typing import Any

from ... import Settings
from ...formats.quoting import FRAME_END, FRAME_START
from ...render.markdown import join
from . import events
from .briefer import Briefer, Plan
from .briefing import Briefing
from .health import Health
from .stock_history import StockHistory
from .threads import Arrival
from .wrapping import log_errors

log = logging.getLogger("slack_context")

_ERROR_NOTE = "[The thread could not be read, because of an error that is in the gateway's log.]"
_WITHHELD_NOTE = "[Your earlier turns here are withheld. They hold what someone here may not read.]"
_RAISED = "an error stopped a read, so Hermes's own history was tried instead"
_UNREAD = "the latest thread could not be read, so Hermes's own history was tried instead"


class Delivery:
    def __init__(self, briefer: Briefer, stock: StockHistory, health: Health, settings: Settings) -> None:
        self._briefer, self._stock, self._health = briefer, stock, health
        # Hermes's own history would show the people whom the operator chose to hide.
        self._may_use_stock = not settings.hide_unverified

    async def brief(
        self, event: Any, arrival: Arrival, history: list[Any] | None, *, is_withheld: bool = False
    ) -> tuple[Plan, Briefing]:
        """Read the thread, and put the result on `event` in place of whatever it held.

        If the session's latest turns are withheld, the agent is told so, and gets the whole thread.
        """
        plan = await asyncio.to_thread(self._briefer.plan, arrival, event.text, history, resends=is_withheld)
        try:
            briefing = await self._briefer.read(arrival, plan)
        except Exception:
            self.note_error()
            notice = (
                join("\n", f"{FRAME_START}]", _ERROR_NOTE, FRAME_END) if event.reply_to_message_id else ""
            )
            briefing = Briefing("failed", notice, notes=[_ERROR_NOTE])
        else:
            if briefing.outcome == "failed":
                self._health.warn(_UNREAD, "see the gateway's log, or run slack-context trace on that thread")
            else:
                self._health.withdraw(_UNREAD)
        if briefing.outcome == "failed":
            briefing = await self._replace_failure(event, arrival, briefing, starts_empty=not plan.lines)
        else:
            events.drop_first_files(event, arrival.stock_images)
            arrival.stock_images, event.reply_to_text = 0, None
        if is_withheld:
            briefing = replace(briefing, text=join("\n", briefing.text, _WITHHELD_NOTE))
        answered = (arrival, *plan.others)
        copies = [
            path for a in answered for file, path in a.files_for_reader.items() if file in briefing.file_ids
        ]
        if any(copies):
            await asyncio.to_thread(events.drop_files, event, copies)
        if briefing.images:
            await asyncio.to_thread(events.add_images, event, briefing.images)
        event.channel_context, arrival.briefing = briefing.text or None, briefing
        return plan, briefing

    async def restore_stock(self, event: Any, *, starts_empty: bool = False) -> None:
        if self._may_use_stock:
            with log_errors("fetch Hermes's own history"):
                await self._stock.restore(event, starts_empty=starts_empty)
        else:
            event.channel_context = event.reply_to_text = None

    def note_error(self) -> None:
        log.exception("slack-context failed to read a thread")
        self._health.warn(_RAISED)

    async def _replace_failure(
        self, event: Any, arrival: Arrival, failure: Briefing, *, starts_empty: bool
    ) -> Briefing:
        if arrival.briefing:
            return arrival.briefing
        await self.restore_stock(event, starts_empty=starts_empty)
        if not event.channel_context:
            return failure
        # Our text only says that the read failed, unless it also holds files or a link's thread.
        if failure.files or failure.read_from:
            return replace(failure, outcome="stock", text=join("\n\n", event.channel_context, failure.text))
        # The cursor would record a frame that the agent never got.
        return replace(failure, outcome="stock", text=event.channel_context, cursor=None)


def log_delivery(arrival: Arrival, briefing: Briefing) -> None:
    """Log what a turn got. Call this only once its context is known to be in the prompt."""
    thread = f"{arrival.id.channel}:{arrival.thread_ts}"
    if briefing.outcome == "delivered":
        amounts = (len(briefing.text), briefing.messages, briefing.files)
        log.info("Thread %s was delivered: %d characters, %d messages, %d files", thread, *amounts)
    elif briefing.outcome == "stock":
        log.warning("Thread %s could not be read, so the turn got Hermes's own history", thread)
