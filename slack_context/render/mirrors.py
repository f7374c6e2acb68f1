"""Telling a copy of a message's body from something more that is said.

Only a stand-in is compared with the body that it stands in for, so real repeats stay.
"""

import re

_WORD = re.compile(r"[^\W_]+")
_FILLERS = ("This content can't be displayed", "[no preview available]")
# Slack appends these when it flattens blocks into `text`.
_FLATTENING_WORDS = {"button", "with", "interactive", "elements", "element"}
_PHRASE = 3


def is_filler(text: str) -> bool:
    return text.replace("\u2019", "'").removesuffix(".") in _FILLERS


def beyond(notification: str, body: str) -> str:
    """What a notification says that the body does not. Phrases that they share become an ellipsis."""
    if notification in body or is_filler(notification):
        return ""
    body_words = _WORD.findall(body.lower())
    known = set(body_words)
    if _FLATTENING_WORDS.issuperset(set(_WORD.findall(notification.lower())) - known):
        return ""
    phrases = set(zip(body_words, body_words[1:], body_words[2:], strict=False))
    return "\n".join(
        _elide(line, phrases)
        for line in notification.split("\n")
        if not known.issuperset(_WORD.findall(line.lower()))
    )


def _elide(line: str, phrases: set[tuple[str, str, str]]) -> str:
    tokens = line.split(" ")
    words = [(index, word) for index, token in enumerate(tokens) for word in _WORD.findall(token.lower())]
    shared: set[int] = set()
    for start in range(len(words) - _PHRASE + 1):
        (first, a), (_, b), (last, c) = words[start : start + _PHRASE]
        # One identifier or URL splits into many words, but is no phrase.
        if first != last and (a, b, c) in phrases:
            shared.update(range(start, start + _PHRASE))
    novel = {index for position, (index, _) in enumerate(words) if position not in shared}
    mirrored = {index for index, _ in words} - novel
    kept = [
        "…" if index in mirrored else token
        for index, token in enumerate(tokens)
        if not (index in mirrored and index - 1 in mirrored)
    ]
    return " ".join(kept)


def repeats_heading(text: str, attachments: str) -> bool:
    """Whether an app's `text` only repeats the first line of its attachments."""
    heading = attachments.partition("\n")[0].lstrip("#* ")
    core = text.strip("* ")
    return core == heading.rstrip("* ") or heading.startswith(f"[{core}](")
