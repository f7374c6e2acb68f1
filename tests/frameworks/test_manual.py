"""The examples of docs/agents.md, which need more around them than test_docs.py gives."""

import ast
import json
import re
import shutil

import pytest
from slack_bolt.async_app import AsyncApp, AsyncBoltRequest

from slack_context.bolt import ThreadContextMiddleware
from slack_context.data import ALARM_THREAD

from ..support.messages import REPOSITORY
from .test_adapters import Scene, files_in, messages_of, words_in

BLOCKS = re.findall(r"```py\n(.*?)```", (REPOSITORY / "docs" / "agents.md").read_text("utf-8"), re.DOTALL)
LISTENERS = {found[1]: code for code in BLOCKS if (found := re.search(r"frameworks\.(\w+)", code))}
TESTS = {found[1]: code for code in BLOCKS if (found := re.search(r"def (test_\w+)", code))}


def test_none_is_missed():
    assert (len(LISTENERS), len(TESTS), len(BLOCKS)) == (4, 2, 6)


@pytest.mark.slow
@pytest.mark.parametrize("framework", LISTENERS)
async def test_a_frameworks_listener(model, framework):
    scene, names = Scene(), {"MODEL": "m"}
    model.tool_calls = [json.dumps({"target": target}) for target in (scene.alarm, scene.secret)]
    app = AsyncApp(client=scene.slack, signing_secret="unused", process_before_response=True)
    app.use(ThreadContextMiddleware(client=scene.slack, offers_tool=True))

    @app.event("app_mention")
    async def listener(read_chat, call_tool):
        names.update(read_chat=read_chat, call_tool=call_tool)
        await eval(compile(LISTENERS[framework], framework, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)

    await app.async_dispatch(AsyncBoltRequest(body=scene.slack.envelope(scene.event), mode="socket_mode"))
    assert names["answer"] == "Answer 3."
    last = messages_of(model.requests[-1])
    assert "> 5xx is high" in words_in(last) and "salaries" not in words_in(last)
    assert len(files_in(last)) >= 3


@pytest.mark.parametrize("name", TESTS)
def test_a_users_test(name, tmp_path, monkeypatch):
    shutil.copy(ALARM_THREAD, tmp_path / "alarm.json")
    monkeypatch.chdir(tmp_path)

    def my_listener(event, read_chat, say):
        say(read_chat().media[0].name, thread_ts=event["thread_ts"])

    names = {"my_listener": my_listener}
    exec(TESTS[name], names)
    names[name]()
