"""Wraps one Slack adapter and its runner. Hermes alone decides what wakes it; this changes what it reads."""

import asyncio
import contextlib
import copy
import functools
import logging
import weakref
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from ..render import mentioned_ids
from ..render.context import items
from ..render.markdown import join
from ..thread.frame import notice
from ..thread.history import moment
from ..workspace import Workspace
from . import beacon, seams, trigger
from .config import read_settings
from .ledger import Ledger
from .transcript import line_hashes
from .turns import Arrival, Briefing, Plan, Turns

log = logging.getLogger("slack_context")

Call = Callable[..., Awaitable[Any]]

_MAX_WAITING = 256
_COMMANDS_THAT_EMPTY = ("new", "reset", "undo")
_FAILED = notice("The thread could not be read, because of an error that is in the gateway's log.")

_grafts: "weakref.WeakSet[Graft]" = weakref.WeakSet()
_wrapped_runners: "weakref.WeakSet[Any]" = weakref.WeakSet()


@contextlib.contextmanager
def _softly(task: str) -> Iterator[None]:
    try:
        yield
    except Exception:
        log.exception("slack-context failed to %s. The message goes through all the same", task)


def _wrap(owner: Any, name: str, wrapper: Call) -> None:
    """`wrapper` gets the original method as its first argument."""
    if original := getattr(owner, name, None):
        setattr(owner, name, functools.update_wrapper(functools.partial(wrapper, original), original))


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
            _wrap(adapter, "handle_message", self._handle_message)
            _wrap(adapter, "on_processing_start", self._on_processing_start)
            _wrap(adapter, "disconnect", self._disconnect)
            _wrap(adapter, seams.STOCK_HISTORY.name, _only_for_wake_rules)
            _wrap(adapter, seams.STOCK_PARENT.name, _only_for_wake_rules)
            _grafts.add(self)
            log.info("slack-context reads Slack threads, by the %s route", route)

    def _announce(self, lost: list[seams.Seam]) -> None:
        if lost == self._lost:
            return
        self._lost = lost
        for seam in lost:
            log.warning("This Hermes has no %s, so %s. Run: slack-context doctor", seam.name, seam.without_it)
        with _softly("say that it is loaded"):
            beacon.announce(self._hermes.home, self._route, {seam.name: seam.without_it for seam in lost})

    async def _handle_message(self, original: Call, event: Any, *args: Any, **kwargs: Any) -> Any:
        with _softly("read a message"):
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
        _wrap_runner(self._hermes.runner)
        _drop_stock_history(event)
        arrival = self._admit(event)
        if not arrival.is_authorised:
            return
        command = event.get_command()
        if command in _COMMANDS_THAT_EMPTY:
            await self._turns.note_reset_by_user(arrival)
        if command:
            return
        with _softly("render the new message"):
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
        with _softly("start reading a thread"):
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
        with _softly("read a thread"):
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
            with _softly("read a thread for a running turn"):
                plan, briefing = await self._brief(arrival, event, None)
                briefed = copy.copy(event)
                briefed.text = join("\n\n[New message]\n", briefing.text, event.text)
                # With images, Hermes gives the message a turn of its own.
                briefing.add_images_to(briefed)
        outcome = await original(briefed or event, *args, **kwargs)
        with _softly("note what a running turn was told"):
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
            with _softly("close its connections"):
                await self._turns.close()
                while self._workspaces:
                    await self._workspaces.popitem()[1].close()


async def _only_for_wake_rules(original: Call, *args: Any, **kwargs: Any) -> Any:
    """Silences stock history. From 0.20 the wake rules use the same methods, with these arguments."""
    if kwargs.get("current_ts") == "" or kwargs.get("strip_bot_mention") is False:
        return await original(*args, **kwargs)
    return ""


def _drop_stock_history(event: Any) -> None:
    """Whatever Hermes still fetched would be there twice. Its root images precede the message's own."""
    event.channel_context = event.reply_to_text = None
    extra = len(event.media_urls) - len(items(event.raw_message.get("files")))
    if extra > 0:
        for name in ("media_urls", "media_types", "media_text_inlined"):
            del getattr(event, name, [])[:extra]


def _wrap_runner(runner: Any) -> None:
    """One runner serves every adapter, and outlives those that it replaces."""
    if runner is not None and runner not in _wrapped_runners:
        _wrapped_runners.add(runner)
        _wrap(runner, seams.PREPARE.name, _prepare)
        _wrap(runner, seams.STEER.name, _steer)


def _graft_of(event: Any) -> Graft | None:
    return next((graft for graft in _grafts if graft.awaits(event)), None)


async def _prepare(original: Call, *args: Any, **kwargs: Any) -> Any:
    """By now the sender is authorised, commands are dispatched, and any reset has happened."""
    event = kwargs.get("event") or next(iter(args), None)
    if graft := _graft_of(event):
        with _softly("prepare a turn"):
            await graft.prepare(event, kwargs.get("history"))
            # Through 0.20, every file of a voice message would go to speech recognition, our images too.
            has_images = any(kind.startswith("image/") for kind in event.media_types)
            if has_images and event.message_type.value == "voice" and "event" in kwargs:
                kwargs["event"] = copy.copy(event)
                kwargs["event"].message_type = type(event.message_type).TEXT
    return await original(*args, **kwargs)


async def _steer(original: Call, *args: Any, **kwargs: Any) -> Any:
    graft = _graft_of(args[0]) if args else None
    return await (graft.steer(original, *args, **kwargs) if graft else original(*args, **kwargs))
