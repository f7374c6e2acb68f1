"""Checks that slack-context is in effect, by running the user's own Hermes and watching what it does."""

import contextlib
import shutil
import subprocess
import tempfile
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import click
import psutil
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError

from ...cli.console import Failure
from ...formats.quoting import visible
from ...payload import mapping, string
from ...slack.api import SlackError
from ..gateway import beacon
from ..gateway.config import FIELD_OF_KEY, HermesSettings, read_settings
from ..gateway.storage import read_json
from ..rehearsal.gateway import Gateway
from ..rehearsal.model import FakeModel
from ..rehearsal.script import FIXES, TOOL_PROMISES, play, play_tool
from ..rehearsal.slack import FakeSlack
from ..setup import COMMAND, NAME, library, patching, plugin
from ..setup.config_file import ConfigFile
from ..setup.locate import NOT_FOUND, Installation

Beacon = dict[str, Any]

INSTALL, PATCH = f"{COMMAND} install", f"{COMMAND} patch apply"
RESTART = "hermes gateway restart"
UPGRADE = "upgrade slack-context; if this stays, report it with this output"
NO_PILLOW = (
    "Hermes's Python lacks Pillow, so images are checked only by their first and last bytes, "
    "and an oversize one comes as Slack's thumbnail or is only noted"
)
SCOPES = {
    "channels:history": "threads in public channels",
    "groups:history": "threads in private channels",
    "im:history": "threads in direct messages",
    "mpim:history": "threads in group messages",
    "users:read": "names, and the access check",
    "files:read": "files",
    "channels:read": "the access check in public channels",
    "groups:read": "the access check in private channels",
    "im:read": "the access check in direct messages",
    "mpim:read": "the access check in group messages",
}
OPTIONAL_SCOPES = {
    "pins:read": "a channel's pinned messages",
    "bookmarks:read": "a channel's bookmarks",
    "usergroups:read": "the names and members of groups, such as @sre",
}
# While one of these files exists, merely importing Hermes repairs its installation.
_UNFINISHED_UPDATE = (
    ".update-incomplete",
    ".lazy-refresh-incomplete",
    ".hermes-update-zip-swap",
    ".git/hermes-update-pull",
)
_STYLES = {"ok": ("ok  ", "green"), "warn": ("warn", "yellow"), "fail": ("FAIL", "red")}


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warn", "fail"]
    detail: str
    remedy: str | None = None

    def show(self) -> None:
        word, colour = _STYLES[self.status]
        click.echo(f"{click.style(word, fg=colour)}  {self.name:<10}  {visible(self.detail)}")
        if self.remedy:
            click.echo(f"{'':18}Remedy: {visible(self.remedy)}")


def examine(hermes: Installation | None, home: Path, *, scopes: bool) -> Iterator[Check]:
    if hermes is None:
        yield Check("hermes", "fail", "not found", NOT_FOUND)
        return
    yield Check("hermes", "ok", f"{hermes}, with its home in {home}")
    try:
        config = ConfigFile(home).data
    except Failure as error:
        yield Check("settings", "fail", error.message, "repair config.yaml")
        return
    obstacle = plugin.obstacle(hermes, home, config)
    libraries = {
        "patch": patching.library_folder(hermes) if patching.has_hunk(hermes) else None,
        "plugin": plugin.library_folder(home) if plugin.is_enabled(config) and not obstacle else None,
    }
    routes = {route: folder for route, folder in libraries.items() if folder}
    if routes:
        yield from (_route(home, route, folder) for route, folder in routes.items())
        yield from _graft(hermes, home, with_plugin="plugin" in routes)
        yield from _pillow(hermes)
    else:
        yield _no_route(hermes, home, obstacle)
    yield from _settings(config)
    if scopes:
        yield from _scopes(home)


def _route(home: Path, route: str, folder: Path) -> Check:
    reinstall = PATCH if route == "patch" else plugin.UPDATE_CLONE if plugin.is_clone(home) else INSTALL
    detail = f"{route}, slack-context {library.version_of(folder)}"
    if not (folder / "__init__.py").is_file():
        return Check("route", "warn", f"{route}, without its copy of the library", reinstall)
    if not library.is_current(folder):
        return Check("route", "warn", f"{detail}, another build than this command's", reinstall)
    return Check("route", "ok", detail)


def _no_route(hermes: Installation, home: Path, obstacle: str | None) -> Check:
    """The one failure for a Hermes that will load slack-context by neither route."""
    patch_state = patching.state(hermes)
    if patch_state != patching.NOT_APPLIED:
        return Check("route", "fail", f"patch {patch_state}", PATCH)
    if not plugin.library_folder(home):
        return Check("route", "fail", "slack-context is not installed", PATCH if obstacle else INSTALL)
    if obstacle:
        return Check("route", "fail", f"the plugin cannot load: {obstacle}", PATCH)
    return Check("route", "fail", "the plugin is not enabled", f"hermes plugins enable {NAME}")


def _graft(hermes: Installation, home: Path, *, with_plugin: bool) -> Iterator[Check]:
    """Checks a rehearsed gateway and the user's running one, and repeats what the graft reports in each."""
    rehearsed = yield from _rehearse(hermes, plugin.folder(home) if with_plugin else None)
    pid, running = _running_gateway(home)
    yield _compare_gateways(pid, running, rehearsed)
    yield from dict.fromkeys([*_reported_problems(rehearsed), *_reported_problems(running)])


def _rehearse(hermes: Installation, plugin_folder: Path | None) -> Generator[Check, None, Beacon | None]:
    """Returns the rehearsed gateway's beacon: empty if the graft did not load, None if Hermes did not run."""
    if hermes.python is None:
        yield Check("rehearsal", "fail", "Hermes's Python was not found", "put the hermes command on PATH")
        return None
    if any((hermes.root / marker).exists() for marker in _UNFINISHED_UPDATE):
        yield Check("rehearsal", "fail", "an update of Hermes is unfinished", "hermes update")
        return None
    scratch = tempfile.TemporaryDirectory(prefix="slack-context-", ignore_cleanup_errors=True)
    with scratch, FakeSlack() as slack, FakeModel() as model:
        gateway = Gateway(hermes.python, hermes.root, Path(scratch.name), slack, model)
        gateway.configure(plugins={"enabled": [NAME]})
        if plugin_folder:
            hidden = shutil.ignore_patterns(".*")  # such as a clone's .git and .venv
            shutil.copytree(plugin_folder, plugin.folder(gateway.home), ignore=hidden)
        try:
            with gateway:
                prompts = play(gateway)
                after_tool = play_tool(gateway)
        except (ChildProcessError, TimeoutError) as error:
            yield Check("rehearsal", "fail", f"Hermes did not answer: {error}", "hermes doctor")
            return None
        loaded = beacon.announcement(gateway.home, _gateway_pid(gateway.home))
    verdicts = [(name, promise, test(*prompts)) for name, (promise, test) in FIXES.items()]
    verdicts += [(name, promise, test(after_tool)) for name, (promise, test) in TOOL_PROMISES.items()]
    for name, promise, is_kept in verdicts:
        yield Check(name, "ok", promise) if is_kept else Check(name, "fail", f"not so: {promise}", UPGRADE)
    return loaded


def _reported_problems(loaded: Beacon | None) -> Iterator[Check]:
    for name, consequence in mapping(mapping(loaded).get("lost")).items():
        yield Check("seam", "warn", f"this Hermes has no {name}, so {consequence}", UPGRADE)
    for detail, remedy in mapping(mapping(loaded).get("warnings")).items():
        yield Check("graft", "warn", detail, string(remedy) or None)


def _pillow(hermes: Installation) -> Iterator[Check]:
    if python := hermes.python:
        probe = subprocess.run([python, "-I", "-B", "-c", "import PIL.Image"], capture_output=True)
        if probe.returncode != 0:
            yield Check("images", "warn", NO_PILLOW, f"install Pillow for {python}")


def _gateway_pid(home: Path) -> int:
    pid = read_json(home / "gateway_state.json").get("pid")
    return pid if isinstance(pid, int) else 0


def _running_gateway(home: Path) -> tuple[int | None, Beacon]:
    """The pid of the user's gateway, if one runs, and its beacon, which is empty if it wrote none."""
    # One gateway can serve several profiles from the root home.
    homes = [home, home.parent.parent] if home.parent.name == "profiles" else [home]
    for pid in filter(None, map(_gateway_pid, homes)):
        try:
            process = psutil.Process(pid)
            started, title = process.create_time(), process.name()
            with contextlib.suppress(psutil.AccessDenied):
                title = " ".join(process.cmdline())
        except psutil.Error:
            continue
        if any(word in title.lower() for word in ("hermes", "gateway", "python")):
            loaded = beacon.announcement(home, pid)
            # In a container every gateway has the same pid, so the file may be an earlier gateway's.
            return pid, loaded if loaded.get("at", 0) >= started - 2 else {}
    return None, {}


def _compare_gateways(pid: int | None, running: Beacon, rehearsed: Beacon | None) -> Check:
    """Does the running gateway have the build that the rehearsal, like any new gateway, loaded?"""
    if pid is None:
        return Check("gateway", "warn", "none is running", "hermes gateway start")
    if not running:
        detail = f"process {pid} has not loaded slack-context, and needs a restart"
        return Check("gateway", "fail", detail, UPGRADE if rehearsed == {} else RESTART)
    detail = f"process {pid} runs slack-context {running.get('version')} by the {running.get('route')} route"
    if rehearsed == {}:
        return Check("gateway", "fail", f"{detail}, but will lose it at its next restart", UPGRADE)
    if rehearsed and running.get("build") != rehearsed.get("build"):
        return Check("gateway", "fail", f"{detail}, not the installed build, and needs a restart", RESTART)
    return Check("gateway", "ok", detail)


def _settings(config: dict[str, Any]) -> Iterator[Check]:
    extra = mapping(mapping(mapping(config.get("platforms")).get("slack")).get("extra"))
    settings, problems = read_settings(extra)
    for problem in problems:
        yield Check("settings", "warn", problem, "correct it under platforms.slack.extra in config.yaml")
    for key in FIELD_OF_KEY.keys() & mapping(config.get("slack")):
        yield Check(
            "settings",
            "warn",
            f"{key} is under slack, where it is ignored",
            "move it to platforms.slack.extra",
        )
    changed = {key: getattr(settings, field) for key, field in FIELD_OF_KEY.items()}
    listed = [
        f"{key}: {value}"
        for key, value in changed.items()
        if value != getattr(HermesSettings, FIELD_OF_KEY[key])
    ]
    if not (settings.include_apps and settings.include_attachments):
        yield Check(
            "settings", "warn", f"alarms are switched off: {', '.join(listed)}", "remove that, if unintended"
        )
    elif listed or not problems:
        yield Check("settings", "ok", ", ".join(listed) or "defaults")


def _scopes(home: Path) -> Iterator[Check]:
    tokens = (plugin.hermes_variable(home, "SLACK_BOT_TOKEN") or "").replace(",", " ").split()
    if not tokens:
        yield Check("scopes", "fail", "SLACK_BOT_TOKEN is not set", f"set it in {home / '.env'}")
    for token in tokens:
        try:
            answer = WebClient(token, timeout=15).auth_test()
        except (SlackApiError, OSError) as error:
            code = error.response.get("error") if isinstance(error, SlackApiError) else "connection_failed"
            detail, _, remedy = str(SlackError("auth.test", str(code))).partition(": ")
            yield Check("scopes", "fail", detail, remedy)
            continue
        headers = {name.lower(): value for name, value in answer.headers.items()}
        if "x-oauth-scopes" not in headers:
            detail = f"unknown: Slack did not list the token's scopes for {answer.get('team')}"
            optional = ", ".join(f"{scope} ({use})" for scope, use in OPTIONAL_SCOPES.items())
            remedy = f"check in the app's settings for {', '.join(SCOPES)}. Optional: {optional}"
            yield Check("scopes", "warn", detail, remedy)
            continue
        granted = str(headers["x-oauth-scopes"]).replace(",", " ").split()
        missing = [f"{scope} ({use})" for scope, use in SCOPES.items() if scope not in granted]
        if missing:
            detail = f"{answer.get('team')} lacks {', '.join(missing)}"
            yield Check("scopes", "fail", detail, "add them to the bot's scopes, then reinstall the app")
        else:
            yield Check("scopes", "ok", f"{answer.get('team')} has all that are needed: {', '.join(SCOPES)}")
        for scope, use in OPTIONAL_SCOPES.items():
            state = "is granted, and adds" if scope in granted else "is not granted. It would add"
            yield Check("optional", "ok", f"{scope} {state} {use}")
