"""The graft onto Hermes Agent, and the only package that knows Hermes.

The patch calls `graft`, and the plugin calls `register`. Both end in `attach`.
"""

import dataclasses
import functools
import logging
import sys
from typing import Any

from .gateway import job_hooks, seams

log = logging.getLogger("slack_context")


def graft(module_name: str) -> None:
    """Attach to every `SlackAdapter` of that module."""
    adapter_class = sys.modules[module_name].SlackAdapter
    construct = adapter_class.__init__

    @functools.wraps(construct)
    def construct_and_attach(adapter: Any, *args: Any, **kwargs: Any) -> None:
        construct(adapter, *args, **kwargs)
        attach(adapter, "patch")

    adapter_class.__init__ = construct_and_attach
    job_hooks.watch(takes_over=False)


def register(context: Any) -> None:
    """Hermes's plugin entry point."""
    job_hooks.watch(takes_over=False)
    # Tested first: where this exists, reading the registry from here deadlocks.
    if hasattr(context, "register_platform_handler"):
        context.register_platform_handler("slack", lambda app, adapter: attach(adapter, "plugin"))
        return
    registry = seams.PLATFORMS.find()
    entry = registry.get("slack") if registry else None
    if entry is None:
        log.error("slack-context cannot load as a plugin in this Hermes. Run: slack-context patch apply")
        return

    def create_and_attach(config: Any) -> Any:
        adapter = entry.adapter_factory(config)
        attach(adapter, "plugin")
        return adapter

    registry.register(dataclasses.replace(entry, adapter_factory=create_and_attach))


def attach(adapter: Any, route: str) -> None:
    """Graft onto an adapter, unless another route or another copy of this library already has."""
    if "slack_context" in vars(adapter):
        return
    try:
        # Imported this late because Hermes may install the Slack libraries just before it needs them.
        from .gateway.adapter_graft import Graft

        adapter.slack_context = Graft(adapter, route)
    except Exception:
        log.exception("slack-context could not attach, so Hermes reads threads by itself")
