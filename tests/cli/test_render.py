import json

import pytest
from click.testing import CliRunner

from slack_context import __version__
from slack_context.cli.commands import main

from ..support.commands import run
from ..support.messages import FIXTURES, said

MESSAGE = {"type": "message", "ts": "1773300793.100481", **said("café <b> is down")}
EVENT = {"type": "event_callback", "event": MESSAGE}
EDIT = {"type": "message", "subtype": "message_changed", "message": MESSAGE, "previous_message": said("old")}
SHAPES = {
    "message": MESSAGE,
    "list": [MESSAGE],
    "Web API response": {"ok": True, "messages": [MESSAGE], "has_more": False},
    "chat.postMessage response": {"ok": True, "ts": "1.2", "message": MESSAGE},
    "Events API": EVENT,
    "Socket Mode": {"type": "events_api", "envelope_id": "1", "payload": EVENT},
    "edit": {"type": "event_callback", "event": EDIT},
    "Block Kit Builder": {"blocks": MESSAGE["blocks"]},
    "modal": {"type": "modal", "blocks": MESSAGE["blocks"]},
    "bare blocks": MESSAGE["blocks"],
    "webhook": {"text": MESSAGE["text"], "username": "cron"},
    "fixture": {"format": 1, "message": MESSAGE, "once": []},
}


def render(data, *options):
    return CliRunner().invoke(main, ["render", "-", *options], input=data)


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_message(shape):
    assert render(json.dumps(SHAPES[shape])).output == "café <b> is down\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("as_lines", [True, False])
def test_a_file_saved_on_windows_gives_the_same(encoding, as_lines):
    messages = [
        MESSAGE | {"user_profile": {"display_name": "Mira"}},
        {"text": "<@U0MIRA00001>", "bot_id": "B1"},
    ]
    documents = [
        json.dumps(value, ensure_ascii=False, indent=None if as_lines else 2)
        for value in (messages if as_lines else [messages])
    ]
    result = render(("\n".join(documents) + "\n\n").replace("\n", "\r\n").encode(encoding))
    assert result.output == "[2026-03-12 07:33:13 UTC] Mira:\n> café <b> is down\n[app] B1:\n> @Mira\n"


def test_json():
    expected = [{"ts": MESSAGE["ts"], "author": "U0MIRA00001", "is_app": False, "text": "café <b> is down"}]
    assert json.loads(render(json.dumps(MESSAGE), "--json").output) == expected


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "empty"),
        ('{"text": "a",}', "not valid JSON"),
        ('[{"text": "a"} {"text": "b"}]', "line 1, column 15"),
        ('{"text": "a"}\n{"text": ', "line 2"),
        (
            '{"ok": false, "error": "missing_scope", "needed": "im:history"}',
            "missing_scope, needing the scope im:history",
        ),
        ('{"event": {"type": "reaction_added"}}', "'reaction_added', which holds no message"),
        ('[{"id": "U1", "name": "mira"}]', "$[0] is not a Slack message"),
        ("42", "a number"),
        ('{"format": 2, "messages": []}', "format 2"),
        ("[" * 100_000, "nested too deeply"),
        (b'{"text": "caf\xe9"}', "not text in UTF-8"),
        (b"PK\x03\x04", "zip"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_anything_else_gets_one_line_that_names_the_cause(data, cause):
    result = render(data)
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1


def test_a_missing_file_is_named(tmp_path):
    result = run("render", tmp_path / "nothing.json")
    assert result.returncode == 1
    assert "nothing.json: No such file" in result.stderr


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_control_characters_never_reach_the_terminal(options):
    hostile = "a\x1b]0;title\x07\x9b2J\x7f\u202e\ud800\rb"
    for payload in (
        {"text": hostile},
        [{"text": hostile, "username": hostile, "bot_id": "B1"}] * 2,
        {"ok": False, "error": hostile},
    ):
        result = run("render", "-", *options, stdin=json.dumps(payload).encode())
        assert "title" in result.stdout + result.stderr
        assert (result.stdout + result.stderr).replace("\n", "").isprintable()


def test_output_is_utf_8_whatever_the_locale():
    result = run("render", FIXTURES / "aws_cloudwatch_alarm.json", env={"PYTHONIOENCODING": "cp1252"})
    assert "[⋮]" in result.stdout


def test_version_and_help():
    assert __version__ in run("--version").stdout
    assert all(command in run("--help").stdout for command in main.commands)
