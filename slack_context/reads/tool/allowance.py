"""Bounds what one turn may ask of Slack, so that a looping model cannot use up the rate limit."""

import asyncio
import time
from dataclasses import dataclass, field

from ...model import Audience
from ...recent import Recent

# Slack allows about 50 pages a minute, for all of an app's threads together.
PAGES_PER_TURN = 30
_TURNS_KEPT = 1_000
# Without a turn's id, calls are counted for this long.
_SECONDS_WITHOUT_TURN = 120


@dataclass
class Allowance:
    calls: int
    pages: int
    started: float
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Allowances:
    def __init__(self, calls_per_turn: int) -> None:
        self._calls_per_turn = calls_per_turn
        self._by_turn: Recent[tuple[str, str, str], Allowance] = Recent(_TURNS_KEPT)

    def of(self, audience: Audience) -> Allowance:
        key, now = (audience.channel, audience.thread_ts, audience.turn), time.time()
        allowance = self._by_turn.get(key)
        if allowance is None or (not audience.turn and now - allowance.started > _SECONDS_WITHOUT_TURN):
            allowance = Allowance(self._calls_per_turn, PAGES_PER_TURN, now)
        self._by_turn[key] = allowance
        return allowance
