"""Finds words in messages as they are rendered."""

import asyncio
from collections.abc import Sequence

from ...payload import Node, string
from ...render import RENDERERS, RenderContext, render_message
from ...select.authors import app_name
from ..gather import Read


async def matching_messages(read: Read, messages: Sequence[Node], search: str) -> list[Node]:
    """A word may also be in the name of the author, or of someone who is mentioned."""
    words = search.casefold().split()
    dropped = {} if read.settings.include_attachments else {"attachments": None}

    def render(message: Node) -> tuple[str, list[str]]:
        context = RenderContext(RENDERERS, None)
        text = render_message(message | dropped if dropped else message, context)
        author = string(message.get("user") or message.get("bot_id"))
        return f"{text} {app_name(message)}".casefold(), [author, *context.mentioned]

    rendered = await asyncio.to_thread(lambda: list(map(render, messages)))
    names = await read.names(slack_id for _, ids in reversed(rendered) for slack_id in ids)
    named = {
        word: {i for i, name in names.items() if word in f"@{name} #{name}".casefold()} for word in words
    }
    return [
        message
        for message, (text, ids) in zip(messages, rendered, strict=True)
        if all(word in text or not named[word].isdisjoint(ids) for word in words)
    ]
