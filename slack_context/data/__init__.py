"""The synthetic alarm thread that `demo` and `doctor` play."""

import json
from pathlib import Path

from ..payload import Node, mapping

_FOLDER = Path(__file__).parent

ALARM_THREAD = _FOLDER / "aws_alarm_thread.json"
GRAPH = (_FOLDER / "orders-5xx.png").read_bytes()


def alarm_thread() -> Node:
    return mapping(json.loads(ALARM_THREAD.read_bytes()))
