"""Finds words in messages as they are rendered, and in the lines of a long text."""

import asyncio
import re
from collections.abc import Iterator, Sequence

from ...formats.excerpts import lines_matching, lower_in_place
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


def matching_lines(text: str, search: str, start: int) -> Iterator[tuple[int, int]]:
    """The start and end of each line that holds all the words. Of a very long line, the parts around them."""
    lower, words = lower_in_place(text) + "\n", lower_in_place(search).split()
    longest, any_word = max(words, key=len), re.compile("|".join(map(re.escape, words)))
    while (found := lower.find(longest, start)) >= 0:
        begin, end = lower.rfind("\n", 0, found) + 1, lower.index("\n", found)
        line = lower[begin:end]
        if all(word in line for word in words):
            parts = lines_matching(line, any_word, max(start - begin, 0))
            yield from ((begin + first, begin + last) for first, last in parts)
        start = end
