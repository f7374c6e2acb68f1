"""The commands for Hermes Agent. Each imports what it needs, so that the other commands start quickly."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .. import __version__
from ..cli.console import Failure, json_option, say

if TYPE_CHECKING:
    from .setup.locate import Installation

RESTART = "Restart the gateway for this to take effect: hermes gateway restart"

_profile_option = click.option(
    "-p", "--profile", metavar="NAME", help="A Hermes profile. Default: the active one."
)


class _HermesCommand(click.Command):
    """A command that may need libraries which a plain install of this package leaves out."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ModuleNotFoundError as error:
            raise Failure(
                f"This command needs {error.name}. Install slack-context with its hermes extra: "
                "in a clone, pip install '.[hermes]'"
            ) from error


def _hermes_options(command: Callable[..., None]) -> Callable[..., None]:
    return click.option(
        "--hermes",
        "folder",
        metavar="DIR",
        # Set by the skill and by `hermes slack-context`.
        envvar="SLACK_CONTEXT_HERMES_ROOT",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="Hermes's checkout, or the site-packages folder that holds it. Default: the usual places.",
    )(_profile_option(command))


@click.command(cls=_HermesCommand)
@_hermes_options
def install(folder: Path | None, profile: str | None) -> None:
    """Add slack-context to Hermes Agent as a plugin, or upgrade it.

    A plugin outlasts `hermes update`. It needs Hermes 0.18 or later; before that, use `patch apply`.
    """
    from .setup import locate, plugin

    hermes, home = locate.find_installation(folder), locate.find_home(profile)
    installed = plugin.install(hermes, home)
    if plugin.is_clone(home):
        say(f"Enabled the clone in {installed}\nIts code is unchanged. To upgrade it: {plugin.UPDATE_CLONE}")
    else:
        say(f"Installed slack-context {__version__} in {installed}")
    if hermes is None:
        say("Hermes itself was not found here, so its version is unchecked. Run `doctor` where it runs.")
    say(RESTART)


@click.command(cls=_HermesCommand)
@_hermes_options
def uninstall(folder: Path | None, profile: str | None) -> None:
    """Remove the slack-context plugin from Hermes Agent.

    Its search index goes too. So do its records and its skill, unless the patch is still applied.
    """
    from .setup import locate, plugin

    home = locate.find_home(profile)
    removed = plugin.uninstall(home)
    say(f"Removed the plugin from {home}\n{RESTART}" if removed else f"The plugin is not installed in {home}")


@click.group()
def patch() -> None:
    """Add slack-context to Hermes Agent by patching its source.

    Use this where a plugin cannot load. `hermes update` may undo it; `patch apply` then restores it.
    """


def _installation(folder: Path | None) -> "Installation":
    from .setup.locate import NOT_FOUND, find_installation

    if hermes := find_installation(folder):
        return hermes
    raise Failure(NOT_FOUND)


@patch.command(cls=_HermesCommand)
@_hermes_options
def apply(folder: Path | None, profile: str | None) -> None:
    """Patch Hermes, upgrade the patch, or repair it after `hermes update`."""
    from .setup import locate, patching

    hermes = _installation(folder)
    changed = patching.apply(hermes, locate.find_home(profile))
    say(
        f"Patched {hermes}\n{RESTART}"
        if changed
        else f"Already applied to {hermes}\nIf you have not yet: {RESTART}"
    )


@patch.command(cls=_HermesCommand)
@_hermes_options
def revert(folder: Path | None, profile: str | None) -> None:
    """Remove the patch, and leave Hermes's source as it was."""
    from .setup import locate, patching

    hermes = _installation(folder)
    changed = patching.revert(hermes, locate.find_home(profile))
    say(f"Reverted {hermes}\n{RESTART}" if changed else f"Not applied to {hermes}")


@patch.command(cls=_HermesCommand)
@_hermes_options
def status(folder: Path | None, profile: str | None) -> None:
    """Say whether the patch is applied. Exits with 1 if it is not, or needs repair."""
    from .setup import COMMAND, patching

    hermes = _installation(folder)
    state = patching.state(hermes)
    say(f"{hermes}: {state}" + ("" if state == patching.APPLIED else f"\nRun: {COMMAND} patch apply"))
    sys.exit(0 if state == patching.APPLIED else 1)


@click.command(cls=_HermesCommand)
@_hermes_options
@click.option("--scopes", is_flag=True, help="Also ask Slack which scopes the bot has, needed and optional.")
@json_option
def doctor(folder: Path | None, profile: str | None, scopes: bool, as_json: bool) -> None:
    """Check that slack-context works in your Hermes Agent.

    It starts a second gateway from your Hermes, offline and in a scratch folder, and checks what a fake model
    is told about a sample thread. It changes nothing else, and exits with 1 on a failure.
    """
    from .doctor.checks import examine
    from .setup import locate

    checks = []
    for result in examine(locate.find_installation(folder), locate.find_home(profile), scopes=scopes):
        checks.append(result)
        if not as_json:
            result.show()
    healthy = all(result.status != "fail" for result in checks)
    if as_json:
        click.echo(json.dumps({"ok": healthy, "checks": [vars(result) for result in checks]}, indent=2))
    sys.exit(0 if healthy else 1)


@click.command(cls=_HermesCommand)
@click.argument("thread")
@_hermes_options
@json_option
def trace(thread: str, folder: Path | None, profile: str | None, as_json: bool) -> None:
    """Show what Hermes Agent was told in a Slack thread, turn by turn.

    THREAD is a permalink, or the ts of the thread's first message. It changes nothing, and prints no
    message text.
    """
    from .doctor.trace import describe, trace_thread
    from .setup.locate import find_home

    found = trace_thread(find_home(profile), thread, None if profile else folder)
    if as_json:
        click.echo(json.dumps(found, indent=2))
    else:
        say(describe(found))


COMMANDS = [install, uninstall, patch, doctor, trace]
