"""A recording has the structure of its thread, and none of its words."""

import ast
import copy
import io
import json
import re
import string
import unicodedata
from collections import Counter
from pathlib import Path
from random import Random

import pytest

from slack_context import extract_text, render
from slack_context.cli.payloads import audit
from slack_context.cli.payloads.anonymise import anonymise, vocabulary
from slack_context.cli.payloads.check import findings
from slack_context.model.refs import Ref
from slack_context.offline.inputs import InputFile
from slack_context.payload import parse_ts

from ..support.messages import FIXTURES, TOMAS, fixture, forward, said

MESSAGES = {path.stem: fixture(path.stem)["message"] for path in sorted(FIXTURES.glob("*.json"))}
CHANNEL = "C0OPS000001"
TS = "1773300793.100481"


def recorded(message, seed=0):
    return anonymise(CHANNEL, {}, [message], Random(seed))["messages"][0]


def replaced(text, seed=0):
    return recorded({"text": text}, seed)["text"]


def shape(text):
    """The text with each letter and digit reduced to its kind."""
    # A clip's length is worked out from a number, so its digits may differ in count.
    text = re.sub(r", \d+:\d\d\]", "]", text)
    text = re.sub(r"%\w\w?", "%", text)
    return re.sub(r"[^\W_]", lambda c: "0" if c[0].isdigit() else "A" if c[0].isupper() else "a", text)


def verdict(message):
    source = InputFile(
        "", lambda: io.BytesIO(json.dumps({"messages": [{**message, "type": "message"}]}).encode())
    )
    return [(finding.kind, shape(finding.path)) for finding in findings(source, Counter())]


def words_in(value):
    """Those long enough that a made-up word is never one of them by chance."""
    text = json.dumps(value, ensure_ascii=False).replace("\\n", " ")
    return {word.lower() for word in re.findall(r"[^\W_]{3,}", text)} - {"true", "false", "null"}


def assert_faithful(message, seed=0):
    before = copy.deepcopy(message)
    recording = recorded(message, seed)
    assert message == before
    assert shape(extract_text(recording)) == shape(extract_text(message))
    assert verdict(recording) == verdict(message)
    slacks = vocabulary.RESERVED | words_in([*vocabulary.EMOJI, "uslackbot com cid"])
    code_points = words_in(re.findall(r'"unicode": "(.*?)"', json.dumps(message)))
    assert (words_in(recording) & words_in(message)) - slacks - code_points == set()


@pytest.mark.parametrize("name", MESSAGES)
def test_a_fixture_and_its_recording_read_alike(name):
    assert_faithful(MESSAGES[name])


WORDS = (
    "section Block here the THE Li x7 0042 山田さん Пароль straße İzmir ٣٤٥ naïve amp date archives".split()
)


def typed_message(chance):
    """Random rich_text, with the mirror that Slack writes for it."""

    def inline():
        word, other = chance.choices(WORDS, k=2)
        url = f"https://www.example.org/{word}/r%C3%A9sum%C3%A9%20{other}?pwd=hunter2"
        label = url[12:-4] + "…"
        return chance.choice(
            [
                ({"type": "text", "text": f"{word} & <{other}>"}, f"{word} &amp; &lt;{other}&gt;"),
                ({"type": "text", "text": word, "style": {"bold": True}}, f"*{word}*"),
                ({"type": "text", "text": f"{word}={other}", "style": {"code": True}}, f"`{word}={other}`"),
                ({"type": "link", "url": url, "text": label}, f"<{url}|{label}>"),
                (
                    {"type": "link", "url": "http://db.example", "text": "db.example"},
                    "<http://db.example|db.example>",
                ),
                (
                    {"type": "link", "url": "mailto:li@co.example", "text": "li@co.example"},
                    "<mailto:li@co.example|li@co.example>",
                ),
                ({"type": "user", "user_id": TOMAS}, f"<@{TOMAS}>"),
                ({"type": "usergroup", "usergroup_id": "S0ONCALL001"}, "<!subteam^S0ONCALL001|@oncall>"),
                ({"type": "broadcast", "range": "here"}, "<!here>"),
                ({"type": "emoji", "name": "tada"}, ":tada:"),
                ({"type": "emoji", "name": "+1", "skin_tone": 3}, ":+1::skin-tone-3:"),
                ({"type": "emoji", "name": "acme-party"}, ":acme-party:"),
                (
                    {"type": "date", "timestamp": 1773300000, "format": "{date_short} at {time}"},
                    "<!date^1773300000^{date_short} at {time}|March 12>",
                ),
            ]
        )

    def section():
        parts = [part for _ in range(chance.randint(1, 4)) for part in (inline(), (space, " "))][:-1]
        return {"type": "rich_text_section", "elements": [p[0] for p in parts]}, "".join(p[1] for p in parts)

    space = {"type": "text", "text": " "}
    first, text = section()
    elements = [first]
    for indent, markers in enumerate([("1", "2"), ("a", "b"), ("i", "ii")][: chance.randint(0, 3)]):
        rows = [section() for _ in markers]
        elements.append(
            {"type": "rich_text_list", "style": "ordered", "indent": indent, "elements": [r[0] for r in rows]}
        )
        text += "".join(f"\n{'    ' * indent}{m}. {row[1]}" for m, row in zip(markers, rows, strict=True))
    return {"text": text, "blocks": [{"type": "rich_text", "elements": elements}]}


def test_generated_messages_and_their_recordings_read_alike():
    chance = Random(1)
    blocks = [block for message in MESSAGES.values() for block in message.get("blocks", [])]
    for seed in range(40):
        typed, some = typed_message(chance), chance.sample(blocks, 2)
        message = chance.choice(
            [
                typed,
                typed | {"client_msg_id": "5b1d0c9e"},
                {"attachments": [forward(typed["text"], ts=TS, message_blocks=[{"message": typed}])]},
                {"blocks": [{"type": "never_seen", "parts": some, "owner_id": "X1", "mood": "calm"}]},
                {"attachments": [{"color": f"#{chance.randrange(2**24):06x}", "blocks": some}]},
            ]
        )
        assert_faithful(message, seed)


def styled(*runs):
    elements = [{"type": "text", "text": run, "style": {"underline": True}} for run in runs]
    return [{"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]}]


POST = """<document><ul class="checklist"><li class='checked'>Café &#39;&lt;</li></ul>
<a href="https://e.example/secretive" title="body">strong</a><img alt="Photo"></document>"""


@pytest.mark.parametrize(
    "message",
    [
        {"text": "quite unbelievable", "blocks": styled("quite un", "believ", "able")},
        {"text": "Restarted db-pri…", "blocks": styled("Restarted db-primary early")},
        {"text": "<tel:5550101234|555-010-1234> <http://e.example/platform|e.example/pl[…]rm>"},
        {"text": "Ack button, with interactive elements", "blocks": [{"type": "button", "text": "Ack"}]},
        {"attachments": [{"image_url": "https://e.example/cat.gif", "fallback": "480x270px image"}]},
        {"attachments": [{"text": "Paid", "color": "daa038", "ts": 1773300793100}]},
        {"files": [{"mode": "post", "preview": POST}, {"mode": "email", "simplified_html": POST}]},
        {
            "files": [
                {"title": "log", "name": "logs.txt", "mode": "snippet", "preview": "up", "lines_more": 0}
            ]
        },
    ],
)
def test_what_the_renderer_infers_from_words_still_holds(message):
    assert_faithful(message)


def test_html_keeps_its_tags_and_none_of_its_text():
    preview = recorded({"files": [{"mode": "post", "preview": POST + "Caf&eacute;&#8217;"}]})["files"][0][
        "preview"
    ]
    assert preview.endswith(re.search(r"'>(\w+)", preview)[1] + "\u2019")
    assert """<ul class="checklist"><li class='checked'>""" in preview
    assert words_in(preview).isdisjoint({"secretive", "body", "strong", "photo", "eacute"})


def test_a_loss_and_an_unknown_type_still_show():
    message = {"blocks": [{"type": "divider", "title": "Overlooked"}, {"type": "hologram", "text": "Hello"}]}
    assert [kind for kind, _ in verdict(recorded(message))] == ["lost", "unknown type"]


@pytest.mark.parametrize(
    "secret",
    """section Block type image here date time archives https amp smile
    4111 山田さん Li Пароль ٤١١١ Ⓐⓑⓒ ⠏⠺⠙""".split(),
)
def test_a_word_is_replaced_wherever_it_is_not_slacks(secret):
    def message(word):
        fields = [{"title": word, "value": f"`{word}` user:{word}:1 {{{word}}} <{word}> &{word}"}]
        return {
            "username": word,
            "text": f"PASS={word} <ssh://{word}.example/{word}?{word}={word}|{word}>",
            "attachments": [{"author_name": word, "channel_name": word, "fields": fields}],
            "files": [{"name": f"{word}.{word}", "mimetype": f"text/{word}"}],
            "metadata": {"event_type": word, "event_payload": {word: {"type": word}}},
            "brand_new": {word: [word]},
        }

    def count(word):
        recording = anonymise(CHANNEL, {TOMAS: word}, [message(word)], Random(0))
        return len(re.findall(rf"(?<![^\W_]){secret}(?![^\W_])", json.dumps(recording, ensure_ascii=False)))

    # Slack's own keys may spell the secret too, as `type` does.
    assert count(secret) == count("other")


@pytest.mark.parametrize(
    "word", "Пароль 山田さん كلمة पासवर्ड e\u0301te\u0301 ٤١١١ \uff14\uff12 비밀번호 Ωμέγα Ab3".split()
)
def test_a_made_up_word_has_the_same_kinds_of_character(word):
    def kinds(text):
        return [(unicodedata.category(c), c.isascii() or unicodedata.name(c).split()[0]) for c in text]

    assert replaced(word) != word
    assert kinds(replaced(word)) == kinds(word)


def test_case_is_kept_and_does_not_make_another_word():
    lower, title, upper, *russian = replaced("ledger Ledger LEDGER пароль ПАРОЛЬ").split()
    assert (title, upper, russian[1]) == (lower.title(), lower.upper(), russian[0].upper())


@pytest.mark.parametrize("count", [2, 9, 10, 36, 136, 812])
def test_short_words_change_and_stay_distinct_even_when_all_are_in_use(count):
    letters = string.ascii_lowercase
    words = [*string.digits, *letters, *(f"{n:02}" for n in range(100))]
    words = [*words, *(a + b for a in letters for b in letters)][:count]
    for seed in range(3):
        new = replaced(" ".join(words), seed).split()
        assert len(set(new)) == count
        assert [old for old, made_up in zip(words, new, strict=True) if old == made_up] == []


def test_no_word_becomes_markup():
    words = [a + b for a in "qzjkw" for b in string.ascii_lowercase]
    for seed in range(5):
        assert set(replaced(" ".join(words), seed).split()).isdisjoint({"lt", "gt", "id", "ok", *words})


def test_two_recordings_differ():
    first, second = (anonymise(CHANNEL, {}, [said("confidential", ts=TS)])["messages"][0] for _ in range(2))
    assert first["text"] != second["text"]
    assert first["ts"] != second["ts"]


def test_numbers_stay_numbers_and_agree_with_their_text():
    values = [4111111111111111, -250, 3.25, 1e300, 1773300000, 0]
    cells = [{"type": "raw_number", "value": value, "text": str(value)} for value in values]
    (new,) = recorded({"blocks": [{"type": "table", "rows": [cells]}]})["blocks"][0]["rows"]
    for value, cell in zip(values, new, strict=True):
        assert type(cell["value"]) is type(value)
        assert cell["value"] != value
        assert value == 1e300 or json.loads(cell["text"]) == cell["value"]


def test_ids_and_times_agree_everywhere_and_links_still_parse():
    reply_ts = "1773300800.000007"
    url = f"https://acme.slack.com/archives/{CHANNEL}/p1773300800000007?thread_ts={TS}&amp;cid={CHANNEL}"
    messages = [
        {"ts": TS, "user": TOMAS, "text": f"<{url}> <!date^1773300853^{{time}}|then>"},
        {"ts": reply_ts, "thread_ts": TS, "text": f"<@{TOMAS}> {TOMAS}", "files": [{"created": 1773300853}]},
    ]
    recording = anonymise(CHANNEL, {TOMAS: "Tomas"}, messages, Random(0))
    (root, reply), (user,) = recording["messages"], recording["names"]
    assert (user[0], recording["channel"][0]) == ("U", "C")
    assert (root["user"], reply["text"]) == (user, f"<@{user}> {user}")
    assert Ref.links_in(root["text"]) == [Ref(recording["channel"], root["ts"], reply["ts"])]
    assert parse_ts(reply["ts"]) - parse_ts(root["ts"]) == parse_ts(reply_ts) - parse_ts(TS)
    assert abs(reply["files"][0]["created"] - float(root["ts"]) - 60) < 2
    assert f"<!date^{reply['files'][0]['created']}^{{time}}|" in root["text"]
    assert words_in([TS, reply_ts, TOMAS, CHANNEL, "acme"]).isdisjoint(words_in(recording))


def test_standard_emoji_stay_and_custom_ones_go():
    standard = ":large_green_circle::flag-de: :+1::skin-tone-2: 🎉 ❤️"
    reactions = [{"name": "+1::skin-tone-2"}, {"name": "acme"}]
    new = recorded({"text": f"{standard} :acme:", "reactions": reactions})
    assert new["reactions"][0] == reactions[0]
    assert new["text"] == f"{standard} :{new['reactions'][1]['name']}:"
    assert "acme" not in new["text"]


def test_percent_encoding_hides_no_word():
    plain, encoded = replaced("山田 https://e.example/%E5%B1%B1%E7%94%B0%20/%FF").split()
    assert encoded[:-4].endswith("/%" + f"{plain} ".encode().hex("%").upper())
    assert not encoded.endswith("FF")


def test_a_shortened_label_is_still_part_of_its_address():
    new = replaced("<https://code.example/platform/gateway/releases|code.example/plat…ases>")
    url, start, end = re.fullmatch(r"<https://(.*)\|(.*)…(.*)>", new).groups()
    assert url.startswith(start)
    assert url.endswith(end)


def test_a_colour_changes_and_keeps_its_state():
    chance = Random(2)
    colours = ["#f00", "000000", "#FFFFFF", *(f"#{chance.randrange(2**24):06x}" for _ in range(40))]
    message = {"attachments": [{"color": colour, "text": "-"} for colour in colours]}
    new = recorded(message)
    assert extract_text(new) == extract_text(message)
    assert not any(old.lower() == a["color"] for old, a in zip(colours, new["attachments"], strict=True))


def test_any_field_may_hold_anything():
    for odd in [
        None,
        True,
        0,
        -1.5,
        10**400,
        float("inf"),
        "",
        "…",
        "\ud800",
        "\U000e0041\ue000",
        [[]],
        {"": {}},
    ]:
        node = dict.fromkeys(vocabulary.KEYS, odd)
        kinds = ("emoji", "link", "date", "rich_text_list")
        new = recorded({"files": [node], "blocks": [node | {"type": kind} for kind in kinds]})
        assert {type(value) for value in new["files"][0].values()} == {type(odd)}


def names_read_by(source):
    """The lower-case names that code looks up, compares or lists. What it only writes is left out."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(func=ast.Attribute(attr="get" | "pop"), args=[key, *_]) | ast.Subscript(slice=key):
                found = [key]
            case ast.Call(func=ast.Name(id=name), args=args) if name not in WRITERS:
                found = args
            case ast.Compare():
                found = [node.left, *node.comparators]
            case ast.Set(elts=found) | ast.Tuple(elts=found) | ast.List(elts=found) | ast.Dict(keys=found):
                pass
            case _:
                found = []
        for item in found:
            if isinstance(item, ast.Constant) and re.fullmatch(r"[a-z][a-z0-9_]+", str(item.value)):
                yield str(item.value)


# These modules read HTML, only write, or only pass nodes on.
NO_KEYS = {"canvas", "markdown", "context", "__init__"}
WRITERS = {"tag", "join", "lines", "labelled"}
# The renderer's own names for things, which no payload holds.
NOT_FROM_SLACK = {"audio", "conversations", "gone", "latest", "llvv", "lv", "multi_", "original", "static"}
NOT_FROM_SLACK |= {"green", "orange", "red", "yellow"}


def test_the_vocabulary_has_every_name_that_the_renderer_and_check_read():
    files = [path for path in Path(render.__file__).parent.glob("*.py") if path.stem not in NO_KEYS]
    read = {
        name for path in [*files, Path(audit.__file__)] for name in names_read_by(path.read_text("utf-8"))
    }
    read |= audit._VISIBLE | audit._HIDDEN
    known = vocabulary.KEYS.union(
        *vocabulary.VALUES.values(),
        vocabulary.DATE_FIELDS,
        ["subteam"],
        vocabulary.KEY_PREFIXES,
        vocabulary.KEY_SUFFIXES,
    )
    assert {"child_blocks", "hidden_by_limit", "date_num"} <= read
    assert sorted(read - known - NOT_FROM_SLACK) == [], "add each to vocabulary.py, or to NOT_FROM_SLACK"


@pytest.mark.parametrize("place", ["attachments", "blocks", "files"])
def test_no_value_in_an_unknown_field_is_taken_for_slacks(place):
    secrets = {"status": "failed", "data": [{"filetype": "python", "color": "danger"}]}
    kept = words_in(recorded({place: [{"vault": secrets}]}))
    assert kept.isdisjoint({"vault", "failed", "python", "danger"})
