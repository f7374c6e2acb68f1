"""Every fixture keeps its facts, and a change in its rendering shows up as a diff of fixtures/golden."""

from collections import Counter

import pytest

from slack_context import extract_text
from slack_context.cli.payloads.check import findings, sources

from ..support.messages import FIXTURES, fixture

NAMES = sorted(path.stem for path in FIXTURES.glob("*.json"))


@pytest.mark.parametrize("name", NAMES)
def test_nothing_is_lost(name):
    found = [f for source in sources(FIXTURES / f"{name}.json") for f in findings(source, Counter())]
    assert [str(finding) for finding in found if finding.is_failure] == []


@pytest.mark.parametrize("name", NAMES)
def test_golden(name, request):
    golden = FIXTURES.parent / "golden" / f"{name}.txt"
    text = extract_text(fixture(name)["message"]) + "\n"
    if request.config.option.update_golden:
        golden.write_bytes(text.encode())
    assert text == golden.read_text("utf-8")
