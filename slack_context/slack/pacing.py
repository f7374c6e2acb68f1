"""Shares Slack's limit on reading messages between turns, the tool and background reading.

Slack counts each method's calls for the whole app. A turn's own read is never held back here. The others stop
early enough to leave calls for whatever matters more.
"""

import threading
import time
from collections import defaultdict, deque
from typing import Literal

from ..payload import Node, items

Priority = Literal["turn", "tool", "scan", "background"]
"""`scan` is for a tool call's reading of threads that may turn out not to be shown."""

WINDOW_SECONDS = 60.0
# Slack allows about 50 calls of a method a minute. Each of these stops once so many were made, by anyone.
CEILINGS: dict[Priority, int] = {"tool": 40, "scan": 35, "background": 20}
PACED_METHODS = ("conversations.history", "conversations.replies")

# Slack gives some apps one call a minute, of this many messages. A thread's root may come on top.
_RATIONED_PAGE = 15
# Such an app may get a few calls through in a burst, but not this many.
_BEYOND_A_BURST = 5


class Pacer:
    """One workspace's calls of the last minute. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sent: defaultdict[str, deque[float]] = defaultdict(deque)
        self._answered: defaultdict[str, deque[float]] = defaultdict(deque)
        self._has_had_full_page = False
        self._has_had_second_call = False
        self._seems_rationed = False

    @property
    def has_calls_to_spare(self) -> bool:
        """True once Slack's answers have shown that the app is not limited to one call a minute."""
        return self._has_had_full_page or (self._has_had_second_call and not self._seems_rationed)

    def calls_left(self, method: str, priority: Priority) -> int:
        """How many calls of `method` may be made now. Not for `turn`, which has no ceiling."""
        with self._lock:
            return self._calls_left(method, priority)

    def take(self, method: str, priority: Priority) -> bool:
        """Count a call that is about to be made. False if it must not be made now."""
        if method not in PACED_METHODS:
            return True
        with self._lock:
            if priority != "turn" and not self._calls_left(method, priority):
                return False
            _in_window(self._sent[method]).append(time.monotonic())
            return True

    def note_page(self, method: str, page: Node, limit: int) -> None:
        if method not in PACED_METHODS:
            return
        size = len(items(page.get("messages")))
        with self._lock:
            answered = _in_window(self._answered[method])
            answered.append(time.monotonic())
            self._has_had_full_page |= size > _RATIONED_PAGE + 1
            self._has_had_second_call |= len(answered) > 1
            if page.get("has_more") and _RATIONED_PAGE <= size <= _RATIONED_PAGE + 1 < limit:
                self._seems_rationed = True
            elif len(answered) > _BEYOND_A_BURST:
                self._seems_rationed = False

    def note_refusal(self, method: str) -> None:
        with self._lock:
            if method in PACED_METHODS and len(_in_window(self._answered[method])) <= _BEYOND_A_BURST:
                self._seems_rationed = True

    def _calls_left(self, method: str, priority: Priority) -> int:
        if priority == "background" and not self.has_calls_to_spare:
            return 0
        return max(CEILINGS[priority] - len(_in_window(self._sent[method])), 0)


def _in_window(times: deque[float]) -> deque[float]:
    start = time.monotonic() - WINDOW_SECONDS
    while times and times[0] < start:
        times.popleft()
    return times
