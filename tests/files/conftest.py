import pytest

from slack_context import Audience, ThreadReader
from slack_context.hermes.rehearsal.slack import ASKER

from ..support.fakes import Slack
from ..support.messages import TOMAS, said


class Desk:
    """One conversation in which files are posted, read and asked for."""

    def __init__(self):
        self.slack, self.options = Slack(), {}
        self.slack.names[TOMAS] = "Tomas"
        self.channel = self.slack.add_channel("ops")
        self._reader = None

    @property
    def reader(self):
        self._reader = self._reader or ThreadReader(self.slack, offers_tool=True, **self.options)
        return self._reader

    def upload(self, name, content, mimetype="application/octet-stream", **fields):
        return self.slack.upload(name, content, mimetype, **{"user": TOMAS} | fields)

    def host(self, content):
        """The address of something that has no record of its own."""
        return self.upload("hosted", content)["url_private"]

    def post(self, *files, **fields):
        return self.slack.thread(said("", TOMAS, files=list(files), **fields), channel=self.channel)

    async def read(self, *files, **fields):
        return await self.reader.read(*self.post(*files, **fields))

    async def ask(self, **arguments):
        audience = Audience(self.channel, [ASKER], turn=self.slack.new_id("T"))
        return await self.reader.call_tool(arguments, audience)

    @property
    def downloads(self):
        return [call.method for call in self.slack.calls if call.method.startswith("/files")]


@pytest.fixture
async def desk():
    desk = Desk()
    yield desk
    await desk.reader.close()
