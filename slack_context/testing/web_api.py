"""What a workspace holds, and how Slack's Web API answers from it."""

import itertools
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..model import END_OF_TIME, Span
from ..payload import Node, format_ts, nodes, parse_ts
from .threads import Threads, root_of

_MAX_PAGE = 1_000
_SCOPES = [f"{kind}:{use}" for use in ("history", "read") for kind in ("channels", "groups", "im", "mpim")]
_OPTIONAL_SCOPES = {
    "pins.list": "pins:read",
    "bookmarks.list": "bookmarks:read",
    "usergroups.list": "usergroups:read",
}
_CONTENT = ("text", "blocks", "attachments", "metadata")


@dataclass(frozen=True)
class Team:
    """A workspace, and the agent's ids in it."""

    id: str = "T0EXAMPLE01"
    bot_user: str = "U0HERMES001"
    bot_id: str = "B0HERMES001"
    token: str = "xoxb-1-1-rehearsal"


class WebApi:
    def __init__(self, team: Team) -> None:
        self.teams = [team]
        self.scopes = ",".join([*_SCOPES, "users:read", "files:read"])
        self.threads = Threads()
        self.names: dict[str, str] = {team.bot_user: "agent"}
        """Of people and apps, by id."""
        self.users: dict[str, Node] = {}
        """Where a user's record differs from a full member's."""
        self.conversations: dict[str, Node] = {}
        """Where a record differs from that of a public channel, or of a DM."""
        self.members: dict[str, list[str]] = {}
        """For a conversation that does not have all the full members."""
        self.files: dict[str, bytes] = {}
        """By URL, or by its path for a file that Slack hosts."""
        self.file_records: dict[str, Node] = {}
        self.bookmarks: dict[str, list[Node]] = {}
        self.usergroups: list[Node] = []
        self._unnamed_channels: dict[str, int] = {}
        self._serial = itertools.count(1)
        self._clock = 0.0

    def new_id(self, prefix: str) -> str:
        return f"{prefix}0{next(self._serial):09}"

    def new_ts(self) -> str:
        self._clock = max(self._clock + 0.001, time.time())
        return f"{self._clock:.6f}"

    def post(self, channel: str, thread_ts: str | None, message: Node) -> Node:
        """Add a message, which starts a thread if `thread_ts` is None. Returns it, with its `ts`."""
        posted = {"type": "message", "ts": self.new_ts(), **message}
        if thread_ts:
            posted["thread_ts"] = thread_ts
        self.threads.add(channel, thread_ts or posted["ts"], posted)
        return posted

    def answer(self, method: str, params: Node, team: Team) -> Node:
        """The body of the response, without `ok` unless it failed. A method that is not here does nothing."""
        channel = params.get("channel") or params.get("channel_id") or ""
        if (scope := _OPTIONAL_SCOPES.get(method)) and scope not in self.scopes.split(","):
            return _error("missing_scope") | {"needed": scope}
        if channel and (problem := self.problem_with(channel, method)):
            return _error(problem)
        match method:
            case "auth.test":
                me = {"user": self.names.get(team.bot_user), "user_id": team.bot_user, "bot_id": team.bot_id}
                return {"url": "https://example-co.slack.com/", "team": "Example", "team_id": team.id, **me}
            case "users.info" if params["user"] in self.names:
                return {"user": self.user(params["user"], team)}
            case "bots.info" if params["bot"] in self.names:
                return {"bot": {"name": self.names[params["bot"]]}}
            case "files.info" if record := self.file_records.get(params["file"]):
                return {"file": {"shares": self._shares(record["id"], team), **record}}
            case "users.info" | "bots.info" | "files.info":
                return _error(f"{method.removesuffix('s.info')}_not_found")
            case "users.list":
                page = _page("members", self._people(team), params)
                return page | {"members": [self.user(user, team) for user in page["members"]]}
            case "usergroups.list":
                hidden = "" if _is_set(params, "include_users") else "users"
                return {"usergroups": [_without(hidden, group) for group in self.usergroups]}
            case "users.conversations":
                return _page("channels", self._joined(params, team), params)
            case "conversations.info":
                return {"channel": self.conversation(channel, team)}
            case "conversations.members":
                return _page("members", self.members_of(channel, team), params)
            case "conversations.history" | "conversations.replies":
                page = self.history(params) if method == "conversations.history" else self.replies(params)
                if "messages" in page and not _is_set(params, "include_all_metadata"):
                    page["messages"] = [_without("metadata", message) for message in page["messages"]]
                return page
            case "pins.list":
                pinned = (message for message in self.threads.in_channel(channel) if message.get("pinned_to"))
                return {"items": [{"type": "message", "channel": channel, "message": m} for m in pinned]}
            case "bookmarks.list":
                return {"bookmarks": self.bookmarks.get(channel, [])}
            case "files.getUploadURLExternal":
                return _error("a_workspace_in_memory_takes_no_uploads")
            case "chat.postMessage" | "chat.startStream":
                message = {"user": team.bot_user, "bot_id": team.bot_id, "text": ""}
                return _write(channel, self.post(channel, params.get("thread_ts"), message), params)
            case "chat.update" | "chat.appendStream" | "chat.stopStream":
                found = self._find(channel, params["ts"])
                return _write(channel, found, params) if found else _error("message_not_found")
        return {}

    def problem_with(self, channel: str, method: str) -> str:
        """Slack's error for using this conversation, or ""."""
        if channel not in self._channels():
            return "channel_not_found"
        record = self.conversations.get(channel, {})
        if record.get("is_member", True):
            return ""
        if record.get("is_private"):
            return "channel_not_found"
        return "" if method in ("conversations.info", "conversations.members") else "not_in_channel"

    def user(self, user: str, team: Team) -> Node:
        name, record = self.names[user], self.users.get(user, {})
        real_name = record.get("real_name", name)
        return {
            "id": user,
            "team_id": team.id,
            "name": name.lower().replace(" ", "."),
            "real_name": real_name,
            "is_bot": user == team.bot_user,
            "is_restricted": False,
            **record,
            "profile": {"display_name": name, "real_name": real_name, "title": ""}
            | record.get("profile", {}),
        }

    def conversation(self, channel: str, team: Team) -> Node:
        members, record = self.members_of(channel, team), self.conversations.get(channel) or {}
        if channel.startswith("D"):
            return {"id": channel, "context_team_id": team.id, "is_im": True, "user": members[0], **record}
        return {
            "id": channel,
            "context_team_id": team.id,
            "name": record.get("name") or self._default_name(channel),
            "is_member": True,
            **dict.fromkeys(["is_private", "is_ext_shared", "is_archived"], False),
            "topic": {"value": ""},
            "purpose": {"value": ""},
            "properties": {},
            "num_members": len(members),
            **record,
        }

    def members_of(self, channel: str, team: Team) -> list[str]:
        if channel in self.members:
            return self.members[channel]
        return [user for user in self._people(team) if not self.users.get(user, {}).get("is_restricted")]

    def history(self, params: Node) -> Node:
        """Newest first. Given only `oldest`, the page holds the messages that are closest to it."""
        span, size = _span(params), _size(params, 100)
        is_forward = bool(params.get("oldest") and not params.get("latest"))
        if start := parse_ts(params.get("cursor")):
            span = Span(start, span.latest) if is_forward else Span(span.oldest, start)
        found = self.threads.history(params["channel"], span, size + 1, is_forward=is_forward)
        cursor = format_ts(parse_ts(found.pop()["ts"])) if len(found) > size else ""
        return {"messages": found[::-1] if is_forward else found, **_more(cursor)}

    def replies(self, params: Node) -> Node:
        """The root, and a page of its replies. For a reply's ts, that reply alone."""
        thread = self.threads.get((params["channel"], params["ts"]))
        if not thread:
            reply = self._find(params["channel"], params["ts"])
            return {"messages": [reply]} if reply else _error("thread_not_found")
        span = _span(params)
        replies = [reply for reply in thread[1:] if span.holds(parse_ts(reply["ts"]))]
        return self.page_of_replies(root_of(thread), replies, params)

    def page_of_replies(self, root: Node, replies: list[Node], params: Node) -> Node:
        page = _page("messages", replies, params)
        return page | {"messages": [root, *page["messages"]]}

    def _people(self, team: Team) -> list[str]:
        users = (user for user in self.names if user.startswith(("U", "W")))
        return [user for user in users if self.users.get(user, {}).get("team_id", team.id) == team.id]

    def _channels(self) -> list[str]:
        return list(dict.fromkeys([*self.conversations, *self.members, *self.threads.channels]))

    def _default_name(self, channel: str) -> str:
        number = self._unnamed_channels.setdefault(channel, len(self._unnamed_channels) + 1)
        return "alerts" if number == 1 else f"alerts-{number}"

    def _joined(self, params: Node, team: Team) -> list[Node]:
        types = (params.get("types") or "public_channel").split(",")
        known = (channel for channel in self._channels() if not self.problem_with(channel, ""))
        return [
            record
            for record in (self.conversation(channel, team) for channel in known)
            if _type(record) in types and record.get("is_member", True)
            if not (record.get("is_archived") and _is_set(params, "exclude_archived"))
        ]

    def _find(self, channel: str, ts: str) -> Node | None:
        return next((message for message in self.threads.in_channel(channel) if message["ts"] == ts), None)

    def _shares(self, file_id: str, team: Team) -> Node:
        shares: defaultdict[str, Node] = defaultdict(dict)
        for (channel, thread_ts), thread in list(self.threads.data.items()):
            if any(file.get("id") == file_id for message in thread for file in nodes(message.get("files"))):
                is_public = _type(self.conversation(channel, team)) == "public_channel"
                shares["public" if is_public else "private"][channel] = [{"ts": thread_ts}]
        return shares


def _write(channel: str, message: Node, params: Node) -> Node:
    message |= {key: params[key] for key in _CONTENT if params.get(key)}
    chunks = [chunk.get("text") for chunk in nodes(params.get("chunks"))]
    message["text"] = "".join(filter(None, [message.get("text"), params.get("markdown_text"), *chunks]))
    return {"channel": channel, "ts": message["ts"], "message": message}


def _type(conversation: Node) -> str:
    flags = {"is_im": "im", "is_mpim": "mpim", "is_private": "private_channel"}
    return next((kind for flag, kind in flags.items() if conversation.get(flag)), "public_channel")


def _error(code: str) -> Node:
    return {"ok": False, "error": code}


def _without(key: str, node: Node) -> Node:
    return {name: value for name, value in node.items() if name != key} if key in node else node


def _is_set(params: Node, name: str) -> bool:
    return str(params.get(name)).lower() in ("1", "true")


def _span(params: Node) -> Span:
    margin = 0 if _is_set(params, "inclusive") else 1
    oldest, latest = (parse_ts(str(params.get(name))) for name in ("oldest", "latest"))
    return Span(oldest + margin, (latest or END_OF_TIME) - margin)


def _size(params: Node, default: int) -> int:
    return min(int(params.get("limit") or 0) or default, _MAX_PAGE)


def _page(key: str, everything: Sequence[Any], params: Node) -> Node:
    start = int(params.get("cursor") or 0)
    end = start + _size(params, _MAX_PAGE)
    return {key: everything[start:end], **_more(str(end) if end < len(everything) else "")}


def _more(cursor: str) -> Node:
    return {"has_more": bool(cursor), "response_metadata": {"next_cursor": cursor}}
