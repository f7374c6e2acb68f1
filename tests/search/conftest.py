import asyncio
import itertools
import time

import pytest

from slack_context import Audience, ThreadReader
from slack_context.search import filling
from slack_context.slack import pacing

from ..support.fakes import Slack
from ..support.messages import said

HISTORY, REPLIES = "conversations.history", "conversations.replies"


class Office:
    """A workspace at Slack's rate limit, with a channel in which Mira asks."""

    def __init__(self, monkeypatch):
        self.slack, self._monkeypatch, self._readers = Slack(), monkeypatch, []
        self.slack.calls_per_minute = {HISTORY: 50, REPLIES: 50}
        self.mira = self.slack.add_person("mira", real_name="Mira Novák")
        self.tomas = self.slack.add_person("Tomas")
        self.channel = self.slack.add_channel("alerts")
        self.now = time.time() - 300 * 86_400
        """When the last message was posted. The next comes two hours later, or a minute if it is a reply."""
        self.reader = self.new_reader()
        self._turns = itertools.count()

    def new_reader(self, **options):
        self._readers.append(ThreadReader(self.slack, **options))
        self.reader = self._readers[-1]
        return self.reader

    def post(self, message, thread_ts=None, channel=None):
        self.now += 60 if thread_ts else 7_200
        message = said(message, self.tomas) if isinstance(message, str) else message
        return self.slack.post(channel or self.channel, thread_ts, message | {"ts": f"{self.now:.6f}"})

    def thread(self, root, *replies, channel=None):
        """Returns the posted messages, which a test may edit."""
        first = self.post(root, None, channel)
        return [first, *(self.post(reply, first["ts"], channel) for reply in replies)]

    def chatter(self, threads, channel=None):
        for number in range(threads):
            self.thread(f"topic {number}", "indeed", channel=channel)

    async def search(self, search, target="channel", audience=None, is_trusted=None, **bounds):
        audience = audience or Audience(self.channel, [self.mira], turn=f"turn {next(self._turns)}")
        arguments = {"target": target, "search": search, **bounds}
        return await self.reader.call_tool(arguments, audience, is_trusted=is_trusted)

    async def matches(self, search, **options):
        return [
            message.text for message in (await self.search(search, **options)).messages if message.is_match
        ]

    def lift_limits(self):
        self.slack.calls_per_minute = {}
        self._monkeypatch.setattr(pacing, "WINDOW_SECONDS", 0.0)

    def hurry(self):
        """Background reading no longer pauses. Call it before the search that starts it."""
        self._monkeypatch.setattr(filling, "SECONDS_PER_CALL", 0.0)

    async def settled(self):
        """Wait for the background reading to end."""
        if others := asyncio.all_tasks() - {asyncio.current_task()}:
            assert not (await asyncio.wait(others, timeout=20))[1]

    async def fill(self, target="channel"):
        # An earlier search's background reading would first finish its pause.
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        await self.settled()
        self.lift_limits()
        self.hurry()
        await self.search("anything", target)
        await self.settled()
        self._monkeypatch.setattr(filling, "SECONDS_PER_CALL", 3.0)
        self.slack.calls.clear()

    async def close(self):
        for reader in self._readers:
            await reader.close()


@pytest.fixture
async def office(monkeypatch):
    office = Office(monkeypatch)
    yield office
    await office.close()
