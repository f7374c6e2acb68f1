"""A real Hermes gateway process, in a scratch home, that can reach only the two fakes."""

import contextlib
import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, TypeVar

import psutil

from ...formats.notes import TOOL_NAME
from ...payload import Node
from . import loopback
from .model import FakeModel, Prompt
from .server import certificate, wait_for
from .slack import ASKER, HOME_TEAM, FakeSlack, Team

T = TypeVar("T")

_QUIET_SECONDS = 0.15
_INHERITED = ("PATH", "SYSTEMROOT", "COMSPEC", "PATHEXT", "LD_LIBRARY_PATH", "HERMES_BUNDLED_PLUGINS")


def offline_environment(slack: FakeSlack, scratch: Path) -> dict[str, str]:
    """For a Python process that is to take the fake for Slack, and to reach nothing else."""
    site = scratch / "site"
    site.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(loopback.__file__, site / "sitecustomize.py")
    (site / "trusted.pem").write_text(certificate()[0])
    homes = ("HOME", "USERPROFILE", "LOCALAPPDATA", "APPDATA", "TMPDIR", "TEMP", "TMP")
    return {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        **dict.fromkeys(homes, str(scratch)),
        loopback.PORT_VARIABLE: str(slack.port),
        "AWS_EC2_METADATA_DISABLED": "true",
        "HERMES_DISABLE_LAZY_INSTALLS": "1",
        "NO_PROXY": "*",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONPATH": str(site),
        "PYTHONUTF8": "1",
        "SSL_CERT_FILE": str(site / "trusted.pem"),
        "TIRITH_ENABLED": "false",
    }


def typed(user: str, text: str) -> Node:
    return {"user": user, "text": text, "client_msg_id": os.urandom(8).hex()}


@dataclass
class Gateway:
    python: Path
    root: Path
    scratch: Path
    slack: FakeSlack
    model: FakeModel
    variables: dict[str, str] = field(default_factory=dict)
    entry: tuple[str, ...] = ("-c", "import asyncio, gateway.run; asyncio.run(gateway.run.start_gateway())")
    """Hermes's own entry points would also run the steps that follow an update, on the real installation."""

    @property
    def home(self) -> Path:
        return self.scratch / "hermes"

    def configure(self, model_settings: Node | None = None, **sections: object) -> None:
        """Write config.yaml, with these top-level sections as well."""
        off = {"enabled": False}
        config = {
            "model": {
                "provider": "custom",
                "base_url": f"http://127.0.0.1:{self.model.port}/v1",
                "api_key": "rehearsal",
                "default": "rehearsal",
                "context_length": 200_000,
                "supports_vision": True,
                **(model_settings or {}),
            },
            "agent": {"image_input_mode": "native"},
            "approvals": {"destructive_slash_confirm": False},
            "auxiliary": {"title_generation": off},
            "curator": off,
            "memory": {"nudge_interval": 0},
            "model_catalog": off,
            "platform_toolsets": {"slack": ["skills"]},
            "security": {"allow_private_urls": True, "allow_lazy_installs": False},
            "updates": {"check": False},
            **sections,
        }
        self.home.mkdir(parents=True, exist_ok=True)
        (self.home / "config.yaml").write_text(json.dumps(config, indent=2))
        (self.home / "models_dev_cache.json").write_text('{"rehearsal": {"models": {}}}')
        # Without a file here, a .env in the checkout would override the variables below.
        (self.home / ".env").touch()

    def __enter__(self) -> Self:
        environment = offline_environment(self.slack, self.scratch)
        environment["PYTHONPATH"] += os.pathsep + str(self.root)
        environment |= {
            "HERMES_HOME": str(self.home),
            "SLACK_ALLOWED_USERS": ASKER,
            "SLACK_APP_TOKEN": "xapp-rehearsal",
            "SLACK_BOT_TOKEN": ",".join(team.token for team in self.slack.teams),
            "SLACK_HOME_CHANNEL": "C0HOME00001",
            **self.variables,
        }
        (self.home / "gateway_state.json").unlink(missing_ok=True)
        with (self.scratch / "output.log").open("ab") as output:
            self.process = subprocess.Popen(
                [self.python, *self.entry],
                cwd=self.scratch,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            self.wait_for(self._is_ready, "the gateway to connect to Slack", 120)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exc_info: object) -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            for child in psutil.Process(self.process.pid).children(recursive=True):
                child.kill()
        self.process.kill()
        self.process.wait()

    def _is_ready(self) -> bool:
        with contextlib.suppress(OSError, ValueError):
            state = json.loads((self.home / "gateway_state.json").read_bytes())
            return bool(self.slack.sockets) and state.get("gateway_state") == "running"
        return False

    def wait_for(self, condition: Callable[[], T | None], what: str, seconds: float = 60) -> T:
        def while_running() -> T | None:
            if self.process.poll() is not None:
                last_words = (
                    (self.scratch / "output.log").read_text(errors="replace").strip().rpartition("\n")[2]
                )
                raise ChildProcessError(
                    f"the gateway exited with status {self.process.returncode}: {last_words}"
                )
            return condition()

        return wait_for(while_running, what, seconds)

    def send(self, channel: str, thread_ts: str | None, message: Node, team: Team = HOME_TEAM) -> Node:
        posted = self.slack.post(channel, thread_ts, message)
        self.slack.announce(channel, posted, team)
        return posted

    def prompt_with(self, words: str, skip: int = 0) -> Prompt:
        """Wait for the request whose newest message holds `words`."""
        return self.wait_for(
            lambda: next((prompt for prompt in self.model.prompts[skip:] if words in prompt.text), None),
            "a request to the model",
        )

    def ask(
        self,
        channel: str,
        thread_ts: str | None,
        question: str,
        *,
        mention: bool = True,
        team: Team = HOME_TEAM,
        user: str = ASKER,
        reads: Sequence[Node] = (),
    ) -> Prompt:
        """Play one whole turn, and return the request that the model answered.

        Before it answers, the model calls `slack_read` with each of `reads`.
        """
        earlier = len(self.model.prompts)
        self.model.script += [(TOOL_NAME, arguments) for arguments in reads]
        text = f"<@{team.bot_user}> {question}" if mention else question
        self.send(channel, thread_ts, typed(user, text), team)
        prompt = self.prompt_with(question, earlier)
        if prompt.call:
            prompt = self.wait_for(
                lambda: next((p for p in self.model.prompts[earlier:] if not p.call), None),
                "the tools' results",
            )
        self.wait_for_reply(channel, thread_ts, prompt.answer)
        return prompt

    def command(self, channel: str, thread_ts: str, command: str) -> str:
        """Slack keeps `/` for itself in threads, so Hermes takes `!`. Returns the reply."""
        sent = self.send(channel, thread_ts, typed(ASKER, f"!{command}"))
        return self.wait_for_reply(channel, thread_ts, "", after=sent["ts"])

    def wait_for_reply(self, channel: str, thread_ts: str | None, words: str, after: str = "") -> str:
        """With no `thread_ts`, the reply may be anywhere in the channel."""

        def reply() -> str | None:
            places = [key for key in list(self.slack.threads) if key == (channel, thread_ts or key[1])]
            posts = [message for place in places for message in self.slack.threads[place]]
            ours = [m["text"] for m in posts if m["ts"] > after and m.get("user") in bots]
            return next((str(text) for text in ours if words in text), None)

        bots = {team.bot_user for team in self.slack.teams}
        text = self.wait_for(reply, "the gateway's reply")
        # Hermes tidies up after it answers, and can drop a message that follows a command too closely.
        self.settle()
        return text

    def settle(self, seconds: float = _QUIET_SECONDS) -> None:
        """Wait until the gateway has left Slack alone for this long."""
        start = time.monotonic()
        self.wait_for(
            lambda: time.monotonic() - max(start, self.slack.last_call) > seconds, "the turn to end"
        )
