"""Links, which show their address once."""

import re
from urllib.parse import unquote

# Slack links a bare host, e-mail address or number by itself, and puts one of these in front.
_ADDED_SCHEMES = ("http://", "https://", "mailto:", "tel:")
_ELLIPSIS = re.compile(r"\[…\]|…|\.\.\.")
_NOT_DIGIT = re.compile(r"\D")


def link(label: str, url: str) -> str:
    label, url = label.strip(), url.strip()
    if not (label and url) or label == url:
        return label or url
    could_be_address = "." in label or url.endswith(label) or "tel:" in url
    if could_be_address and (typed := _typed_address(label, url)):
        return url if url.startswith("https://") else typed
    return f"[{label}]({url})"


def _typed_address(label: str, url: str) -> str:
    """The address as its author typed it, or "" if the label says something of its own."""
    if not label or label == url:
        return url
    if url[:4] == "tel:":
        return label if _NOT_DIGIT.sub("", label) == _NOT_DIGIT.sub("", url) else ""
    if url.endswith(label) and url.removesuffix(label) in _ADDED_SCHEMES:
        return label
    return url if "." in label and " " not in label and _is_short_for(label, url) else ""


def _is_short_for(label: str, url: str) -> bool:
    """True if the label is the address with parts left out, such as `example.com/a/…/z`."""
    start, *later_parts = _ELLIPSIS.split(_without_scheme(label))
    # A label may spell out what the address has in percent signs.
    address = _without_scheme(url if "%" in label else unquote(url))
    if not later_parts:
        return start == address.removesuffix("/")
    if "." not in start or not address.startswith(start):
        return False
    position = len(start)
    for part in later_parts:
        position = address.find(part, position)
        if position < 0:
            return False
        position += len(part)
    return True


def _without_scheme(address: str) -> str:
    return address.removeprefix("https://").removeprefix("http://").removeprefix("www.")


def link_in_code(label: str, url: str) -> tuple[str, str]:
    """What a link inside code shows, and any address to give after the code, which must stay as typed."""
    url = url.strip()
    typed = _typed_address(label, url)
    return (typed, "") if typed else (label, url)


def with_addresses(code: str, urls: list[str]) -> str:
    """Inline code or a code block, with the addresses of the links in it."""
    urls = list(dict.fromkeys(filter(None, urls)))
    if not urls:
        return code
    if code.startswith("```"):
        return f"{code}\n({' '.join(urls)})"
    return f"[{code}]({urls[0]})" if len(urls) == 1 else f"{code} ({' '.join(urls)})"
