"""The `render` command: every message whole, with no budget."""

import itertools
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import click

from ...formats.quoting import label, visible
from ...offline.export_files import Lists, Omissions
from ...offline.framing import Framer, thread_ts_of, with_lone_messages_joined
from ...offline.inputs import InputFile
from ...offline.spool import Channel, Spool
from ...offline.versions import as_it_stands
from ...payload import Node, string
from ...render import extract_text
from ...select.authors import Roster
from ..console import Failure
from ..progress import Progress
from .arguments import STANDARD_INPUT, sources_at
from .parse import Payload


class Printout(NamedTuple):
    """The messages of one frame."""

    title: str
    channel: Channel
    messages: list[Node]
    roster: Roster


def print_sources(arguments: Sequence[str], *, as_json: bool) -> bool:
    """Print all that can be read, and name the rest on standard error. Returns whether all was read."""
    command = _Render(as_json, has_one_argument=len(arguments) == 1)
    try:
        command.print(command.conversations(arguments))
    finally:
        command.progress.clear()
    for note in command.omissions.notes():
        click.echo(label(note, 1_000), err=True)
    return not command.has_failed


class _Render:
    def __init__(self, as_json: bool, *, has_one_argument: bool) -> None:
        self._as_json, self._has_one_argument = as_json, has_one_argument
        self.omissions = Omissions(self._report)
        self.progress = Progress()
        self.has_failed = False
        self._is_bare = False
        self._read = 0

    def _report(self, name: str, cause: str) -> None:
        self.has_failed = True
        self.progress.clear()
        click.echo(" ".join(visible(f"Error: {name}: {cause}").split()), err=True)

    def conversations(self, arguments: Sequence[str]) -> Iterator[Printout]:
        for is_link, group in itertools.groupby(arguments, _is_link):
            if is_link:
                yield from self._of_links(group)
            else:
                yield from self._of_paths([Path(argument) for argument in group])

    def _of_links(self, links: Iterable[str]) -> Iterator[Printout]:
        from .live import fetch

        for link in links:
            try:
                thread = fetch(link)
            except Failure as failure:
                self._report(link, failure.message)
                continue
            self._is_bare = self._has_one_argument and len(thread.messages) == 1
            title = "" if self._has_one_argument else link
            yield Printout(title, Channel(thread.channel), thread.messages, Roster(names=thread.names))

    def _of_paths(self, paths: Sequence[Path]) -> Iterator[Printout]:
        """Each file by itself, and then the days of exports, with their threads joined."""
        with sources_at(paths) as sources:
            is_one_file = self._has_one_argument and sources[0].name in (str(paths[0]), STANDARD_INPUT)
            lists, days, given_names = Lists(sources, self.omissions), Spool(), dict[str, str]()
            for source in sources:
                if source.role == "skipped":
                    self.omissions.files.append(source.name)
                elif source.role == "day" and not is_one_file:
                    payload, channel = Payload(source, self.omissions, given_names), lists.channel_of(source)
                    days.add(self._counted(_in_channel(payload, channel)))
                elif source.role != "list":
                    yield from self._of_file(source, lists, is_one_file)
            roster = Roster(names=days.names.with_listed(given_names | lists.names), people=lists.people)
            for channel, messages in self._threads(days):
                title = f"#{channel.name or channel.id} {thread_ts_of(messages)}"
                yield Printout(title, channel, messages, roster)

    def _of_file(self, source: InputFile, lists: Lists, is_one_file: bool) -> Iterator[Printout]:
        payload, title = Payload(source, self.omissions), "" if is_one_file else source.name
        channel = lists.channel_of(source) if source.role == "day" else Channel()
        spool = Spool()
        spool.add(self._counted(_in_channel(payload, channel)))
        roster = Roster(names=spool.names.with_listed(lists.names | payload.names))
        self._is_bare = is_one_file and spool.count == 1
        if self._as_json:
            # In the file's own order, so that a program can match the records with its entries.
            for channel, entry in spool.as_added():
                yield Printout(title, channel, [as_it_stands(entry)], roster)
        else:
            for channel, messages in with_lone_messages_joined(self._threads(spool)):
                yield Printout(title, channel, messages, roster)
                title = ""

    def _counted(self, entries: Iterable[tuple[Channel, Node]]) -> Iterator[tuple[Channel, Node]]:
        for entry in entries:
            self._read += 1
            self.progress.update("Read {:,} messages…", self._read)
            yield entry

    def _threads(self, spool: Spool) -> Iterator[tuple[Channel, list[Node]]]:
        done = 0
        for channel, messages in spool.threads(self.omissions.merged):
            yield channel, messages
            done += len(messages)
            if not sys.stdout.isatty():
                self.progress.update("Rendered {:,} of {:,} messages…", done, spool.count)

    def print(self, conversations: Iterable[Printout]) -> None:
        separator = "[\n" if self._as_json else ""
        is_on_terminal = sys.stdout.isatty()
        for conversation in conversations:
            if is_on_terminal:
                self.progress.clear()
            sys.stdout.write(separator + (_records if self._as_json else self._text)(conversation))
            separator = ",\n" if self._as_json else "\n"
        if self._as_json and separator == ",\n":
            sys.stdout.write("\n]\n")
        elif self._as_json and not self.has_failed:
            sys.stdout.write("[]\n")
        sys.stdout.flush()

    def _text(self, conversation: Printout) -> str:
        title, channel, messages, roster = conversation
        if self._is_bare:
            return visible(extract_text(messages[0], names=roster.names)) + "\n"
        heading = f"==> {label(title, 1_000)} <==\n" if title else ""
        return f"{heading}{visible(Framer(roster).frame(channel.id, messages).text)}\n"


def _is_link(argument: str) -> bool:
    return argument.lstrip("<").startswith(("https://", "http://"))


def _in_channel(payload: Payload, folder: Channel) -> Iterator[tuple[Channel, Node]]:
    """Each message with its channel: the one that it or its root names, or else that of its folder."""
    of_thread: dict[str, str] = {}
    for path, channel, message in payload:
        if channel and message.get("reply_count"):
            of_thread[string(message.get("ts"))] = channel
        elif of_thread:
            channel = channel or of_thread.get(string(message.get("thread_ts")), "")
        is_in_folder = not channel or (folder.id and ".event" not in path)
        yield folder if is_in_folder else Channel(channel), message


def _records(conversation: Printout) -> str:
    """Items of a JSON list, without its brackets."""
    _, channel, messages, roster = conversation
    records = [
        {
            "channel": channel.id or None,
            "channel_name": channel.name or None,
            "thread_ts": thread_ts_of([message]) or None,
            "ts": string(message.get("ts")) or None,
            "author": (author := roster.author(message)).name,
            "author_id": author.id or None,
            "is_app": author.is_app,
            "text": extract_text(message, names=roster.names),
        }
        for message in messages
    ]
    return ",\n".join(map(json.dumps, records))
