"""The `check` command: lists what rendering loses, one file at a time."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import click

from ...formats.quoting import label
from ...offline.export_files import Lists, Omissions
from ...offline.inputs import InputFile
from ...offline.json_stream import Unreadable
from ...offline.versions import as_it_stands
from ...payload import Node, parse_ts, string
from ...render import RENDERERS, extract_text
from ...render.canvas import canvas_text
from ..console import say
from ..progress import Progress
from .arguments import sources_at
from .audit import Rendering, messages_within, sightings
from .parse import Payload

_SHOWN_CHARACTERS = 120


@dataclass(frozen=True)
class Finding:
    file: str
    path: str
    kind: Literal["lost", "unknown type", "expectation", "unreadable"]
    detail: str

    @property
    def is_failure(self) -> bool:
        return self.kind != "unknown type"

    def __str__(self) -> str:
        return f"{self.file}: {self.path + ': ' if self.path else ''}{self.kind}: {self.detail}"


@dataclass
class _CheckedPayload(Payload):
    canvases: list[str] = field(default_factory=list)
    """The text of each fixture's `download`."""
    shown_times: set[int] = field(default_factory=set)
    unshown: list[tuple[str, Node]] = field(default_factory=list)
    """Each message that the file holds and that was not given, with its JSON path."""

    def _after_value(self, path: str, value: object) -> None:
        found = messages_within(path, value)
        self.unshown += [(place, m) for place, m in found if _time(m) not in self.shown_times]

    def _note_fixture(self, value: Node) -> None:
        super()._note_fixture(value)
        if "download" in value:
            if not isinstance(value["download"], str):
                raise Unreadable("the fixture's download is not a string of HTML")
            self.canvases.append(canvas_text(value["download"]))


def report(paths: Iterable[Path], *, as_json: bool) -> bool:
    """Print each finding as it is made. Returns whether all was well."""
    tally: Counter[str] = Counter()
    skipped, progress = Omissions(lambda name, cause: None), Progress()
    if as_json:
        click.echo('{"findings": [', nl=False)
    separator = "\n"
    for finding in _all_findings(paths, tally, skipped, progress):
        tally["failures" if finding.is_failure else "unknown_types"] += 1
        progress.clear()
        if as_json:
            click.echo(separator + json.dumps(vars(finding)), nl=False)
            separator = ",\n"
        else:
            say(str(finding).replace("\n", " "))
    progress.clear()
    totals = {key: tally[key] for key in ("files", "messages", "failures", "unknown_types")}
    totals |= +Counter(skipped_events=skipped.events.total(), skipped_files=len(skipped.files))
    if as_json:
        click.echo(f'\n], "totals": {json.dumps(totals)}}}')
    else:
        say(", ".join(f"{key.replace('_', ' ')}: {count:,}" for key, count in totals.items()))
    for note in skipped.notes():
        click.echo(label(note, 1_000), err=True)
    return not tally["failures"]


def _all_findings(
    paths: Iterable[Path], tally: Counter[str], skipped: Omissions, progress: Progress
) -> Iterator[Finding]:
    for path in paths:
        with sources_at([path]) as found:
            damaged_lists: list[Finding] = []
            Lists(found, _noting_in(damaged_lists, skipped))
            yield from damaged_lists
            for source in found:
                if source.role == "skipped":
                    skipped.files.append(source.name)
                elif source.role != "list":
                    yield from findings(source, tally, skipped, progress)


def _noting_in(problems: list[Finding], skipped: Omissions | None) -> Omissions:
    def note(name: str, cause: str) -> None:
        problems.append(Finding(name, "", "unreadable", cause))

    return replace(skipped, on_problem=note) if skipped else Omissions(note)


def sources(path: Path) -> Iterator[InputFile]:
    """The files to check. Those in a zip can be opened only until the last has been given."""
    with sources_at([path]) as found:
        yield from (source for source in found if source.role not in ("list", "skipped"))


def findings(
    source: InputFile, tally: Counter[str], skipped: Omissions | None = None, progress: Progress | None = None
) -> Iterator[Finding]:
    tally["files"] += 1
    texts: list[str] = []
    problems: list[Finding] = []
    payload = _CheckedPayload(source, _noting_in(problems, skipped))
    for root, _, entry in payload:
        tally["messages"] += 1
        if progress:
            progress.update("Checked {:,} messages…", tally["messages"])
        message = as_it_stands(entry)
        payload.shown_times |= {_time(entry), _time(message)}
        text = extract_text(message, names=payload.names)
        if payload.expectations:
            texts.append(text)
        is_nested = message is not entry and "message" in entry
        yield from _losses(source.name, f"{root}.message" if is_nested else root, message, text)
    for path, message in payload.unshown:
        if _time(message) not in payload.shown_times:
            yield Finding(source.name, path, "lost", f"a whole message: {_excerpt(extract_text(message))}")
    yield from problems or _unmet_expectations(source, payload, texts + payload.canvases)


def _time(message: Node) -> int:
    return parse_ts(string(message.get("ts")))


def _losses(file: str, root: str, message: Node, text: str) -> Iterator[Finding]:
    rendering = Rendering(text)
    for steps, value, is_type in sightings(message):
        if value not in RENDERERS if is_type else not rendering.shows(value):
            path = root + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
            yield Finding(file, path, "unknown type" if is_type else "lost", _excerpt(value))


def _unmet_expectations(source: InputFile, payload: Payload, texts: list[str]) -> Iterator[Finding]:
    whole = "\n".join(texts)
    for key, facts in payload.expectations.items():
        for index, fact in enumerate(facts):
            count = whole.count(fact)
            if not {"must_contain": count > 0, "must_not_contain": count == 0, "once": count == 1}[key]:
                yield Finding(
                    source.name, f"$.{key}[{index}]", "expectation", f"{_excerpt(fact)} appears {count} times"
                )


def _excerpt(value: str) -> str:
    return repr(value if len(value) <= _SHOWN_CHARACTERS else value[:_SHOWN_CHARACTERS] + "…")
