"""Rules of the cursor that only a long chain of failures reaches through a reader."""

from slack_context import Ref
from slack_context.files.wanted import FileOutcome, WantedFile
from slack_context.model import Gap, Span
from slack_context.select.cursor import Cursor
from slack_context.slack.base import History


def test_a_file_that_was_fetched_again_but_had_no_room_is_still_owed():
    ts = "1.000000"
    outcomes = {ts: [FileOutcome(WantedFile({"id": "F1"}, {"ts": ts}), "a.png")]}
    cursor = Cursor("C1:1.000000", files_to_retry=frozenset({ts}))
    unshown, shown = (cursor.after_fetching(outcomes, each, []) for each in ([], [ts]))
    assert (unshown.files, unshown.files_to_retry) == ((), {ts})
    assert (shown.files, shown.files_to_retry) == (("F1",), set())


def test_unread_stretches_are_joined_and_never_dropped():
    holes = [Span(start, start + 5) for start in (10, 20, 30)]
    gaps = tuple(Gap("unread", 1, hole, "timeout") for hole in holes)
    history = History(Ref("C1", "0.000001"), covered=(Span(40, 50),), gaps=gaps)
    unread = Cursor("C1:0.000001", unread=(Span(10),)).after_reading(history, 50).unread
    assert len(unread) == 3
    assert all(any(span.holds(time) for span in unread) for hole in holes for time in hole)
