import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from slack_context import __version__, frame_messages
from slack_context.cli.commands import main

from ..support.commands import run
from ..support.exports import message, write_export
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


def body(result):
    """What is printed, without the lines that open and close a frame."""
    return [line for line in result.stdout.splitlines() if line and "hread context" not in line]


def lines_of(*values):
    return "\n".join(map(json.dumps, values))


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
    assert body(result) == [
        "B1 [app]:",
        "> @Mira (U0MIRA00001)",
        "Mira [2026-03-12 07:33 UTC]:",
        "> café <b> is down",
    ]


def test_json_has_a_record_for_each_entry_in_the_files_order():
    reply = MESSAGE | {"ts": "1773300800.000000", "thread_ts": MESSAGE["ts"], "channel": "C1"}
    first, second, third = json.loads(render(lines_of({"event": reply}, MESSAGE, EDIT), "--json").output)
    assert first == {
        "channel": "C1",
        "channel_name": None,
        "thread_ts": MESSAGE["ts"],
        "ts": "1773300800.000000",
        "author": "U0MIRA00001",
        "author_id": "U0MIRA00001",
        "is_app": False,
        "text": "café <b> is down",
    }
    assert second == third == first | {"channel": None, "ts": MESSAGE["ts"]}
    assert render("[]", "--json").output == "[]\n"


def test_a_thread_is_printed_as_the_library_frames_it():
    thread = [message(1, "why?"), message(2, "because", thread=1), message(3, "thanks", thread=1)]
    assert render(json.dumps(thread)).output == frame_messages(thread).text + "\n"


def test_each_thread_of_a_file_gets_a_frame_and_lone_messages_share_one():
    log = [message(1, "a"), message(2, "b"), message(3, "root"), message(4, "c"), message(5, "re", thread=3)]
    frames = render(lines_of(*log)).output.split("\n\n")
    assert [[line[2:] for line in frame.split("\n") if line[:1] == ">"] for frame in frames] == [
        ["a", "b"],
        ["root", "re"],
        ["c"],
    ]


def test_a_root_that_names_its_channel_keeps_its_replies(tmp_path):
    root, reply = message(1, "huddle", channel="C7", reply_count=1), message(2, "re", thread=1)
    export = write_export(tmp_path, {"a/2026-03-11.json": [root], "a/2026-03-12.json": [reply]}, {})
    for result in (render(json.dumps([root, reply])), CliRunner().invoke(main, ["render", str(export)])):
        assert "> huddle\nU1:\n> re\n" in result.output


def test_nothing_is_cut_or_folded():
    alarms = [message(n, "x" * 30_000, bot_id="B1") for n in range(1, 6)]
    assert render(json.dumps(alarms)).output.count("x" * 30_000) == 5


def test_events_that_are_not_messages_are_skipped_and_counted():
    reaction = {"type": "event_callback", "event": {"type": "reaction_added"}}
    result = render(lines_of(reaction, EVENT, reaction, {"type": "hello"}))
    assert (result.exit_code, result.stdout) == (0, "café <b> is down\n")
    assert result.stderr == "Skipped events that are not messages: 3 (reaction_added: 2, hello: 1)\n"


@pytest.mark.parametrize(
    ("data", "cause", "kept"),
    [
        ('[{"text": "a"} {"text": "b"}]', "line 1, column 16", ["a"]),
        ('// saved by hand\n[{"text": "a"}]', "line 1, column 1", ["a"]),
        ('{"text": "a"}\n{"text": "b\n{"text": "c"}', "line 2", ["a", "c"]),
        (
            '[{"text": "a"}, 5, null, {"text": "c"}]',
            "$[1] is a number, not a Slack message (and 1",
            ["a", "c"],
        ),
    ],
)
def test_damage_is_named_and_the_rest_is_printed(data, cause, kept):
    result = render(data, "--json")
    assert (result.exit_code, [record["text"] for record in json.loads(result.stdout)]) == (1, kept)
    assert cause in result.stderr


def test_several_inputs_with_a_zip_inside_a_folder(tmp_path):
    days = {
        "alerts/2026-03-11.json": [message(1, "root")],
        "alerts/2026-03-12.json": [message(2, "re", thread=1)],
    }
    write_export(tmp_path / "folder" / "export.zip", days)
    (tmp_path / "folder" / "notes.txt").write_text("notes")
    (tmp_path / "one.json").write_text(json.dumps(MESSAGE))
    arguments = ["render", *(str(tmp_path / name) for name in ("one.json", "missing.json", "folder"))]
    result = CliRunner().invoke(main, arguments)
    assert [line for line in body(result) if not line.endswith(":")] == [
        f"==> {tmp_path / 'one.json'} <==",
        "> café <b> is down",
        f"==> #alerts {message(1, '')['ts']} <==",
        "> root",
        "> re",
    ]
    assert result.exit_code == 1
    assert "missing.json: No such file" in result.stderr
    assert "notes.txt" in result.stderr
    last = json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)[-1]
    assert last["channel_name"] == "alerts"
    assert (last["channel"], last["thread_ts"], last["author"]) == ("C1", message(1, "")["ts"], "Mira")


def test_a_folder_of_daily_event_logs_is_read(tmp_path):
    (tmp_path / "2026-03-12.json").write_text(lines_of({"event": MESSAGE | {"channel": "C7"}}))
    assert body(CliRunner().invoke(main, ["render", str(tmp_path)]))[::2] == [
        f"==> #C7 {MESSAGE['ts']} <==",
        "> café <b> is down",
    ]


def test_a_link_that_fails_costs_only_itself():
    result = render(json.dumps(MESSAGE), "https://example.com/no-permalink", "--json")
    assert (result.exit_code, len(json.loads(result.stdout))) == (1, 1)
    assert "not a link to a Slack message" in result.stderr


def test_day_files_given_one_by_one_are_joined(tmp_path):
    days = {
        "alerts/2026-03-11.json": [message(1, "root")],
        "alerts/2026-03-12.json": [message(2, "re", thread=1)],
    }
    export = write_export(tmp_path / "export", days)
    paths = [str(export / name) for name in days]
    assert CliRunner().invoke(main, ["render", *paths]).output.count("[End of thread context]") == 1
    assert CliRunner().invoke(main, ["render", paths[0]]).output == "root\n"


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(
    ("command", "shown"), [("render", b"Read 1 messages"), ("check", b"Checked 1 messages")]
)
def test_a_terminal_sees_progress(tmp_path, command, shown):
    export = write_export(tmp_path / "export.zip", {"alerts/2026-03-11.json": [message(1, "one")]})
    program = (
        "from slack_context.cli import commands, progress; progress._SECONDS_BETWEEN = 0; commands.main()"
    )
    terminal, child = os.openpty()
    subprocess.run([sys.executable, "-c", program, command, export], stderr=child, stdout=subprocess.DEVNULL)
    os.write(child, b"end")
    assert shown in os.read(terminal, 4096)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "empty"),
        ('{"text": "a",}', "not valid JSON"),
        (
            '{"ok": false, "error": "missing_scope", "needed": "im:history"}',
            "missing_scope, needing the scope im:history",
        ),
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
