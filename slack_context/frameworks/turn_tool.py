"""`slack_read` for one turn, as every framework's adapter needs it."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Generic, TypeAlias

from .. import reader, sync
from ..formats.parts import MAX_IMAGES_WITH_TOOL, P, Provider, Room
from ..model import Audience
from ..model.result import Chat, ThreadContext
from ..reads.tool import anthropic_tool

CallTool: TypeAlias = Callable[[Any], ThreadContext | Awaitable[ThreadContext]]
Caller: TypeAlias = CallTool | reader.ThreadReader | sync.ThreadReader
"""The Bolt middleware's `call_tool`, or a reader."""


class TurnTool(Generic[P]):
    """Answers a model's calls for one audience. Its results and `chat` share one request's room for files."""

    def __init__(
        self, provider: Provider[P], caller: Caller, audience: Audience | None, chat: Chat | None
    ) -> None:
        if isinstance(caller, reader.ThreadReader | sync.ThreadReader):
            if not isinstance(audience, Audience):
                raise TypeError("a reader needs an audience: pass Audience.of(event)")
            caller = partial(caller.call_tool, audience=audience)
        elif audience is not None or not callable(caller):
            raise TypeError("pass a reader and an audience, or the Bolt middleware's call_tool alone")
        self._call: CallTool = caller
        self._provider, self._room = provider, Room()
        for media in reversed(chat.media if chat else ()):
            if media.is_image or media.pages:
                self._room.take(media)
        self._room.max_images = MAX_IMAGES_WITH_TOOL
        definition: Any = anthropic_tool()
        self.name: str = definition["name"]
        self.description: str = definition["description"]
        self.schema: dict[str, Any] = definition["input_schema"]

    async def answer(self, arguments: object) -> list[P]:
        # In a thread, as the caller may block. An async one just returns its coroutine.
        called = await asyncio.to_thread(self._call, arguments)
        result = await called if inspect.isawaitable(called) else called
        return self._provider.parts([[result.text, *result.media]], self._room)[0]
