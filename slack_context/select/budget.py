"""Fits a draft into the room that there is.

Messages are taken in the draft's order of claim, each cut to a sure share of the room. What is then left goes
to those that were cut.
"""

import bisect
import itertools
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..files.wanted import FileOutcome
from ..formats.excerpts import Excerptable, quoted_size
from ..model import Gap, Passage, Side, Span, ThreadFile, ThreadMessage
from ..model.refs import Ref
from ..settings import Settings
from . import shares
from .draft import Draft, Drafts, Parts
from .posts import Post, size_of
from .reactions import reactions_to_tell

_SHORTEST_CUT = 80
_LIMITS_TRIED = 200


def fit_together(drafts: Drafts, room: int, size: Callable[[Passage], int]) -> Parts[Passage]:
    """The question's files claim their share first. The others get theirs, and what the main part leaves."""
    main, others = drafts.main, drafts.others
    left, of_question, of_main = room, None, None
    if drafts.question:
        has_rivals = (main and main.posts) or others
        of_question = fit(drafts.question, shares.QUESTION_FILES.of(room) if has_rivals else room, size)
        left -= size(of_question)
    if main:
        for_others = sum(size(fit(other, shares.LINKS.of(left) // len(others), size)) for other in others)
        most = shares.NEARBY.of(room) if main.role == "nearby" else room
        of_main = fit(main, min(left - for_others, most), size)
    if not others:
        return Parts(of_main, (), of_question)
    left -= size(of_main) if of_main else 0
    shown, of_others = of_main.shown_ts if of_main else set(), []
    for number, other in enumerate(others):
        # A title, such as for what is pinned or open, says something new even of a message that is shown.
        passage = fit(
            other if other.passage.title else other.without(shown), left // (len(others) - number), size
        )
        of_others.append(passage)
        left, shown = left - size(passage), shown | passage.shown_ts
    return Parts(of_main, of_others, of_question)


def fit(draft: Draft, room: int, size: Callable[[Passage], int]) -> Passage:
    """The fullest passage whose `size`, as a format would write it, is within `room`."""
    most = min(len(draft.shortlist(room)), draft.max_posts)

    def fits(count: int, limit: int) -> bool:
        return size(_lay_out(draft, count, limit)) <= room

    def largest(values: range, does_fit: Callable[[int], bool]) -> int:
        return values[max(bisect.bisect(values, False, key=lambda value: not does_fit(value)) - 1, 0)]

    if size_of(draft.posts, room) <= room and size(whole := _lay_out(draft, most, room)) <= room:
        return whole
    share = max(shares.MESSAGE.of(room), _SHORTEST_CUT)
    # The root and the newest are cut below their share before either is dropped.
    essential = min(most, 2)
    if fits(essential, share):
        count = largest(range(essential, most + 1), lambda count: fits(count, share))
    else:
        count, share = largest(range(essential + 1), lambda count: fits(count, _SHORTEST_CUT)), _SHORTEST_CUT
    passage = _lay_out(draft, count, share)
    if any(m.cut or m.unlisted_files or any(file.cut for file in m.files) for m in passage.messages):
        limits = range(share, max(room, share + 1), max(room // _LIMITS_TRIED, 1))
        passage = _lay_out(draft, count, largest(limits, lambda limit: fits(count, limit)))
    return passage


def whole(draft: Draft) -> Passage:
    """Every post, uncut."""
    messages = [shown_message(draft, post, sys.maxsize) for post in draft.posts]
    passage = draft.passage
    return Passage(passage.kind, passage.ref, (*messages, *draft.gaps), passage.linked_ts, passage.title)


def _lay_out(draft: Draft, count: int, limit: int) -> Passage:
    """The first `count` posts by claim, in order of time, with a gap wherever others are missing."""
    chosen = {post.ts for post in draft.by_priority[:count]}
    placed: list[tuple[int, ThreadMessage | Gap]] = []
    unread = [gap for gap in draft.gaps if gap.reason == "unread"]
    placed += [(max(gap.span.oldest, 1), gap) for gap in unread]
    omitted_changes = [post for post in draft.posts if post.ts not in chosen and post.update.change != "new"]
    posts = [post for post in draft.posts if post.ts in chosen or post.update.change == "new"]
    for is_chosen, group in itertools.groupby(posts, lambda post: post.ts in chosen):
        run = list(group)
        if is_chosen:
            placed += [
                (
                    0 if post.ts == draft.passage.ref.thread_ts else post.time,
                    shown_message(draft, post, limit),
                )
                for post in run
            ]
        else:
            is_after_all_shown = run[-1] is posts[-1] and run[0] is not posts[0]
            placed.append((run[0].time, _budget_gap(run, "newest" if is_after_all_shown else "oldest")))
    notes = [gap for gap in draft.gaps if gap.reason != "unread"]
    if omitted_changes:
        notes.append(replace(_budget_gap(omitted_changes, "oldest"), is_of_changes=True))
    placed.sort(key=lambda pair: pair[0])
    return replace(draft.passage, items=(*(item for _, item in placed), *notes))


def _budget_gap(posts: Sequence[Post], side: Side) -> Gap:
    count = len(posts) + sum(len(post.repeats) for post in posts)
    return Gap("budget", count, Span(posts[0].time, posts[-1].time), side=side)


def shown_message(draft: Draft, post: Post, limit: int) -> ThreadMessage:
    """The post as it is shown, with its text cut to `limit`."""
    ts, author, update, ref = post.ts, post.author, post.update, draft.passage.ref
    limit = shares.LEAD.of(limit) if ts in draft.leads else limit
    is_in_trigger = ts in draft.in_trigger
    text, cut = "" if is_in_trigger else post.text, 0
    if quoted_size(text) > limit:
        text, cut = Excerptable.of_search(text, draft.search).within(limit)
    outcomes = draft.files.get(ts, ())
    files = (
        _files(outcomes, shares.MESSAGE_WITH_FILES.of(limit) - len(text), draft.settings) if outcomes else ()
    )
    return ThreadMessage(
        ts=ts,
        author=author.name,
        author_id=author.id,
        text=text,
        change=update.change,
        count=1 + len(post.repeats),
        is_root=ts == ref.thread_ts,
        is_app=author.is_app,
        is_own=author.is_own,
        is_unverified=author.is_unverified,
        raw=update.message,
        ref=Ref(ref.channel, ref.thread_ts, ts),
        files=files,
        reactions=reactions_to_tell(update, draft.roster, draft.settings, draft.namesakes)
        if update.may_tell_reactions
        else (),
        repeats=tuple(repeat.message["ts"] for repeat in post.repeats) if post.repeats else (),
        cut=cut + post.cut,
        unlisted_files=len(outcomes) - len(files),
        has_namesake=author.id in draft.namesakes,
        position=update.position,
        is_in_trigger=is_in_trigger,
        mentions=draft.roster.names_of(post.mentioned) if post.mentioned else {},
    )


def _files(outcomes: Sequence[FileOutcome], room: int, settings: Settings) -> tuple[ThreadFile, ...]:
    listed = []
    for outcome in sorted(outcomes, key=lambda outcome: not outcome.media):
        if outcome.size > room:
            break
        listed.append(outcome)
        room -= outcome.size
    with_text = sum(outcome.content is not None for outcome in listed)
    limit = min(room // max(with_text, 1), settings.max_inline_chars)
    return tuple(outcome.shown(limit) for outcome in listed)
