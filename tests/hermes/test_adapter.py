import json
import os
import subprocess

import pytest

from slack_context.formats.quoting import FRAME_START
from slack_context.hermes.rehearsal.gateway import offline_environment, typed
from slack_context.hermes.rehearsal.script import stage_alarm_thread
from slack_context.hermes.rehearsal.server import wait_for
from slack_context.hermes.rehearsal.slack import ASKER, BOT_TOKEN

from ..support.messages import REPOSITORY, said
from ..support.releases import release


@pytest.mark.slow
def test_the_event_carries_the_context_and_nothing_outlives_the_adapter(new_gateway):
    gateway = new_gateway(release("0.19"), "patch")
    slack = gateway.slack
    environment = offline_environment(slack, gateway.scratch) | {"SLACK_APP_TOKEN": "xapp-rehearsal"}
    environment["PYTHONPATH"] += os.pathsep + str(gateway.root)
    command = [gateway.python, "-P", REPOSITORY / "tests" / "support" / "bare_adapter.py", BOT_TOKEN]
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            wait_for(lambda: slack.sockets, "the adapter to connect")
            channel = slack.new_id("C")
            for _ in range(50):
                slack.thread(said("a root"), said("a reply"), channel=channel)
            gateway.send(*stage_alarm_thread(slack, channel), typed(ASKER, "<@U0HERMES001> what broke?"))
            text, context, media_types, is_filling = json.loads(
                next(line for line in process.stdout if line.startswith(b'["'))
            )
            wait_for(lambda: not slack.web.connections, "every connection to close", 5)
            assert process.poll() is None
        finally:
            process.kill()
    assert text == "what broke?"
    assert context.startswith(FRAME_START)
    assert media_types == ["image/png"]
    assert is_filling == [True, False]
