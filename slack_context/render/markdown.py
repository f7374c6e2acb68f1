"""The few Markdown shapes that the renderers write."""

import re
import time
from string import ascii_lowercase

_BACKTICKS = re.compile(r"`{3,}")
MAX_LIST_LEVEL = 8
_ROMAN_TENS = ("", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc")
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")


def join(separator: str, *parts: str) -> str:
    return separator.join(filter(None, parts))


def lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def one_line(text: str) -> str:
    """Replaces each line break, of any kind, with a space."""
    return " ".join(text.splitlines())


def tag(kind: str, detail: str = "", url: str = "") -> str:
    """A thing that is not text, on one line, such as `[image: graph](url)`."""
    text = f"[{kind}: {detail}]" if detail else f"[{kind}]"
    if url:
        text = f"{text}({url.strip()})"
    return text if text.isprintable() else one_line(text)


def labelled(label: str, value: str) -> str:
    if not (label and value):
        return label or value
    if label[-1] != ":":
        label += ":"
    is_block = "\n" in value and value.startswith(("```", "> ", "- ", "• ", "| "))
    return f"{label}\n{value}" if is_block else f"{label} {value}"


def block_quote(text: str) -> str:
    """Begins each line with `>`, whichever kind of line break comes before it."""
    return "> " + "\n> ".join(text.splitlines()) if text else ""


def fence(code: str, language: str = "") -> str:
    if not code.strip():
        return ""
    ticks = max(_BACKTICKS.findall(code)) + "`" if "```" in code else "```"
    body = code.strip("\n")
    return f"{ticks}{language}\n{body}\n{ticks}"


def list_marker(level: int, number: int | None) -> str:
    """The indentation and bullet, or number, of a list item. Slack's levels count 1., a. and i. in turn."""
    margin = "   " * level
    if number is None:
        return f"{margin}- "
    if level % 3 == 1 and 0 < number <= 26 * 27:
        first, second = divmod(number - 1, 26)
        return f"{margin}{ascii_lowercase[first - 1] if first else ''}{ascii_lowercase[second]}. "
    if level % 3 == 2 and 0 < number < 100:
        return f"{margin}{_ROMAN_TENS[number // 10]}{_ROMAN_UNITS[number % 10]}. "
    return f"{margin}{number}. "


def table_cell(text: str) -> str:
    return "<br>".join(text.strip().replace("|", "\\|").splitlines())


def table_lines(rows: list[list[str]]) -> list[str]:
    rows = [row for row in rows if row]
    if not rows:
        return []
    # Markdown drops cells beyond the header's width, so only the header needs padding.
    width = max(map(len, rows))
    header = rows[0] + [""] * (width - len(rows[0]))
    grid = [f"| {' | '.join(row)} |" for row in (header, *rows[1:])]
    return [grid[0], "|" + "-|" * width, *grid[1:]]


def utc(timestamp: object, pattern: str = "%Y-%m-%d %H:%M:%S UTC") -> str:
    """Formats seconds since 1970. Gives "" for anything that is not such a time."""
    if not timestamp or not isinstance(timestamp, (str, int, float)):
        return ""
    try:
        return time.strftime(pattern, time.gmtime(float(timestamp)))
    except (ValueError, OverflowError, OSError):
        return ""
