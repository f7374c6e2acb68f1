"""The few Markdown shapes that the renderers write."""

import re
import time

_BACKTICKS = re.compile(r"`{3,}")


def join(separator: str, *parts: str) -> str:
    return separator.join(filter(None, parts))


def lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def link(label: str, url: str) -> str:
    if not label or label == url:
        return url
    if not url:
        return label
    if url.endswith(label):
        # Slack links bare hosts and addresses by itself, so there the label is all that was typed.
        scheme = url.removesuffix(label)
        if scheme in ("http://", "mailto:", "tel:", "https://"):
            return url if scheme == "https://" else label
    return f"[{label}]({url})"


def tag(kind: str, detail: str = "", url: str = "") -> str:
    """A thing that is not text, such as `[image: graph](url)`."""
    text = f"[{kind}: {detail}]" if detail else f"[{kind}]"
    return f"{text}({url})" if url else text


def labelled(label: str, value: str) -> str:
    if not (label and value):
        return label or value
    gap = "\n" if "\n" in value and value.startswith(("```", "> ", "- ", "• ", "| ")) else " "
    return f"{label.removesuffix(':')}:{gap}{value}"


def quote(text: str) -> str:
    return "> " + text.replace("\n", "\n> ") if text else ""


def fence(code: str, language: str = "") -> str:
    if not code.strip():
        return ""
    ticks = max(_BACKTICKS.findall(code)) + "`" if "```" in code else "```"
    body = code.strip("\n")
    return f"{ticks}{language}\n{body}\n{ticks}"


def utc(timestamp: object, pattern: str = "%Y-%m-%d %H:%M:%S UTC") -> str:
    if not timestamp or not isinstance(timestamp, (str, int, float)):
        return ""
    try:
        return time.strftime(pattern, time.gmtime(float(timestamp)))
    except (ValueError, OverflowError, OSError):
        return ""
