"""The public way to read a thread."""

from collections.abc import Callable, Mapping
from typing import Any, Self, TypedDict, Unpack

from slack_sdk.web.async_client import AsyncWebClient

from .slack.files import Save
from .thread.history import moment
from .thread.request import Request
from .thread.result import ThreadContext
from .thread.settings import Settings
from .workspace import Workspace


class ReadOptions(TypedDict, total=False):
    since: Mapping[str, Any] | None
    """An earlier result's `cursor`, to get only what is new."""
    trigger: dict[str, Any] | None
    """The message being answered. Its words, and later messages, are left out."""
    after_reset: bool
    """The agent has lost its history, so its own replies are of use to it."""
    is_trusted: Callable[[str], bool] | None
    """Given a user id, whether to leave off the "unverified" mark. It runs in a worker thread."""


class ThreadReader:
    """Reads threads of one workspace. Keep it, as it holds connections and names, and close it at the end.

    `save` stores a downloaded file, and returns the path to tell the agent. It runs in a worker thread.
    """

    def __init__(
        self, client: AsyncWebClient, *, settings: Settings | None = None, save: Save | None = None
    ) -> None:
        if not isinstance(client, AsyncWebClient):
            raise TypeError(f"client must be slack_sdk's AsyncWebClient, not {type(client).__name__}")
        self._workspace = Workspace(client, settings or Settings(), save)

    async def read(self, channel: str, thread_ts: str, **options: Unpack[ReadOptions]) -> ThreadContext:
        """What the agent should be told. A failure at Slack is reported in the result, and not raised."""
        if not channel or not moment(thread_ts):
            raise ValueError("a thread is named by a channel id and a ts string, such as '1773300793.100481'")
        if unknown := options.keys() - ReadOptions.__optional_keys__:
            raise TypeError(f"unknown option: {', '.join(sorted(unknown))}")
        return await self._workspace.read(Request(channel, thread_ts, **options))

    async def close(self) -> None:
        await self._workspace.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()


async def read_thread(
    client: AsyncWebClient,
    channel: str,
    thread_ts: str,
    *,
    settings: Settings | None = None,
    save: Save | None = None,
    **options: Unpack[ReadOptions],
) -> ThreadContext:
    """One read, on connections of its own."""
    async with ThreadReader(client, settings=settings, save=save) as reader:
        return await reader.read(channel, thread_ts, **options)
