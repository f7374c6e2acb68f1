"""Every name of Hermes that the graft depends on, and the one place that looks them up."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from ... import Media

_MAX_LINEAGE = 100


@dataclass(frozen=True)
class Seam:
    """A method, function or attribute of Hermes, and what the user loses without it."""

    owner: str
    """One of "adapter", "runner" and "store", or the name of a module."""
    name: str
    without_it: str
    only_with: str | None = None
    """For a seam of later versions: a name on the same owner that came with it."""


CLIENT = Seam("adapter", "_get_client", "threads cannot be read, and Hermes's own history is used")
RECEIVE = Seam("adapter", "handle_message", "the new message is not rewritten, and turns start later")
TURN_START = Seam("adapter", "on_processing_start", "threads are fetched later")
TURN_END = Seam("adapter", "on_processing_complete", "a turn that misses its context goes unnoticed")
STOCK_HISTORY = Seam("adapter", "_fetch_thread_context", "Hermes also fetches history, which is dropped")
STOCK_PARENT = Seam(
    "adapter", "_fetch_thread_parent_text", "Hermes may also fetch the root, which is dropped"
)
STOCK_IMAGES = Seam(
    "adapter",
    "_collect_thread_root_images",
    "a turn that falls back to Hermes's own history has no images",
    "_get_thread_watermark",
)
SENDER_CHECK = Seam(
    "adapter", "_is_sender_authorized", "the runner is asked instead", "set_authorization_check"
)
RUNNER = Seam("adapter", "_busy_session_handler", "before 0.19, the runner cannot be found")
STORE = Seam("adapter", "_session_store", "a compressed session is sent the thread again")
TURN = Seam("runner", "_handle_message_with_agent", "the agent may be shown Hermes's notice of a reset")
PREPARE = Seam(
    "runner", "_prepare_inbound_message_text", "a reset or a busy turn can delay context by a turn"
)
STEER = Seam(
    "runner",
    "_resolve_busy_steer_or_redirect",
    "a message that joins a running turn gets its context a turn later",
    "_redirect_active_turn",
)
ADAPTER_OF = Seam(
    "runner",
    "_delivery_adapter_for",
    "with several profiles, a message replayed after a restart may get no context",
    "_intake_adapter_for",
)
USER_CHECK = Seam("runner", "_is_user_authorized", "before 0.18, everyone is marked unverified")
SESSION_KEY = Seam("store", "_generate_session_key", STORE.without_it)
SESSIONS = Seam("store", "_entries", STORE.without_it)
DATABASE = Seam("store", "_db", STORE.without_it)
IMAGE_MODE = Seam("runner", "_decide_image_input_mode", "a model without vision has every image described")
TOOLSETS = Seam("toolsets", "TOOLSETS", "the agent is not offered slack_read")
SESSION_VARIABLE = Seam("gateway.session_context", "get_session_env", TOOLSETS.without_it)
DEFERRAL = Seam("tools.tool_search", "is_deferrable_tool_name", "the agent may have to search for slack_read")
SYSTEM_PROMPT = Seam(
    "gateway.session", "build_session_context_prompt", "the agent may be told that it cannot read Slack"
)

SEAMS = [value for value in list(globals().values()) if isinstance(value, Seam)]


class Hermes:
    """The Hermes around one adapter. Where a seam is gone, its answers are the cautious ones."""

    def __init__(self, adapter: Any) -> None:
        self.adapter = adapter
        self.home = self.active_home()

    def active_home(self) -> Path:
        """A gateway that serves several profiles changes this for each turn."""
        return Path(import_module("hermes_constants").get_hermes_home())

    @property
    def runner(self) -> Any:
        return getattr(self.adapter, "gateway_runner", None) or getattr(self.find(RUNNER), "__self__", None)

    @property
    def store(self) -> Any:
        return self.find(STORE)

    def find(self, seam: Seam) -> Any:
        return getattr(self._owner(seam), seam.name, None)

    def _owner(self, seam: Seam) -> Any:
        is_object = seam.owner in ("adapter", "runner", "store")
        return getattr(self, seam.owner) if is_object else _module(seam.owner)

    def lost(self) -> list[Seam]:
        """The seams that are gone. The list is complete only once the gateway has set the adapter up."""
        owners = [(seam, self._owner(seam)) for seam in SEAMS]
        return [
            seam
            for seam, owner in owners
            if owner is not None
            and not hasattr(owner, seam.name)
            and hasattr(owner, seam.only_with or "__class__")
        ]

    def adapter_of(self, source: Any) -> Any:
        """The adapter that answers `source`, or None if that cannot be told."""
        if look_up := self.find(ADAPTER_OF):
            return look_up(source)
        if getattr(source, "profile", None):
            return None
        return getattr(self.runner, "adapters", {}).get(source.platform)

    def client(self, source: Any) -> Any:
        """The Slack client of the workspace that `source` belongs to."""
        get_client, team = self.find(CLIENT), team_of(source)
        return get_client(source.chat_id, **_accepted(get_client, team_id=team))

    def authorises(self, source: Any, user_id: str | None = None) -> bool:
        """Whether Hermes would answer the sender of `source`, or `user_id` in their place."""
        if user_id is not None:
            source = replace(source, user_id=user_id, user_name=None, is_bot=False)
        verdict = None
        if (check := self.find(SENDER_CHECK)) and not source.is_bot:
            # A route can be bound to one thread, with an allow-list of its own.
            options = _accepted(check, thread_id=source.thread_id)
            verdict = check(source.user_id, source.chat_type, source.chat_id, **options)
        if verdict is None and (check := self.find(USER_CHECK)):
            verdict = check(source)
        return bool(verdict)

    def has_vision(self, source: Any) -> bool:
        """False if Hermes would have another model describe each image. Does blocking I/O."""
        decide = self.find(IMAGE_MODE)
        if decide is None:
            return True
        # From 0.18, a session can have a model of its own.
        return bool(decide(**_accepted(decide, source=source)) != "text")

    def session(self, source: Any) -> Any:
        """The store's entry, found without the reset that `get_or_create_session` performs."""
        key, entries = self.find(SESSION_KEY), self.find(SESSIONS)
        return entries.get(key(source)) if key and entries else None

    def transcript(self, source: Any) -> list[Any]:
        """The history that the session's next turn is expected to start with. Does blocking I/O."""
        entry, database = self.session(source), self.find(DATABASE)
        if entry is None or entry.suspended:
            return []
        row = database.get_session(entry.session_id) if database else None
        if row and row.get("end_reason") not in (None, "compression"):
            return []
        return list(self.store.load_transcript(entry.session_id))

    def lineage(self, session_id: str) -> tuple[list[str], list[Any]]:
        """The ids of a session and of those compressed into it, and their rows. Does blocking I/O.

        Rows that the user undid are left out.
        """
        database = self.find(DATABASE)
        if not (database and session_id):
            return [], []
        ids = [session_id]
        while len(ids) < _MAX_LINEAGE and (
            parent := (database.get_session(ids[-1]) or {}).get("parent_session_id")
        ):
            if (database.get_session(parent) or {}).get("end_reason") != "compression":
                break
            ids.append(parent)
        options = _accepted(database.get_messages, include_inactive=True)
        rows = [row for known in ids for row in database.get_messages(known, **options)]
        return ids, [row for row in rows if row.get("active", 1) or row.get("compacted")]


def _accepted(function: Callable[..., Any], **options: Any) -> dict[str, Any]:
    """Those of `options` that this release's `function` takes."""
    return {name: value for name, value in options.items() if name in inspect.signature(function).parameters}


@functools.cache
def _module(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        return None


def team_of(source: Any) -> str:
    """The workspace's id. Before 0.19, Hermes finds the workspace from the channel instead."""
    return getattr(source, "scope_id", None) or ""


def save(media: Media) -> str:
    """Save a file in Hermes's own caches, which it cleans and mounts in its sandboxes.

    Returns the path by which the agent's tools can open it.
    """
    platforms, mounts = import_module("gateway.platforms.base"), import_module("tools.credential_files")
    if not media.is_image:
        path = platforms.cache_document_from_bytes(media.data, media.name)
    else:
        path = platforms.cache_image_from_bytes(media.data, "." + media.mime_type.removeprefix("image/"))
        # Before 0.18, the tool that looks at images takes no path from inside a sandbox.
        if not hasattr(mounts, "from_agent_visible_cache_path"):
            return str(path)
    return str(mounts.to_agent_visible_cache_path(path))


def image_on_host(path: str) -> str:
    """Where the gateway itself finds an image that `save` returned this path for."""
    return str(import_module("gateway.platforms.base").get_image_cache_dir() / Path(path).name)
