"""Fetches what comes with a conversation's messages: links, the messages above its root, and files."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...files.order import in_order_of_claim
from ...files.wanted import FileOutcome, WantedFile, apply_limits, files_of
from ...model import Passage
from ...model.refs import Ref
from ...payload import parse_ts
from ...select.draft import Draft
from ...select.links import previewed_in
from ...select.nearby import is_housekeeping, keep_nearby, nearby_files, nearby_query
from ...settings import Settings
from ...slack.base import History
from ...slack.people import Identity
from ..gather import Read
from .entries import Entry
from .window import first_kept

# The settings limit one turn. A whole conversation may hold this many times as much.
_TURNS_OF_FILES = 4
_TURNS_OF_LINKS = 2

Outcomes = Mapping[str, Sequence[FileOutcome]]


@dataclass(frozen=True)
class Extras:
    read: Read
    ref: Ref
    me: Identity

    def links(self, entries: Sequence[Entry]) -> list[list[Ref]]:
        """What to follow for each entry. An earlier question keeps its links, as its answer drew on them."""
        most = self.read.settings.max_links
        links = [entry.links[:most] for entry in entries]
        start = first_kept([len(group) for group in links], _TURNS_OF_LINKS * most)
        return [group if number >= start else [] for number, group in enumerate(links)]

    async def drafts(self, entry: Entry, links: Sequence[Ref]) -> list[Draft]:
        """The other conversations that the asker had in view, as they were when this entry was posted."""
        reads = [self._linked(link, entry) for link in links if not link.file]
        is_dm = self.ref.channel.startswith("D")
        opens_thread = entry.voice == "asker" and entry.post.ts == self.ref.thread_ts
        if opens_thread and self.read.settings.nearby_messages and not is_dm:
            reads.insert(0, self._nearby(entry))
        return await asyncio.gather(*reads) if reads else []

    async def _linked(self, link: Ref, entry: Entry) -> Draft:
        until = entry.post.time
        history = await self.read.history_around(link, until)
        if history.ref == self.ref:
            # The rest of this conversation is shown already, or counted.
            history = History(self.ref, messages=tuple(m for m in history.with_root if m["ts"] == link.ts))
        earlier = tuple(m for m in history.messages if parse_ts(m["ts"]) < until or m["ts"] == link.ts)
        passage = Passage("link", history.ref, linked_ts=link.ts or link.thread_ts)
        draft = await self._draft(passage, replace(history, messages=earlier))
        return replace(draft, in_trigger=previewed_in([entry.post.message], draft.posts))

    async def _nearby(self, entry: Entry) -> Draft:
        count, until = self.read.settings.nearby_messages, entry.post.time
        query = nearby_query(self.ref.channel, until, count)
        history = keep_nearby(await self.read.history(query), [entry.post.ts], until, count)
        messages = tuple(m for m in history.messages if m["ts"] != entry.post.ts and not is_housekeeping(m))
        failures = tuple(gap for gap in history.gaps if gap.failure)
        return await self._draft(
            Passage("channel", query.ref), History(query.ref, None, messages, gaps=failures)
        )

    async def _draft(self, passage: Passage, history: History) -> Draft:
        roster = await self.read.roster(self.me, history.with_root)
        return await asyncio.to_thread(Draft.of_history, passage, history, roster, self.read.settings)

    async def files(
        self, entries: Sequence[Entry], links: Sequence[Sequence[Ref]], drafts: Sequence[Sequence[Draft]]
    ) -> list[Outcomes]:
        """For each entry, what became of the files of its turn. Each of the agent's posts ends a turn.

        A turn's files share the limits as those of one frame do. The oldest turns' are only listed.
        """
        settings, turn_of, turn = self.read.settings, [], 0
        root: list[WantedFile] = []
        wanted: defaultdict[int, list[WantedFile]] = defaultdict(list)
        for entry, its_links, its_drafts in zip(entries, links, drafts, strict=True):
            turn += entry.voice == "assistant"
            turn_of.append(turn)
            files = files_of(entry.post.message, entry.post.media, settings)
            files += [WantedFile.asked_for(link.file, entry.post.ts) for link in its_links if link.file]
            for draft in its_drafts:
                files += nearby_files(draft) if draft.passage.kind == "channel" else draft.wanted_files()
            if entry.post.ts == self.ref.thread_ts:
                root = files
            else:
                wanted[turn][:0] = files
            turn += entry.voice == "assistant"
        turns = [wanted[number] for number in range(turn + 1)]
        if root:
            turns[turn_of[0]] = in_order_of_claim(root, turns[turn_of[0]])
        turns = [sorted(files, key=lambda file: file.skip_download) for files in turns]
        start = first_kept([_share_of_limits(files, settings) for files in turns], 1)
        for number in range(start):
            turns[number] = [f if f in root else replace(f, skip_download=True) for f in turns[number]]
        with_files = [number for number, files in enumerate(turns) if files]
        fetched = await asyncio.gather(*(self.read.fetch(turns[number]) for number in with_files))
        outcomes = dict(zip(with_files, fetched, strict=True))
        return [outcomes.get(number, {}) for number in turn_of]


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
