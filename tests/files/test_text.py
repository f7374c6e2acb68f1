"""Text in any encoding, and under any type."""

import random

import pytest

from slack_context import Settings
from slack_context.hermes.rehearsal.slack import png

from ..support.fakes import rate_limit

SYMBOLS = (
    "│ ├── 🚀 ✓ ✗ ⚠ → █░ ±°½€ ∑≤ ⠋⠙ “…” № e\u0301 日本語 Ошибка عربى ก็ได้ charset=windows-1251 $$%%".split()
)


def text_of(context):
    return context.messages[0].files[0].text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
async def test_no_unicode_file_is_misread(desk, encoding):
    desk.options["settings"] = Settings(max_chars=200_000, max_inline_chars=50_000)
    for seed in range(12):
        chance = random.Random(seed)
        words = chance.sample(SYMBOLS, chance.randint(1, 4))
        log = "\n".join(f"{n} {' '.join(words)}" for n in range(chance.choice([1, 20, 400])))
        context = await desk.read(desk.upload("a.log", log.encode(encoding), "text/plain"))
        assert (text_of(context), context.left_out) == (log, ())


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
async def test_a_powershell_log_that_is_nearly_all_ascii(desk, encoding):
    log = "Ошибка: диск заполнен\r\n" + "".join(f"09:14:{n:02} INFO worker {n} up\r\n" for n in range(60))
    context = await desk.read(desk.upload("a.log", log.encode(encoding), "text/plain"))
    assert text_of(context) == log.replace("\r\n", "\n").strip()


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp949", "서울 지점의 주문이 취소되었습니다"),
        ("cp932", "データベースへの接続に失敗しました"),
        ("gb18030", "连接数据库失败了我们正在重试"),
        ("cp1251", "Ошибка подключения к базе данных"),
        ("cp1252", "Größe der Überweisung für Köln geändert"),
    ],
)
async def test_a_large_legacy_sheet_is_readable_and_its_encoding_is_called_a_guess(desk, encoding, words):
    rows = "".join(f"{n},{words if n % 9 == 0 else 'ok'},{n * 37}\r\n" for n in range(5000))
    context = await desk.read(desk.upload("orders.csv", rows.encode(encoding), "text/csv"))
    assert f"> 9,{words},333\n" in context.text
    assert "which is a guess" in context.left_out[-1].note


@pytest.mark.parametrize("log", [bytes(500) + b"rotated ok", b"8=FIX\x0135=D\x01 rotated ok"])
async def test_a_log_with_control_bytes_is_still_read(desk, log):
    assert "rotated ok" in (await desk.read(desk.upload("a.log", log, "text/plain"))).text


async def test_utf_8_with_a_stray_byte_is_never_garbled_without_a_note(desk):
    context = await desk.read(
        desk.upload("a.log", "Zürich is up\n".encode() * 300 + b"\xff is cut\n", "text/plain")
    )
    assert "rich is up" in context.text and "which is a guess" in context.text


@pytest.mark.parametrize(
    ("name", "mimetype", "content"),
    [
        ("details", "application/octet-stream", '{"error": "quota of shard-9 exceeded"}'),
        ("a.sql", "application/sql", "SELECT * FROM shard_9;"),
        ("main.tf", "", 'resource "aws_s3_bucket" "logs" {}'),
        ("a.ts", "application/typescript", "const a = 1"),
        ("a.svg", "image/svg+xml", "<svg><text>queue depth</text></svg>"),
        ("a.xls", "application/vnd.ms-excel", "job\tfailed"),
        ("response", "application/octet-stream", "<!DOCTYPE html><title>Sign in failed: 502</title>"),
    ],
)
async def test_text_under_another_type_is_read(desk, name, mimetype, content):
    file = desk.upload(name, content.encode(), mimetype)
    for context in (await desk.read(file), await desk.ask(target=file["id"])):
        assert f", which reads:]\n> {content}\n[End" in context.text
        assert len(context.to_anthropic()) == 1


async def test_html_named_xls_is_read_as_its_table(desk):
    page = b"<html><table><tr><th>job</th><th>failed</th></tr><tr><td>sync</td><td>37</td></tr></table>"
    assert "> | sync | 37 |" in (await desk.read(desk.upload("a.xls", page, "application/vnd.ms-excel"))).text


async def test_an_svg_comes_as_its_source_and_as_slacks_picture(desk):
    source = b"<svg><text>queue depth</text></svg>"
    context = await desk.read(desk.upload("a.svg", source, "image/svg+xml", thumb_360=desk.host(png())))
    assert [(item.is_image, item.data) for item in context.media] == [(True, png()), (False, source)]
    assert "(thumbnail)]\n[attached file: a.svg, which reads:]\n> <svg><text>queue depth" in context.text


@pytest.mark.parametrize("size", [40, 300, 50_000])
async def test_random_bytes_are_not_taken_for_text(desk, size):
    files = [desk.upload("blob", random.Random(seed).randbytes(size)) for seed in range(8)]
    assert [item.is_text for item in (await desk.read(*files)).media] == [False] * 8


async def test_a_search_of_a_file_gives_only_lines_with_all_its_words(desk):
    desk.post(file := desk.upload("a.log", b"connection open\nconnection reset by peer\nreset done"))
    text = (await desk.ask(target=file["id"], search="reset connection")).text
    assert "connection reset by peer" in text and "open" not in text and "done" not in text


async def test_a_file_from_the_cache_still_counts_against_the_limit_on_bytes(desk):
    desk.options["settings"] = Settings(max_total_bytes=2_500)
    old, new = desk.upload("old.log", b"o" * 1_000), desk.upload("new.log", b"n" * 2_000)
    await desk.read(old)
    context = await desk.read(old, new)
    assert [item.name for item in context.media] == ["old.log"]
    assert "together are over the byte limit" in context.text
    assert "nnnn" in (await desk.ask(**context.left_out[0].fetch)).text


async def test_an_image_is_known_by_its_name_and_what_cannot_be_shown_says_why(desk):
    heic = b"\0\0\0\x18ftypheic"
    files = [desk.upload("a.png", png(1)), desk.upload("b.heic", heic, thumb_720=desk.host(png(2)))]
    context = await desk.read(*files, desk.upload("c.heic", heic, "image/heic"), desk.upload("d.log", b""))
    assert [item.data for item in context.media if item.is_image] == [png(1), png(2)]
    assert "c.heic: models do not take this type" in context.text and "d.log: it is empty" in context.text


async def test_a_rate_limit_that_lasts_is_not_called_a_redirect(desk):
    file = desk.upload("a.log", b"x")
    path = file["url_private"].removeprefix("https://files.slack.com")
    desk.slack.faults[path] += [rate_limit(0) for _ in range(6)]
    assert "HTTP 429" in (await desk.read(file)).text
