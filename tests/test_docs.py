"""The manual's examples run, and its outputs are real."""

import re
import shlex
import sys
import textwrap
from collections import Counter

import click
import pytest
from ruamel.yaml import YAML

import slack_context
from slack_context.cli.commands import main
from slack_context.cli.payloads.check import findings, sources
from slack_context.hermes.gateway.config import FIELD_OF_KEY, read_settings
from slack_context.hermes.rehearsal.gateway import offline_environment, typed
from slack_context.hermes.rehearsal.script import stage_alarm_thread
from slack_context.hermes.rehearsal.slack import ASKER, BOT_TOKEN

from .support.commands import run
from .support.messages import FIXTURES, REPOSITORY, fixture
from .support.releases import release

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text("utf-8") for page in PAGES)


def blocks(language):
    found = re.findall(rf"^ *```{language}\n(.*?)^ *```", MANUAL, re.MULTILINE | re.DOTALL)
    assert found
    return [textwrap.dedent(block) for block in found]


@pytest.mark.parametrize("code", blocks("python"), ids=range(len(blocks("python"))))
def test_python_examples(slack, tmp_path, code):
    channel, thread_ts = stage_alarm_thread(slack)
    event = slack.post(channel, thread_ts, typed(ASKER, "what broke?")) | {"channel": channel}
    program = f"token, channel, thread_ts = {BOT_TOKEN!r}, {channel!r}, {thread_ts!r}\nimport asyncio\n"
    program += f"event = {event!r}\n"
    program += f"async def example():\n{textwrap.indent(code, '    ')}\nasyncio.run(example())"
    result = run("-c", program, command=[sys.executable], env=offline_environment(slack, tmp_path))
    assert (result.returncode, result.stderr) == (0, "")
    assert ("Alarm State: ALARM" in result.stdout) == ("print(" in code)


def test_shell_examples_are_commands_that_exist():
    lines = [shlex.split(line, comments=True) for block in blocks("sh") for line in block.splitlines()]
    calls = [words[words.index("slack-context") + 1 :] for words in lines if "slack-context" in words]
    assert len(calls) >= 10
    for name, *arguments in calls:
        assert isinstance(main.commands[name].make_context(name, arguments), click.Context)


def test_the_settings_shown_are_all_of_them_at_their_defaults():
    (example,) = blocks("yaml")
    extra = YAML(typ="safe").load(example)["platforms"]["slack"]["extra"]
    assert set(extra) == set(FIELD_OF_KEY)
    assert read_settings(extra) == read_settings({})


def test_the_fixture_shown_passes(tmp_path):
    (tmp_path / "example.json").write_text(*blocks("json"))
    tally = Counter()
    assert [finding for source in sources(tmp_path) for finding in findings(source, tally)] == []
    assert tally["messages"] == 1


def test_every_public_name_and_inferred_fixture_is_mentioned():
    inferred = [path.stem for path in FIXTURES.glob("*.json") if "inferred" in fixture(path.stem)["origin"]]
    names = [*slack_context.__all__, *(re.sub("(?<=cloudwatch_).*", "*", name) for name in inferred)]
    assert [name for name in names if name not in MANUAL] == []


def test_links_lead_somewhere():
    for page in PAGES:
        prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]+)#?([^)]*)\)", prose):
            headings = re.findall(r"^#+ (.*)", (page.parent / path).read_text("utf-8"), re.MULTILINE)
            assert anchor in ["", *(heading.lower().replace(" ", "-") for heading in headings)]


def test_the_readme_shows_the_demos_search():
    assert blocks("text")[2] in run("demo").stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("route", "shown"),
    list(zip(["stock", "plugin"], blocks("text")[:2], strict=True)),
    ids=["stock", "grafted"],
)
def test_the_readme_shows_what_hermes_0_22_sends(new_gateway, route, shown):
    with new_gateway(release("0.22"), route) as gateway:
        question = typed(ASKER, "<@U0HERMES001> what broke?") | {"ts": "1773307050.100600"}
        gateway.send(*stage_alarm_thread(gateway.slack), question)
        assert shown in re.sub(r"saved at [^]]+", "saved at …", gateway.prompt_with("what broke?").text)
