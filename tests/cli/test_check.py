import json
import shutil

import pytest
from click.testing import CliRunner

from slack_context.cli.commands import main
from slack_context.render import RENDERERS

from ..support.exports import write_export
from ..support.messages import FIXTURES, fixture, said


def check(*paths):
    result = CliRunner().invoke(main, ["check", "--json", *map(str, paths)])
    return result.exit_code, json.loads(result.stdout)


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
    return path


def test_a_broken_renderer_is_found_with_file_and_path(tmp_path, monkeypatch):
    payload = write(tmp_path / "alarm.json", {"event": fixture("aws_cloudwatch_alarm")["message"]})
    assert check(payload) == (
        0,
        {"findings": [], "totals": {"files": 1, "messages": 1, "failures": 0, "unknown_types": 0}},
    )
    working = RENDERERS["section"]
    monkeypatch.setitem(
        RENDERERS, "section", lambda node, context: working({**node, "fields": None}, context)
    )
    status, report = check(payload)
    assert status == 1
    assert len(report["findings"]) == 6
    assert report["findings"][3] == {
        "file": str(payload),
        "path": "$.event.attachments[0].blocks[5].fields[0].text",
        "kind": "lost",
        "detail": repr("*Metric*\nHTTPCode_Target_5XX_Count"),
    }


@pytest.mark.parametrize(
    "kind",
    [
        "header",
        "context",
        "button",
        "link",
        "table",
        "raw_number",
        "card",
        "plan",
        "video",
        "image",
        "markdown",
        "data_visualization",
        "rich_text_list",
    ],
)
def test_it_finds_the_loss_of_any_kind_of_node(monkeypatch, kind):
    monkeypatch.setitem(RENDERERS, kind, lambda node, context: "")
    assert any(finding["kind"] == "lost" for finding in check(FIXTURES)[1]["findings"])


def test_unknown_types_are_listed_and_expectations_checked(tmp_path):
    message = {"blocks": [{"type": "gauge", "label": "CPU CPU"}]}
    status, report = check(write(tmp_path / "a.json", message))
    assert (status, [(f["kind"], f["path"]) for f in report["findings"]]) == (
        0,
        [("unknown type", "$.blocks[0]")],
    )
    expectations = {"must_contain": ["CPU", "RAM"], "must_not_contain": ["CPU"], "once": ["CPU"]}
    status, report = check(write(tmp_path / "b.json", {"message": message, **expectations}))
    assert status == 1
    assert [f["path"] for f in report["findings"][1:]] == [
        "$.must_contain[1]",
        "$.must_not_contain[0]",
        "$.once[0]",
    ]


@pytest.mark.parametrize("zipped", [False, True])
def test_an_export_goes_on_past_a_bad_file(tmp_path, zipped):
    export = tmp_path / "export"
    write(export / "users.json", [{"id": "U1", "name": "mira"}])
    write(export / "integration_logs.json", [{"change_type": "added"}])
    write(export / "alerts" / "2026-03-11.json", [said("one")]).write_text('[{"text": "cut off')
    write(export / "alerts" / "2026-03-12.json", [said("two"), said("three")])
    write(export / "__MACOSX" / "alerts" / "._2026-03-12.json", "junk")
    status, report = check(shutil.make_archive(export, "zip", export) if zipped else export)
    assert (status, report["totals"]["files"], report["totals"]["messages"]) == (1, 2, 2)
    (finding,) = report["findings"]
    assert finding["kind"] == "unreadable"
    assert finding["file"].endswith("2026-03-11.json")


def test_events_are_counted_and_the_file_is_checked_to_its_end(tmp_path):
    log = [{"event": {"type": "reaction_added"}}, {"blocks": [{"type": "gauge"}]}]
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, log)))
    status, report = check(tmp_path / "log.jsonl")
    assert (status, report["totals"]["skipped_events"]) == (0, 1)
    assert [finding["path"] for finding in report["findings"]] == ["$(document 2).blocks[0]"]


def test_no_input_in_a_folder_is_passed_over_in_silence(tmp_path):
    write_export(
        tmp_path / "export.zip", {"alerts/2026-03-11.json": [said("in the zip")], "new.json": [{"id": 1}]}
    )
    write(tmp_path / "beside_the_list.json", said("at the top"))
    (tmp_path / "users.json").write_text("[{")
    (tmp_path / "notes.txt").write_text("notes")
    status, report = check(tmp_path)
    assert (status, report["totals"]["messages"], report["totals"]["skipped_files"]) == (1, 2, 2)
    assert [finding["file"] for finding in report["findings"]] == [str(tmp_path / "users.json")]


def test_a_path_with_nothing_to_check_is_a_failure(tmp_path):
    (tmp_path / "bad.zip").write_text("no zip")
    (tmp_path / "empty").mkdir()
    status, report = check(tmp_path / "empty", tmp_path / "missing.json", tmp_path / "bad.zip")
    assert (status, [finding["kind"] for finding in report["findings"]]) == (1, ["unreadable"] * 3)


@pytest.mark.parametrize(
    ("download", "kinds"),
    [("<p><del>Tuesday</del></p>", []), ("<p>Tuesday</p>", ["expectation"]), (["<p>"], ["unreadable"])],
)
def test_expectations_cover_a_fixtures_canvas(tmp_path, download, kinds):
    message = {"type": "message", "files": [{"id": "F1", "title": "Plan", "mode": "quip"}]}
    case = {"message": message, "download": download, "once": ["Plan", "~~Tuesday~~"]}
    _, report = check(write(tmp_path / "canvas.json", case))
    assert [finding["kind"] for finding in report["findings"]] == kinds


@pytest.mark.parametrize("container", ["rich_text_quote", "rich_text_list"])
@pytest.mark.parametrize("marks", ["):\n  - ", "\n\n---\n", "*\n> "])
def test_punctuation_around_a_line_break_is_not_called_lost(tmp_path, container, marks):
    words = [{"type": "text", "text": text, "style": {"code": text.isalpha()}} for text in ("a", marks, "b")]
    inner = words if container == "rich_text_quote" else [{"type": "rich_text_section", "elements": words}]
    blocks = [{"type": "rich_text", "elements": [{"type": container, "elements": inner}]}]
    assert check(write(tmp_path / "a.json", {"blocks": blocks}))[0] == 0


def test_punctuation_that_is_lost_is_still_found(tmp_path, monkeypatch):
    monkeypatch.setitem(RENDERERS, "rich_text", lambda node, context: "other words")
    assert check(write(tmp_path / "a.json", said("):\n - ")))[0] == 1


def test_replies_inside_their_root_are_checked_and_any_other_hidden_message_fails(tmp_path):
    root, reply = said("root", ts="1773300001.000100"), said("the reply", ts="1773300002.000100")
    dump = {"channel_id": "C1", "messages": [root | {"slackdump_thread_replies": [root, reply]}]}
    status, report = check(write(tmp_path / "dump.json", dump))
    assert (status, report["totals"]["messages"]) == (0, 2)
    shown = CliRunner().invoke(main, ["render", str(tmp_path / "dump.json")]).stdout
    assert shown.count("> root") == shown.count("> the reply") == shown.count("[Thread context") == 1
    for value, path in [
        ([root | {"children": [reply]}], "$[0].children[0]"),
        ({"messages": [root], "threads": {"a": [root, reply]}}, "$.threads.a[1]"),
    ]:
        status, report = check(write(tmp_path / "other.json", value))
        assert (status, [(f["kind"], f["path"]) for f in report["findings"]]) == (1, [("lost", path)])
