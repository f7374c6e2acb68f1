"""Listens to all of Slack's events, also those that do not wake Hermes, and changes none of them."""

from collections.abc import Awaitable, Callable
from typing import Any

from ...model.refs import Ref
from ...payload import Node, mapping, string
from ...recent import Recent
from ...select.question import refs_in_view
from .readers import Readers
from .wrapping import log_errors


class SlackEvents:
    def __init__(self, readers: Readers) -> None:
        self._readers = readers
        self._app: Any = None
        self._in_pane = Recent[tuple[str, str], list[Ref]](5_000)
        """What is open beside each Assistant thread, by its channel and ts."""
        self._in_agent_view = Recent[str, list[Ref]](5_000)
        """What each person has open."""

    def listen(self, app: Any) -> None:
        """`app` is Hermes's Bolt app. It makes a new one each time that it connects."""

        async def note(body: Node, next_: Callable[[], Awaitable[Any]]) -> None:
            with log_errors("note an event"):
                self._note(mapping(body.get("event")))
            await next_()

        if app is not None and app is not self._app:
            self._app = app
            app.use(note)

    def in_view(self, channel: str, message: Node) -> list[Ref] | None:
        """What the sender of a DM has open, or None if Slack has not said."""
        if "app_context" in message:
            return refs_in_view(message["app_context"])
        if not channel.startswith("D"):
            return None
        in_pane = self._in_pane.get((channel, string(message.get("thread_ts"))))
        return self._in_agent_view.get(string(message.get("user"))) if in_pane is None else in_pane

    def _note(self, event: Node) -> None:
        self._readers.note_event(event)
        if event.get("type") in ("assistant_thread_started", "assistant_thread_context_changed"):
            thread = mapping(event.get("assistant_thread"))
            place = (string(thread.get("channel_id")), string(thread.get("thread_ts")))
            self._in_pane[place] = refs_in_view(thread.get("context"))
        elif event.get("type") == "app_context_changed":
            user = string(event.get("user") or event.get("user_id"))
            self._in_agent_view[user] = refs_in_view(event.get("context") or event.get("app_context"))
