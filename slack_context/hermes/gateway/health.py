"""Reports what is wrong with the graft: once in the log, and in the file that `doctor` reads."""

import logging
import threading
from pathlib import Path

from . import beacon
from .seams import Seam
from .wrapping import log_errors

log = logging.getLogger("slack_context")

UPGRADE = "upgrade slack-context; if this stays, report it with the gateway's log"


class Health:
    def __init__(self, home: Path, route: str) -> None:
        self._home, self._route = home, route
        self._lost: dict[str, str] = {}
        self._warnings: dict[str, str] = {}
        self._lock = threading.Lock()
        self._announce()

    def note_lost(self, seams: list[Seam]) -> None:
        for seam in seams:
            if seam.name not in self._lost:
                log.warning(
                    "This Hermes has no %s, so %s. Run: slack-context doctor", seam.name, seam.without_it
                )
                self._lost[seam.name] = seam.without_it
                self._announce()

    def warn(self, detail: str, remedy: str = UPGRADE) -> None:
        if detail not in self._warnings:
            log.warning("slack-context: %s. Remedy: %s", detail, remedy)
            self._warnings[detail] = remedy
            self._announce()

    def withdraw(self, detail: str) -> None:
        if self._warnings.pop(detail, None):
            self._announce()

    def _announce(self) -> None:
        with self._lock, log_errors("say that it is loaded"):
            beacon.announce(self._home, self._route, dict(self._lost), dict(self._warnings))
