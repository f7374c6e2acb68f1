"""Run by Hermes's interpreter: its real adapter with no gateway, up for one message and then disconnected."""

import asyncio
import json
import sys

from gateway.config import PlatformConfig
from plugins.platforms.slack.adapter import SlackAdapter


async def main(token):
    adapter, events = SlackAdapter(PlatformConfig(enabled=True, token=token)), asyncio.Queue()
    adapter.set_message_handler(events.put)
    adapter.set_authorization_check(lambda *sender: True)
    await adapter.connect()
    event = await events.get()
    await asyncio.sleep(0.3)
    await adapter.disconnect()
    print(json.dumps([event.text, event.channel_context, event.media_types]), flush=True)
    await asyncio.to_thread(sys.stdin.read)


asyncio.run(main(sys.argv[1]))
