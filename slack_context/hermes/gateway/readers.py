"""One reader for each workspace."""

import shutil
from typing import Any

from ... import ThreadReader
from ...payload import Node
from .config import HermesSettings
from .documents import hermes_converter
from .host import active_home
from .references import escape_references
from .saving import save
from .storage import index_folder


class Readers:
    def __init__(self, settings: HermesSettings, *, offers_tool: bool) -> None:
        self.settings, self.offers_tool = settings, offers_tool
        self._readers: dict[tuple[str, str], ThreadReader] = {}
        self._index_folder = index_folder(active_home())
        if not settings.index_on_disk:
            shutil.rmtree(self._index_folder, ignore_errors=True)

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
                index_folder=self._index_folder if self.settings.index_on_disk else None,
            )
        return self._readers[client.token, team]

    def note_event(self, event: Node) -> None:
        for reader in list(self._readers.values()):
            reader.note_event(event)

    async def close(self) -> None:
        while self._readers:
            await self._readers.popitem()[1].close()
