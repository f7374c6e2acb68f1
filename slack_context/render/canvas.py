"""A canvas, or one of Slack's older posts, from HTML to Markdown."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from html.parser import HTMLParser

from .emphasis import Run, styled_text
from .links import link, link_in_code, with_addresses
from .markdown import MAX_LIST_LEVEL, fence, join, list_marker, table_cell, table_lines, tag

_STYLE_OF_TAG = {
    **dict.fromkeys(["b", "strong"], "bold"),
    **dict.fromkeys(["i", "em"], "italic"),
    **dict.fromkeys(["del", "s", "strike"], "strike"),
    **dict.fromkeys(["code", "tt"], "code"),
}
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_LINE_TAGS = {*_HEADINGS, *"p div section br hr pre blockquote ul ol li dt dd table tr td th".split()}
_UNSEEN_TAGS = ("script", "style")
# A canvas writes every list as <ul>. Only `data-section-style` on the <div> around it gives its kind.
_LIST_KINDS = {"6": "ordered", "7": "checklist"}
_MAX_QUOTE_DEPTH = 8

_DECLARATION = re.compile(r"<[!?](?:--|doctype|xml)[^<>]*+>", re.IGNORECASE)
# HTMLParser takes quadratic time on unclosed tags, and raises on "<![x" and on endless "&#999…".
_NOT_MARKUP = re.compile(
    r"""<(?!/?[A-Za-z](?:=\s*+"[^"<]*+"|=\s*+'[^'<]*+'|[^<>"'])*+>)|&(?=#[0-9]{9})""",
)
_SOURCE_LINE_BREAK = re.compile(r"(?<![ \t])[ \t]*+[\r\n][ \t\r\n]*+")
_MENTION = re.compile(r"<([@#][A-Z0-9]++)>")
_MENTIONED_ID = re.compile(r"[@#][A-Z][A-Z0-9]++")
_MENTION_IN_HTML = re.compile(r"[<>][@#]([A-Z][A-Z0-9]++)[<>]")
_PICTURE_ADDRESS = re.compile(
    r"(?:https://[\w.-]+\.slack(?:-gov)?\.com)?/collab-slack-blob/\w+/(F[A-Z0-9]+)(?:\?.*)?"
)
# Slack puts this after a picture's description, or in its place.
_PICTURE_MARK = re.compile(r"_SLACK_FILE_ALT_PLACEHOLDER_(F[A-Z0-9]+)")
_EMOJI = re.compile(r"\s*+(?::[^\s:]++:)++\s*+")
_FILE_ID = re.compile(r"F[A-Z0-9]{8,}+")

WriteMention = Callable[[str, str], str]


def canvas_text(html: str, write_mention: WriteMention = str.__add__, canvas_id: str = "") -> str:
    """Return what a person sees in the HTML that a canvas downloads as.

    `write_mention` is given "@" or "#", and an id. With `canvas_id`, each picture has a target for the tool.
    """
    return "\n".join(_parsed(html, write_mention, canvas_id).lines)


def mentions_in(html: str) -> list[str]:
    """The ids of the people and channels that a canvas mentions."""
    return list(dict.fromkeys(_MENTION_IN_HTML.findall(html)))


def pictures_in(html: str) -> set[str]:
    """The ids of the Slack files that a canvas shows as pictures."""
    return _parsed(html, str.__add__, "").pictures


def _parsed(html: str, write_mention: WriteMention, canvas_id: str) -> "_CanvasParser":
    html = _MENTION.sub(r"<span>\1</span>", _DECLARATION.sub("", html))
    parser = _CanvasParser(write_mention, canvas_id)
    parser.feed(_NOT_MARKUP.sub(lambda found: f"&#{ord(found[0])};", html))
    parser.close()
    return parser


@dataclass
class _List:
    kind: str
    number: int = 0
    """The number of its latest item."""
    margin: str = ""
    """What the later lines of that item start with."""


class _CanvasParser(HTMLParser):
    """Gathers text until a tag ends the line, then adds that line to a table, a code block or the page."""

    def __init__(self, write_mention: WriteMention, canvas_id: str) -> None:
        super().__init__()
        self._write_mention, self._canvas_id = write_mention, canvas_id
        self.lines: list[str] = []
        self.pictures: set[str] = set()
        self._follows_emoji = False
        """True just after an emoji's <img>, inside which Slack gives its name again."""
        self._open: Counter[str] = Counter()
        """How many of each tag are open."""
        self._runs: list[Run] = []
        self._marker = ""
        """The heading or list marker that the next line starts with."""
        self._section_kind = ""
        self._lists: list[_List] = []
        self._link: tuple[str, int] | None = None
        """The open link's address, and the index of its first run."""
        self._follows_mention = False
        self._in_code = False
        self._code: list[Run] = []
        self._rows: list[list[list[str]]] = []
        """The open table: rows of cells of lines."""

    def handle_starttag(self, name: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {key: value or "" for key, value in attrs}
        classes = attributes.get("class", "").split()
        self._follows_emoji = False
        self._break_at(name, is_line_end=name == "br")
        self._open[name] += 1
        if name == "pre" or (name == "p" and "prettyprint" in classes):
            self._in_code = True
        elif name in _HEADINGS:
            self._marker += "" if self._marker.endswith("# ") else _HEADINGS[name]
        elif name == "div" and "data-section-style" in attributes:
            self._section_kind = _LIST_KINDS.get(attributes["data-section-style"], "")
        elif name in ("ul", "ol"):
            own_kind = "ordered" if name == "ol" else "checklist" if "checklist" in classes else ""
            self._lists.append(_List(own_kind or self._section_kind, _number(attributes.get("start")) - 1))
        elif name == "li":
            self._start_item(attributes.get("value"), "checked" in classes)
        elif name in ("tr", "td", "th"):
            self._start_cell(name)
        elif name in ("a", "lnk") and attributes.get("href"):
            self._end_link()
            self._link = (attributes["href"], len(self._runs))
        elif name == "img":
            self._add_image(attributes)
        elif name == "input" and attributes.get("type") == "checkbox":
            self.handle_data("[x] " if "checked" in attributes else "[ ] ")

    def handle_endtag(self, name: str) -> None:
        self._follows_emoji = False
        self._break_at(name, is_line_end=name == "p")
        self._open[name] = max(self._open[name] - 1, 0)
        if name in ("pre", "p"):
            self._in_code = self._open["pre"] > 0
        elif name in _HEADINGS or name == "li":
            self._marker = ""
        elif name == "div" and not self._lists:
            self._section_kind = ""
        elif name in ("ul", "ol"):
            del self._lists[-1:]
        elif name == "table" and not self._open["table"]:
            self._end_table()
        elif name in ("a", "lnk"):
            self._end_link()

    def handle_data(self, data: str) -> None:
        if any(self._open[name] for name in _UNSEEN_TAGS):
            return
        if self._follows_emoji and self._runs and _EMOJI.fullmatch(data):
            self._runs.pop()
        # Slack keeps indentation with no-break spaces, and fills empty lines with a zero-width one.
        text = data if self._in_code else _SOURCE_LINE_BREAK.sub(" ", data)
        text = text.replace("\xa0", " ").replace("\u200b", "")
        if text:
            style = {flag: True for name, flag in _STYLE_OF_TAG.items() if self._open[name]}
            is_code = self._in_code or "code" in style
            is_mention = not is_code and bool(_MENTIONED_ID.fullmatch(text))
            if is_mention:
                text = self._write_mention(text[0], text[1:])
            elif self._open["control"] and _FILE_ID.fullmatch(text):
                text = tag("file", text)
            before = self._runs[-1][0] if self._runs else ""
            if (is_mention or self._follows_mention) and before[-1:].isalnum():
                text = " " + text if is_mention or text[0].isalnum() else text
            self._follows_mention = is_mention
            self._runs.append((text, style, ""))

    def close(self) -> None:
        super().close()
        self._end_line()
        self._end_code()
        self._end_table()

    def _break_at(self, name: str, is_line_end: bool) -> None:
        if name in _LINE_TAGS:
            self._end_line(keep_blank=is_line_end)
            # Each line of a code block is a paragraph of its own, so those two do not end the block.
            if name not in ("p", "br"):
                self._end_code()

    def _add_image(self, attributes: dict[str, str]) -> None:
        alt, address = attributes.get("alt", ""), attributes.get("src", "")
        if "data-is-slack" in attributes or "emoji" in address:
            self.handle_data(f":{alt.strip(':')}:" if alt else "")
            self._follows_emoji = bool(alt)
            return
        # Anyone can type a description, so only the address proves which file is shown.
        if hosted := _PICTURE_ADDRESS.fullmatch(address):
            self.pictures.add(hosted[1])
        found = hosted or _PICTURE_MARK.search(alt)
        target = f"target={join('/', self._canvas_id, found[1])}" if found else ""
        self.handle_data(tag("image", join("; ", _PICTURE_MARK.sub("", alt).strip(), target)))

    def _start_item(self, value: str | None, is_checked: bool) -> None:
        current = self._lists[-1] if self._lists else _List("")
        current.number = _number(value, default=current.number + 1)
        number = current.number if current.kind == "ordered" else None
        self._marker = list_marker(min(max(len(self._lists) - 1, 0), MAX_LIST_LEVEL), number)
        current.margin = " " * len(self._marker)
        if is_checked or current.kind == "checklist":
            self._marker += "[x] " if is_checked else "[ ] "

    def _start_cell(self, name: str) -> None:
        if name == "tr" or not self._rows:
            self._rows.append([])
        if name != "tr":
            self._rows[-1].append([])

    def _end_link(self) -> None:
        if not self._link:
            return
        (url, start), self._link = self._link, None
        runs = self._runs[start:]
        label, style = "".join([text for text, _, _ in runs]), runs[0][1] if runs else {}
        if self._in_code or style.get("code"):
            text, url = link_in_code(label, url)
        elif any(other != style for _, other, _ in runs):
            # Only a part of the label is styled, such as struck out, so the marks go inside it.
            label = styled_text(runs)
            text, style, url = label.replace(label.strip(), link(label, url), 1), {}, ""
        else:
            text, url = label.replace(label.strip(), link(label, url), 1), ""
        self._runs[start:] = [(text, style, url)]

    def _end_line(self, keep_blank: bool = False) -> None:
        self._end_link()
        runs, self._runs = self._runs, []
        if self._in_code:
            if runs or keep_blank:
                self._code += [*runs, ("\n", {}, "")]
        elif text := styled_text(runs).strip():
            self._end_code()
            self._add(text)

    def _end_code(self) -> None:
        runs, self._code = self._code, []
        if code := fence("".join([text for text, _, _ in runs])):
            for line in with_addresses(code, [url for _, _, url in runs]).split("\n"):
                self._add(line)

    def _end_table(self) -> None:
        rows, self._rows = self._rows, []
        for line in table_lines([[table_cell("\n".join(cell)) for cell in row] for row in rows]):
            self._add(line)

    def _add(self, text: str) -> None:
        line = (self._marker or (self._lists[-1].margin if self._lists else "")) + text
        self._marker = ""
        if self._rows and self._rows[-1]:
            self._rows[-1][-1].append(line)
        else:
            self.lines.append("> " * min(self._open["blockquote"], _MAX_QUOTE_DEPTH) + line)


def _number(text: str | None, default: int = 1) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 10 else default
