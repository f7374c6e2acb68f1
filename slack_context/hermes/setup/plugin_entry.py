"""What Hermes runs when it loads the plugin: the graft, the `hermes slack-context` command and the skill."""

import argparse
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from ... import hermes
from ..gateway.beacon import LIBRARY
from . import NAME, plugin_home, skill


def register(context: Any) -> None:
    hermes.register(context)
    # Hermes drops the whole plugin if this function raises, and the graft matters more than what follows.
    try:
        context.register_cli_command(
            NAME,
            help="Check, trace or remove slack-context",
            setup_fn=_accept_any_arguments,
            handler_fn=_run_command,
        )
        _add_skill()
    except Exception:
        hermes.log.exception("slack-context could not add its command or its skill")


def _add_skill() -> None:
    """`hermes plugins install` and `update` run none of our code, so the skill is written at load."""
    home = plugin_home()
    if home and not skill.is_current(home, LIBRARY):
        from .locate import Installation

        skill.install(home, LIBRARY, Installation(_hermes_root()))


def _hermes_root() -> Path:
    return Path(import_module("hermes_cli").__path__[0]).resolve().parent


def _accept_any_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "arguments", nargs=argparse.REMAINDER, help="doctor, trace, uninstall, or any other of its commands"
    )


def _run_command(options: argparse.Namespace) -> None:
    """Runs the command in a new process, because Hermes has altered `ssl` and `socket` in this one."""
    environment = {
        **os.environ,
        # From 0.22 Hermes's libraries are not its interpreter's own, but are added to `sys.path`.
        "PYTHONPATH": os.pathsep.join([str(LIBRARY.parent), *filter(None, sys.path)]),
        "SLACK_CONTEXT_HERMES_HOME": str(import_module("hermes_constants").get_hermes_home()),
        "SLACK_CONTEXT_HERMES_ROOT": str(_hermes_root()),
    }
    command = [sys.executable, "-B", "-P", "-m", "slack_context", *(options.arguments or ["--help"])]
    sys.exit(subprocess.call(command, env=environment))
