"""Runs the command as a user does, and grafts it onto copies of Hermes."""

import json
import os
import subprocess
import sys

from slack_context.hermes.gateway import beacon
from slack_context.hermes.rehearsal.gateway import Gateway, offline_environment, typed
from slack_context.hermes.rehearsal.slack import ASKER
from slack_context.hermes.setup import patching, plugin

from .access import GUEST, STRANGER
from .messages import TOMAS
from .releases import append, checkout, minor

NEWCOMER = "U0NEWCOMER5"
"""An allowed user whose name no gateway has looked up."""


def run(*arguments, env=None, stdin=None, cwd=None, command=(sys.executable, "-m", "slack_context")):
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("SLACK_", "HERMES_"))
    }
    result = subprocess.run(
        [*map(str, command), *map(str, arguments)],
        input=stdin or b"",
        capture_output=True,
        cwd=cwd,
        env={**inherited, **{name: str(value) for name, value in (env or {}).items()}},
    )
    result.stdout, result.stderr = (
        stream.decode().replace("\r\n", "\n") for stream in (result.stdout, result.stderr)
    )
    assert "Traceback" not in result.stderr, result.stderr
    return result


def doctor(hermes, home, *arguments, **options):
    """The exit status, and the checks by name."""
    environment = {"HERMES_HOME": home, **options.pop("env", {})}
    result = run("doctor", "--json", "--hermes", hermes.root, *arguments, env=environment, **options)
    return result.returncode, {check["name"]: check for check in json.loads(result.stdout)["checks"]}


def gateway_for(stock, route, scratch, slack, model, *, extra=None, variables=None, paced=False, **config):
    """A gateway, not yet started, by the route "stock", "patch", "plugin" or "both".

    Tests make more calls in a minute than Slack allows, so unless it is `paced`, the library counts none.
    """
    hermes = checkout(stock, scratch / "hermes-agent")
    allowed = {"SLACK_ALLOWED_USERS": f"{ASKER},{TOMAS},{NEWCOMER},{GUEST},{STRANGER}", **(variables or {})}
    entry = ("-m", "hermes_cli.main", "gateway", "run")
    gateway = Gateway(hermes.python, hermes.root, scratch, slack, model, allowed, entry)
    config = {"platform_toolsets": {"slack": ["skills", "session_search"]}, **config}
    gateway.configure(platforms={"slack": {"extra": extra or {}}}, **config)
    gateway.hermes, gateway.minor = hermes, minor(stock)
    # A user's own checkout may be patched already.
    patching.revert(hermes, gateway.home)
    if route in ("patch", "both"):
        patching.apply(hermes, gateway.home)
    if route in ("plugin", "both"):
        plugin.install(hermes, gateway.home)
    copies = [patching.library_folder(hermes), plugin.library_folder(gateway.home)]
    for pacing in [] if paced else [copy / "slack" / "pacing.py" for copy in copies if copy]:
        if pacing.exists():
            append(pacing, "WINDOW_SECONDS = 0")
    return gateway


def failed_turn(gateway, thread, question):
    """Ask, and wait for a turn that gives no answer: it ends when Hermes takes its 👀 off the message."""
    sent = gateway.send(*thread, typed(ASKER, f"<@U0HERMES001> {question}"))
    gateway.wait_for(
        lambda: gateway.slack.count("reactions.remove", timestamp=sent["ts"]), "the turn to fail"
    )
    gateway.wait_for_reply(*thread, "")


def run_in_hermes(gateway, code, **variables):
    """Run Python code beside the gateway, with its Hermes and its home. Returns the last line printed."""
    environment = offline_environment(gateway.slack, gateway.scratch) | variables
    environment["PYTHONPATH"] += os.pathsep + str(gateway.root)
    environment["HERMES_HOME"] = str(gateway.home)
    result = subprocess.run(
        [gateway.python, "-c", code], env=environment, cwd=gateway.scratch, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip().rpartition("\n")[2]


def beacon_of(gateway):
    """What the running gateway tells `doctor`."""
    return beacon.announcement(gateway.home, gateway.process.pid)


def log_of(gateway):
    files = [gateway.scratch / "output.log", *(gateway.home / "logs").glob("*.log")]
    return "\n".join(path.read_text(errors="replace") for path in files)
