"""Ranks messages, and groups them by thread. Pure.

A term weighs more the rarer it is, as in BM25. A message scores for each term that it has, and a little for
each that only its neighbours or its root have, because an answer seldom repeats the words of its question.
The weights are counted here and not by FTS5, so that they are the same for every channel of one search.
"""

import functools
import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..formats.times import HOUR
from ..model import Hidden
from .index import Entry, Lookup
from .query import Term

MAX_THREADS = 10
MAX_THREADS_WITH_FIRINGS = 25

# The share of a message's weight that reaches the next one, and then the one after that or a whole thread.
_NEAR, _FAR = 0.3, 0.15
# What reaches a thread's last reply from its root. How it ended is more telling than how it began.
_LAST = 0.35
# The agent's own posts, and questions put to it, repeat the words of a search without being evidence.
_AGENTS_SHARE = 0.3
# The share of the best score that a hit needs to be shown, and that an alarm needs for all its firings.
_WEAKEST, _WEAKEST_FIRING = 0.2, 0.5
_SHORT_MESSAGE = 100
_REPLIES_AT_EACH_END = 10
_SEEDS = 60
# Messages up to this far from a match are shown if there is room, so that a short thread comes whole.
_WIDEST, _IF_ROOM = 8, 0.01


@dataclass(frozen=True)
class Criteria:
    """A search, with its names resolved. Authors are given by their keys in the index."""

    terms: Sequence[Term]
    by: Collection[str] | None
    """None without a `from:`."""
    hidden: Mapping[str, Hidden]
    apps: Collection[str]
    own: Collection[str]
    mention_of_agent: Term

    @property
    def terms_to_look_up(self) -> list[Term]:
        return [*self.terms, self.mention_of_agent]

    @property
    def authors_to_look_up(self) -> set[str]:
        return {*(self.by or ()), *self.hidden, *self.apps}


@dataclass(frozen=True)
class Hit:
    """A thread that matches, or a top-level message without replies."""

    channel: str
    root: int
    has_replies: bool
    matches: Mapping[int, float]
    """The score of each matching message, by its time."""
    context: Mapping[int, float]
    """The same for the messages that help to understand those."""
    alarm: int
    """If the root is an app's post that matches: which terms it has. Equal for one alarm's firings."""

    @property
    def score(self) -> float:
        return max(self.matches.values())


def weights_of(terms: Sequence[Term], lookups: Collection[Lookup]) -> dict[Term, float]:
    total = sum(lookup.messages for lookup in lookups)
    counts = {term: sum(len(lookup.times_by_term[term]) for lookup in lookups) for term in terms}
    return {term: term.boost * math.log(1 + (total + 1) / (count + 0.5)) for term, count in counts.items()}


class Matches:
    """Which messages of one channel have which terms. A set of terms is an integer, with a bit for each."""

    def __init__(
        self, channel: str, lookup: Lookup, criteria: Criteria, weights: Mapping[Term, float], question: int
    ) -> None:
        """`question` is the time of the message that is being answered, which is never a match."""
        self._channel, self._lookup, self._criteria = channel, lookup, criteria
        bits = {term: 1 << number for number, term in enumerate(criteria.terms)}
        self._weight = functools.cache(lambda have: sum(weights[t] for t, bit in bits.items() if have & bit))
        self._skipped = self._times_by(criteria.hidden) | {question}
        self._agents = self._times_by(criteria.own).union(lookup.times_by_term[criteria.mention_of_agent])
        self._apps = self._times_by(criteria.apps)
        self._terms: dict[int, int] = {}
        for term, bit in bits.items():
            self._terms |= {time: self._terms.get(time, 0) | bit for time in lookup.times_by_term[term]}
        for time in self._skipped.intersection(self._terms):
            del self._terms[time]
        # With a `from:`, that person's reply also matches by the words of the message that it answers.
        self._eligible = (
            set(self._terms) if criteria.by is None else self._times_by(criteria.by) - self._skipped
        )
        for term in criteria.terms:
            if term.is_required:
                self._eligible.intersection_update(lookup.times_by_term[term])

    @property
    def times(self) -> set[int]:
        """Every message that matches by its own words."""
        return self._eligible.intersection(self._terms) if self._criteria.terms else set(self._eligible)

    def strength(self, time: int) -> float:
        """The weight of the terms that a message has itself."""
        weight: float = self._weight(self._terms.get(time, 0))
        return weight * _AGENTS_SHARE if time in self._agents else weight

    def count_firings(self, alarm: int) -> int:
        """How many of the apps' posts match as this alarm does."""
        return sum(self._terms.get(time) == alarm for time in self._eligible & self._apps)

    def seeds(self, *, is_whole: bool) -> set[int]:
        """The messages whose threads are worth ranking in full: the strongest, of each kind that matters."""
        if is_whole:
            return self._eligible
        roots = self._lookup.roots_with_replies.intersection(self._terms)
        pools = [self._eligible - self._apps, self._eligible & self._apps, roots]
        return {time for pool in pools for time in self._strongest(pool)}

    def _strongest(self, times: Iterable[int]) -> list[int]:
        # Among equals the first are kept, which are the newest.
        return heapq.nlargest(_SEEDS, sorted(times, reverse=True), key=self.strength)

    def hits(self, entries: Iterable[Entry]) -> Iterator[Hit]:
        """`entries` are oldest first."""
        threads = defaultdict(list)
        for entry in entries:
            if entry.time not in self._skipped:
                threads[entry.root].append(entry)
        alone: list[Entry] = []
        for root, thread in threads.items():
            if root in self._lookup.roots_with_replies or thread[-1].time != root:
                yield from self._thread_hit(root, thread)
            else:
                alone += thread
        for place, entry in enumerate(alone):
            if entry.time in self._eligible:
                yield from self._lone_hit(entry, _within(1, place, alone))

    def _thread_hit(self, root: int, thread: Sequence[Entry]) -> Iterator[Hit]:
        scores = {
            place: self._score(entry, _within(1, place, thread), [*_within(2, place, thread), thread[0]])
            for place, entry in enumerate(thread)
            if entry.time in self._eligible
        }
        matches = {thread[place].time: score for place, score in scores.items() if score}
        context: dict[int, float] = {}
        for place in heapq.nlargest(
            _SEEDS, filter(scores.__getitem__, reversed(scores)), key=scores.__getitem__
        ):
            for share, other in _context_of(place, thread, is_root=thread[place].time == root):
                lent = scores[place] * share * (_NEAR if other.author in self._criteria.apps else 1)
                context[other.time] = max(context.get(other.time, 0), lent)
        if matches:
            yield Hit(self._channel, root, True, matches, context, self._alarm(thread[0], matches))

    def _lone_hit(self, entry: Entry, beside: Sequence[Entry]) -> Iterator[Hit]:
        """People also talk at a channel's top level. Apps' posts there have nothing to do with each other."""
        near = [other for other in beside if abs(other.time - entry.time) <= HOUR]
        if score := self._score(entry, [] if entry.author in self._criteria.apps else near, []):
            people = [other for other in near if other.author not in self._criteria.apps]
            matches, context = {entry.time: score}, {other.time: score * _NEAR for other in people}
            yield Hit(self._channel, entry.root, False, matches, context, self._alarm(entry, matches))

    def _score(self, entry: Entry, near: Iterable[Entry], far: Iterable[Entry]) -> float:
        own, beside, around = self._terms_in([entry]), self._terms_in(near), self._terms_in(far)
        brevity = 1 / (1 + 0.15 * math.log2(max(entry.size / _SHORT_MESSAGE, 1)))
        score: float = self._weight(own) * brevity if self._criteria.terms else 1
        score += _NEAR * self._weight(beside & ~own) + _FAR * self._weight(around & ~beside & ~own)
        return score * _AGENTS_SHARE if entry.time in self._agents else score

    def _alarm(self, first: Entry, matches: Collection[int]) -> int:
        is_firing = first.time == first.root and first.time in matches and first.author in self._criteria.apps
        return self._terms.get(first.time, 0) if is_firing else 0

    def _terms_in(self, entries: Iterable[Entry]) -> int:
        found = 0
        for entry in entries:
            found |= self._terms.get(entry.time, 0)
        return found

    def _times_by(self, authors: Iterable[str]) -> set[int]:
        return set(itertools.chain.from_iterable(self._lookup.times_by_author[author] for author in authors))


def _within(distance: int, place: int, entries: Sequence[Entry]) -> Sequence[Entry]:
    return entries[max(place - distance, 0) : place + distance + 1]


def _context_of(place: int, thread: Sequence[Entry], *, is_root: bool) -> Iterator[tuple[float, Entry]]:
    """The messages that help to understand a match, each with the share of its score that it gets."""
    for distance, share in ((1, _NEAR), (2, _FAR), (_WIDEST, _IF_ROOM)):
        yield from ((share, entry) for entry in _within(distance, place, thread))
    if is_root:
        yield from (
            (_FAR, entry) for entry in (*thread[:_REPLIES_AT_EACH_END], *thread[-_REPLIES_AT_EACH_END:])
        )
        yield _LAST, thread[-1]


def best(hits: Iterable[Hit], most_threads: int = MAX_THREADS_WITH_FIRINGS) -> list[Hit]:
    """The hits to show, best first: a few threads, and the other firings of an alarm that is among them."""
    ranked = sorted(hits, key=lambda hit: (hit.score, max(hit.matches)), reverse=True)
    # An alarm takes one place, however often it fired.
    kinds: dict[object, list[Hit]] = defaultdict(list)
    for hit in ranked:
        if hit.score >= _WEAKEST * ranked[0].score:
            kinds[hit.channel, hit.alarm, 0 if hit.alarm else hit.root].append(hit)
    top = list(kinds.values())[:MAX_THREADS]
    chosen = [first for first, *_ in top]
    firings = next(
        (rest for first, *rest in top if rest and first.score >= _WEAKEST_FIRING * chosen[0].score), []
    )
    room = max(most_threads - sum(hit.has_replies for hit in chosen), 0)
    with_replies = [hit for hit in firings if hit.has_replies][:room]
    return [*chosen, *with_replies, *(hit for hit in firings if not hit.has_replies)]
