"""A result that is printed or serialised by accident gives its safe text, and nothing that was not shown."""

import copy
import dataclasses
import json
import pickle

import pydantic
import pytest

from slack_context import ThreadReader
from slack_context.testing import Workspace

WAYS = {
    "str": str,
    "repr": repr,
    "f-string": lambda result: f"{result} {[result]}",
    "asdict": lambda result: str(dataclasses.asdict(result)),
    "json": lambda result: json.dumps(result, default=str),
    "json of asdict": lambda result: json.dumps(dataclasses.asdict(result)),
    "pydantic": lambda result: pydantic.TypeAdapter(object).dump_json(result).decode(),
    "pydantic, typed": lambda result: pydantic.TypeAdapter(type(result)).dump_json(result).decode(),
}


@pytest.fixture(params=["read", "read_chat"])
async def result(request):
    slack = Workspace()
    files = [slack.upload("graph.png"), slack.upload("app.log", "a line\U000e0041\n".encode())]
    message = {"user": slack.add_person("Mira"), "text": "roll\u200bback", "client_msg_id": "only in raw"}
    return await getattr(ThreadReader(slack), request.param)(*slack.thread(message | {"files": files}))


@pytest.mark.parametrize("way", WAYS)
def test_it_gives_the_safe_text_once(result, way):
    text = WAYS[way](result)
    assert text.count("rollback") == text.count("> rollback") == 1 + (way == "f-string")
    assert [
        part for part in ("only in raw", "\u200b", "u200b", "\U000e0041", "xf3", "PNG") if part in text
    ] == []


@pytest.mark.parametrize("way", WAYS)
def test_a_message_alone_keeps_its_original_to_itself(result, way):
    assert "only in raw" not in WAYS[way](result.messages[0])


def test_the_original_is_still_there_when_asked_for(result):
    for same in (
        result,
        dataclasses.replace(result),
        copy.deepcopy(result),
        pickle.loads(pickle.dumps(result)),
    ):
        assert same == result
        message = dataclasses.replace(same.messages[0], text="")
        assert message.raw["text"] == "roll\u200bback"
        assert dataclasses.replace(same.media[0], name="").data.startswith(b"\x89PNG")
    assert dataclasses.replace(result.messages[0], raw={}) != result.messages[0]
