"""The public way to read Slack."""

import contextlib
import logging
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack

from slack_sdk.web.async_client import AsyncWebClient

from .files.cache import FileCache
from .files.documents import Converter
from .files.saving import Save
from .formats.frame import Frame
from .formats.notes import TOOL_NAME, Notes
from .model import Audience
from .model.refs import Ref
from .model.result import Chat, ThreadContext
from .payload import Node, parse_ts
from .reads.chat.reading import ChatRead
from .reads.context import ContextRead
from .reads.gather import Read, Resources
from .reads.tool.allowance import Allowances
from .reads.tool.answer import answer
from .reads.tool.schema import BadCall, Call
from .reads.trust import IsTrusted
from .search.indexes import Indexes
from .select.cursor import Cursor
from .select.cursor_json import from_json
from .select.question import Question, refs_in_view
from .settings import Settings
from .slack.live import SlackSource

log = logging.getLogger("slack_context")

_NOBODY = Audience("", [])


class ReadOptions(TypedDict, total=False):
    since: Mapping[str, Any] | None
    """An earlier result's `cursor`, to get only what is new."""
    trigger: dict[str, Any] | None
    """The message being answered. Its words, and later messages, are left out."""
    after_reset: bool
    """The agent has lost its history, so its own replies are of use to it."""
    is_trusted: IsTrusted | None
    """Given a user id, whether to leave off the "unverified" mark. It may be async, or may block."""
    session_posts: Collection[str] | Callable[[dict[str, Any]], bool] | None
    """The ts of each post that this session wrote, or a test for one. The agent's others are shown."""
    also_answering: Sequence[dict[str, Any]]
    """Other messages that this turn answers. Like the trigger's, their words are left to the caller."""
    has_trigger_files: bool | Collection[str]
    """The caller attaches the files that were uploaded with those messages: all, or those with these ids."""
    in_view: Sequence[Ref] | None
    """What the asker has open. By default, what the trigger's `app_context` says."""
    audience: Audience | None
    """Needed only if the answer will appear somewhere else than the conversation that is read."""


class ChatOptions(TypedDict, total=False):
    trigger: dict[str, Any] | None
    """The question. It comes last, and its author is the asker."""
    is_trusted: IsTrusted | None
    """Given a user id, whether that person speaks unquoted, as the asker does. It may be async, or block."""
    in_view: Sequence[Ref] | None
    """What the asker has open. By default, what the trigger's `app_context` says."""
    audience: Audience | None
    """Needed if the answer will appear somewhere else, or to name the asker without a trigger."""


class ThreadReader:
    """Reads one workspace. Keep it, as it holds connections and names, and close it at the end.

    `save` stores a downloaded file, and returns the path to tell the agent. `escape` is applied to all text,
    to make inert whatever the host would expand in a prompt. `offers_tool` says that the model has
    `slack_read`, so that notes name it. `team_id` is needed only with an organisation-wide token.
    `index_folder` keeps the words of searched public channels on disk, so that they outlive the reader.
    """

    def __init__(
        self,
        client: AsyncWebClient,
        *,
        settings: Settings | None = None,
        save: Save | None = None,
        escape: Callable[[str], str] | None = None,
        offers_tool: bool = False,
        team_id: str = "",
        converter: Converter | None = None,
        index_folder: str | PathLike[str] | None = None,
    ) -> None:
        if not isinstance(client, AsyncWebClient):
            raise TypeError(
                f"client must be slack_sdk's AsyncWebClient, not {type(client).__name__}. "
                "For a WebClient, import from slack_context.sync"
            )
        self._source = SlackSource(client, team_id or client.default_params.get("team_id", ""))
        self._settings = settings = settings or Settings()
        self._escape, self._offers_tool = escape or str, offers_tool
        self._indexes = Indexes(
            self._source, settings, Path(index_folder).absolute() if index_folder else None
        )
        self._resources = Resources(
            self._source, settings, FileCache(settings.max_total_bytes), save, converter, self._indexes
        )
        self._allowances = Allowances(self._settings.max_tool_calls)

    async def read(
        self, channel: str, thread_ts: str | None, **options: Unpack[ReadOptions]
    ) -> ThreadContext:
        """What the agent should be told. A failure at Slack is reported in the result, and not raised.

        With None for `thread_ts`, it reads the channel itself, for an agent that answers without threads.
        """
        ref = _checked(channel, thread_ts, options, ReadOptions.__optional_keys__)
        answering = [*options.get("also_answering", ()), options.get("trigger")]
        question = _question(ref, answering, options.get("in_view"))
        audience = options.get("audience") or Audience(channel, question.askers, ref.thread_ts)
        posts = options.get("session_posts")
        async with self._begin(audience, options.get("is_trusted")) as read:
            context = await ContextRead(
                read,
                self._frame(audience, names_tool=self._offers_tool),
                question,
                _cursor(options.get("since"), f"{channel}:{ref.thread_ts}"),
                options.get("after_reset", False),
                options.get("has_trigger_files", False),
                posts if posts is None or callable(posts) else lambda message: message["ts"] in posts,
            ).context()
            return replace(context, read_from=read.guarded.read_from)

    async def read_chat(
        self, channel: str, thread_ts: str | None = None, **options: Unpack[ChatOptions]
    ) -> Chat:
        """The whole conversation in roles, with the question last. A failure at Slack is not raised.

        With no `thread_ts`, it reads a flat DM, or a channel's recent messages.
        """
        ref = _checked(channel, thread_ts, options, ChatOptions.__optional_keys__)
        question = _question(ref, [options.get("trigger")], options.get("in_view"))
        audience = options.get("audience") or Audience(channel, question.askers, ref.thread_ts)
        frame, is_trusted = self._frame(audience, names_tool=self._offers_tool), options.get("is_trusted")
        async with self._begin(audience, is_trusted) as read:
            return await ChatRead(read, frame, question, has_allow_list=is_trusted is not None).chat()

    async def call_tool(
        self, arguments: Mapping[str, Any] | str, audience: Audience, *, is_trusted: IsTrusted | None = None
    ) -> ThreadContext:
        """Answer a model's call of `slack_read`. Bad arguments and refusals are answers too."""
        try:
            if audience.targets is None and not (audience.channel and audience.askers):
                raise BadCall(f"{TOOL_NAME} works only while you answer someone in Slack.")
            call = Call.parse(arguments, audience)
            if not self._allowances.take(audience):
                raise BadCall(f"This turn has used all its calls of {TOOL_NAME}. Answer with what you have.")
        except BadCall as error:
            return ThreadContext(self._escape(str(error)))
        async with self._begin(audience, is_trusted) as read:
            context = await answer(read, self._frame(audience, names_tool=True), call)
            return replace(context, read_from=read.guarded.read_from)

    async def own_user_id(self) -> str:
        """The agent's user id, or "" if Slack will not say."""
        async with self._begin(_NOBODY) as read:
            return (await read.identity()).user_id

    async def names(self, ids: Iterable[str], audience: Audience | None = None) -> dict[str, str]:
        """Names by user, app or channel id, for `extract_text`.

        With an `audience`, a channel has a name only if they may see into it. Otherwise, if it is public.
        """
        async with self._begin(audience or _NOBODY) as read:
            if audience:
                return await read.names(ids)
            profiles = await self._source.directory.profiles(ids, read.deadline)
        return {slack_id: profile.name for slack_id, profile in profiles.items() if profile.name}

    async def readable(self, channels: Iterable[str], audience: Audience) -> set[str]:
        """Those of an earlier result's `read_from` whose content this audience may be shown now."""
        async with self._begin(audience) as read:
            return set(await read.guarded.readable(channels, needs_bot=False))

    def note_event(self, event: Mapping[str, Any]) -> None:
        """Pass on an event from Slack, so that searches know of edits and new replies. It makes no call."""
        self._indexes.note_event(event)

    @contextlib.asynccontextmanager
    async def _begin(self, audience: Audience, is_trusted: IsTrusted | None = None) -> AsyncIterator[Read]:
        async with self._source.in_use():
            yield Read(self._resources, audience, is_trusted)

    def _frame(self, audience: Audience, *, names_tool: bool) -> Frame:
        return Frame(Notes(Ref(audience.channel, audience.thread_ts), names_tool), self._escape)

    async def close(self) -> None:
        await self._indexes.close()
        await self._source.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()


def _checked(channel: str, thread_ts: str | None, options: Mapping[str, Any], known: Collection[str]) -> Ref:
    if not channel or not (thread_ts is None or parse_ts(thread_ts)):
        raise ValueError("a thread is named by a channel id and a ts string, such as '1773300793.100481'")
    if unknown_options := options.keys() - known:
        raise TypeError(f"unknown option: {', '.join(sorted(unknown_options))}")
    trigger = options.get("trigger") or {}
    if thread_ts is None and trigger.get("thread_ts") not in (None, "", trigger.get("ts")):
        raise ValueError("the trigger is a reply in a thread, so pass its thread_ts")
    return Ref(channel, thread_ts or "")


def _question(ref: Ref, messages: Iterable[Node | None], in_view: Sequence[Ref] | None) -> Question:
    question = Question(ref, list(filter(None, messages)))
    return question.viewing(refs_in_view(question.last.get("app_context")) if in_view is None else in_view)


def _cursor(stored: object, thread: str) -> Cursor:
    cursor = None if stored is None else from_json(stored, thread)
    if stored is not None and cursor is None:
        log.warning("Thread %s is sent again: its cursor is damaged, or is another's", thread)
    return cursor or Cursor(thread)


async def read_thread(
    client: AsyncWebClient,
    channel: str,
    thread_ts: str | None,
    *,
    settings: Settings | None = None,
    save: Save | None = None,
    **options: Unpack[ReadOptions],
) -> ThreadContext:
    """One read, on connections of its own."""
    async with ThreadReader(client, settings=settings, save=save) as reader:
        return await reader.read(channel, thread_ts, **options)


async def read_chat(
    client: AsyncWebClient,
    channel: str,
    thread_ts: str | None = None,
    *,
    settings: Settings | None = None,
    save: Save | None = None,
    **options: Unpack[ChatOptions],
) -> Chat:
    """One read of the whole conversation, on connections of its own."""
    async with ThreadReader(client, settings=settings, save=save) as reader:
        return await reader.read_chat(channel, thread_ts, **options)
