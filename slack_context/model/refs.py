"""Addresses of things in Slack, and the links that hold them."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

TS = r"\d{9,11}\.\d{6}"

_CHANNEL = r"(?P<channel>[CDG][A-Z0-9]+)"
_FILE = r"(?P<file>F[A-Z0-9]+)"
_HOST = r"(?i:https?://(?:[\w-]+\.){0,3}slack(?:-gov)?\.com)"
_LINK = re.compile(rf"{_HOST}/[^\s<>|)\]]+")
_PERMALINK_TS = r"p(?P<seconds>\d{9,11})(?P<microseconds>\d{6})"
_END = r"/?(?:[?#].*|[.,;:!'\"*_`~]*)"
_FORMS = [
    re.compile(form, re.DOTALL)
    for form in (
        rf"{_HOST}(?:/[\w.-]+){{0,2}}/archives/{_CHANNEL}(?:/{_PERMALINK_TS})?{_END}",
        rf"{_HOST}/client/\w+/\w+/thread/{_CHANNEL}-(?P<thread_ts>{TS})(?:/(?P<ts>{TS}))?{_END}",
        rf"{_HOST}/client/\w+/{_CHANNEL}(?:/(?P<ts>{TS}))?{_END}",
        rf"{_HOST}/(?:files|docs|lists)/\w+/{_FILE}(?:/.*)?{_END}",
        rf"{_HOST}/files-(?:pri|tmb)/\w+-{_FILE}[/-].*",
        rf"{_CHANNEL}(?:/(?P<ts>{TS}))?",
        rf"(?P<ts>{TS})",
        r"(?P<file>F[A-Z0-9]+(?:/(?:\d{1,4}|F[A-Z0-9]+))?)",
    )
]
_THREAD_TS = re.compile(rf"[?&;]thread_ts=({TS})")


@dataclass(frozen=True)
class Ref:
    """A channel, a thread in it, one message, or a file. Fields that do not apply are empty."""

    channel: str = ""
    thread_ts: str = ""
    ts: str = ""
    file: str = ""
    """After a slash, it may have the number of an email's attachment, or the id of a canvas's picture."""

    @property
    def root_ts(self) -> str:
        """The ts to ask Slack for. A link need not say that its message is a reply."""
        return self.thread_ts or self.ts

    @classmethod
    def parse(cls, text: str) -> "Ref | None":
        """Read a Slack link, a channel or file id, a ts, or `CHANNEL/ts`."""
        text = unquote(text.strip().strip("<>").partition("|")[0]).removeprefix("#")
        match = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
        if match is None:
            return None
        fields = match.groupdict("")
        if seconds := fields.get("seconds"):
            fields["ts"] = f"{seconds}.{fields['microseconds']}"
        if root := _THREAD_TS.search(text):
            fields["thread_ts"] = root[1]
        return cls(*(fields.get(name, "") for name in ("channel", "thread_ts", "ts", "file")))

    @classmethod
    def links_in(cls, text: str) -> "list[Ref]":
        """What the Slack links in `text` point to, in order and each once."""
        return list(dict.fromkeys(filter(None, map(cls.parse, _LINK.findall(text)))))
