"""The lines that say what is missing, each with the arguments that fetch it."""

import json
import re
from dataclasses import dataclass

from ..model import END_OF_TIME, Gap, LeftOut, Passage, Reason, Span, ThreadMessage
from ..model.refs import Ref
from ..payload import format_ts
from .quoting import clean

TOOL_NAME = "slack_read"

_NEEDS_QUOTES = re.compile(r"[^\w./@#-]")
_COUNTED = {
    "own": "{} of your own replies left out",
    "app": "{} of other apps' messages left out by a setting",
    "unverified": "{} of the messages left out by a setting, as their authors are not on the allow-list",
    "gone": "The linked message is no longer in its thread",
    "links": "{} more of its links were not followed",
    "unchecked": "{} earlier messages could not be checked for edits",
}


@dataclass(frozen=True)
class Notes:
    here: Ref
    """The conversation that needs no `target`."""
    names_tool: bool = False

    def left_out(self, reason: Reason, count: int, words: str, **fetch: str) -> LeftOut:
        arguments = " ".join(f"{name}={_written(value)}" for name, value in fetch.items())
        way = f"; {TOOL_NAME} {arguments}" if self.names_tool else f"; {arguments}"
        return LeftOut(reason, count, f"[{words}{way if fetch else ''}]", fetch)

    def address(self, channel: str, ts: str) -> str:
        """A `target` for a message, or for the channel if there is no ts."""
        return ts if ts and channel == self.here.channel else f"{channel}/{ts}".rstrip("/")

    def gap(self, gap: Gap, passage: Passage) -> LeftOut:
        ref = passage.ref
        is_here = (ref.channel, ref.thread_ts) == (self.here.channel, self.here.thread_ts)
        fetch = {} if is_here and ref.thread_ts else {"target": self.address(ref.channel, ref.thread_ts)}
        if gap.reason in ("app", "unverified", "refused", "gone", "links"):
            fetch = {}
        elif gap.side == "newest" and gap.span.oldest:
            fetch["after"] = format_ts(gap.span.oldest - 1)
        elif gap.span.latest < END_OF_TIME:
            fetch["before"] = format_ts(gap.span.latest + 1)
        else:
            fetch["target"] = self.address(ref.channel, ref.root_ts)
        return self.left_out(gap.reason, gap.count, _words(gap, passage), **fetch)

    def cut_message(self, message: ThreadMessage) -> LeftOut:
        words = f"{message.cut:,} characters cut"
        return self.left_out("cut", message.cut, words, target=self.address(message.ref.channel, message.ts))

    def unlisted_files(self, message: ThreadMessage) -> LeftOut:
        words = f"{message.unlisted_files} more files, with no room to list them"
        return self.left_out(
            "file", message.unlisted_files, words, target=self.address(message.ref.channel, message.ts)
        )


def span_arguments(span: Span) -> dict[str, str]:
    """The tool's `after` and `before` for exactly this span."""
    after = {"after": format_ts(span.oldest - 1)} if span.oldest else {}
    return after | ({"before": format_ts(span.latest + 1)} if span.latest < END_OF_TIME else {})


def _written(value: str) -> str:
    """An argument as the model should pass it back."""
    return clean(json.dumps(value, ensure_ascii=False)) if _NEEDS_QUOTES.search(value) else value


def _words(gap: Gap, passage: Passage) -> str:
    noun = "replies" if passage.ref.thread_ts else "messages"
    which = "newer" if gap.side == "newest" else "older"
    if passage.kind == "hit" and gap.span == Span():
        which = "other"
    if gap.reason == "budget":
        what = "edits, deletions or reactions" if gap.is_of_changes else f"{which} {noun}"
        return f"{gap.count:,} {what} left out"
    if gap.reason not in ("unread", "refused"):
        return _COUNTED[gap.reason].format(f"{gap.count:,}")
    if not (gap.count or passage.messages) and gap.failure:
        subject = {"link": "The link", "channel": "The channel"}.get(passage.kind, "The thread")
        return f"{subject} could not be read: {gap.failure}"
    if not (gap.count or passage.messages) and gap.span == Span():
        return "Its messages were not read"
    why = f"could not be read: {gap.failure}" if gap.failure else "not read"
    return f"{f'{gap.count:,}' if gap.count else 'Some'} {which} {noun} {why}"
