"""Lets a scheduled job read Slack. Nobody asks in a job, so its audience is every place that its answer goes.

Its recorded creator proves nothing, as anyone may rewrite a job's prompt and add a target.
"""

import os
import uuid
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from slack_sdk.web.async_client import AsyncWebClient

from ... import Audience, ThreadReader
from ...payload import Node, string
from ...slack import background
from . import askers, origins, seams, session_search, tool
from .config import read_settings
from .host import StoredSessions, accepted, active_home
from .origins import SessionView
from .readers import Readers
from .wrapping import wrap_function

T = TypeVar("T")


@dataclass(frozen=True)
class Connection:
    """How jobs reach Slack."""

    readers: Readers
    client_of: Callable[[str], Any]
    """Given a conversation's id, its workspace's client."""
    wait_for: Callable[[Coroutine[Any, Any, Any]], Any]


connections: dict[Path, Connection] = {}
"""By profile. A gateway lends its own, so that jobs and turns share one rate limit and one index."""


@dataclass(eq=False)
class Job:
    record: Node
    connection: Connection
    run_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    view: SessionView = field(default_factory=SessionView)

    @property
    def audience(self) -> Audience:
        """The targets of the job as it began and as it is stored now, for success and for failure."""
        resolve = seams.JOB_TARGETS.find()
        targets = [
            target
            for record in filter(None, [self.record, seams.STORED_JOB.call(self.record["id"])])
            for options in ({}, accepted(resolve, for_failure=True))
            for target in resolve(record, **options) or []
        ]
        ids = [
            string(t.get("chat_id")) if string(t.get("platform")).lower() == "slack" else "" for t in targets
        ]
        return Audience.of_job(ids, self.run_id)

    @property
    def reader(self) -> ThreadReader:
        first = next(filter(None, self.audience.targets or ()), "")
        return self.connection.readers.of(self.connection.client_of(first), "")

    def is_trusted(self, user: str) -> bool:
        """Goes by the allow-list in the environment, since a job's process may have no gateway to ask."""
        names = ("SLACK_ALLOWED_USERS", "GATEWAY_ALLOWED_USERS")
        listed = {entry.strip() for name in names for entry in os.environ.get(name, "").split(",")}
        switches = (os.environ.get(name, "") for name in ("SLACK_ALLOW_ALL_USERS", "GATEWAY_ALLOW_ALL_USERS"))
        return not listed.isdisjoint([user, "*"]) or any(
            on.lower() in ("true", "1", "yes") for on in switches
        )

    def wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        result: T = self.connection.wait_for(work)
        return result

    def note_read(self, channels: set[str], session_id: str | None) -> None:
        self.view.session_id = session_id or ""
        self.view.add(channels)
        SessionView(_record_of(self.record["id"])).add(channels)


def begin(record: Node) -> bool:
    """Record the job that this thread runs. Returns False if it is not to have the tool."""
    askers.begin_job(None)
    connection = connections.get(active_home()) or _connect()
    if not (connection and connection.readers.offers_tool and seams.JOB_TARGETS.find()):
        return False
    askers.begin_job(Job(record, connection))
    return True


def guard_output() -> None:
    """From 0.20, a turn that runs a job by hand is shown the start of its answer."""
    wrap_function(seams.JOB_OUTPUT, _output_for_starter)


def _output_for_starter(original: Callable[..., Any], job_id: str, *args: Any, **kwargs: Any) -> Any:
    known, turn = origins.recorded(_record_of(job_id), StoredSessions(None)), askers.starting_turn()
    if known and known.channels:
        if not turn or turn.wait_for(origins.refused(known.channels, turn.reader, turn.audience)):
            return "[Withheld: this job has read Slack conversations that may not be read from here.]"
        turn.view.add(known.channels)
    return original(job_id, *args, **kwargs)


def _record_of(job_id: str) -> str:
    """Where all that a job's runs have read is recorded, as if they were one session."""
    return f"job-{job_id}"


def _connect() -> Connection | None:
    """A connection for a process that has no gateway. None if the profile does not use Slack."""
    platforms = getattr(seams.GATEWAY_CONFIG.call(), "platforms", {})
    slack = next((config for platform, config in platforms.items() if platform.value == "slack"), None)
    if not (slack and slack.enabled and slack.token):
        return None
    settings, _ = read_settings(slack.extra)
    session_search.guard(settings)
    readers = Readers(settings, offers_tool=settings.max_tool_calls > 0 and tool.offer())
    # Hermes takes the first of several workspaces for a conversation that it has not yet heard from.
    client = AsyncWebClient(slack.token.split(",")[0].strip())
    # As in Hermes's adapter, whose SDK can use no other kind of proxy.
    proxy = string(seams.PROXY.call(target_hosts=["slack.com"]))
    client.proxy = proxy if proxy.lower().startswith("http") else None
    return connections.setdefault(active_home(), Connection(readers, lambda _: client, background.wait_for))
