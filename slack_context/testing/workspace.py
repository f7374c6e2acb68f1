"""A Slack workspace in memory, which stands in for a client."""

import json
import mimetypes
import struct
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import httpx
from slack_sdk import WebClient

from ..cli.payloads.parse import Payload
from ..model.refs import Ref
from ..offline.export_files import Omissions
from ..offline.inputs import InputFile
from ..offline.versions import apply_edits, with_plain_ts
from ..payload import Node, mapping, parse_ts, string
from ..slack.in_memory import BlockingClient, InMemoryClient
from .web_api import Team, WebApi

# The workspace works these out.
_PLACEMENT = ("thread_ts", "reply_count", "latest_reply", "reply_users", "reply_users_count")


class ApiCall(NamedTuple):
    method: str
    params: Node
    team: Team | None


class Workspace(WebApi, InMemoryClient):
    """Give it to a reader, or to the Bolt middleware, in place of a client. It opens no connection.

    `agent` is the agent's own user id, which tells its posts in a recording from the others.
    """

    def __init__(self, *, agent: str = "U0AGENT0001") -> None:
        team = Team(bot_user=agent, bot_id="B" + agent[1:])
        WebApi.__init__(self, team)
        InMemoryClient.__init__(self, team.token)
        self.agent = agent
        self.calls: list[ApiCall] = []
        """Each call of the Web API so far."""

    @property
    def blocking_client(self) -> WebClient:
        return BlockingClient(self)

    def add_person(self, name: str, *, guest: bool = False, **fields: Any) -> str:
        """Returns their id. `fields` go into their record, as `users.info` gives it."""
        user = self.new_id("U")
        self.names[user], self.users[user] = name, {"is_restricted": guest, **fields}
        return user

    def add_channel(
        self, name: str, *, private: bool = False, members: Iterable[str] | None = None, **fields: Any
    ) -> str:
        """Returns its id. Without `members`, it has everyone but guests. `fields` go into its record."""
        channel = self.new_id("C")
        self.conversations[channel] = {"name": name, "is_private": private, **fields}
        if members is not None:
            self.members[channel] = [*members, self.agent]
        return channel

    def add_dm(self, user: str) -> str:
        """Returns the id of this person's DM with the agent."""
        channel = self.new_id("D")
        self.members[channel] = [user, self.agent]
        return channel

    def upload(self, name: str, content: bytes | None = None, mimetype: str = "", **fields: Any) -> Node:
        """Returns a file's record, for a message's `files`. Without `content`, it is a small picture."""
        file_id = self.new_id("F")
        path = f"/files-pri/{self.teams[0].id}-{file_id}/file"
        self.files[path] = png(len(self.files)) if content is None else content
        guessed = "image/png" if content is None else mimetypes.guess_type(name)[0]
        self.file_records[file_id] = {
            "id": file_id,
            "name": name,
            "mimetype": mimetype or guessed or "application/octet-stream",
            "size": len(self.files[path]),
            "url_private": f"https://files.slack.com{path}",
            **fields,
        }
        return self.file_records[file_id]

    def thread(self, root: Node, *replies: Node, channel: str | None = None) -> tuple[str, str]:
        """Post a root and its replies. Returns the channel, a new one if none is given, and the root's ts."""
        channel = channel or self.new_id("C")
        thread_ts = self.post(channel, None, root)["ts"]
        for reply in replies:
            self.post(channel, thread_ts, reply)
        return channel, thread_ts

    def ask(self, channel: str, thread_ts: str | None, text: str, *, user: str, **fields: Any) -> Node:
        """Post a person's message. Returns Slack's event for it, which is a read's `trigger`."""
        message = self.post(channel, thread_ts, {"user": user, "text": text, **fields})
        kind = {"channel_type": "im"} if channel.startswith("D") else {"type": "app_mention"}
        return {**message, **kind, "channel": channel, "team": self.teams[0].id, "event_ts": message["ts"]}

    def envelope(self, event: Node, team: Team | None = None) -> Node:
        """The body of the request in which Slack sends an event, for a Bolt app's `dispatch`."""
        team_id = (team or self.teams[0]).id
        return {"type": "event_callback", "team_id": team_id, "event_id": self.new_id("Ev"), "event": event}

    def load(
        self,
        path: str | PathLike[str],
        *,
        channel: str | None = None,
        files: Mapping[str, bytes] | None = None,
    ) -> tuple[str, str]:
        """Post the messages of a recording, a fixture or a payload. Returns the channel and the first ts.

        `files` gives contents, by file name or by URL. An image that it lacks becomes a small picture.
        """

        def refuse(name: str, cause: str) -> None:
            raise ValueError(f"{name}: {cause}")

        payload = Payload(InputFile(str(path), lambda: Path(path).open("rb")), Omissions(refuse))  # noqa: SIM115
        entries = [with_plain_ts(entry) for _, _, entry in payload]
        timed = [entry if parse_ts(entry.get("ts")) else entry | {"ts": self.new_ts()} for entry in entries]
        if not (messages := apply_edits(timed, Counter())):
            raise ValueError(f"{path}: it holds no message")
        channel = channel or self.new_id("C")
        for slack_id, name in payload.names.items():
            if slack_id.startswith("C"):
                self.conversations.setdefault(slack_id, {"name": name})
            else:
                self.names[slack_id] = name
        for node in _walk(messages):
            self._host(channel, node, files or {})
        # If a thread's root is not in the file, its first reply takes that place.
        roots: dict[str, str] = {}
        for message in messages:
            root = roots.get(string(message.get("thread_ts")))
            posted = self.post(channel, root, {k: v for k, v in message.items() if k not in _PLACEMENT})
            roots.setdefault(string(message.get("thread_ts")) or posted["ts"], posted["ts"])
        return channel, next(iter(roots.values()))

    def _host(self, channel: str, node: Node, contents: Mapping[str, bytes]) -> None:
        """If this part of a message is a file or an image, make it possible to download."""
        shown = mapping(node.get("slack_file"))
        ref = Ref.parse(string(shown.get("id") or shown.get("url")))
        if ref and ref.file not in self.file_records:
            given = contents.get(string(shown.get("url")))
            self.file_records[ref.file] = self.upload("image.png", given, id=ref.file, channels=[channel])
        image_url = string(node.get("image_url") or shown.get("url"))
        urls = [image_url, *(string(node.get(key)) for key in ("url_private", "url_private_download"))]
        content = next((contents[key] for key in (string(node.get("name")), *urls) if key in contents), None)
        if content is None and (image_url or string(node.get("mimetype")).startswith("image/")):
            content = png(len(self.files))
        if content is not None:
            self.files |= dict.fromkeys(filter(None, urls), content)
        if node.get("id") and node.get("url_private"):
            self.file_records[node["id"]] = node | {"channels": [channel]}

    async def respond(self, method: str, params: Node) -> httpx.Response:
        self.calls.append(ApiCall(method, params, self.teams[0]))
        body = {"ok": True, **self.answer(method, params, self.teams[0])}
        return httpx.Response(200, content=json.dumps(body), headers={"x-oauth-scopes": self.scopes})

    async def fetch(self, url: httpx.URL, *, has_token: bool) -> httpx.Response:
        content = self.files.get(str(url), self.files.get(url.path) if has_token else None)
        return httpx.Response(404 if content is None else 200, stream=httpx.ByteStream(content or b""))


def _walk(value: object) -> Iterator[Node]:
    if isinstance(value, dict):
        yield value
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _walk(child)


def png(shade: int = 0) -> bytes:
    """A small grey square, different for each shade."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    pixels = zlib.compress((b"\0" + shade.to_bytes(2) * 32) * 64)
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 64, 64, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")
