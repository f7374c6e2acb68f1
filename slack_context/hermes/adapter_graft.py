"""Wraps one Slack adapter. Hermes alone decides what wakes it; this changes what it reads."""

import asyncio
import copy
import logging
from typing import Any

from ..render import mentioned_ids
from ..render.markdown import join
from ..thread.frame import notice
from ..thread.history import moment
from ..workspace import Workspace
from . import beacon, runner_graft, seams, stock_history, trigger
from .config import read_settings
from .ledger import Ledger
from .transcript import line_hashes
from .turns import Arrival, Briefing, Plan, Turns
from .wrapping import Call, softly, wrap

log = logging.getLogger("slack_context")

_MAX_WAITING = 256
_COMMANDS_THAT_EMPTY = ("new", "reset", "undo")
_FAILED = notice("The thread could not be read, because of an error that is in the gateway's log.")


class Graft:
    def __init__(self, adapter: Any, route: str) -> None:
        self._hermes = seams.Hermes(adapter)
        self._route = route
        self._settings, problems = read_settings(adapter.config.extra)
        for problem in problems:
            log.warning("platforms.slack.extra: %s", problem)
        self._turns = Turns(self._hermes)
        self._workspaces: dict[str, Workspace] = {}
        self._waiting: dict[int, Arrival] = {}
        """By the identity of the event's source, which the copies that Hermes makes of an event share."""
        self._lost: list[seams.Seam] | None = None
        can_read = bool(self._hermes.find(seams.CLIENT))
        self._announce([] if can_read else [seams.CLIENT])
        if can_read:
            wrap(adapter, "handle_message", self._handle_message)
            wrap(adapter, "on_processing_start", self._on_processing_start)
            wrap(adapter, "disconnect", self._disconnect)
            stock_history.silence(adapter)
            log.info("slack-context reads Slack threads, by the %s route", route)

    def _announce(self, lost: list[seams.Seam]) -> None:
        if lost == self._lost:
            return
        self._lost = lost
        for seam in lost:
            log.warning("This Hermes has no %s, so %s. Run: slack-context doctor", seam.name, seam.without_it)
        with softly("say that it is loaded"):
            beacon.announce(self._hermes.home, self._route, {seam.name: seam.without_it for seam in lost})

    async def _handle_message(self, original: Call, event: Any, *args: Any, **kwargs: Any) -> Any:
        with softly("read a message"):
            await self._receive(event)
        return await original(event, *args, **kwargs)

    async def _receive(self, event: Any) -> None:
        message = event.raw_message
        # Slash commands and Hermes's own events come this way too.
        if not isinstance(message, dict) or not moment(message.get("thread_ts") or message.get("ts")):
            return
        # While it starts up, Hermes holds messages back, and then hands them over again.
        if getattr(event, "slack_context_received", False):
            return
        event.slack_context_received = True
        self._announce(self._hermes.lost())
        runner_graft.serve(self, self._hermes.runner)
        stock_history.drop_from(event)
        arrival = self._admit(event)
        if not arrival.is_authorised:
            return
        command = event.get_command()
        if command in _COMMANDS_THAT_EMPTY:
            await self._turns.note_reset_by_user(arrival)
        if command:
            return
        with softly("render the new message"):
            me = await arrival.workspace.identity()
            names = await arrival.workspace.names(set(mentioned_ids(message)) - {me.user_id})
            await asyncio.to_thread(trigger.rewrite, event, me.user_id, names)
        arrival.lines = line_hashes(event.text)
        if not self._hermes.find(seams.PREPARE):
            await self.prepare(event, None)

    def _admit(self, event: Any) -> Arrival:
        client, source = self._hermes.client(event), event.source
        if client.token not in self._workspaces:
            self._workspaces[client.token] = Workspace(client, self._settings, seams.save)
        arrival = Arrival(
            event.raw_message,
            source,
            self._workspaces[client.token],
            is_authorised=self._hermes.authorises(source),
            had_session=self._hermes.session(source) is not None,
        )
        # A token begins with its installation's ids, which stay when its secret is rotated.
        reader = client.token.rpartition("-")[0]
        if self._hermes.adapter.config.extra.get("thread_sessions_per_user"):
            reader += str(source.user_id)
        arrival.ledger_key = Ledger.key(source.chat_id, arrival.thread_ts, reader)
        self._waiting[id(source)] = arrival
        if len(self._waiting) > _MAX_WAITING:
            del self._waiting[next(iter(self._waiting))]
        return arrival

    async def _on_processing_start(self, original: Call, event: Any, *args: Any, **kwargs: Any) -> Any:
        with softly("start reading a thread"):
            arrival = self._waiting.get(id(event.source))
            if arrival and arrival.is_authorised and not (arrival.head_start or event.get_command()):
                await self._turns.start_early(arrival)
        return await original(event, *args, **kwargs)

    def awaits(self, event: Any) -> bool:
        return id(getattr(event, "source", None)) in self._waiting

    async def prepare(self, event: Any, history: list[Any] | None) -> None:
        """Give `event` its context, just before Hermes builds the prompt from it."""
        arrival = self._waiting.pop(id(event.source))
        event.channel_context = _FAILED if event.reply_to_message_id else None
        with softly("read a thread"):
            plan, briefing = await self._brief(arrival, event, history)
            event.channel_context = briefing.text or None
            briefing.add_images_to(event)
            await self._record(arrival, plan, briefing, event.text)

    async def steer(self, original: Call, event: Any, *args: Any, **kwargs: Any) -> Any:
        """Hermes hands a running agent the text alone, so there the context rides in a copy's text."""
        arrival = self._waiting[id(event.source)]
        briefed = None
        gets_own_turn = "queue" in args or event.media_urls or event.message_type.value != "text"
        if not gets_own_turn:
            with softly("read a thread for a running turn"):
                plan, briefing = await self._brief(arrival, event, None)
                briefed = copy.copy(event)
                briefed.text = join("\n\n[New message]\n", briefing.text, event.text)
                # With images, Hermes gives the message a turn of its own.
                briefing.add_images_to(briefed)
        outcome = await original(briefed or event, *args, **kwargs)
        with softly("note what a running turn was told"):
            if briefed and (outcome.steered or outcome.redirected):
                self._waiting.pop(id(event.source), None)
                await self._record(arrival, plan, briefing, event.text)
        return outcome

    async def _brief(self, arrival: Arrival, event: Any, history: list[Any] | None) -> tuple[Plan, Briefing]:
        others = [
            o for o in self._waiting.values() if o.ledger_key == arrival.ledger_key and o is not arrival
        ]
        plan = await asyncio.to_thread(self._turns.plan, arrival, event.text, history, others)
        return plan, await self._turns.brief(arrival, plan)

    async def _record(self, arrival: Arrival, plan: Plan, briefing: Briefing, text: str) -> None:
        for other in plan.others:
            self._waiting.pop(id(other.source), None)
        await self._turns.record(arrival, plan, briefing, text)

    async def _disconnect(self, original: Call, *args: Any, **kwargs: Any) -> Any:
        try:
            return await original(*args, **kwargs)
        finally:
            with softly("close its connections"):
                await self._turns.close()
                while self._workspaces:
                    await self._workspaces.popitem()[1].close()
