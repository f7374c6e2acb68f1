"""Follows each message through Hermes. Hermes alone decides what wakes it; this changes what it reads.

The graft relies on nothing that it has not seen work in this process. Hermes fetches its own history until a
message has reached `handle_message`, and `HookTrust` says when context is left to the runner's hook.
"""

import asyncio
import copy
import functools
import logging
import time
from typing import Any

from ... import Audience
from ...payload import mapping
from ...render import mentioned_ids
from ...render.markdown import join
from . import (
    askers,
    events,
    job_hooks,
    jobs,
    runner_graft,
    seams,
    session_posts,
    session_search,
    tool,
    trigger,
    uploads,
)
from .arrivals import Arrivals
from .briefer import Briefer, Plan
from .briefing import Briefing
from .config import read_settings
from .delivery import Delivery, log_delivery
from .health import Health
from .hook_trust import HookTrust
from .host import Hermes
from .ledger import Ledger
from .origins import prompt_hash
from .readers import Readers
from .slack_events import SlackEvents
from .stock_history import StockHistory
from .storage import state_folder
from .threads import Arrival, wait_on
from .transcript import line_hashes, user_lines
from .withholding import Withholding
from .wrapping import AsyncMethod, log_errors, wrap

log = logging.getLogger("slack_context")

_COMMANDS_THAT_EMPTY = ("new", "reset", "undo")
# These run another agent, whose answer the session never sees.
_COMMANDS_THAT_RUN_APART = ("background", "bg", "btw")


class Graft:
    def __init__(self, adapter: Any, route: str) -> None:
        self._hermes = hermes = Hermes(adapter)
        self._health = Health(hermes.home, route)
        settings, problems = read_settings(adapter.config.extra)
        for problem in problems:
            log.warning("platforms.slack.extra: %s", problem)
        if not hermes.find(seams.CLIENT):
            self._health.note_lost([seams.CLIENT])
            return
        self._readers = Readers(settings, offers_tool=settings.max_tool_calls > 0 and self._offer_tool())
        self._slack_events = SlackEvents(self._readers)
        self._arrivals = Arrivals(hermes, self._readers, self._slack_events)
        self._withholding = Withholding(hermes, self._arrivals)
        self._ledger = Ledger(hermes.home, self._note_unwritable)
        self._briefer = Briefer(hermes, self._ledger)
        self._stock = StockHistory(hermes)
        self._delivery = Delivery(self._briefer, self._stock, self._health, settings)
        self._trust = HookTrust.UNPROVEN
        wrap(adapter, seams.CONNECT.name, self._connect)
        wrap(adapter, seams.RECEIVE.name, self._handle_message)
        wrap(adapter, seams.TURN_START.name, self._on_processing_start)
        wrap(adapter, seams.TURN_END.name, self._on_processing_complete)
        wrap(adapter, seams.DISCONNECT.name, self._disconnect)
        wrap(adapter, seams.SEND.name, session_posts.send)
        session_posts.watch()
        session_search.guard(settings)
        runner_graft.serve(self, hermes.runner)
        job_hooks.watch(takes_over=True)
        jobs.guard_output()
        # From 0.21 a plugin is handed the adapter in the middle of `connect`.
        if hermes.find(seams.APP):
            self._note_connected()
        log.info("slack-context reads Slack threads, by the %s route", route)

    def _offer_tool(self) -> bool:
        try:
            return tool.offer()
        except Exception:
            log.exception("slack-context failed to register its tool")
            self._health.warn(f"an error stopped the tool's registration, so {seams.TOOLSETS.without_it}")
            return False

    def mark_posts(self, event: Any) -> None:
        with log_errors("find a message's session"):
            if event.get_command() not in _COMMANDS_THAT_RUN_APART:
                key = self._arrivals.ledger_key(event.source, event.source.thread_id)
                session_posts.mark(self._ledger, key)

    # The adapter's hooks

    async def _connect(self, original: AsyncMethod, *args: Any, **kwargs: Any) -> Any:
        # After a restart, stored messages go straight to the runner.
        with log_errors("find the gateway's runner"):
            runner_graft.serve(self, self._hermes.runner)
        outcome = await original(*args, **kwargs)
        self._note_connected()
        return outcome

    def _note_connected(self) -> None:
        with log_errors("listen to Slack's events"):
            self._slack_events.listen(self._hermes.find(seams.APP))
        with log_errors("lend its connection to scheduled jobs"):
            wait_for = functools.partial(wait_on, asyncio.get_running_loop())
            jobs.connections[self._hermes.home] = jobs.Connection(
                self._readers, self._hermes.client, wait_for
            )

    async def _handle_message(self, original: AsyncMethod, event: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            if not getattr(event, "internal", False):
                await self._withholding.admit(event)
            await self._receive(event)
        except Exception:
            self._delivery.note_error()
            await self._delivery.restore_stock(event)
        with session_posts.unmarked():
            self.mark_posts(event)
            try:
                return await original(event, *args, **kwargs)
            finally:
                with log_errors("note that Hermes has a message"):
                    if arrival := self._arrivals.find(event):
                        arrival.handed_over_at = time.time()

    async def _receive(self, event: Any) -> None:
        ids, known = events.message_id(event), self._arrivals.find(event)
        # While it starts up, Hermes holds messages back, and then hands them over again.
        if not ids or (known and known.message == getattr(event, "raw_message", None)):
            return
        self._stock.is_deferred = True
        self._stock.move_out_of_text(event)
        self._health.note_lost(self._hermes.lost())
        runner_graft.serve(self, self._hermes.runner)
        arrival = await self._arrivals.add(event, ids)
        arrival.stock_images = self._stock.count_images(event)
        if not arrival.is_question:
            if arrival.is_authorised and arrival.command in _COMMANDS_THAT_EMPTY:
                await self._briefer.note_reset_by_user(arrival)
            if not self._trust.covers(arrival.is_behind_a_turn):
                await self._delivery.restore_stock(event)
            return
        async with arrival.thread.lock:
            await self._rewrite(event, arrival)
            if self._trust.briefs_early:
                plan, briefing = await self._delivery.brief(event, arrival, None)
                await self._withholding.note_links(arrival, briefing)
                await self._briefer.record(arrival, plan, briefing, event.text)
            elif not self._trust.covers(arrival.is_behind_a_turn):
                await self._delivery.restore_stock(event)

    async def _rewrite(self, event: Any, arrival: Arrival) -> None:
        with log_errors("render the new message"):
            if mapping(getattr(event, "raw_message", None)):
                own_id = await arrival.reader.own_user_id()
                audience = Audience(arrival.id.channel, [arrival.asker])
                names = await arrival.reader.names(set(mentioned_ids(arrival.message)) - {own_id}, audience)
                max_images = self._readers.settings.max_images
                shared = await asyncio.to_thread(uploads.share, event, arrival.stock_images, max_images)
                await asyncio.to_thread(
                    trigger.rewrite, event, own_id, names, shared, knows_view=bool(arrival.in_view)
                )
                arrival.files_for_reader = shared.for_reader
        arrival.lines = line_hashes(event.text)

    async def _on_processing_start(self, original: AsyncMethod, event: Any, *args: Any, **kwargs: Any) -> Any:
        with log_errors("start reading a thread"):
            if arrival := self._arrivals.find(event):
                arrival.thread.started[arrival.id] = arrival.ledger_key
                if arrival.is_question and not arrival.prefetch:
                    await self._briefer.prefetch(arrival)
        return await original(event, *args, **kwargs)

    async def _on_processing_complete(
        self, original: AsyncMethod, event: Any, *args: Any, **kwargs: Any
    ) -> Any:
        with log_errors("check that a turn had its context"):
            if ids := events.message_id(event):
                self._arrivals.thread(event).note_ended(ids)
            # The runner's hook removes each arrival that it sees.
            if (arrival := self._arrivals.find(event)) and arrival.is_question:
                await self._check_unseen(arrival)
        return await original(event, *args, **kwargs)

    async def _check_unseen(self, arrival: Arrival) -> None:
        """Find out whether a message that the runner's hook never saw had a turn anyway."""
        self._trust = self._trust.after_doubt()
        stored = user_lines(await asyncio.to_thread(self._hermes.transcript, arrival.source))
        if arrival.lines and all(line in stored for line in arrival.lines):
            arrival.thread.remove(arrival)
            if self._hermes.find(seams.PREPARE):
                self._distrust_hook()
            if arrival.briefing and all(line in stored for line in line_hashes(arrival.briefing.text)):
                log_delivery(arrival, arrival.briefing)

    async def _disconnect(self, original: AsyncMethod, *args: Any, **kwargs: Any) -> Any:
        try:
            return await original(*args, **kwargs)
        finally:
            with log_errors("close its connections"):
                if (lent := jobs.connections.get(self._hermes.home)) and lent.readers is self._readers:
                    del jobs.connections[self._hermes.home]
                await self._briefer.close()
                await self._readers.close()

    # The runner's hooks

    def serves(self, event: Any) -> bool:
        adapter = self._hermes.adapter_of(event.source)
        return adapter is self._hermes.adapter if adapter else self._arrivals.find(event) is not None

    async def prepare(self, original: AsyncMethod, *args: Any, **kwargs: Any) -> Any:
        """Give a turn its context. By now Hermes has checked the sender, run commands and done any reset."""
        event, history = kwargs["event"], kwargs.get("history")
        self.mark_posts(event)
        view, is_withheld = await self._withholding.filter(event, history or [])
        briefed = None
        try:
            if arrival := await self._arrival_for_turn(event):
                others = askers.unanswered(arrival.others, event.text, history or [])
                askers.begin_turn(self._hermes, arrival, others, view)
                plan, briefing = await self._delivery.brief(event, arrival, history, is_withheld=is_withheld)
                view.channels |= set(briefing.read_from)
                kwargs["event"] = _without_speech_recognition(event)
                briefed = arrival
        except Exception:
            self._delivery.note_error()
            await self._delivery.restore_stock(event, starts_empty=not history)
        prompt = await original(*args, **kwargs)
        # None means that Hermes refused the message.
        if prompt is not None:
            with log_errors("note what a turn was told"):
                view.prompt = prompt_hash(str(prompt))
                await asyncio.to_thread(view.add, ())
                if briefed and self._is_in_prompt(briefed, briefing, str(prompt)):
                    await self._note_delivered(briefed, plan, briefing, event.text)
        return prompt

    async def _arrival_for_turn(self, event: Any) -> Arrival | None:
        """Take a turn's message off the waiting list. None if the turn is not for a Slack message."""
        ids = events.message_id(event)
        arrival = self._arrivals.find(event) if ids else self._arrivals.find_retry(event)
        if ids and not arrival:
            arrival = await self._add_unannounced(event, ids)
        if arrival:
            arrival.thread.remove(arrival)
        return arrival

    async def _add_unannounced(self, event: Any, ids: events.MessageId) -> Arrival:
        self._health.note_lost(self._hermes.lost())
        is_replay = not getattr(event, "raw_message", None)
        if not (is_replay or self._stock.is_deferred) and self._hermes.find(seams.RECEIVE):
            self._health.warn(f"this Hermes bypasses {seams.RECEIVE.name}, so {seams.RECEIVE.without_it}")
        arrival = await self._arrivals.add(event, ids)
        # The runner has made the session by now, so that says nothing about its past.
        arrival.had_session = False
        return arrival

    def _is_in_prompt(self, arrival: Arrival, briefing: Briefing, prompt: str) -> bool:
        # Hermes may change the spacing when it expands a reference.
        if "".join(briefing.text.split())[:40] not in "".join(prompt.split()):
            self._distrust_hook()
            return False
        if briefing.text:
            self._trust = self._trust.after_success(arrival.is_behind_a_turn)
        return True

    async def steer(self, original: AsyncMethod, event: Any, *args: Any, **kwargs: Any) -> Any:
        arrival = None
        with log_errors("find a message for a running turn"):
            arrival = self._arrivals.find(event)
        if not arrival:
            return await original(event, *args, **kwargs)
        async with arrival.thread.lock:
            return await self._steer(original, arrival, event, *args, **kwargs)

    async def _steer(
        self, original: AsyncMethod, arrival: Arrival, event: Any, *args: Any, **kwargs: Any
    ) -> Any:
        """Give context to a message that joins a running turn. Hermes passes on only that message's text."""
        briefed = None
        with log_errors("read a thread for a running turn"):
            gets_own_turn = "queue" in args or event.media_urls or event.message_type.value != "text"
            if not gets_own_turn:
                plan = await asyncio.to_thread(self._briefer.plan, arrival, event.text, None)
                briefing = await self._briefer.read(arrival, plan)
                await self._withholding.note_links(arrival, briefing)
                briefed = copy.copy(event)
                briefed.text = join("\n\n[New message]\n", briefing.text, event.text)
                # With images, Hermes gives the message a turn of its own.
                events.add_images(briefed, briefing.images)
        outcome = await original(briefed or event, *args, **kwargs)
        with log_errors("note what a running turn was told"):
            if briefed and (outcome.steered or outcome.redirected):
                await self._note_delivered(arrival, plan, briefing, event.text)
        return outcome

    async def _note_delivered(self, arrival: Arrival, plan: Plan, briefing: Briefing, text: str) -> None:
        arrival.thread.remove(arrival, *plan.others)
        checkpoints = await self._briefer.record(arrival, plan, briefing, text)
        if arrival.thread.is_busy(arrival.ledger_key):
            arrival.thread.told[arrival.ledger_key] = checkpoints
        log_delivery(arrival, briefing)

    # Problems

    def _distrust_hook(self) -> None:
        self._trust = HookTrust.BROKEN
        self._health.warn(
            f"a turn did not take its context from {seams.PREPARE.name}, so context is now added earlier, "
            f"and {seams.PREPARE.without_it}"
        )

    def _note_unwritable(self, error: OSError) -> None:
        folder = state_folder(self._hermes.home)
        self._health.warn(
            f"{folder} cannot be written ({error.strerror}), so thread records last only until a restart",
            "make it a folder that the gateway's user can write",
        )


def _without_speech_recognition(event: Any) -> Any:
    """A voice message with images, as a text message. Through 0.20 the images would be transcribed too."""
    if event.message_type.value == "voice" and any(kind.startswith("image/") for kind in event.media_types):
        event = copy.copy(event)
        event.message_type = type(event.message_type).TEXT
    return event
