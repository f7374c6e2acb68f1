"""Counts each turn's calls of the tool, so that a looping model is stopped."""

import threading
import time
from dataclasses import dataclass

from ...model import Audience
from ...recent import Recent

_TURNS_KEPT = 1_000
# Without a turn's id, calls are counted for this long.
_SECONDS_WITHOUT_TURN = 120


@dataclass
class _Count:
    started: float
    calls: int = 0


class Allowances:
    """Threads and event loops may share it."""

    def __init__(self, calls_per_turn: int) -> None:
        self._calls_per_turn = calls_per_turn
        self._by_turn: Recent[tuple[str, str, str], _Count] = Recent(_TURNS_KEPT)
        self._lock = threading.Lock()

    def take(self, audience: Audience) -> bool:
        """Count one call. False if this audience's turn has used all of its calls."""
        key, now = (audience.channel, audience.thread_ts, audience.turn), time.time()
        with self._lock:
            count = self._by_turn.use(key)
            if count is None or (not audience.turn and now - count.started > _SECONDS_WITHOUT_TURN):
                count = self._by_turn[key] = _Count(now)
            count.calls += 1
            return count.calls <= self._calls_per_turn
