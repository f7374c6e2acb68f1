"""One reader for each workspace."""

from typing import Any

from ... import Settings, ThreadReader
from .documents import hermes_converter
from .references import escape_references
from .saving import save


class Readers:
    def __init__(self, settings: Settings, *, offers_tool: bool) -> None:
        self.settings, self.offers_tool = settings, offers_tool
        self._readers: dict[tuple[str, str], ThreadReader] = {}

    def of(self, client: Any, team: str) -> ThreadReader:
        """Without a `team`, any reader of the client's token will do."""
        team = team or next((known for token, known in list(self._readers) if token == client.token), "")
        if (client.token, team) not in self._readers:
            self._readers[client.token, team] = ThreadReader(
                client,
                settings=self.settings,
                save=save,
                escape=escape_references,
                offers_tool=self.offers_tool,
                team_id=team,
                converter=hermes_converter(),
            )
        return self._readers[client.token, team]

    async def close(self) -> None:
        while self._readers:
            await self._readers.popitem()[1].close()
