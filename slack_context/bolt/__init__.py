"""Middleware that gives a Bolt app's listeners `read_chat`, `read_thread` and `call_tool`."""

import functools
from collections.abc import Awaitable, Callable, Coroutine
from os import PathLike
from typing import Any, Self

from slack_bolt import App, Assistant, BoltRequest, BoltResponse
from slack_bolt.async_app import AsyncApp, AsyncAssistant, AsyncBoltRequest
from slack_bolt.middleware import Middleware
from slack_bolt.middleware.async_middleware import AsyncMiddleware

from ..files.documents import Converter
from ..files.saving import Save
from ..reader import ThreadReader
from ..reads.trust import IsTrusted
from ..settings import Settings
from ..slack.background import wait_for
from ..slack.in_memory import BlockingClient, InMemoryClient
from .arguments import (
    Arguments,
    AsyncCallTool,
    AsyncReadChat,
    AsyncReadThread,
    CallTool,
    ReadChat,
    ReadThread,
)
from .readers import Readers

__all__ = [
    "AsyncCallTool",
    "AsyncReadChat",
    "AsyncReadThread",
    "CallTool",
    "ReadChat",
    "ReadThread",
    "ThreadContextMiddleware",
]

_ARGUMENTS = ("read_chat", "read_thread", "call_tool")


class ThreadContextMiddleware(Middleware, AsyncMiddleware):
    """For an `App` or an `AsyncApp`. Nothing is fetched until a listener asks. Closing it is optional.

    `is_trusted` serves every call that gives none. `client` is for tests: a `Workspace`, which then stands in
    for Slack in the whole request, `say` included. The other options are those of `ThreadReader`.
    """

    def __init__(
        self,
        *,
        settings: Settings | None = None,
        save: Save | None = None,
        escape: Callable[[str], str] | None = None,
        offers_tool: bool = False,
        is_trusted: IsTrusted | None = None,
        index_folder: str | PathLike[str] | None = None,
        converter: Converter | None = None,
        client: InMemoryClient | None = None,
    ) -> None:
        if not isinstance(client, InMemoryClient | None):
            raise TypeError("client is for tests, and must be a slack_context.testing.Workspace")
        self.client, self._is_trusted = client, is_trusted
        self._readers = Readers(
            functools.partial(
                ThreadReader,
                settings=settings,
                save=save,
                escape=escape,
                offers_tool=offers_tool,
                index_folder=index_folder,
                converter=converter,
            )
        )

    def process(
        self, *, req: BoltRequest, resp: BoltResponse, next: Callable[[], BoltResponse]
    ) -> BoltResponse:
        if self.client:
            req.context["client"] = BlockingClient(self.client)
        arguments = Arguments(req, self._readers, self._is_trusted)
        arguments.note_event()
        for name in _ARGUMENTS:
            req.context[name] = _blocking(getattr(arguments, name))
        return next()

    async def async_process(
        self, *, req: AsyncBoltRequest, resp: BoltResponse, next: Callable[[], Awaitable[BoltResponse]]
    ) -> BoltResponse:
        if self.client:
            req.context["client"] = self.client
        arguments = Arguments(req, self._readers, self._is_trusted)
        arguments.note_event()
        for name in _ARGUMENTS:
            req.context[name] = getattr(arguments, name)
        return await next()

    async def close(self) -> None:
        await self._readers.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        wait_for(self.close())


def _blocking(read: Callable[..., Coroutine[Any, Any, object]]) -> Callable[..., object]:
    return lambda *arguments, **options: wait_for(read(*arguments, **options))


def _go_before_assistants(app_class: type[Any], list_name: str) -> None:
    """Make `app.use` put our middleware ahead of any Assistant. Other middleware stays where it is.

    An Assistant is itself middleware, and runs its listeners without calling what was added after it.
    Middleware is never told its app, so this is the only place to change the order.
    """
    register = app_class.middleware

    @functools.wraps(register)
    def middleware(app: object, *arguments: object) -> object:
        result = register(app, *arguments)
        chain = getattr(app, list_name, [])
        if chain and isinstance(chain[-1], ThreadContextMiddleware):
            assistants = [n for n, item in enumerate(chain) if isinstance(item, Assistant | AsyncAssistant)]
            if chain[-1].client:
                # Ahead of Bolt's own too, which would ask the real Slack who the bot is.
                # It replaces the one that an earlier test gave to the same app.
                has_earlier = isinstance(chain[0], ThreadContextMiddleware) and len(chain) > 1
                chain[: int(has_earlier)] = [chain.pop()]
            elif assistants:
                chain.insert(assistants[0], chain.pop())
        return result

    app_class.middleware = middleware


_go_before_assistants(App, "_middleware_list")
_go_before_assistants(AsyncApp, "_async_middleware_list")
