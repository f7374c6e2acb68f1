"""Every name of Hermes that the graft depends on, and what is lost without each."""

import functools
from dataclasses import dataclass
from importlib import import_module
from typing import Any

OBJECTS = ("adapter", "runner", "store", "database")


@dataclass(frozen=True)
class Seam:
    """A method, function or attribute of Hermes, and what the user loses without it."""

    owner: str
    """One of OBJECTS, or the name of a module."""
    name: str
    without_it: str
    only_with: str | None = None
    """For a seam of later versions: a name on the same owner that came with it."""
    is_optional: bool = False
    """True if some releases lack it at no cost, so that its absence is not reported."""

    def find(self) -> Any:
        """What a module's seam names, or None. `Hermes.find` also finds those of objects."""
        return getattr(module(self.owner), self.name, None)

    def call(self, *args: Any, **kwargs: Any) -> Any:
        """The result of a module's function, or None if it is gone."""
        function = self.find()
        return function(*args, **kwargs) if function else None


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
CONNECT = Seam("adapter", "connect", "a message replayed after a restart may get no context")
APP = Seam("adapter", "_app", "what the asker has open may be missed, and a search learns of changes later")
DISCONNECT = Seam("adapter", "disconnect", "our connections stay open until the gateway stops")
SEND = Seam("adapter", "send", "the answer of a job that a turn runs is taken for that turn's own")
RUNNER = Seam("adapter", "gateway_runner", "the runner is found another way", is_optional=True)
BUSY_HANDLER = Seam("adapter", "_busy_session_handler", "before 0.19, the runner cannot be found")
STORE = Seam("adapter", "_session_store", "a compressed session is sent the thread again")
TURN = Seam("runner", "_handle_message_with_agent", "the agent may be shown Hermes's notice of a reset")
PREPARE = Seam(
    "runner",
    "_prepare_inbound_message_text",
    "context can come a turn late, and a guest who joins a thread may get what it read elsewhere",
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
ADAPTERS = Seam("runner", "adapters", "before 0.22, a turn that waits behind another may get no context")
USER_CHECK = Seam("runner", "_is_user_authorized", "before 0.18, everyone is marked unverified")
SESSION_KEY = Seam("store", "_generate_session_key", STORE.without_it)
SESSIONS = Seam("store", "_entries", STORE.without_it)
DATABASE = Seam("store", "_db", STORE.without_it)
TRANSCRIPT = Seam("store", "load_transcript", "a message that joins a running turn may get the thread again")
SESSION_ROW = Seam("database", "get_session", STORE.without_it)
MESSAGE_ROWS = Seam("database", "get_messages", STORE.without_it)
PLATFORMS = Seam("gateway.platform_registry", "platform_registry", "before 0.21, the plugin cannot load")
HOME = Seam("hermes_constants", "get_hermes_home", "every profile's records are kept in HERMES_HOME")
IMAGE_CACHE = Seam("gateway.platforms.base", "cache_image_from_bytes", "a sandbox may not see saved files")
DOCUMENT_CACHE = Seam("gateway.platforms.base", "cache_document_from_bytes", IMAGE_CACHE.without_it)
SANDBOX_PATH = Seam("tools.credential_files", "to_agent_visible_cache_path", IMAGE_CACHE.without_it)
HOST_PATH = Seam(
    "tools.credential_files", "from_agent_visible_cache_path", IMAGE_CACHE.without_it, is_optional=True
)
REFERENCES = Seam(
    "agent.context_references", "parse_context_references", "every `@word:` in others' text is made inert"
)
IMAGE_MODE = Seam("runner", "_decide_image_input_mode", "a model without vision has every image described")
TOOLSETS = Seam("toolsets", "TOOLSETS", "the agent is not offered slack_read")
REGISTRY = Seam("tools.registry", "registry", TOOLSETS.without_it)
CONFIG = Seam("hermes_cli.config", "load_config", TOOLSETS.without_it)
TOOLSET_PLATFORMS = Seam(
    "toolsets",
    "TOOLSET_SESSION_PLATFORMS",
    "other platforms may see the name slack_read",
    "session_platform_tool_drops",
)
SESSION_VARIABLE = Seam("gateway.session_context", "get_session_env", TOOLSETS.without_it)
SESSION_SEARCH = Seam(
    "tools.session_search_tool", "session_search", "anyone may find what a session read in other channels"
)
EVICT = Seam("runner", "_evict_cached_agent", "a guest who joins a thread may get what it read elsewhere")
RUN_JOB = Seam("cron.scheduler", "run_job", "scheduled jobs cannot read Slack")
JOB_TOOLSETS = Seam("cron.scheduler", "_resolve_cron_enabled_toolsets", RUN_JOB.without_it)
JOB_TARGETS = Seam("cron.scheduler", "_resolve_delivery_targets", RUN_JOB.without_it)
JOB_OUTPUT = Seam(
    "tools.cronjob_tools",
    "_latest_job_output_excerpt",
    "whoever runs a job by hand may be shown what it read",
    "_try_dispatch_background_run",
)
STORED_JOB = Seam("cron.jobs", "get_job", "a target that is added while a job runs is not checked")
PROXY = Seam("gateway.platforms.base", "resolve_proxy_url", "a job in another process ignores a proxy")
GATEWAY_CONFIG = Seam("gateway.config", "load_gateway_config", "a job in another process cannot read Slack")
DEFERRAL = Seam("tools.tool_search", "is_deferrable_tool_name", "the agent may have to search for slack_read")
SYSTEM_PROMPT = Seam(
    "gateway.session", "build_session_context_prompt", "the agent may be told that it cannot read Slack"
)

SEAMS = [value for value in list(globals().values()) if isinstance(value, Seam)]


@functools.cache
def module(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        return None
