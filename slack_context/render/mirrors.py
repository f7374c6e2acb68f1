"""Finds what a message's notification text adds to its body.

Slack keeps a plain copy of a body for notifications: `text` beside blocks, and an attachment's
`fallback`. Most only mirror the body, but some apps put a fact there alone. Nothing else is compared,
so a line that an author really repeats stays.
"""

import re
from string import punctuation

_WHOLE_FILLERS = (
    "[no preview available]",
    "This content can't be displayed.",
    "This content can\u2019t be displayed.",
    "This message contains interactive elements.",
)
FILLER_PHRASES = (*_WHOLE_FILLERS, "with interactive elements", "with interactive element", "button")
"""What Slack itself writes into `text` or `fallback`, in place of blocks or after their words."""

_FILLER = re.compile("|".join(re.escape(phrase.rstrip(".")) + r"\.?" for phrase in _WHOLE_FILLERS))
_IMAGE_SIZE = re.compile(r"\d+x\d+px image")
# Slack writes a button into `text` as its label and "button", and ends with "with interactive elements".
_BUTTON_WORDS = {b"button", b"with", b"interactive", b"element", b"elements"}
_BUTTON_ENDING = re.compile(r"(?: button)?,? with interactive elements?$")
_LIST_NUMBER = re.compile(r"\A[ \t>]*+(?:\d{1,9}|[a-z]{1,2}|[ivxlc]{1,8})\. ")
_ASCII_PUNCTUATION = bytes.maketrans(punctuation.encode(), b" " * len(punctuation))
# Typographic spaces, quotes and dashes, and the bullets of every level of a list.
_OTHER_PUNCTUATION = re.compile("[\xa0\xab\xb7\xbb\u2000-\u206f\u25a0-\u25ff\u3000-\u3002\ufe0e\ufe0f]")
_PHRASE_LENGTH = 3


def is_filler(text: str) -> bool:
    """True if Slack wrote all of `text`, in place of something that it could not put in words."""
    return bool(_FILLER.fullmatch(text) or _IMAGE_SIZE.fullmatch(text))


def text_not_in(notification: str, body: str) -> str:
    """The lines of `notification` that say more than `body`, with "…" for each phrase that both hold."""
    if notification in body or notification in _WHOLE_FILLERS:
        return ""
    body_words, words = _words(body), _words(notification)
    unknown = set(words).difference(body_words)
    if unknown <= _BUTTON_WORDS:
        return ""
    # A style can start in mid-word, so that the two copies break into different words.
    if b"".join(words) == b"".join(body_words):
        return ""
    new_lines = _without_slacks_additions(notification, body).split("\n")
    if new_lines != [notification] or _LIST_NUMBER.match(notification):
        new_lines = [line for line in new_lines if not unknown.isdisjoint(_words(_LIST_NUMBER.sub("", line)))]
    if len(words) - len(unknown) < _PHRASE_LENGTH:
        return "\n".join(new_lines)
    phrases = set(zip(body_words, body_words[1:], body_words[2:], strict=False))
    return "\n".join([_without_phrases(line, phrases) for line in new_lines])


def _words(text: str) -> list[bytes]:
    """The words of `text`, in lower case. Splitting bytes is ten times quicker than a regular expression."""
    if not text.isascii():
        text = _OTHER_PUNCTUATION.sub(" ", text)
    return text.lower().encode(errors="replace").translate(_ASCII_PUNCTUATION).split()


def _without_slacks_additions(notification: str, body: str) -> str:
    """Drops filler, and the half of a word in which a shortened notification ends."""
    notification = _FILLER.sub("", notification).strip()
    if notification.endswith(("element", "elements")):
        return _BUTTON_ENDING.sub("", notification)
    if notification.endswith(("…", "...")):
        start, _, last_word = notification.rstrip(".…").rpartition(" ")
        return start if last_word in body else notification
    return notification


def _without_phrases(line: str, phrases: set[tuple[bytes, bytes, bytes]]) -> str:
    tokens = line.split(" ")
    words = [(index, word) for index, token in enumerate(tokens) for word in _words(token)]
    in_phrase: set[int] = set()
    for start in range(len(words) - _PHRASE_LENGTH + 1):
        (first_token, a), (_, b), (last_token, c) = words[start : start + _PHRASE_LENGTH]
        # One identifier or URL splits into many words, but is no phrase.
        if first_token != last_token and (a, b, c) in phrases:
            in_phrase.update(range(start, start + _PHRASE_LENGTH))
    new_tokens = {index for position, (index, _) in enumerate(words) if position not in in_phrase}
    repeated = {index for index, _ in words} - new_tokens
    kept = [
        "…" if index in repeated else token
        for index, token in enumerate(tokens)
        if not (index in repeated and index - 1 in repeated)
    ]
    return " ".join(kept)


def repeats_heading(text: str, attachments: str) -> bool:
    """True if an app's `text` only repeats the first line of its attachments."""
    heading, _, rest = attachments.partition("\n")
    if heading in ("(red)", "(orange)", "(yellow)", "(green)"):
        heading = rest.partition("\n")[0]
    heading, words = heading.lstrip("#* "), text.strip("* ")
    return words == heading.rstrip("* ") or heading.startswith(f"[{words}](")
