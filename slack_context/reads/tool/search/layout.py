"""Chooses which messages of a search's hits are shown, and fits them."""

import bisect
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ....formats.times import Clock
from ....model import Gap, Passage, ThreadMessage
from ....model.refs import Ref
from ....payload import Node, format_ts, parse_ts
from ....render import extract_text
from ....search.index import author_key
from ....search.ranking import Hit
from ....select import shares
from ....select.budget import shown_message
from ....select.draft import Drafts, Parts
from ....select.headings import heading_of
from ....select.shares import Share
from ....select.view import View
from ....settings import Settings
from ....slack.base import History
from .finding import Findings
from .notes import SearchNotes

# What one message may take when not everything fits whole.
_MATCH, _CONTEXT = Share(1, 8), Share(1, 25)
_WHOLE = Share(1, 2)
_SHORTEST_CUT = 160
# This puts a repeated firing's text after the first and last replies of every firing, and before the others.
_REPEATS_SHARE = 0.2
# Below this, a message that is cut has no room for the line that matches.
_SHORTEST_MATCH = 950
# Without these, a word also finds its other forms among a long message's lines.
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|s)\b")
# About what a speaker's line takes.
_OVERHEAD = 25


@dataclass
class _Section:
    """What may be shown of one hit."""

    hit: Hit
    messages: dict[int, Node]
    """All that was read of its channel."""
    is_repeat: bool = False
    """True for each firing but the best. Its replies matter more than its own text."""
    twins: list[int] = field(default_factory=list)
    """Other firings with the same heading, of which only the times are given."""
    is_twin: bool = False

    @property
    def ref(self) -> Ref:
        return Ref(self.hit.channel, format_ts(self.hit.root) if self.hit.has_replies else "")


class _Claim(NamedTuple):
    section: int
    time: int
    """0 for the section's title alone."""


class HitLayout:
    def __init__(self, findings: Findings, notes: SearchNotes, settings: Settings) -> None:
        self._findings, self._notes, self._settings = findings, notes, settings
        weights = findings.ranking.weights
        rarest_first = sorted(weights, key=weights.__getitem__, reverse=True)
        self._words = _ENDING.sub("", " ".join(form for term in rarest_first for form in term.forms))
        self._sections = _sections(findings)
        self._matches = {(hit.channel, time) for hit in findings.hits for time in hit.matches}
        self._claims = list(self._within_room(self._claims_in_order()))
        self.views = list(map(self._view, range(len(self._sections))))

    def _claims_in_order(self) -> Iterator[_Claim]:
        """Each hit's best message and its root, and then all the others by their scores."""
        scores: dict[_Claim, float] = {}
        for number, section in enumerate(self._sections):
            hit = section.hit
            own_scores = {time: max(score, hit.context.get(time, 0)) for time, score in hit.matches.items()}
            scores |= {_Claim(number, time): score for time, score in {**hit.context, **own_scores}.items()}
            if hit.has_replies:
                yield _Claim(number, 0)
            if section.is_twin or (section.ref == self._notes.here and hit.root not in hit.matches):
                scores.pop(_Claim(number, hit.root), None)
            if section.is_repeat and not section.is_twin:
                scores[_Claim(number, hit.root)] *= _REPEATS_SHARE
            if not section.is_repeat:
                yield _Claim(number, max(hit.matches, key=lambda time: (hit.matches[time], time)))
            if not section.is_repeat and section.ref != self._notes.here:
                yield _Claim(number, hit.root)
        in_span = [claim for claim in scores if self._notes.call.span.holds(claim.time)]
        yield from sorted(in_span, key=lambda claim: (scores[claim], claim.time), reverse=True)

    def _within_room(self, claims: Iterator[_Claim]) -> Iterator[_Claim]:
        """Each message once, and only so many as may fit. Names are fetched for these alone."""
        room = self._settings.max_chars
        taken = {
            (section.hit.channel, section.hit.root) for section in self._sections if section.hit.has_replies
        }
        seen = set()
        for claim in claims:
            section = self._sections[claim.section]
            key = section.hit.channel, claim.time
            if not claim.time:
                yield claim
            elif (
                claim.time in section.messages
                and key not in seen
                and (section.hit.has_replies or key not in taken)
            ):
                seen.add(key)
                size = len(extract_text(section.messages[claim.time]))
                room -= min(size, shares.MESSAGE.of(self._settings.max_chars)) + _OVERHEAD
                if room < 0:
                    return
                yield claim

    def _view(self, number: int) -> View:
        section = self._sections[number]
        times = sorted(claim.time for claim in self._claims if claim.section == number and claim.time)
        history = History(section.ref, messages=tuple(section.messages[time] for time in times))
        return View("hit", history, title=self._title(section))

    def _title(self, section: _Section) -> str:
        hit, clock = section.hit, Clock()
        place = self._notes.place(hit.channel, format_ts(hit.root))
        title = f"{'Thread' if hit.has_replies else 'Message'} {place}"
        if section.is_repeat and hit.has_replies:
            title += f", under a matching post of {Clock().write(hit.root)}"
        if section.twins:
            times = ", ".join(map(clock.write, sorted([hit.root, *section.twins])))
            total = self._findings.ranking.matches[hit.channel].count_firings(hit.alarm)
            found = sum(
                (each.channel, each.alarm) == (hit.channel, hit.alarm) for each in self._findings.hits
            )
            count = f"{len(section.twins) + 1} posts have its heading"
            if total > found:
                title += f". {total:,} posts match alike. At least {count}, among them those of {times}"
            else:
                title += f". {count}, of {times}. Those that have replies follow"
        return f"[{title}:]"

    def fit(self, drafts: Drafts, room: int, size: Callable[[Passage], int]) -> Parts[Passage]:
        match_limit = max(_MATCH.of(room), min(_SHORTEST_MATCH, room - 2 * _SHORTEST_CUT))

        def fits(passages: Sequence[Passage]) -> bool:
            return sum(map(size, passages)) <= room

        def cut(count: int) -> list[Passage]:
            return self._lay_out(drafts, self._claims[:count], match_limit, _CONTEXT.of(room))

        whole = self._lay_out(drafts, self._claims, _WHOLE.of(room), _MATCH.of(room))
        if fits(whole):
            return Parts(None, whole)
        too_many = bisect.bisect(range(len(self._claims) + 1), False, key=lambda count: not fits(cut(count)))
        return Parts(None, cut(max(too_many - 1, 0)))

    def _lay_out(
        self, drafts: Drafts, claims: Sequence[_Claim], match_limit: int, context_limit: int
    ) -> list[Passage]:
        chosen = defaultdict(set)
        for claim in claims:
            chosen[claim.section].add(claim.time)
        passages = []
        for number, times in chosen.items():
            section, draft = (
                self._sections[number],
                replace(drafts.others[number], leads=(), search=self._words),
            )
            messages = []
            for post in (post for post in draft.posts if post.time in times):
                is_match = (section.hit.channel, post.time) in self._matches
                is_brief = not is_match or (section.is_repeat and post.time == section.hit.root)
                message = shown_message(
                    draft, post, max(context_limit if is_brief else match_limit, _SHORTEST_CUT)
                )
                # The replies under a repeated alarm are what its search is after, so they can be cited.
                is_match |= section.is_repeat or bool(section.twins)
                messages.append(replace(message, is_match=is_match))
            gaps = [*draft.gaps, *self._other_replies(section, messages)]
            passages.append(replace(draft.passage, items=(*messages, *gaps)))
        return passages

    def _other_replies(self, section: _Section, shown: Sequence[ThreadMessage]) -> list[Gap]:
        total = section.messages.get(section.hit.root, {}).get("reply_count")
        if not (section.hit.has_replies and isinstance(total, int)) or section.ref == self._notes.here:
            return []
        count = total - sum(message.count for message in shown if not message.is_root)
        return [Gap("budget", count)] if count > 0 else []

    def shown_in(self, passages: Parts[Passage]) -> set[tuple[str, int]]:
        """The channel and time of each message that is shown, or whose time is listed."""
        shown = {(passage.ref.channel, parse_ts(ts)) for passage in passages for ts in passage.shown_ts}
        for section in self._sections:
            if (section.hit.channel, section.hit.root) in shown:
                shown.update((section.hit.channel, time) for time in section.twins)
        return shown


def _sections(findings: Findings) -> list[_Section]:
    """A firing joins the first that has its heading, and then has a section only if it has replies."""
    sections = []
    firsts: dict[tuple[str, str, str], _Section] = {}
    for hit in findings.hits:
        section = first = _Section(hit, findings.channels[hit.channel].messages)
        if hit.alarm:
            root, section.is_repeat = section.messages[hit.root], bool(firsts)
            first = firsts.setdefault(
                (hit.channel, author_key(root), heading_of(extract_text(root))), section
            )
        if first is not section:
            first.twins.append(hit.root)
            section.is_twin = True
        if hit.has_replies or not section.is_twin:
            sections.append(section)
    return sections
