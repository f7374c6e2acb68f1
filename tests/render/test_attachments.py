"""What comes with a message: attachments, previews, forwards and files."""

import copy
import random

import pytest

from slack_context import extract_text
from slack_context.cli.payloads.audit import Rendering, sightings
from slack_context.render import RENDERERS, RenderContext, render_message

from ..support.messages import fixture, forward
from .builders import link, part, rich

PNG = "https://e.com/a.png"
LIST_ITEM = {
    "list_schema": [
        {"key": "s", "name": "Status", "options": {"choices": [{"value": "Opt1", "label": "Blocked"}]}},
        {"id": "Col2", "name": "Owner"},
    ],
    "list_record": {
        "fields": [
            {"key": "s", "value": "Opt1", "select": ["Opt1"]},
            {"column_id": "Col2", "value": "U1", "user": ["U1"]},
            {"key": "Where", "value": "C1", "channel": ["C1"]},
            {"key": "Done", "value": False, "checkbox": False},
            {"key": "Seen", "value": True},
            {"key": "Empty"},
        ]
    },
}


@pytest.mark.parametrize(
    ("name", "colours"),
    [
        ("red", ["danger", "#E01E5A", "a30200", "#f00", "E96D76", "#e55b2e"]),
        ("orange", ["#FFA500", "#ff8000"]),
        ("yellow", ["warning", "daa038", "#ECB22E", "#ff0"]),
        ("green", ["good", "2eb886", "#36a64f", "#9acd32"]),
        (
            "",
            ["#439FE0", "6f42c1", "D0D0D0", "#000", "#fff", "#1a0000", "#f5f0e8", "0ff", "#12", "x", 7, None],
        ),
    ],
)
def test_a_colour_that_signals_state_is_named(name, colours):
    for colour in colours:
        message = {"text": "Deploy", "attachments": [{"color": colour, "title": "Deploy"}]}
        assert extract_text(message) == (f"({name})\nDeploy" if name else "Deploy"), colour


@pytest.mark.parametrize(
    "key",
    [
        "from_url",
        "original_url",
        "app_unfurl_url",
        "is_app_unfurl",
        "service_name",
        "is_share",
        "is_msg_unfurl",
    ],
)
def test_a_brands_colour_is_not_named(key):
    assert "red" not in extract_text({"attachments": [{key: "x", "color": "#ff0000", "text": "a"}]})


@pytest.mark.parametrize(
    ("attachment", "expected"),
    [
        ({"color": "good"}, "(green)"),
        (
            forward("", attachments=[{"color": "danger", "text": "a"}]),
            "[forwarded message: Tomas]\n> (red)\n> a",
        ),
        ({"message_blocks": [{"message": {"text": "a"}}]}, "[linked message]\n> a"),
        ({"title": "a", "title_link": " https://e.com "}, "[a](https://e.com)"),
        ({"title": "<https://e.com|a> b", "title_link": "https://e.com"}, "[a](https://e.com) b"),
        ({"author_name": "<http://e.com|e.com>", "author_subname": "@e"}, "e.com @e"),
        ({"author_name": "a", "author_subname": "a", "author_link": "https://e.com"}, "[a](https://e.com)"),
        ({"text": "a", "footer": "b", "ts": 1773307260123}, "a\nb · 2026-03-12 09:21:00 UTC"),
        ({"author_name": "a", "fallback": "b"}, "b\na"),
        ({"title": "a", "fallback": "b"}, "a"),
        ({"text": "b", "blocks": [{"type": "markdown", "text": "a"}]}, "b\na"),
        ({"image_url": PNG, "fallback": "400x300px image"}, f"[image]({PNG})"),
        ({"image_url": PNG, "fallback": "CPU"}, f"[image: CPU]({PNG})"),
        ({"image_url": PNG + "?" + "s" * 300}, "[image]"),
        ({"image_url": PNG, "title": "a", "title_link": PNG}, f"[a]({PNG})\n[image]"),
        ({"image_url": PNG, "text": PNG + "?large"}, f"{PNG}?large\n[image]({PNG})"),
        ({"image_url": PNG, "from_url": PNG}, f"[link preview, the page's words]({PNG})\n> [image]"),
        ({"files": [{"name": "a.pdf"}]}, "[file: a.pdf]"),
        (LIST_ITEM, "[list item]\n> Status: Blocked\n> Owner: @Mira\n> Where: #C1\n> Done: [ ]\n> Seen: [x]"),
    ],
)
def test_attachment(attachment, expected):
    assert extract_text({"attachments": [attachment]}, names={"U1": "Mira"}) == expected


def test_a_pasted_image_address_is_shown_once():
    preview = {"from_url": PNG, "image_url": PNG, "fallback": "400x300px image"}
    assert extract_text({"text": f"<{PNG}>", "attachments": [preview]}).count(PNG) == 1
    assert extract_text({"text": f"<{PNG}>", "blocks": [{"type": "image", "image_url": PNG}]}).count(PNG) == 1


FILES = [
    ({"id": "F1", "is_tombstoned": True}, "[deleted file]"),
    ({"id": "F1", "name": "a", "is_deleted": True}, "[deleted file]"),
    ({"id": "F1", "file_access": "access_denied"}, "[file that the app may not see]"),
    ({"title": "a", "mode": "docs", "preview": "<p>b &amp; <del>c</del></p>"}, "[canvas: a]\n> b & ~~c~~"),
    ({"title": "a", "mode": "post", "preview": "b\nc"}, "[post: a]\n> b\n> c"),
    (
        {"name": "a", "mode": "snippet", "preview": "<p>", "lines_more": 0},
        "[snippet: a]\n> ```\n> <p>\n> ```",
    ),
    ({"name": "a", "preview": "b", "lines_more": 2}, "[file: a]\n> ```\n> b\n> ```\n[2 more lines]"),
    (
        {"name": "a", "preview": "b", "preview_is_truncated": True},
        "[file: a]\n> ```\n> b\n> ```\n[preview cut short]",
    ),
    ({"subject": "a", "mode": "email", "simplified_html": "<p>b</p><p>c</p>"}, "[email: a]\n> b\n> c"),
    ({"subject": "a", "mode": "email", "preview": "<p>b</p>"}, "[email: a]\n> b"),
    (
        {"subject": "a", "mode": "email", "cc": [{"name": "B"}], "plain_text": "c\r\nd"},
        "[email: a]\n> Cc: B\n> c\n> d",
    ),
    (
        {
            "subject": "a",
            "mode": "email",
            "to": [{"name": "b", "address": "a@e.com"}, {"name": "c@e.com", "address": "c@e.com"}],
        },
        "[email: a]\n> To: b <a@e.com>, c@e.com",
    ),
    ({"name": "a.png", "title": "B", "alt_txt": "c", "mimetype": "image/png"}, "[image: B (a.png) — c]"),
    ({"name": "a", "is_external": True, "external_url": PNG}, f"[external file: a]({PNG})"),
]


@pytest.mark.parametrize(("file", "expected"), FILES)
def test_file(file, expected):
    assert extract_text({"files": [file]}) == expected


def test_an_old_uploads_comment_is_shown_once():
    file = {"name": "a", "initial_comment": {"comment": "for review"}}
    assert extract_text({"upload": True, "text": "up", "file": file}) == "up\nfor review\n[file: a]"
    assert extract_text({"upload": True, "text": "up: for review", "file": file}).count("review") == 1
    assert "review" not in extract_text({"text": "mentioned", "file": file})


def test_media_are_the_messages_own_and_not_a_previews():
    shown, described = {"id": "F1", "name": "a"}, {"id": "F2", "name": "b"}
    message = {
        "blocks": [{"type": "image", "slack_file": {"id": "F3", "url": "u"}, "alt_text": "c"}],
        "attachments": [
            {"from_url": "u", "image_url": PNG + "1", "files": [{"id": "F4"}]},
            {"image_url": PNG},
        ],
        "files": [shown, described, {"id": "F5", "is_hidden_by_limit": 1}],
    }
    context = RenderContext(RENDERERS, None)
    context.described = {"F2"}
    text = render_message(message, context)
    hosted = {"id": "F3", "url_private": "u", "name": "c", "mimetype": "image/*"}
    assert context.media == [hosted, {"image_url": PNG, "name": "image"}, shown, described]
    assert "[file: a]" in text
    assert "[file: b]" not in text


@pytest.mark.parametrize(
    "message",
    [
        {"files": [file for file, _ in FILES], "attachments": [LIST_ITEM]},
        {"text": "<tel:5550100|555-0100> <https://e.com/a/b/c|e.com/[…]/c>"},
        rich(part("section", link("tel:5550100", "555-0100"), link("https://e.com/a/b/c", "e.com/…/c"))),
    ],
)
def test_check_finds_nothing_lost_here_and_all_lost_from_an_empty_rendering(message):
    visible = [value for _, value, is_type in sightings(message) if not is_type]
    assert [value for value in visible if not Rendering(extract_text(message)).shows(value)] == []
    assert visible
    assert not any(map(Rendering("").shows, visible))


def strings(value):
    """Every (container, key) inside `value` that holds a string, other than a type's name."""
    for key in value.keys() if isinstance(value, dict) else range(len(value)):
        if isinstance(value[key], dict | list):
            yield from strings(value[key])
        elif isinstance(value[key], str) and key not in ("type", "mode", "filetype", "mimetype", "subtype"):
            yield value, key


def others_words():
    """Lists of attachments and of files, all of whose words are someone's other than the author's."""
    for name in ("link_unfurl", "forwarded_message_with_file", "unfurls_work_object_and_list", "list_repeat"):
        yield {"attachments": fixture(name)["message"]["attachments"]}
    for name in ("email_to_channel", "voice_clip", "snippet", "canvas_share"):
        yield {"files": fixture(name)["message"]["files"]}
    for name in ("blocks_layout", "blocks_data", "rich_text_everything", "datadog_monitor"):
        original = fixture(name)["message"]
        yield {"attachments": [forward("", channel_name="ops", message_blocks=[{"message": original}])]}
    yield {"files": [file for file, _ in FILES], "attachments": [LIST_ITEM]}
    yield {"room": fixture("huddle_thread")["message"]["room"] | {"name": "a"}}


@pytest.mark.parametrize("line_break", ["\n", "\r", "\r\n", "\x85", "\u2028", "\u2029", "\v", "\f", "\x1e"])
def test_others_words_stay_in_their_quotation_or_on_their_line(line_break):
    chance, times_shown = random.Random(9), 0
    for original in others_words():
        for share in (1, 0.5, 0.2, 0.2):
            message = copy.deepcopy(original)
            for container, key in strings(message):
                if chance.random() < share:
                    container[key] += line_break * chance.randint(1, 2) + "FORGED"
            text = extract_text(message, names={"U1": f"a{line_break}FORGED"})
            assert [line for line in text.splitlines() if line and line[0] not in ">["] == []
            times_shown += text.count("FORGED")
    assert times_shown > 200


def test_a_preview_titled_with_its_address_gives_it_once():
    url = "https://e.com/a.png"
    preview = dict.fromkeys(["from_url", "title", "title_link", "image_url"], url)
    assert extract_text({"attachments": [preview]}) == f"[link preview, the page's words]({url})\n> [image]"


@pytest.mark.parametrize(
    ("fields", "shown"),
    [
        ({"reactions": [{"name": "tada", "count": 2}]}, "[reactions: :tada: 2]"),
        ({"preview_plain_text": "a < b"}, "> a < b"),
        ({"preview_highlight": "<div><pre><span>a</span> &lt; b</pre>\n<pre>c</pre></div>"}, "> a < b\n> c"),
        ({"is_external": True, "preview": "a < b"}, "> a < b"),
    ],
)
def test_an_old_file_keeps_its_reactions_and_its_preview(fields, shown):
    file = {"name": "a.py", "mode": "snippet", **fields}
    for message in ({"file": file}, {"files": [file]}, {"attachments": [{"file": file, "fallback": "a.py"}]}):
        assert shown in extract_text(message)


def test_a_file_that_is_mentioned_without_an_address_gives_its_id():
    section = {
        "type": "rich_text_section",
        "elements": [{"type": "canvas", "file_id": "F1", "text": "Notes"}],
    }
    assert extract_text({"blocks": [{"type": "rich_text", "elements": [section]}]}) == "[canvas: Notes, F1]"
