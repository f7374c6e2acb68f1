"""The messages that have woken Hermes and not yet had their turn, found by their Slack ids."""

import asyncio
import time
from typing import Any

from ... import ThreadReader
from ...payload import Node, mapping, nodes
from .events import MessageId, message_id
from .host import Hermes, team_of
from .ledger import FLAT, Ledger
from .readers import Readers
from .slack_events import SlackEvents
from .threads import Arrival, ThreadState, is_flat, threads_of
from .wrapping import log_errors


class Arrivals:
    def __init__(self, hermes: Hermes, readers: Readers, slack_events: SlackEvents) -> None:
        self._hermes, self._readers, self._slack_events = hermes, readers, slack_events
        self._threads = threads_of(hermes.home, hermes.adapter.config.token)

    def thread(self, event: Any) -> ThreadState:
        return self._threads.of(event.source)

    def reader(self, source: Any) -> ThreadReader:
        return self._readers.of(self._client(source), team_of(source))

    def find(self, event: Any) -> Arrival | None:
        ids = message_id(event)
        return self.thread(event).waiting.get(ids) if ids else None

    def find_retry(self, event: Any) -> Arrival | None:
        """The `/retry` that `event` was made for. After 0.22 that event holds no id of any message."""
        if getattr(event, "internal", False) or getattr(event, "raw_message", None):
            return None
        key, sender = self.ledger_key(event.source, event.source.thread_id), event.source.user_id
        retries = [each for each in self.thread(event).waiting.values() if each.command == "retry"]
        return next((r for r in reversed(retries) if (r.ledger_key, r.source.user_id) == (key, sender)), None)

    async def add(self, event: Any, ids: MessageId) -> Arrival:
        source, thread = event.source, self.thread(event)
        client = self._client(source)
        message = mapping(getattr(event, "raw_message", None))
        if not message.get("ts"):
            message = await self._fetch_message(client, event, ids)
        thread_ts = None if is_flat(source, message) else message.get("thread_ts") or ids.ts
        ledger_key = self.ledger_key(source, thread_ts)
        arrival = Arrival(
            ids,
            message,
            source,
            self.reader(source),
            thread,
            ledger_key,
            received_at=min(event.timestamp.timestamp(), time.time()),
            command=event.get_command(),
            is_authorised=self._hermes.authorises(source),
            had_session=self._hermes.session(source) is not None,
            is_behind_a_turn=thread.is_busy(ledger_key),
            in_view=self._slack_events.in_view(source.chat_id, message),
        )
        thread.waiting[ids] = arrival
        return arrival

    def ledger_key(self, source: Any, thread_ts: str | None) -> str:
        """The key of the record for this sender's session in a thread, or at a channel's top level."""
        # A token begins with its installation's ids, which stay when its secret is rotated.
        owner = self._client(source).token.rpartition("-")[0]
        extra = self._hermes.adapter.config.extra
        if extra.get("thread_sessions_per_user") if thread_ts else extra.get("group_sessions_per_user", True):
            owner += str(source.user_id)
        return Ledger.key(source.chat_id, thread_ts or FLAT, owner)

    def _client(self, source: Any) -> Any:
        return self._hermes.client(source.chat_id, team_of(source))

    async def _fetch_message(self, client: Any, event: Any, ids: MessageId) -> Node:
        """Slack's message, for an event that was replayed after a restart and no longer holds it."""
        thread_ts = event.reply_to_message_id or ids.ts
        with log_errors("fetch the message being answered"):
            async with asyncio.timeout(self._readers.settings.timeout):
                answer = await client.conversations_replies(
                    channel=ids.channel, ts=thread_ts, oldest=ids.ts, latest=ids.ts, inclusive=True
                )
            for message in nodes(answer.get("messages")):
                if message.get("ts") == ids.ts:
                    return message
        return {"ts": ids.ts, "thread_ts": thread_ts, "user": event.source.user_id}
