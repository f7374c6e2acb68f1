"""Finds a search's hits. The index names candidates, which are then read from Slack and matched again."""

import asyncio
import contextlib
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ....formats.times import MINUTE
from ....model import Span
from ....payload import Node, mapping, parse_ts, string
from ....search.coverage import Coverage, UnreadThread, page_query, thread_query
from ....search.index import ChannelIndex, IndexLost, Lookup, root_time
from ....search.indexes import OUT_OF_REACH, now
from ....search.query import Search, Term
from ....search.ranking import MAX_THREADS, Criteria, Hit, Matches, best, weights_of
from ....search.sharing import Fetch
from ....search.words import folded
from ....slack.base import History, Query
from ....slack.pacing import CEILINGS, Priority
from ...gather import Read
from .criteria import Resolver

_PAGES_OF_A_CHANNEL = 12
# With more channels than this, one whose newest page was read within a minute is not read again.
_FEW_CHANNELS = 10
# The rest of the time is for threads.
_SHARE_FOR_PAGES = 0.4
# Less than a page, which also holds replies that were sent to the channel, and people joining.
_ROOTS_IN_A_PAGE = 900
_REPLIERS_LISTED = 5
# A file that fails is started again once, and then moves to memory.
_ATTEMPTS = 4
_ROUNDS = 3


@dataclass
class Searched:
    """One channel, during one search."""

    channel: str
    index: ChannelIndex
    messages: dict[int, Node] = field(default_factory=dict)
    """All that this search has read from Slack, by time. Nothing else is ever shown."""
    pages: list[Span] = field(default_factory=list)
    threads: set[int] = field(default_factory=set)
    """The roots of those that were read."""
    was_indexed: bool = False
    """True if some of it had been read before this search."""
    failure: str = ""
    """Why the last read that failed did."""

    def take(self, history: History) -> None:
        self.messages |= {parse_ts(message["ts"]): message for message in history.with_root}
        if not history.ref.thread_ts:
            self.pages += history.covered
        elif history.covered:
            self.threads.add(parse_ts(history.ref.thread_ts))
        if history.error_code != "thread_not_found":
            self.failure = next((gap.failure for gap in history.gaps if gap.failure), self.failure)

    def has_read(self, hit: Hit) -> bool:
        return not self.messages.keys().isdisjoint(hit.matches)


@dataclass(frozen=True)
class Ranking:
    criteria: Criteria
    weights: Mapping[Term, float]
    lookups: Mapping[str, Lookup]
    matches: Mapping[str, Matches]
    hits: Sequence[Hit]


@dataclass(frozen=True)
class Findings:
    hits: Sequence[Hit]
    """Best first. They match as they were read in this search."""
    channels: Mapping[str, Searched]
    ranking: Ranking
    """Of all that the index has."""
    started: int

    @property
    def failure(self) -> str:
        """Why nothing could be searched. Empty if anything was."""
        if any(lookup.coverage.listed for lookup in self.ranking.lookups.values()):
            return ""
        return next((searched.failure for searched in self.channels.values() if searched.failure), "")


class Finder:
    """Makes one search."""

    def __init__(self, read: Read, search: Search, span: Span, fetch: Fetch) -> None:
        self._search, self._fetch = search, fetch
        self._read, self._span, self._indexes = read, span, read.resources.indexes
        self._resolver = Resolver(read, search)
        self._started = now()
        self._channels: dict[str, Searched] = {}

    async def in_thread(self, query: Query) -> tuple[History, Findings]:
        """A single thread is read whole, and needs no lasting index."""
        history, _ = await asyncio.gather(self._fetch(query), self._resolver.load_people())
        searched = Searched(query.ref.channel, ChannelIndex(self._read.settings))
        searched.take(history)
        self._channels = {searched.channel: searched}
        ranking = await self._rank_afresh({searched.channel: history.with_root})
        return history, Findings(ranking.hits, self._channels, ranking, self._started)

    async def in_channels(self, records: Mapping[str, Node]) -> Findings:
        """`records` are of channels that may be read, by id. Raises IndexLost if SQLite does not work."""
        indexes = {channel: self._indexes.open(channel, record) for channel, record in records.items()}
        people = asyncio.create_task(self._resolver.load_people())
        try:
            for _ in range(_ATTEMPTS):
                self._channels = {channel: Searched(channel, index) for channel, index in indexes.items()}
                with contextlib.suppress(IndexLost):
                    await self._list_channels(records)
                    await people
                    return await self._find()
            raise IndexLost
        finally:
            people.cancel()

    async def _find(self) -> Findings:
        ranking = await self._rank_indexed()
        for round_number in range(_ROUNDS):
            # Other channels' threads come before most of an alarm's firings.
            is_shared = (
                round_number == 0 and sum(bool(e.coverage.unread) for e in ranking.lookups.values()) > 1
            )
            queries = await self._queries_for(
                best(ranking.hits, MAX_THREADS) if is_shared else best(ranking.hits)
            )
            if round_number == 0:
                queries += await asyncio.to_thread(self._promising, ranking, queries)
            has_changed = await self._read_and_store(queries)
            if has_changed or (queries and any(each.coverage.unread for each in ranking.lookups.values())):
                ranking = await self._rank_indexed()
            if not has_changed:
                break
        chosen = best(hit for hit in ranking.hits if self._channels[hit.channel].has_read(hit))
        fresh = await self._rank_afresh(await asyncio.to_thread(self._messages_of, chosen), ranking.weights)
        return Findings(best(fresh.hits), self._channels, ranking, self._started)

    async def _list_channels(self, records: Mapping[str, Node]) -> None:
        """Bring the channels' lists of threads up to date, the stalest first."""
        coverages = {key: await self._coverage(searched) for key, searched in self._channels.items()}
        for channel, coverage in coverages.items():
            self._channels[channel].was_indexed = bool(coverage.listed)
        due = sorted(coverages, key=lambda key: (coverages[key].checked, not self._is_on_topic(records[key])))
        if len(due) > _FEW_CHANNELS:
            due = [channel for channel in due if coverages[channel].checked < self._started - MINUTE]
        # Hits on pages that were read earlier need calls of their own.
        is_cold = not any(searched.was_indexed for searched in self._channels.values())
        calls = CEILINGS["scan"] - (0 if is_cold else MAX_THREADS)
        priority: Priority = "tool" if len(self._channels) == 1 else "scan"
        queries = [page_query(channel, Span(0, self._span.latest), priority) for channel in due]
        loop = asyncio.get_running_loop()
        until = loop.time() + (self._read.deadline - loop.time()) * _SHARE_FOR_PAGES
        for _ in range(_PAGES_OF_A_CHANNEL):
            queries, calls = queries[:calls], calls - len(queries)
            await self._read_and_store(queries)
            going = [self._channels[query.ref.channel] for query in queries]
            holes = {
                each.channel: (await self._coverage(each)).next_hole for each in going if not each.failure
            }
            queries = [page_query(channel, hole, "scan") for channel, hole in holes.items() if hole]
            if not queries or calls <= 0 or loop.time() > until:
                return

    def _is_on_topic(self, record: Node) -> bool:
        about = folded(f"{string(record.get('name'))} {string(mapping(record.get('purpose')).get('value'))}")
        return any(term.forms[0] in about for term in self._search.terms)

    async def _coverage(self, searched: Searched) -> Coverage:
        if changed := self._indexes.take_changes(searched.channel):
            await asyncio.to_thread(searched.index.mark_changed, changed, self._started)
        return await asyncio.to_thread(searched.index.coverage, self._span, 0)

    async def _queries_for(self, hits: Sequence[Hit]) -> list[Query]:
        """The reads that these hits still need before they may be shown."""
        queries = [
            thread_query(hit.channel, hit.root, "tool")
            for hit in hits
            if hit.has_replies and hit.root not in self._channels[hit.channel].threads
        ]
        for channel, searched in self._channels.items():
            lone = (hit for hit in hits if hit.channel == channel and not hit.has_replies)
            times = {time for hit in lone for time in (*hit.matches, *hit.context)}
            if unread := [time for time in times if not any(page.holds(time) for page in searched.pages)]:
                spans = await asyncio.to_thread(searched.index.in_pages, unread, _ROOTS_IN_A_PAGE)
                queries += [page_query(channel, span, "tool") for span in spans]
        return queries

    def _promising(self, ranking: Ranking, planned: Sequence[Query]) -> list[Query]:
        """Unread threads: where the root matches, then where someone named replied, then the newest."""
        named, most = self._resolver.named, CEILINGS["scan"]

        def promise(pair: tuple[str, UnreadThread]) -> tuple[bool, float, bool, int]:
            channel, thread = pair
            repliers = thread.repliers.split()
            has_named = not named.isdisjoint(repliers)
            lacks_author = ranking.criteria.by is not None and 0 < len(repliers) < _REPLIERS_LISTED
            strength = ranking.matches[channel].strength(thread.root)
            return has_named or not (named and lacks_author), strength, has_named, thread.latest

        by_channel = [
            sorted(((key, thread) for thread in lookup.coverage.unread), key=promise, reverse=True)[:most]
            for key, lookup in ranking.lookups.items()
        ]
        # Every other thread is the next channel's best, so that one noisy channel cannot take all the calls.
        overall = sorted(itertools.chain(*by_channel), key=promise, reverse=True)
        in_turn = filter(None, itertools.chain(*itertools.zip_longest(*by_channel)))
        mixed = dict.fromkeys(itertools.chain(*zip(overall, in_turn, strict=True)))
        queries = [thread_query(channel, thread.root, "scan") for channel, thread in mixed]
        threads = {query.ref for query in planned if query.ref.thread_ts}
        return [query for query in queries if query.ref not in threads][: most - len(threads)]

    async def _read_and_store(self, queries: Sequence[Query]) -> bool:
        """True if the index changed. `queries` are in order of importance."""
        pacer, waiting, histories = self._indexes.source.api.pacer, list(queries), []
        # An app with one call a minute must spend it on the first.
        while waiting and not pacer.has_calls_to_spare:
            histories.append(await self._fetch(waiting.pop(0)))
        histories += await asyncio.gather(*map(self._fetch, waiting))
        has_changed = False
        for channel in dict.fromkeys(history.ref.channel for history in histories):
            searched = self._channels[channel]
            own = [history for history in histories if history.ref.channel == channel]
            for history in own:
                searched.take(history)
            if any(history.error_code in OUT_OF_REACH for history in own):
                self._indexes.drop(channel)
                searched.index, has_changed = ChannelIndex(self._read.settings), True
            has_changed |= await asyncio.to_thread(searched.index.store, own, self._started)
        return has_changed

    def _messages_of(self, hits: Sequence[Hit]) -> dict[str, list[Node]]:
        """What was read of these hits' threads and surroundings, by channel."""
        roots: dict[str, set[int]] = {}
        for hit in hits:
            roots.setdefault(hit.channel, set()).update([hit.root], () if hit.has_replies else hit.context)
        return {
            channel: [m for m in self._channels[channel].messages.values() if root_time(m) in wanted]
            for channel, wanted in roots.items()
        }

    async def _rank_indexed(self) -> Ranking:
        return await self._rank({channel: searched.index for channel, searched in self._channels.items()})

    async def _rank_afresh(
        self, messages: Mapping[str, Sequence[Node]], weights: Mapping[Term, float] | None = None
    ) -> Ranking:
        indexes = {channel: ChannelIndex(self._read.settings) for channel in messages}
        for channel, index in indexes.items():
            await asyncio.to_thread(index.add, messages[channel])
        return await self._rank(indexes, weights, is_whole=True)

    async def _rank(
        self,
        indexes: Mapping[str, ChannelIndex],
        weights: Mapping[Term, float] | None = None,
        *,
        is_whole: bool = False,
    ) -> Ranking:
        """Unless `is_whole`, only the threads of the strongest messages are ranked."""
        authors = await asyncio.to_thread(
            lambda: {key for index in indexes.values() for key in index.authors()}
        )
        criteria, audience = await self._resolver.criteria(authors), self._read.audience

        def rank() -> Ranking:
            lookups = {
                channel: index.look_up(criteria.terms_to_look_up, criteria.authors_to_look_up, self._span)
                for channel, index in indexes.items()
            }
            used = weights or weights_of(criteria.terms, lookups.values())
            matches, hits = {}, list[Hit]()
            for channel, lookup in lookups.items():
                question = parse_ts(audience.turn) if channel == audience.channel else 0
                found = matches[channel] = Matches(channel, lookup, criteria, used, question)
                hits += found.hits(indexes[channel].around(found.seeds(is_whole=is_whole)))
            return Ranking(criteria, used, lookups, matches, hits)

        return await asyncio.to_thread(rank)
