import pytest

from slack_context import ThreadReader

from ..support.fakes import Slack
from ..support.messages import ours, said


class Talk:
    """A conversation with an agent that keeps nothing but its reader."""

    def __init__(self, reader, slack: Slack, channel, thread_ts):
        self.reader, self.slack, self.channel, self.thread_ts = reader, slack, channel, thread_ts

    def post(self, message):
        return self.slack.post(self.channel, self.thread_ts, message)

    def answer(self, text):
        return self.post(ours(text))

    async def ask(self, question, **options):
        trigger = self.post(said(question) if isinstance(question, str) else question)
        return await self.reader.read_chat(self.channel, self.thread_ts, trigger=trigger, **options)


@pytest.fixture
def talk(request):
    """Starts a Talk in a thread of these messages, or flat in `channel`."""

    def start(*messages, channel=None, over="local", **options):
        client = request.getfixturevalue(over)
        slack = client.slack if over == "local" else request.getfixturevalue("slack")
        place = slack.thread(*messages, channel=channel) if messages else (channel, None)
        return Talk(ThreadReader(client, **options), slack, *place)

    return start


def texts(chat):
    """Each turn's role, and its texts joined."""
    return [(turn.role, "\n".join(p for p in turn.parts if isinstance(p, str))) for turn in chat.turns]


def unquoted(chat):
    return "\n".join(line for _, text in texts(chat) for line in text.split("\n") if not line.startswith(">"))


def size(chat):
    return sum(len(part) for turn in chat.turns for part in turn.parts if isinstance(part, str))
