"""The listener arguments, and their types. Each takes its conversation and its asker from the request."""

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Protocol, Self, Unpack

from slack_bolt import BoltRequest
from slack_bolt.async_app import AsyncBoltRequest

from ..model import Audience
from ..model.result import Chat, ThreadContext
from ..payload import Node, author_id, mapping, string
from ..reader import ChatOptions, ReadOptions, ThreadReader
from ..reads.trust import IsTrusted
from .in_view import in_view
from .readers import Readers

ToolArguments = Mapping[str, Any] | str


class ReadChat(Protocol):
    def __call__(self, *, flat: bool | None = None, **options: Unpack[ChatOptions]) -> Chat: ...


class ReadThread(Protocol):
    def __call__(self, *, flat: bool = False, **options: Unpack[ReadOptions]) -> ThreadContext: ...


class CallTool(Protocol):
    def __call__(
        self, arguments: ToolArguments, *, flat: bool | None = None, is_trusted: IsTrusted | None = None
    ) -> ThreadContext: ...


class AsyncReadChat(Protocol):
    async def __call__(self, *, flat: bool | None = None, **options: Unpack[ChatOptions]) -> Chat: ...


class AsyncReadThread(Protocol):
    async def __call__(self, *, flat: bool = False, **options: Unpack[ReadOptions]) -> ThreadContext: ...


class AsyncCallTool(Protocol):
    async def __call__(
        self, arguments: ToolArguments, *, flat: bool | None = None, is_trusted: IsTrusted | None = None
    ) -> ThreadContext: ...


@dataclass(frozen=True)
class Arguments:
    """`flat` reads the channel itself, for an app that answers a top-level message outside any thread."""

    request: BoltRequest | AsyncBoltRequest
    readers: Readers
    is_trusted: IsTrusted | None

    async def read_chat(self, *, flat: bool | None = None, **options: Unpack[ChatOptions]) -> Chat:
        here = self._audience(flat)
        options.setdefault("audience", here)
        options.setdefault("is_trusted", self.is_trusted)
        options.setdefault(
            "trigger", self._new_message or mapping(self._event.get("message")) or self._command
        )
        options.setdefault("in_view", await in_view(self.request))
        async with self._reader() as reader:
            return await reader.read_chat(here.channel, here.thread_ts or None, **options)

    async def read_thread(self, *, flat: bool = False, **options: Unpack[ReadOptions]) -> ThreadContext:
        here = self._audience(flat)
        if not (here.thread_ts or flat):
            raise ValueError("this request is not about a message, so it has no thread")
        options.setdefault("is_trusted", self.is_trusted)
        options.setdefault("trigger", self._new_message)
        if not options["trigger"]:
            options.setdefault("audience", here)
        options.setdefault("in_view", await in_view(self.request))
        async with self._reader() as reader:
            return await reader.read(here.channel, here.thread_ts or None, **options)

    async def call_tool(
        self, arguments: ToolArguments, *, flat: bool | None = None, is_trusted: IsTrusted | None = None
    ) -> ThreadContext:
        async with self._reader() as reader:
            return await reader.call_tool(
                arguments, self._audience(flat), is_trusted=is_trusted or self.is_trusted
            )

    def note_event(self) -> None:
        self.readers.note_event(self._event, self._team_id)

    @property
    def _event(self) -> Node:
        return mapping(self.request.body.get("event"))

    @property
    def _new_message(self) -> Node | None:
        event = self._event
        return (
            event if "ts" in event and not (event.get("message") or event.get("previous_message")) else None
        )

    @property
    def _command(self) -> Node | None:
        body = self.request.body
        return {"user": body.get("user_id"), "text": body.get("text")} if body.get("command") else None

    @property
    def _message(self) -> Node:
        """The request's own message, or the one that was edited, deleted, reacted to or clicked."""
        places = [self._event.get(key) for key in ("message", "previous_message", "item", "assistant_thread")]
        return next(filter(None, map(mapping, [*places, self._event, self.request.body.get("message")])), {})

    @property
    def _is_agent_app(self) -> bool:
        """True for an app with Slack's agent view, where each top-level DM starts a thread of its own."""
        # A list, or one string with commas. An app's own `authorize` may leave it out.
        scopes = getattr(self.request.context.authorize_result, "bot_scopes", None) or ()
        return "assistant:write" in scopes or not {"app_context", "assistant_thread"}.isdisjoint(self._event)

    def _audience(self, flat: bool | None) -> Audience:
        body, event, message = self.request.body, self._event, self._message
        channel = self.request.context.channel_id
        if not channel:
            raise ValueError("this request is not about a message, so it has no thread")
        thread_ts, ts = string(message.get("thread_ts")), string(message.get("ts"))
        # A reaction does not say whether its message is a reply, so its thread is read.
        if flat is None:
            flat = channel.startswith("D") and "item" not in event and not (ts and self._is_agent_app)
        is_top_level = thread_ts in ("", ts)
        asker = (
            author_id(event)
            or string(mapping(body.get("user")).get("id") or body.get("user_id"))
            or author_id(message)
            or string(message.get("user_id"))
        )
        turn = string(event.get("event_ts") or event.get("ts") or body.get("trigger_id"))
        return Audience(
            channel, [asker] if asker else [], "" if flat and is_top_level else thread_ts or ts, turn
        )

    @property
    def _team_id(self) -> str:
        # With an organisation-wide token, an event's authorization names no workspace.
        return self.request.context.team_id or string(self.request.body.get("context_team_id"))

    def _reader(self) -> AbstractAsyncContextManager[ThreadReader]:
        return self.readers.use(self.request.context.client, self._team_id)

    def __deepcopy__(self, memo: object) -> Self:
        """Bolt copies a request's context for a lazy listener, and connections cannot be copied."""
        return self
