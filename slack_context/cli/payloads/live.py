"""Fetches a whole thread from Slack, for `render` and `record`."""

import asyncio
import contextlib
import math
import os
import sys
from dataclasses import dataclass

from slack_sdk.web.async_client import AsyncWebClient

from ...model.refs import Ref
from ...payload import Node, nodes, string
from ...render import mentioned_ids
from ...slack.base import Query
from ...slack.live import SlackSource
from .. import progress
from ..console import Failure


@dataclass(frozen=True)
class LiveThread:
    channel: str
    messages: list[Node]
    names: dict[str, str]


def fetch(link: str) -> LiveThread:
    ref = Ref.parse(link)
    if not (ref and ref.channel and ref.root_ts):
        raise Failure(
            "That is not a link to a Slack message. Use 'Copy link' on the message, which gives one like "
            "https://example.slack.com/archives/C0123ABCD/p1773300793100481"
        )
    token = os.environ.get("SLACK_BOT_TOKEN", "").strip()
    if not token:
        raise Failure("To read from Slack, set SLACK_BOT_TOKEN to the app's bot token (xoxb-…).")
    if "," in token or not (token.isascii() and token.isprintable()):
        raise Failure("SLACK_BOT_TOKEN must hold one token, that of this link's workspace.")
    try:
        return asyncio.run(_fetch(SlackSource(AsyncWebClient(token)), ref))
    finally:
        progress.show("")


async def _fetch(source: SlackSource, ref: Ref) -> LiveThread:
    def on_page(read: int, total: int) -> None:
        progress.show(f"Read {read:,} of {total:,} replies…")

    everything = Query(ref, side="oldest", enough=sys.maxsize, max_calls=sys.maxsize, on_page=on_page)
    async with contextlib.aclosing(source):
        history = await source.messages(everything, math.inf)
        if history.gaps or history.root is None:
            failure = "".join(gap.failure for gap in history.gaps)
            raise Failure(
                failure or "Slack returned only part of the thread, and no way to the rest. Try again."
            )
        ids = list(dict.fromkeys(slack_id for message in history.with_root for slack_id in _ids(message)))
        progress.show(f"Looking up {len(ids):,} names…")
        profiles = await source.directory.profiles(ids, math.inf)
    names = {slack_id: profile.name for slack_id, profile in profiles.items() if profile.name}
    return LiveThread(ref.channel, list(history.with_root), names)


def _ids(message: Node) -> list[str]:
    forwarded = [attachment.get("author_id") for attachment in nodes(message.get("attachments"))]
    author = message.get("user") or message.get("bot_id")
    return [string(value) for value in [author, *forwarded, *mentioned_ids(message)]]
