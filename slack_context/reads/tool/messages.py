"""The tool's jobs of reading a message, a channel's newest, and a stretch of a conversation."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from ...files.order import wanted_files, with_all_images_of
from ...formats.excerpts import quoted_size
from ...formats.frame import Frame
from ...model import LeftOut, Span
from ...model.result import ThreadContext
from ...payload import parse_ts
from ...select import shares
from ...select.draft import Draft, Drafts
from ...select.view import View
from ...slack.base import History, Query
from ..finish import finish
from ..gather import Read
from .channels import about
from .long_text import part_of
from .schema import Call

_PAGES_TO_SCROLL, _PAGES_TO_WALK = 4, 12
_CHANNEL_PAGE = 100
# Enough to see what a channel is about. `before` and `after` give more.
_CHANNEL_CHARS = 12_000
_EMPTY = "[There are no messages there.]"


async def read_message(read: Read, frame: Frame, call: Call) -> ThreadContext:
    """A message among its neighbours. A long one comes alone, a page at a time."""
    ts, settings, notes = call.ref.ts, read.settings, frame.notes
    history, _ = await asyncio.gather(read.history_around(Query(call.ref, priority="tool")), read.identity())
    drafts = Drafts(await read.draft(View("main", history, ts)))
    (draft,) = await read.complete(drafts, with_all_images_of(ts, wanted_files(drafts), settings))
    post = next((post for post in draft.posts if post.ts == ts), None)
    if not post or (
        call.offset is None and quoted_size(post.text) <= shares.LONG_MESSAGE.of(settings.max_chars)
    ):
        return await _finished(draft, frame)
    channel, root = history.ref.channel, history.ref.thread_ts
    text, left_out = part_of(post.text, notes.address(channel, ts), call, settings, notes)
    if others := len(draft.posts) - 1:
        target = notes.address(channel, root)
        left_out.append(notes.left_out("budget", others, "its thread is left out", target=target, after=root))
    return await _finished(
        replace(draft, posts=[post._replace(text=text)], gaps=(), leads=[ts]), frame, left_out
    )


async def read_channel(read: Read, frame: Frame, call: Call) -> ThreadContext:
    """A channel's newest messages, and what a person sees around them."""
    query = Query(call.ref, enough=_CHANNEL_PAGE, max_calls=1, priority="tool")
    history, around = await asyncio.gather(
        _within_span(read, query), about(read, call.ref.channel, frame.notes)
    )
    main, *pins = await asyncio.gather(*map(read.draft, [View("main", history), *around.pins]))
    drafts = await read.complete(Drafts(main, pins), wanted_files(Drafts(replace(main, role="nearby"))))
    lines = around.lines if main.posts or main.gaps else [*around.lines, _EMPTY]
    room = min(read.settings.max_chars, _CHANNEL_CHARS)
    return (await asyncio.to_thread(finish, drafts, frame, room, first_lines=lines)).context


async def scroll(read: Read, frame: Frame, call: Call) -> ThreadContext:
    """A conversation's newest messages, or those just before a time, or a thread's just after one."""
    # Slack may page from the newest end, and the messages just after a time are then the last to come.
    pages = _PAGES_TO_WALK if call.span.oldest else _PAGES_TO_SCROLL
    query = Query(call.ref, (call.span,), call.side, max_calls=pages, priority="tool")
    history = await _within_span(read, query if call.ref.root_ts else replace(query, enough=_CHANNEL_PAGE))
    draft = await read.draft(View("main", history))
    drafts = Drafts(draft if call.span == Span() else replace(draft, leads=(), side=call.side))
    (draft,) = await read.complete(drafts, wanted_files(drafts))
    return await _finished(draft, frame)


async def _within_span(read: Read, query: Query) -> History:
    (span,) = query.spans
    history, _ = await asyncio.gather(read.history(query), read.identity())
    if span != Span():
        history = history.without_counts()
    return (
        history if history.root and span.holds(parse_ts(history.root["ts"])) else replace(history, root=None)
    )


async def _finished(draft: Draft, frame: Frame, last_lines: Sequence[str | LeftOut] = ()) -> ThreadContext:
    finished = await asyncio.to_thread(
        finish, Drafts(draft), frame, draft.settings.max_chars, last_lines=last_lines
    )
    context = finished.context
    return context if context.text else replace(context, text=frame.wrap(_EMPTY))
