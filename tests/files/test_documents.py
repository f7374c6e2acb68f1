"""Word, Excel, PowerPoint and PDF files."""

import asyncio
import json
import os
import subprocess
import textwrap

import psutil
import pytest

from slack_context import Settings
from slack_context.files import documents, pdfs
from slack_context.files.documents import Converter

from ..support.documents import docx, encrypted_office_file, pdf, pptx, xlsx
from ..support.messages import REPOSITORY
from ..support.releases import release

FACT = "The replica lags by 41 seconds"


def caveats(context):
    return {file.name: file.caveat for file in context.messages[0].files}


async def test_each_kind_of_document_is_read_whatever_its_name(desk):
    contents = {"a.docx": docx(FACT), "a.xlsx": xlsx([["note"], [FACT]]), "a.pptx": pptx(FACT)}
    contents |= {"a.pdf": pdf(FACT), "download": docx(FACT), "renamed.xls": xlsx([[FACT]])}
    context = await desk.read(*(desk.upload(name, content) for name, content in contents.items()))
    assert (context.text.count(FACT), context.left_out) == (6, ())
    assert [part["type"] for part in context.to_anthropic()] == ["text", "text", "document"]


async def test_a_long_document_is_excerpted_paged_and_searched_and_converted_once(desk, monkeypatch):
    runs, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda *a, **k: runs.append(a) or run(*a, **k))
    lines = [f"Step {n} of the failover plan is done." for n in range(1500)]
    context = await desk.read(file := desk.upload("plan.docx", docx(*lines)))
    assert lines[0] in context.text and lines[-1] in context.text and lines[700] not in context.text
    seen = ""
    while context.left_out:
        context = await desk.ask(**context.left_out[0].fetch)
        seen += context.text
    assert all(line in seen for line in lines)
    assert lines[700] in (await desk.ask(target=file["id"], search="step 700")).text
    assert len(runs) == 1


async def test_the_tool_sends_a_pdf_as_such_but_not_again_with_each_search(desk):
    desk.post(file := desk.upload("a.pdf", pdf(FACT), "application/pdf"))
    whole, found = await desk.ask(target=file["id"]), await desk.ask(target=file["id"], search="replica")
    assert FACT in whole.text and FACT in found.text
    assert (whole.to_anthropic()[-1]["type"], len(found.to_anthropic())) == ("document", 1)


async def test_a_bad_document_gets_its_true_cause_and_costs_no_other(desk):
    contents = {
        "cut.docx": docx(FACT)[:300],
        "locked.xlsx": encrypted_office_file(),
        "bomb.docx": docx("a" * 21_000_000),
        "cut.pdf": pdf(FACT)[:200],
        "locked.pdf": pdf(FACT, password="secret"),
        "scan.pdf": pdf(None, None),
        "blank.docx": docx(),
        "good.docx": docx(FACT),
    }
    context = await desk.read(*(desk.upload(name, content) for name, content in contents.items()))
    assert {name: words.partition("not read: ")[2] for name, words in caveats(context).items()} == {
        "cut.docx": "it is damaged",
        "locked.xlsx": "it is encrypted",
        "bomb.docx": "it is too large to convert: it unpacks to over 20 MB of XML",
        "cut.pdf": "it is damaged",
        "locked.pdf": "it is encrypted",
        "scan.pdf": "it is a scan, or its pages are blank",
        "blank.docx": "it holds no text, though it may hold pictures",
        "good.docx": "",
    }
    assert FACT in context.text
    assert [gap.fetch for gap in context.left_out] == [{}] * 7
    assert [item.name for item in context.media if item.pages] == ["scan.pdf"]


async def test_a_scanned_page_costs_only_itself(desk):
    context = await desk.read(desk.upload("a.pdf", pdf(None, FACT)))
    assert FACT in context.text and "no text was found on page 1 of 2" in context.text


async def test_without_a_converter_or_pypdf_the_notes_say_what_is_missing(desk, monkeypatch):
    monkeypatch.setattr(documents, "find_spec", lambda name: None)
    monkeypatch.setattr(pdfs, "HAS_PYPDF", False)
    context = await desk.read(file := desk.upload("a.pdf", pdf(FACT)))
    said = str(context.to_openai())
    assert "extra `documents`" in said and "needs the package pypdf" in said
    assert "damaged" not in said and "encrypted" not in said
    assert "It was not searched" in (await desk.ask(target=file["id"], search="replica")).text


@pytest.fixture
def converter_that(desk, tmp_path, monkeypatch):
    def install(body):
        (tmp_path / "odd.py").write_text(f"import os, time\ndef convert(path):\n    {body}")
        monkeypatch.syspath_prepend(tmp_path)
        desk.options["converter"] = Converter("odd", "convert")

    return install


async def test_a_slow_converter_is_killed_at_the_deadline_and_the_tool_tries_again(desk, converter_that):
    converter_that("time.sleep(60)")
    desk.options["settings"] = Settings(timeout=0.4)
    others = set(psutil.Process().children())
    context = await desk.read(file := desk.upload("a.docx", docx(FACT)), desk.upload("a.log", b"fine"))
    assert "converting it took too long" in context.text and "> fine" in context.text
    async with asyncio.timeout(5):
        while set(psutil.Process().children()) - others:
            await asyncio.sleep(0.02)
    await desk.read(file)
    await desk.ask(**context.left_out[0].fetch)
    assert sum(file["id"] in path for path in desk.downloads) == 2


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        pytest.param(
            "return str(len(bytearray(10**9)))",
            "it is too large to convert",
            marks=pytest.mark.skipif(not psutil.LINUX, reason="only Linux enforces the limit"),
        ),
        ("os._exit(3)", "the converter crashed on it"),
    ],
)
async def test_a_converter_that_fails_harms_only_its_own_process(desk, converter_that, body, cause):
    converter_that(body)
    assert cause in (await desk.read(desk.upload("a.docx", docx(FACT)))).text


@pytest.mark.slow
@pytest.mark.parametrize("version", ["0.19", "0.22"])
def test_hermes_converts_with_what_it_has_under_another_package_name(tmp_path, version):
    contents = {"a.docx": docx(FACT), "long.xlsx": xlsx([*([n] for n in range(6000)), [FACT]])}
    contents |= {"a.pdf": pdf(FACT), "scan.pdf": pdf(None), "locked.docx": encrypted_office_file()}
    contents |= {"cut.docx": docx(FACT)[:300]}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    program = textwrap.dedent("""
        import asyncio, importlib, json, pathlib, sys, types
        sys.modules["plugin"] = types.ModuleType("plugin")
        sys.modules["plugin"].__path__ = [sys.argv[1]]
        graft = importlib.import_module("plugin.slack_context.hermes.gateway.documents")
        Document = importlib.import_module("plugin.slack_context.files.documents").Document
        async def read(name):
            document = Document.of(pathlib.Path(name).read_bytes(), name.split(".")[1])
            text = await document.text(graft.hermes_converter(), asyncio.get_running_loop().time() + 60)
            return text.content.text if text.content else text.caveat
        print(json.dumps({name: asyncio.run(read(name)) for name in sys.argv[2:]}))
    """)
    command = [release(version).python, "-B", "-c", program, REPOSITORY, *contents]
    environment = os.environ | {"HERMES_HOME": str(tmp_path)}
    texts = json.loads(subprocess.check_output(command, cwd=tmp_path, env=environment))
    assert FACT in texts["a.docx"] and FACT in texts["long.xlsx"]
    assert texts["locked.docx"].endswith("it is encrypted") and texts["cut.docx"].endswith("it is damaged")
    if version == "0.19":
        assert "no converter for .pdf files; Hermes 0.22 comes with one" in texts["a.pdf"]
    else:
        assert FACT in texts["a.pdf"] and "a scan" in texts["scan.pdf"]
