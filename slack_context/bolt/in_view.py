"""What the asker has open, where only Bolt's request says so."""

import asyncio
import inspect

from slack_bolt import BoltRequest
from slack_bolt.async_app import AsyncBoltRequest
from slack_bolt.context.assistant.thread_context_store.default_async_store import (
    DefaultAsyncAssistantThreadContextStore,
)
from slack_bolt.context.assistant.thread_context_store.default_store import DefaultAssistantThreadContextStore

from ..model.refs import Ref
from ..payload import mapping, string
from ..select.question import refs_in_view

# These keep the context in a message of the thread, where a reader finds it without a call of its own.
_DEFAULT_STORES = (DefaultAssistantThreadContextStore, DefaultAsyncAssistantThreadContextStore)


async def in_view(request: BoltRequest | AsyncBoltRequest) -> list[Ref] | None:
    """None leaves it to the reader, which looks at the question and its thread."""
    event, message = mapping(request.body.get("event")), mapping(request.body.get("message"))
    if request.body.get("type") == "message_action":
        channel = string(request.context.channel_id)
        return [Ref(channel, string(message.get("thread_ts")), string(message.get("ts")))]
    if refs := refs_in_view(
        event.get("app_context") or mapping(event.get("assistant_thread")).get("context")
    ):
        return refs
    find = request.context.get("get_thread_context")
    if find is None or isinstance(getattr(find, "thread_context_store", None), _DEFAULT_STORES):
        return None
    found = await asyncio.to_thread(find)
    return refs_in_view(await found if inspect.isawaitable(found) else found) or None
