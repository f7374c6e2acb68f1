"""The lines that say what a search covered, and how to get what it did not."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from ....formats.notes import Notes, span_arguments
from ....formats.quoting import label
from ....formats.times import MINUTE, Clock
from ....model import END_OF_TIME, LeftOut, Reason, Span
from ....model.refs import Ref
from ....search.coverage import Coverage
from ....search.ranking import best
from ....slack.base import History
from ....slack.pacing import CEILINGS
from ..schema import Call
from .finding import Findings

_MAX_CHANNELS_NAMED = 8
_HIDDEN = {"app": "apps' messages", "unverified": "messages by people who are not on the allow-list"}


def search_again(call: Call, notes: Notes, span: Span) -> dict[str, str]:
    """The arguments that make this search again, within `span`."""
    target = call.name or notes.address(call.ref.channel, call.ref.root_ts)
    return {"target": target, "search": call.search, **span_arguments(span)}


@dataclass(frozen=True)
class SearchNotes:
    notes: Notes
    call: Call
    findings: Findings
    channel_names: Mapping[str, str]

    @property
    def here(self) -> Ref:
        return self.notes.here

    @property
    def _coverages(self) -> dict[str, Coverage]:
        return {channel: lookup.coverage for channel, lookup in self.findings.ranking.lookups.items()}

    def place(self, channel: str, ts: str) -> str:
        """A message's address, and its channel's name if several were searched."""
        name = self.channel_names.get(channel) if len(self.channel_names) > 1 else ""
        return self.notes.address(channel, ts) + (f" in #{label(name, 80)}" if name else "")

    def permalink(self, workspace_url: str) -> list[str]:
        channels = {hit.channel for hit in self.findings.hits}
        if not (channels and workspace_url):
            return []
        start = f"{label(workspace_url).rstrip('/')}/archives/"
        link = f"{start}{channels.pop() if len(channels) == 1 else '{channel id}'}/p{{ts without its dot}}"
        here = (
            f" This channel is {self.here.channel}."
            if len(channels) > 1 and self.here.channel in channels
            else ""
        )
        return [f"[To cite a message: {link}, plus ?thread_ts={{its thread}} for a reply.{here}]"]

    def of_thread(self, history: History) -> list[str | LeftOut]:
        gaps = []
        for gap in history.gaps:
            why = f": {gap.failure}" if gap.failure else ""
            gaps.append(self._note("unread", 0, f"Some replies were not searched{why}", gap.span))
        return self._with_summary("", gaps)

    def of_channels(self, *, is_filling: bool) -> list[str | LeftOut]:
        gaps = [*self._not_yet_read(is_filling), *self._too_old(), *self._unconfirmed(), *self._not_current()]
        count = len(self.channel_names)
        return self._with_summary(f" of {count:,} channels" if count > 1 else "", gaps)

    def of_other_channels(self, why_not_public: str) -> LeftOut:
        """The same words, whichever other channels exist."""
        words = f"Other channels may not be read from here: {why_not_public}"
        if not why_not_public:
            words = "Other channels were not searched: those that are private or archived, or lack the bot"
        return self.notes.left_out("refused", 0, words)

    def _with_summary(self, where: str, gaps: list[LeftOut]) -> list[str | LeftOut]:
        ranking = self.findings.ranking
        hidden = Counter[Reason]()
        for lookup in ranking.lookups.values():
            for author, reason in ranking.criteria.hidden.items():
                hidden[reason] += len(lookup.times_by_author[author])
        for why, count in (+hidden).items():
            gaps.append(self.notes.left_out(why, count, f"A setting keeps {count:,} {_HIDDEN[why]} out"))
        total = sum(lookup.messages for lookup in ranking.lookups.values()) - hidden.total()
        has_all_replies = not any(coverage.unread for coverage in self._coverages.values())
        summary = f"Searched {_count(total, 'message')}{where}{', replies included' * has_all_replies}."
        if ranking.criteria.by is not None and not ranking.criteria.by:
            summary += " None is by anyone known by that name."
        elif not (self.findings.hits or ranking.hits):
            summary += " None of those matches."
        return [f"[{summary}]", *gaps]

    def _not_yet_read(self, is_filling: bool) -> Iterator[LeftOut]:
        unread = +Counter({channel: len(coverage.unread) for channel, coverage in self._coverages.items()})
        holes = {
            channel: hole for channel, coverage in self._coverages.items() if (hole := coverage.next_hole)
        }
        where = self._in_channels({channel: f" ({count:,})" for channel, count in unread.most_common()})
        parts = [f"the replies of {_count(unread.total(), 'thread')}{where}"] if unread else []
        if holes:
            latest = max(hole.latest for hole in holes.values())
            which = f"posts before {Clock().write(latest)}" if latest < self.findings.started else "posts"
            parts.append(f"{which}{self._in_channels(dict.fromkeys(holes, ''))}, and their replies")
        if parts:
            why = f" ({self._failure})" if self._failure else ""
            words = f"Not searched yet{why}: {'; '.join(parts)}."
            words += " Searching again reads more, but only after a minute"
            words += (
                f". About {CEILINGS['background']} threads a minute are read meanwhile" if is_filling else ""
            )
            yield self._note("unread", unread.total(), words, self.call.span)

    def _too_old(self) -> Iterator[LeftOut]:
        holes = {
            key: each.holes[-1] for key, each in self._coverages.items() if each.holes and not each.next_hole
        }
        if holes:
            latest = max(hole.latest for hole in holes.values())
            where = self._in_channels(dict.fromkeys(holes, ""))
            words = f"Posts before {Clock().write(latest)}{where} were not searched"
            yield self._note("unread", 0, f"{words}, nor their replies", Span(0, latest))

    def _unconfirmed(self) -> Iterator[LeftOut]:
        channels = self.findings.channels
        if count := sum(not channels[hit.channel].has_read(hit) for hit in best(self.findings.ranking.hits)):
            words = f"{_count(count, 'thread')} that may match could not be read now"
            words += f": {self._failure}" if self._failure else ""
            yield self._note("unread", count, words, self.call.span)

    def _not_current(self) -> Iterator[LeftOut]:
        """What came from the index is as it was when it was read, unless an event has told of a change."""
        channels, recently = self.findings.channels, self.findings.started - MINUTE
        stale = [each for coverage in self._coverages.values() for each in coverage.listed_before(recently)]
        if stale:
            since = Clock().write(min(each.checked for each in stale))
            where = f" in threads begun before {Clock().write(max(each.span.latest for each in stale))}"
            where = where if all(searched.pages for searched in channels.values()) else ""
            words = f"What was written or edited since {since}{where} may be missed"
            yield self._note("unchecked", 0, words, self.call.span)
        elif any(searched.was_indexed for searched in channels.values()):
            yield self.notes.left_out("unchecked", 0, "Part of it was read earlier, so an edit may be missed")

    def room_for_rest(self) -> list[LeftOut]:
        """Notes that are at least as long as those of `of_rest`."""
        return [self._rest(10**7, "earlier", Span(1, END_OF_TIME - 1))] * 2

    def of_rest(self, shown: Collection[tuple[str, int]]) -> list[LeftOut]:
        """The matches that had no room, on each side of a time. Each side is smaller, so following ends."""
        matches = {(hit.channel, time) for hit in self.findings.hits for time in hit.matches}
        given = sorted(time for _, time in matches.intersection(shown))
        for channel, found in self.findings.ranking.matches.items():
            matches.update((channel, time) for time in found.times)
        rest = [time for _, time in matches.difference(shown)]
        if not (rest and given):
            has_no_room = rest and self.findings.hits
            return [self._rest(len(rest), "other", self.call.span)] if has_no_room else []
        middle = given[0] if max(rest) < given[0] else given[len(given) // 2]
        sides = {
            "earlier": self.call.span._replace(latest=middle - 1),
            "later": self.call.span._replace(oldest=middle + 1),
        }
        counts = {side: sum(map(span.holds, rest)) for side, span in sides.items()}
        return [self._rest(count, side, sides[side]) for side, count in counts.items() if count]

    def _rest(self, count: int, side: str, span: Span) -> LeftOut:
        return self._note("budget", count, f"{count:,} {side} matches, no better, left out", span)

    def _note(self, reason: Reason, count: int, words: str, span: Span) -> LeftOut:
        return self.notes.left_out(reason, count, words, **search_again(self.call, self.notes, span))

    def _in_channels(self, channels: Mapping[str, str]) -> str:
        """`channels` has what to write after each one's name."""
        if len(self.channel_names) == 1:
            return ""
        names = [
            f"#{label(self.channel_names[channel], 80) or channel}{after}"
            for channel, after in channels.items()
        ]
        more = f" and {len(names) - _MAX_CHANNELS_NAMED:,} more" if len(names) > _MAX_CHANNELS_NAMED else ""
        return f" in {', '.join(names[:_MAX_CHANNELS_NAMED])}{more}"

    @property
    def _failure(self) -> str:
        return next((each.failure for each in self.findings.channels.values() if each.failure), "")


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
