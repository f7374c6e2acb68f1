"""The same reader, blocking. It takes a `WebClient`, and may be used from many threads at once."""

from collections.abc import Callable, Coroutine, Iterable, Mapping
from os import PathLike
from typing import Any, Self, TypeVar, Unpack

from slack_sdk import WebClient
from slack_sdk.web.async_client import AsyncWebClient

from . import reader
from .files.saving import Save
from .model import Audience
from .model.result import Chat, ThreadContext
from .reader import ChatOptions, ReadOptions
from .reads.trust import IsTrusted
from .settings import Settings
from .slack.background import wait_for
from .slack.in_memory import BlockingClient, InMemoryClient

__all__ = ["ThreadReader", "read_chat", "read_thread"]

T = TypeVar("T")


def async_twin(client: WebClient | AsyncWebClient) -> AsyncWebClient:
    """An async client that reaches Slack as `client` does."""
    if isinstance(client, InMemoryClient | BlockingClient):
        return client.twin if isinstance(client, BlockingClient) else client
    twin = AsyncWebClient(client.token, client.base_url, client.timeout, client.ssl)
    # Set afterwards, as the constructor would take a proxy from the environment, and its own User-Agent.
    twin.proxy, twin.headers = client.proxy, dict(client.headers)
    twin.default_params = dict(client.default_params)
    return twin


class ThreadReader:
    """Reads one workspace, as `slack_context.ThreadReader` does. Keep it. Closing it is optional."""

    def __init__(
        self,
        client: WebClient | InMemoryClient,
        *,
        settings: Settings | None = None,
        save: Save | None = None,
        escape: Callable[[str], str] | None = None,
        offers_tool: bool = False,
        team_id: str = "",
        index_folder: str | PathLike[str] | None = None,
    ) -> None:
        if not isinstance(client, WebClient | InMemoryClient):
            raise TypeError(
                f"client must be slack_sdk's WebClient, not {type(client).__name__}. "
                "For an AsyncWebClient, import from slack_context"
            )
        self._client, self._twin = client, async_twin(client)
        self._reader = reader.ThreadReader(
            self._twin,
            settings=settings,
            save=save,
            escape=escape,
            offers_tool=offers_tool,
            team_id=team_id,
            index_folder=index_folder,
        )

    def read(self, channel: str, thread_ts: str | None, **options: Unpack[ReadOptions]) -> ThreadContext:
        """What the agent should be told. A failure at Slack is reported in the result, and not raised."""
        return self._wait_for(self._reader.read(channel, thread_ts, **options))

    def read_chat(self, channel: str, thread_ts: str | None = None, **options: Unpack[ChatOptions]) -> Chat:
        """The whole conversation in roles, with the question last."""
        return self._wait_for(self._reader.read_chat(channel, thread_ts, **options))

    def call_tool(
        self, arguments: Mapping[str, Any] | str, audience: Audience, *, is_trusted: IsTrusted | None = None
    ) -> ThreadContext:
        """Answer a model's call of `slack_read`. Bad arguments and refusals are answers too."""
        return self._wait_for(self._reader.call_tool(arguments, audience, is_trusted=is_trusted))

    def own_user_id(self) -> str:
        """The agent's user id, or "" if Slack will not say."""
        return self._wait_for(self._reader.own_user_id())

    def names(self, ids: Iterable[str], audience: Audience | None = None) -> dict[str, str]:
        """Names by user, app or channel id, for `extract_text`. An `audience` limits the channels named."""
        return self._wait_for(self._reader.names(list(ids), audience))

    def readable(self, channels: Iterable[str], audience: Audience) -> set[str]:
        """Those of an earlier result's `read_from` whose content this audience may be shown now."""
        return self._wait_for(self._reader.readable(list(channels), audience))

    def note_event(self, event: Mapping[str, Any]) -> None:
        """Pass on an event from Slack, so that searches know of edits and new replies. It makes no call."""
        self._reader.note_event(event)

    def close(self) -> None:
        self._wait_for(self._reader.close())

    def _wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        # The token may have been rotated.
        self._twin.token = self._client.token
        return wait_for(work)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()


def read_thread(
    client: WebClient | InMemoryClient,
    channel: str,
    thread_ts: str | None,
    *,
    settings: Settings | None = None,
    save: Save | None = None,
    **options: Unpack[ReadOptions],
) -> ThreadContext:
    """One read, on connections of its own."""
    with ThreadReader(client, settings=settings, save=save) as once:
        return once.read(channel, thread_ts, **options)


def read_chat(
    client: WebClient | InMemoryClient,
    channel: str,
    thread_ts: str | None = None,
    *,
    settings: Settings | None = None,
    save: Save | None = None,
    **options: Unpack[ChatOptions],
) -> Chat:
    """One read of the whole conversation, on connections of its own."""
    with ThreadReader(client, settings=settings, save=save) as once:
        return once.read_chat(channel, thread_ts, **options)
