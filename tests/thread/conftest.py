import json

import pytest

from slack_context import ThreadReader


class Session:
    """An agent that follows one thread, and stores its cursor as JSON between reads."""

    def __init__(self, reader, slack, thread):
        self.reader, self.slack, self.thread, self.cursor = reader, slack, thread, None

    @property
    def messages(self):
        return self.slack.threads[self.thread]

    def post(self, message):
        return self.slack.post(*self.thread, message)

    async def read(self, **options):
        context = await self.reader.read(*self.thread, since=self.cursor, **options)
        self.cursor = json.loads(json.dumps(context.cursor))
        return context


@pytest.fixture
async def follow(local):
    """Posts a thread, and returns a Session that has not yet read it."""
    readers = []

    def follow(*messages, settings=None):
        readers.append(ThreadReader(local, settings=settings))
        return Session(readers[-1], local.slack, local.slack.thread(*messages))

    yield follow
    for reader in readers:
        await reader.close()
