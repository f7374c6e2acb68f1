"""The bundled alarm thread, through the real reader."""

import asyncio

from ..data import ALARM_THREAD, GRAPH
from ..model.result import ThreadContext
from ..reader import read_thread
from ..testing import Workspace


def read_bundled_thread() -> ThreadContext:
    slack = Workspace(agent="U0HERMES001")
    return asyncio.run(read_thread(slack, *slack.load(ALARM_THREAD, files={"orders-5xx.png": GRAPH})))
