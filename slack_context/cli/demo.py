"""The bundled alarm thread, through the real reader."""

import asyncio

from ..data import GRAPH, alarm_thread
from ..model.result import ThreadContext
from ..payload import nodes
from ..reader import read_thread
from ..slack.memory import MemorySource
from ..slack.people import Identity

_AGENT = Identity("U0HERMES001", "B0HERMES001")


def read_bundled_thread() -> ThreadContext:
    fixture = alarm_thread()
    root = fixture["messages"][0]
    files = {
        url: GRAPH for file in nodes(root["files"]) for key, url in file.items() if key.startswith("url_")
    }
    source = MemorySource({"C0ALERTS001": fixture["messages"]}, fixture["names"], files, _AGENT)
    return asyncio.run(read_thread(source, "C0ALERTS001", root["ts"]))
