"""What the agent has been told about one conversation, and every rule about that.

A message is known by its ts. Each known message is either *shown*, with hashes of its content and a list of
its reactions, or only *counted* in a note. Any other message is new, however old its ts is. So a reply that
becomes visible late still arrives, and so does a post that was empty at first.

The cursor stays small by forgetting all but the newest 999 messages. It keeps one time, `counted_until`, up
to which no message is new.

A later read asks first for `unread`, the time since the last read. If Slack allows a second call, it asks for
`missed`, which a first read failed to get, or else it reads the known messages again to find changes.

The agent's own replies from before the session `began` are counted, unless the session is `restoring` them.
Those that the session itself wrote are never shown, but reactions to them are.

A read moves the cursor in four steps, in this order: `after_telling`, `after_fetching`, `after_answering` and
`after_reading`.
"""

from collections import Counter
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..files.wanted import FileOutcome
from ..formats.times import HOUR
from ..model import END_OF_TIME, Gap, Span
from ..model.refs import Ref
from ..payload import Node, author_id, mapping, parse_ts, string
from ..slack.base import History, Query
from ..slack.people import Identity
from .fingerprint import fingerprint
from .namesakes import Namesakes
from .updates import Mark, Update, mark_of, reactions_of

# With the root, this is one page.
MAX_TRACKED = 999
# Of older messages, the root, the first replies and the pinned ones are worth keeping.
_MAX_OLDER = 20
_MAX_UNREAD_SPANS = 3
_LOOK_BACK = 3_000_000


@dataclass(frozen=True)
class Cursor:
    thread: str
    began: int = 0
    restoring: bool = False
    unread: tuple[Span, ...] = (Span(),)
    missed: Span | None = None
    counted_until: int = 0
    recheck_from: int = 0
    is_recheck_overdue: bool = False
    """True if the last read could not check for changes."""
    known_replies: int = 0
    shown: Mapping[str, Mark] = field(default_factory=dict)
    counted: frozenset[str] = frozenset()
    files: tuple[str, ...] = ()
    """Keys of the files that were delivered, or refused for good."""
    files_to_retry: frozenset[str] = frozenset()
    """The ts of each message with a download that is worth trying again."""
    namesakes: Namesakes = field(default_factory=dict)
    last_stated_time: int = 0
    """The last time that a frame gave, from which the next may leave out the date."""
    in_view: tuple[str, ...] = ()
    """The addresses of what the asker last had open."""
    zones_told: tuple[str, ...] = ()
    """The askers whose time zone a frame has given."""
    has_seen_quoting_notice: bool = False
    """True once a frame has said in full how to treat quotation."""

    @property
    def is_first_read(self) -> bool:
        return self.unread[0].oldest == 0

    @property
    def recheck(self) -> Span | None:
        span = Span(self.recheck_from, self.unread[0].oldest - 1)
        return span if span.oldest <= span.latest and not self.is_first_read else None

    def query(self, ref: Ref, until: int) -> Query:
        """What to ask Slack for next."""
        if self.is_first_read:
            return Query(ref, (Span(0, until),))
        *backlog, newest = self.unread
        # With no second call, a reply that Slack listed late is found only by looking back a little.
        recent = newest.oldest - _LOOK_BACK
        if (
            self.is_recheck_overdue
            and sum(parse_ts(ts) >= recent for ts in {*self.shown, *self.counted}) <= 1
        ):
            newest = Span(max(recent, 1))
        return Query(
            ref,
            (*backlog, newest),
            known_replies=self.known_replies,
            missed=self.missed,
            recheck=self.recheck,
            waits_for_recheck=self.is_recheck_overdue,
        )

    def begin(self, history: History, until: int, *, restoring: bool) -> "Cursor":
        """A session's first read decides what becomes of the agent's earlier replies."""
        return self if self.began else replace(self, began=_read_until(history, until), restoring=restoring)

    def updates(self, history: History, me: Identity, until: int) -> list[Update]:
        """Everything up to `until` that the agent does not know, oldest first."""
        messages = {m["ts"]: m for m in history.with_root if parse_ts(m["ts"]) <= until}
        found = [*self._deletions(history, messages, until)]
        for ts, message in messages.items():
            if ts in self.shown:
                found += filter(None, [self._difference(message, self.shown[ts], me)])
            elif ts not in self.counted and (parse_ts(ts) > self.counted_until or self.is_first_read):
                found.append(Update(message, "new"))
        positions = self._positions() if any(update.before for update in found) else {}
        found = [u._replace(position=positions[u.message["ts"]]) if u.before else u for u in found]
        return sorted(found, key=lambda update: parse_ts(update.message["ts"]))

    def _deletions(self, history: History, present: Mapping[str, Node], until: int) -> Iterator[Update]:
        for ts, mark in self.shown.items():
            if ts in present or ts == history.ref.thread_ts or not mark.words or ts in self.counted:
                continue
            if parse_ts(ts) <= until and history.covers(parse_ts(ts)):
                stand_in = {"ts": ts, "bot_id" if mark.author.startswith("B") else "user": mark.author}
                yield Update(stand_in, "deleted", mark)

    def _difference(self, message: Node, before: Mark, me: Identity) -> Update | None:
        if before.words:
            words, extras = fingerprint(message)
            same_words, same_extras = words == before.words, extras == before.extras
        else:
            same_words = same_extras = True
        if not (same_words and same_extras):
            return Update(message, "edited", before, same_words)
        if message["ts"] in self.files_to_retry:
            return Update(message, "files", before)
        return Update(message, "reactions", before) if reactions_of(message, me) != before.reactions else None

    def _positions(self) -> dict[str, int]:
        """How far back each shown message is among its author's: 1 for their last."""
        so_far: Counter[str] = Counter()
        positions = {}
        for ts in sorted(self.shown, key=parse_ts, reverse=True):
            so_far[self.shown[ts].author] += 1
            positions[ts] = so_far[self.shown[ts].author]
        return positions

    def unchecked(self, history: History, in_doubt: Iterable[int]) -> list[Gap]:
        """The shown messages that could not be checked for changes. `in_doubt` holds the times of more."""
        present = {message["ts"] for message in history.with_root}
        times = [parse_ts(ts) for ts, mark in self.shown.items() if mark.words and ts not in present]
        times = [*(time for time in times if not history.covers(time)), *in_doubt]
        return [Gap("unchecked", len(times), Span(min(times), max(times)))] if times else []

    def after_telling(
        self,
        history: History,
        me: Identity,
        *,
        told: Iterable[Update],
        counted: Iterable[str],
        own: Iterable[Node],
    ) -> "Cursor":
        """The cursor once the agent has been `told` these. `own` are new posts that its session wrote."""
        shown = dict(self.shown)
        for message in own:
            shown[message["ts"]] = Mark("", "", author_id(message), {})
        for message, change, before, *_ in told:
            if change == "deleted":
                del shown[message["ts"]]
            elif before and not before.words:
                shown[message["ts"]] = before._replace(reactions=reactions_of(message, me))
            else:
                shown[message["ts"]] = mark_of(message, me)
        listed = shown.keys() & {message["ts"] for message in history.with_root}
        return replace(self, shown=shown, counted=self.counted.union(counted) - listed)

    def after_fetching(
        self,
        outcomes: Mapping[str, Sequence[FileOutcome]],
        shown: Container[str],
        from_caller: Iterable[str],
    ) -> "Cursor":
        """`outcomes` are by their message's ts. `from_caller` are ids of files that the caller attached."""
        tried = {ts: files for ts, files in outcomes.items() if ts in shown or ts in self.files_to_retry}
        done = [
            file.wanted.key
            for ts in tried
            for file in tried[ts]
            if not file.worth_retrying and (ts in shown or file.problem)
        ]
        to_retry = {ts for ts, files in tried.items() if any(file.wanted.key not in done for file in files)}
        return replace(
            self,
            files=(*self.files, *done, *from_caller),
            files_to_retry=self.files_to_retry - tried.keys() | to_retry,
        )

    def after_answering(self, history: History, answered: Iterable[Node]) -> "Cursor":
        """The cursor once the agent has the messages that it is answering, which its caller gives it."""
        shown, counted = dict(self.shown), set(self.counted)
        listed = {message["ts"] for message in history.with_root}
        for message in answered:
            ts = string(message.get("ts"))
            if not parse_ts(ts):
                continue
            # Slack may never list this trigger. While it is also counted, its absence is no deletion.
            if ts not in listed and history.covers(parse_ts(ts)):
                counted.add(ts)
            known_reactions = shown[ts].reactions if ts in shown else {}
            shown[ts] = Mark(*fingerprint(message), author_id(message), known_reactions)
        return replace(self, shown=shown, counted=frozenset(counted))

    def without(self, untold: Collection[str]) -> "Cursor":
        """The cursor if these answered messages never reached the agent after all. They become new again."""
        times = [time for time in map(parse_ts, untold) if time < self.unread[0].oldest]
        return replace(
            self,
            shown={ts: mark for ts, mark in self.shown.items() if ts not in untold},
            counted=self.counted.difference(untold),
            unread=(Span(min(times), max(times)), *self.unread) if times else self.unread,
        )

    def after_reading(self, history: History, until: int) -> "Cursor":
        """Move on to where the next read starts, and forget the oldest messages."""
        if not history.covered:
            return self._after_failure(history, until)
        read_until = _read_until(history, until)
        gaps = [gap for gap in history.gaps if gap.reason == "unread"]
        cursor = (
            self._after_first_read(gaps, read_until)
            if self.is_first_read
            else self._after_later_read(history, gaps)
        )
        unread = [span for span in cursor.unread if span.latest < END_OF_TIME or span.oldest <= read_until]
        if not unread or unread[-1].latest < END_OF_TIME:
            unread.append(Span(max(read_until + 1, self.unread[-1].oldest)))
        if len(unread) > _MAX_UNREAD_SPANS:
            unread[:2] = [Span(unread[0].oldest, unread[1].latest)]
        total = mapping(history.root).get("reply_count")
        still_to_come = sum(
            gap.count for gap in gaps if gap.span.oldest > cursor.counted_until or not cursor.counted_until
        )
        known_replies = max(total - still_to_come, 0) if isinstance(total, int) else self.known_replies
        return replace(cursor, unread=tuple(unread), known_replies=known_replies)._bounded()

    def _after_failure(self, history: History, until: int) -> "Cursor":
        """A channel's first read takes only its newest few. If it fails, all that follows must still come."""
        if history.ref.thread_ts or not self.is_first_read or until == END_OF_TIME:
            return self
        missed = Span(max(until - HOUR, 1), until)
        return replace(self, unread=(Span(until + 1),), missed=missed)._counting_until(missed.oldest - 1)

    def _after_first_read(self, gaps: Sequence[Gap], read_until: int) -> "Cursor":
        # Next time the new messages come first, however much of the past is missing.
        if not gaps:
            return replace(self, unread=())
        span = Span(gaps[0].span.oldest, min(_with_message_above(gaps[-1]).latest, read_until))
        if gaps[0].failure and gaps[0].count <= MAX_TRACKED:
            return replace(self, unread=(), missed=span)
        return replace(self, unread=())._counting_until(min(gaps[-1].span.latest, read_until))

    def _after_later_read(self, history: History, gaps: Sequence[Gap]) -> "Cursor":
        cursor, unread = self, []
        missed = self.missed if self.missed and not any(map(history.covers, self.missed)) else None
        for gap in gaps:
            if self.missed and self.missed.holds(gap.span.oldest):
                missed = _with_message_above(gap) if gap.failure else None
                cursor = cursor if missed else cursor._counting_until(gap.span.latest)
            elif gap.failure or 0 < gap.count <= MAX_TRACKED or gap.side == "newest":
                unread.append(_with_message_above(gap))
            else:
                cursor = cursor._counting_until(gap.span.latest)
        is_overdue = self.recheck is not None and not any(map(history.covers, self.recheck))
        return replace(cursor, unread=tuple(unread), missed=missed, is_recheck_overdue=is_overdue)

    def _counting_until(self, time: int) -> "Cursor":
        return replace(
            self, counted_until=max(self.counted_until, time), recheck_from=max(self.recheck_from, time + 1)
        )

    def _bounded(self) -> "Cursor":
        known = sorted({*self.shown, *self.counted}, key=parse_ts)
        cursor = self._counting_until(parse_ts(known[-MAX_TRACKED - 1])) if len(known) > MAX_TRACKED else self
        older = [ts for ts in known if ts in self.shown and parse_ts(ts) < cursor.recheck_from]
        forgotten = set(older[_MAX_OLDER:])
        shown = {ts: mark for ts, mark in self.shown.items() if ts not in forgotten}
        return replace(
            cursor,
            shown=shown,
            counted=frozenset(ts for ts in self.counted if parse_ts(ts) > cursor.counted_until),
            files=self.files[-MAX_TRACKED:],
            zones_told=self.zones_told[-MAX_TRACKED:],
            files_to_retry=self.files_to_retry.intersection(shown),
            namesakes=dict(list(self.namesakes.items())[-MAX_TRACKED:]),
        )


def _with_message_above(gap: Gap) -> Span:
    """Widen the gap to include the next known message.

    Whether the first page has that message shows which end Slack pages from.
    """
    return Span(gap.span.oldest, gap.span.latest + 1) if gap.side == "oldest" else gap.span


def _read_until(history: History, until: int) -> int:
    if until < END_OF_TIME:
        return until
    newest = [m["ts"] for m in history.with_root[-1:]] + [mapping(history.root).get("latest_reply")]
    return max(map(parse_ts, newest))
