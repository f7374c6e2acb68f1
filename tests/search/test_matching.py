"""A search finds what a person sees."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slack_context import Settings
from slack_context.model import Span
from slack_context.search.index import ChannelIndex
from slack_context.search.query import Search

from ..support.messages import app, said


def rich(*elements):
    section = {"type": "rich_text_section", "elements": list(elements)}
    return {"user": "U0SOMEONE", "text": "", "blocks": [{"type": "rich_text", "elements": [section]}]}


def run(text, **style):
    return {"type": "text", "text": text, "style": style}


@pytest.mark.parametrize(
    ("search", "message", "other"),
    [
        ("INC-4711", rich(run("see INC-47"), run("11", bold=True)), "INC-4712 and 4711 others"),
        ('"can\'t connect"', "we can\u2019t connect", "we can connect"),
        ("“it\u2019s down”", "it's down", "down it goes"),
        ("café", unicodedata.normalize("NFD", "the Café is shut"), "caffeine"),
        ("zurich", "Zürich", "Bern"),
        ("pool_size", "set default_pool_size=45", "the size of the pool"),
        ("10.0.3.17", "blocked 10.0.3.17:443.", "10.0.3.171 and 10.0.17.3"),
        ("障害", "昨日データベース障害が発生しました", "害はありません、障子です"),
        ("データベースの障害は何が原因", "ﾃﾞｰﾀﾍﾞｰｽが落ちた", "昼ご飯"),
        ("ฐานข้อมูล", "วันนี้ฐานข้อมูลล่ม", "สวัสดี"),
        ("किताब", "यह किताब है", "कुतुब"),
        ("rotating keys", "how to rotate a key", "rotors"),
        ("what broke?", "the build is broken", "what a day"),
        ("Acme's", "Acme called", "it's fine"),
        ("TimeoutException", "got ReadTimeoutException", "an exception, then a timeout"),
        ("a1b2c3d", "reverted a1b2c3d4e5f6", "a1b2c3e"),
        ("postgre*", "PostgreSQL 16", "a post"),
        ("IT", "ask IT", "ask HR"),
        (
            '"read the runbook now"',
            {"user": "U1", "text": "read the <https://a.example|runbook> now"},
            "now read",
        ),
        ("wiki.example.com/keys", {"user": "U1", "text": "<https://wiki.example.com/keys|steps>"}, "keys"),
        ("disk", app("", attachments=[{"fields": [{"title": "Disk", "value": "full"}]}]), "memory"),
    ],
)
async def test_it_finds_the_one_and_not_the_other(office, search, message, other):
    _, wanted = office.thread("first", message)
    office.thread("second", other)
    assert [m.ts for m in (await office.search(search)).messages if m.is_match] == [wanted["ts"]]


@pytest.mark.parametrize(
    ("search", "wanted", "crowd"), [("[ERROR]", "[error] disk", "an error"), ("C++", "in C++", "plan C")]
)
async def test_punctuation_that_was_typed_ranks_first(office, search, wanted, crowd):
    office.post(wanted)
    for _ in range(80):
        office.post(crowd)
    assert (await office.matches(search))[0] == wanted


async def test_a_whole_question_ranks_the_rare_words_first(office):
    office.thread("the signing key", "rotate it with keyctl")
    for number in range(15):
        office.thread(f"what are the steps for release {number}?", "the usual steps")
    assert (
        (await office.search("What are the steps for rotating the signing keys?"))
        .messages[1]
        .text.endswith("keyctl")
    )


@pytest.mark.parametrize("name", ["mira", "@Mira", "novak", '"Mira Novák"', "me", "<@{id}>", "{id}", " Mira"])
async def test_from_takes_any_of_a_persons_names(office, name):
    office.thread("the pool is small", said("the pool is fine", office.mira))
    assert await office.matches(f"from:{name.format(id=office.mira)} pool") == ["the pool is fine"]


async def test_from_finds_apps_outsiders_and_replies_that_repeat_no_word(office):
    outsider = office.slack.add_person("Olga", team_id="T0ELSEWHERE")
    office.thread(
        "what pool size?",
        said("make it 45", office.mira),
        said("pool ok", outsider),
        app("pool full", "Datadog"),
    )
    office.thread("lunch?", said("yes", office.mira))
    assert await office.matches("from:Mira pool size") == ["make it 45"]
    assert await office.matches("from:olga") == ["pool ok"]
    assert await office.matches("from:datadog from:olga pool") == ["pool ok", "pool full"]
    assert "None is by anyone known by that name" in (await office.search("from:nobody pool")).text


async def test_a_phrase_is_required(office):
    office.post("pool timeout")
    office.post("connection pool is full")
    assert await office.matches('"connection pool" timeout') == ["connection pool is full"]


async def test_a_search_without_words_does_not_claim_that_nothing_matches(office):
    assert "Nothing was searched" in (await office.search("-> ???")).text


PIECES = st.sampled_from(
    [*"\"*():^-+{}[]'\\ \x00\ud800\u0301障é", "AND", "NEAR", "NOT ", "from:", "text:", "a"]
)
INDEX = ChannelIndex(Settings())


@given(st.lists(PIECES | st.characters(), max_size=12).map("".join))
def test_nothing_typed_is_a_syntax_error(typed):
    terms = Search.parse(typed).terms
    assert INDEX.look_up(terms, [], Span()).times_by_term == {term: [] for term in terms}
