"""The tool's job of catching up: what happened in a channel after a time."""

import asyncio
import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ...files.order import only_listed, wanted_files
from ...formats.frame import Frame
from ...formats.notes import Notes, span_arguments
from ...formats.quoting import quote
from ...formats.times import Clock
from ...model import END_OF_TIME, LeftOut, Passage
from ...model.result import ThreadContext
from ...payload import format_ts, parse_ts
from ...select import shares
from ...select.authors import Roster
from ...select.budget import fit, whole
from ...select.draft import Draft, Drafts, Parts
from ...select.headings import Group, grouped, heading_of
from ...select.nearby import is_housekeeping
from ...select.posts import Post, size_of
from ...select.view import View, failure_of
from ...slack.base import History
from ..finish import finish
from ..gather import Read
from .activity import Activity, fetch_activity, is_reply
from .schema import Call

_MOST_THREADS = 30
# About the least that a thread, a group and a note on an unread thread are of use in.
_THREAD_ROOM, _GROUP_ROOM, _NOTE_ROOM = 600, 240, 600
# An app's root that is longer than this gives way to its replies.
_LONG_ROOT = 300


async def catch_up(read: Read, frame: Frame, call: Call) -> ThreadContext:
    room = read.settings.max_chars
    activity, _ = await asyncio.gather(
        fetch_activity(read, call.ref.channel, call.span, min(room // _THREAD_ROOM, _MOST_THREADS)),
        read.identity(),
    )
    if failure_of(activity.messages):
        return finish(Drafts(await read.draft(View("main", activity.messages))), frame, room).context
    roster = await read.roster([m for h in (activity.messages, *activity.threads) for m in h.with_root])
    drafts, groups, counted = await asyncio.to_thread(_drafts, read, call, frame.notes, activity, roster)
    drafts, named = await asyncio.gather(
        read.complete(drafts, only_listed(wanted_files(drafts))),
        read.with_names(roster, [group.newest for group in groups]),
    )
    notes = frame.notes
    counts, lines = (
        list(_counts(groups, counted, named, call, notes)),
        list(_coverage(activity, call, notes, room)),
    )
    if not any(draft.posts or draft.gaps for draft in drafts):
        lines.insert(0, "[The channel has no messages of its own in that time.]")
    drafts = replace(drafts, others=[_with_brief_root(draft, call, groups) for draft in drafts.others])
    return (
        await asyncio.to_thread(finish, drafts, frame, room, first_lines=counts, last_lines=lines, fit=_fit)
    ).context


def _drafts(
    read: Read, call: Call, notes: Notes, activity: Activity, roster: Roster
) -> tuple[Drafts, list[Group], list[Post]]:
    """The drafts, and if not all fits, the groups of every app's post and the posts that are only counted."""
    settings, history = read.settings, activity.messages
    in_threads = {thread.ref.thread_ts for thread in activity.threads}
    own = [
        m
        for m in history.messages
        if not (is_housekeeping(m) or (is_reply(m) and m["thread_ts"] in in_threads))
    ]
    # With endless room only posts in a row are folded, so the first ones stay where they are.
    view = View("main", replace(history, messages=tuple(own)))
    main = Draft.of_view(view, roster, replace(settings, max_chars=END_OF_TIME))
    threads = [Draft.of_view(_view(thread, call, notes), roster, settings) for thread in activity.threads]
    lone = [post for post in main.posts if post.ts not in in_threads]
    groups: list[Group] = []
    counted: list[Post] = []
    if size_of(main.posts, settings.max_chars) > shares.CATCH_UP_WHOLE.of(settings.max_chars):
        most = shares.CATCH_UP_GROUPS.of(settings.max_chars) // _GROUP_ROOM
        groups = grouped(filter(_is_countable, main.posts), most)[:most]
        opening = len(
            replace(main, posts=lone, side="oldest").shortlist(shares.CATCH_UP_OPENING.of(settings.max_chars))
        )
        counted = [post for post in lone[opening:] if _is_countable(post)]
    counted_ts = {post.ts for post in counted}
    shown = [post for post in lone if post.ts not in counted_ts]
    return Drafts(replace(main, posts=shown, settings=settings, side="oldest"), threads), groups, counted


def _view(thread: History, call: Call, notes: Notes) -> View:
    root = thread.ref.thread_ts
    title = f"[Thread {notes.address(thread.ref.channel, root)}, which is older, with only its new replies:]"
    return View("hit", thread, title="" if call.span.holds(parse_ts(root)) else title)


def _is_countable(post: Post) -> bool:
    return post.author.is_app and not post.is_pinned


def _with_brief_root(draft: Draft, call: Call, groups: Sequence[Group]) -> Draft:
    """An alarm's heading says what its replies are about. The rest is shown only if it is new, and fits."""

    def brief(post: Post) -> Post:
        is_spare = post.author.is_app and (groups or not call.span.holds(post.time))
        if post.ts != draft.passage.ref.thread_ts or not is_spare or len(post.text) <= _LONG_ROOT:
            return post
        heading = heading_of(post.text)
        return post._replace(text=heading, cut=len(post.text) - len(heading))

    return replace(draft, posts=list(map(brief, draft.posts)))


def _fit(drafts: Drafts, room: int, size: Callable[[Passage], int]) -> Parts[Passage]:
    """Short threads are shown whole, and the long ones share what those leave."""
    assert drafts.main
    for_threads = max(shares.CATCH_UP_THREADS.of(room), room - size(whole(drafts.main)))
    sizes = [size(whole(thread)) for thread in drafts.others]
    limit = bisect.bisect(
        range(1, room), for_threads, key=lambda most: sum(min(each, most) for each in sizes)
    )
    threads = [fit(thread, limit, size) for thread in drafts.others]
    return Parts(fit(drafts.main, room - sum(map(size, threads)), size), threads)


def _counts(
    groups: Sequence[Group], counted: Sequence[Post], roster: Roster, call: Call, notes: Notes
) -> Iterator[str | LeftOut]:
    if not groups:
        return
    yield "[All posts by apps in that time, counted by heading:]"
    for group in groups:
        clock, count, newest = Clock(), len(group.times), group.newest
        times = clock.write(min(group.times))
        times = (
            f"{count:,} posts, {times} to {clock.write(max(group.times))}"
            if count > 1
            else f"1 post, {times}"
        )
        yield f"{roster.author(newest.message).name} [app, {times}, the last with ts {newest.ts}]:"
        yield quote(group.heading)
    if count := sum(1 + len(post.repeats) for post in counted):
        first = min(parse_ts(update.message["ts"]) for update in (counted[0].update, *counted[0].repeats))
        words = f"{count:,} of them are not shown below. A search or a shorter time shows them"
        yield notes.left_out("budget", count, words, **_going_on(call, call.ref.channel, first))


def _coverage(activity: Activity, call: Call, notes: Notes, room: int) -> Iterator[str | LeftOut]:
    """Says which threads may have new replies that are not shown."""
    channel, older, most = call.ref.channel, activity.older, room // _NOTE_ROOM
    old_roots = [ts for ts in activity.unread_roots if parse_ts(ts) < call.span.oldest]
    for root in old_roots[:most]:
        fetch = _going_on(call, notes.address(channel, root), call.span.oldest)
        yield notes.left_out("unread", 0, "An older thread's new replies were not read", **fetch)
    if rest := old_roots[most:]:
        words = f"{len(rest):,} more older threads have new replies. Their roots begin here"
        yield notes.left_out("unread", len(rest), words, **_going_on(call, channel, parse_ts(rest[0])))
    if new_roots := activity.unread_roots[len(old_roots) :]:
        words = f"The replies of {len(new_roots):,} of the threads that began in that time were not read"
        yield notes.left_out(
            "unread", len(new_roots), words, **_going_on(call, channel, parse_ts(new_roots[0]))
        )
    if not older.gaps:
        yield "[Older threads were checked for new replies, back to the channel's start.]"
        return
    reached = min((span.oldest for span in older.covered), default=call.span.oldest)
    words = f"Older threads were checked for new replies only back to {Clock().write(reached)}"
    if why := failure_of(older):
        words = f"Older threads could not be checked for new replies: {why}"
    yield notes.left_out("unread", 0, words, target=channel, before=format_ts(reached))


def _going_on(call: Call, target: str, first: int) -> dict[str, str]:
    return {"target": target, **span_arguments(call.span._replace(oldest=first))}
