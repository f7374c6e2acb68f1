"""Every fixture keeps its facts, and a change in its rendering shows up as a diff of fixtures/golden."""

from collections import Counter
from pathlib import Path

import pytest

from slack_context import extract_text
from slack_context.cli.payloads.check import findings, sources

from ..support.messages import FIXTURES, fixture

NAMES = sorted(path.stem for path in FIXTURES.glob("*.json"))


def test_payload(payload_file, request):
    """One test for each file of --payloads, or for each of our fixtures."""
    path = Path(payload_file)
    # A zip's members can be read only while it is being listed.
    listed = sources(path if path.is_file() else request.config.option.payloads)
    found = [f for source in listed if source.name == payload_file for f in findings(source, Counter())]
    assert [str(finding) for finding in found if finding.is_failure] == []


@pytest.mark.parametrize("name", NAMES)
def test_golden(name, request):
    golden = FIXTURES.parent / "golden" / f"{name}.txt"
    text = extract_text(fixture(name)["message"]) + "\n"
    if request.config.option.update_golden:
        golden.write_bytes(text.encode())
    assert text == golden.read_text("utf-8")
