"""The `record` command."""

import json
from pathlib import Path

from ...hermes.gateway.storage import replace_file
from ...payload import Node, format_ts, parse_ts
from ..console import Failure
from .anonymise import anonymise
from .live import fetch
from .parse import FIXTURE_FORMAT


def record_thread(link: str, output: Path | None, *, overwrite: bool, raw: bool) -> tuple[Path, int]:
    """Save the thread as a fixture. Returns the file, and how many messages it holds."""

    def refuse_to_overwrite(path: Path) -> None:
        if path.exists() and not overwrite:
            raise Failure(f"{path} exists. Pass --force to overwrite it, or --output to name another file.")

    if output:
        refuse_to_overwrite(output)
    thread = fetch(link)
    content: Node = {"channel": thread.channel, "names": thread.names, "messages": thread.messages}
    origin = "recorded" if raw else "recorded, with every word and number replaced"
    try:
        recording = content if raw else anonymise(thread.channel, thread.names, thread.messages)
        text = json.dumps(
            {"format": FIXTURE_FORMAT, "origin": origin, **recording}, indent=1, ensure_ascii=False
        )
    except RecursionError:
        raise Failure("A message in this thread is nested too deeply to be recorded.") from None
    # The name travels with the file, so it has the shifted time too.
    path = output or Path(f"thread-{format_ts(parse_ts(recording['messages'][0].get('ts')))}.json")
    refuse_to_overwrite(path)
    replace_file(path, f"{text}\n".encode(errors="backslashreplace"))
    return path, len(thread.messages)
