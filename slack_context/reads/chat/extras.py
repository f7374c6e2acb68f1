"""Fetches what comes with a conversation's messages: links, the messages above its root, names and files."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...files.order import lead_first, listed_last, only_listed, wanted_files
from ...files.wanted import FileOutcome, WantedFile, apply_limits, attached_ids
from ...model import Passage
from ...model.refs import Ref
from ...payload import parse_ts
from ...select.authors import Roster, merged
from ...select.draft import Draft, Drafts
from ...select.nearby import is_housekeeping
from ...select.question import Question
from ...select.view import View
from ...settings import Settings
from ...slack.base import History
from ..gather import Read
from .entries import Entry
from .window import first_kept

# The settings limit one turn. A whole conversation may hold this many times as much.
_TURNS_OF_FILES = 4
_TURNS_OF_LINKS = 2

Outcomes = Mapping[str, Sequence[FileOutcome]]


@dataclass(frozen=True)
class Ready:
    """An entry, with all that was fetched for it."""

    entry: Entry
    roster: Roster
    asked: Question
    """The entry as a question. Without messages, unless the asker wrote it: only their links are followed."""
    links: Sequence[Ref] = ()
    """Those that are followed, and what was in view."""
    drafts: Sequence[Draft] = ()
    """Nearby messages and links."""
    files: Outcomes = field(default_factory=dict)


async def with_extras(
    read: Read, question: Question, entries: Sequence[Entry], roster: Roster
) -> dict[str, Ready]:
    """Each entry by its ts. An earlier question keeps its links, as its answer drew on them."""
    settings = read.settings
    unfetched = list(_as_questions(read, question, entries, roster))
    start = first_kept([len(item.links) for item in unfetched], _TURNS_OF_LINKS * settings.max_links)
    unfetched[:start] = [replace(item, links=()) for item in unfetched[:start]]
    items = await asyncio.gather(*(_with_drafts(read, question, item) for item in unfetched))
    drafts = [draft for item in items for draft in item.drafts]
    named, named_elsewhere, files = await asyncio.gather(
        read.with_names(roster, [entry.post for entry in reversed(entries)]),
        read.with_names(
            merged([draft.roster for draft in drafts]),
            [post for draft in drafts for post in draft.shortlist(settings.max_chars)],
        ),
        _files(read, question.ref, items),
    )

    def completed(item: Ready) -> Ready:
        outcomes = files.get(item.entry.post.ts, {})
        entry = item.entry.completed(named, settings, attached_ids(outcomes.get(item.entry.post.ts, ())))
        beside = [draft.completed(named_elsewhere, outcomes) for draft in item.drafts]
        return replace(item, entry=entry, roster=named, drafts=beside, files=outcomes)

    return await asyncio.to_thread(lambda: {item.entry.post.ts: completed(item) for item in items})


def _as_questions(
    read: Read, question: Question, entries: Sequence[Entry], roster: Roster
) -> Iterator[Ready]:
    """What the asker has open is told with the first question that had it, and again when it changes."""
    remembered, told = read.resources.in_view, None
    if question.in_view:
        remembered[Ref(question.ref.channel, ts=question.ts)] = question.in_view
    for entry in entries:
        asked = Question(question.ref, [])
        if entry.voice == "asker":
            in_view = remembered.get(Ref(question.ref.channel, ts=entry.post.ts))
            # An edit must not move the time up to which its links are shown.
            message = entry.post.message | {"edited": None}
            asked = Question(question.ref, [message], in_view if in_view and in_view != told else ())
            told = in_view or told
        yield Ready(entry, roster, asked, asked.to_follow(read.settings.max_links))


async def _with_drafts(read: Read, question: Question, item: Ready) -> Ready:
    """What else the asker had in view. It stays as it was then, for the prompt cache."""
    asked = item.asked
    views = [_linked(read, link, asked) for link in item.links if not link.file]
    if asked.is_root and read.settings.nearby_messages and not question.is_in_dm:
        views.insert(0, _nearby(read, asked))
    if not views:
        return item
    return replace(
        item, drafts=[(await read.draft(view)).beside(asked) for view in await asyncio.gather(*views)]
    )


async def _linked(read: Read, link: Ref, asked: Question) -> View:
    view = await read.link(link, asked)
    earlier = tuple(m for m in view.history.messages if parse_ts(m["ts"]) < asked.until or m["ts"] == link.ts)
    return replace(view, history=replace(view.history, messages=earlier))


async def _nearby(read: Read, asked: Question) -> View:
    history = (await read.nearby(asked)).history
    messages = tuple(m for m in history.messages if m["ts"] != asked.ts and not is_housekeeping(m))
    return View(
        "nearby", History(history.ref, None, messages, gaps=tuple(g for g in history.gaps if g.failure))
    )


@dataclass
class _Stretch:
    """One of the agent's posts, or all that lies between two. Its files share the limits of one frame."""

    entry_ts: list[str] = field(default_factory=list)
    of_root: list[WantedFile] = field(default_factory=list)
    others: list[WantedFile] = field(default_factory=list)
    """Newest first."""

    @property
    def files(self) -> list[WantedFile]:
        return listed_last(lead_first(self.of_root, self.others) if self.of_root else self.others)


async def _files(read: Read, ref: Ref, items: Sequence[Ready]) -> dict[str, Outcomes]:
    """By each entry's ts, what became of the files of its stretch. The oldest stretches' are only listed."""
    stretches = [_Stretch()]
    for item in items:
        post, is_answer = item.entry.post, item.entry.voice == "assistant"
        if is_answer:
            stretches.append(_Stretch())
        own = Draft(Passage("trigger", ref), [post], (), item.roster, read.settings)
        files = wanted_files(Drafts(None, item.drafts, own), item.links)
        stretches[-1].entry_ts.append(post.ts)
        if post.ts == ref.thread_ts:
            stretches[-1].of_root = files
        else:
            stretches[-1].others[:0] = files
        if is_answer:
            stretches.append(_Stretch())
    start = first_kept([_share_of_limits(stretch.files, read.settings) for stretch in stretches], 1)
    for stretch in stretches[:start]:
        stretch.others = only_listed(stretch.others)

    async def fetch(stretch: _Stretch) -> dict[str, Outcomes]:
        return dict.fromkeys(stretch.entry_ts, await read.fetch(stretch.files))

    fetched = await asyncio.gather(*(fetch(stretch) for stretch in stretches if stretch.files))
    return {ts: outcomes for by_ts in fetched for ts, outcomes in by_ts.items()}


def _share_of_limits(files: Sequence[WantedFile], settings: Settings) -> float:
    """How much of the conversation's tightest limit one turn's files use."""
    allowed, _ = apply_limits(files, (), settings)
    images = sum(file.is_image for file in allowed)
    sizes = [file.record.get("size") for file in allowed]
    size = sum(size for size in sizes if isinstance(size, int) and size <= settings.max_file_bytes)
    return max(
        images / max(_TURNS_OF_FILES * settings.max_images, 1),
        (len(allowed) - images) / max(_TURNS_OF_FILES * settings.max_files, 1),
        size / max(settings.max_total_bytes, 1),
    )
