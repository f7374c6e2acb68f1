"""Writes mentions so that the model can use them: by name, and the first time with the id."""

from collections.abc import Mapping
from dataclasses import replace

from ..model import Gap, Passage, ThreadMessage


def with_id(sigil: str, slack_id: str, name: str) -> str:
    return f"{sigil}{name}" if slack_id in ("", name) else f"{sigil}{name} ({slack_id})"


def as_typed(sigil: str, slack_id: str, name: str) -> str:
    """Slack's own markup. A model imitates its earlier posts, and only this form notifies anyone."""
    if not slack_id:
        return f"<!{name}>"
    return f"<!subteam^{slack_id}>" if slack_id.startswith("S") else f"<{sigil}{slack_id}>"


class ToldIds:
    """Takes the id off a mention once it has been given. People who share a name keep theirs."""

    def __init__(self) -> None:
        self._told: set[str] = set()
        self._ids_of_name: dict[str, set[str]] = {}

    def text(self, text: str, mentions: Mapping[str, str]) -> str:
        """`text` was written by `with_id`, and `mentions` holds its names by id."""
        for slack_id, name in mentions.items():
            self._ids_of_name.setdefault(name or slack_id, set()).add(slack_id)
        for slack_id, name in mentions.items():
            before, tag, after = text.partition(f" ({slack_id})")
            if tag and len(self._ids_of_name[name or slack_id]) == 1:
                text = before + ("" if slack_id in self._told else tag) + after.replace(tag, "")
                self._told.add(slack_id)
        return text

    def message(self, message: ThreadMessage) -> ThreadMessage:
        text = self.text(message.text, message.mentions)
        return message if text == message.text else replace(message, text=text)

    def passage(self, passage: Passage) -> Passage:
        items = tuple([i if isinstance(i, Gap) or not i.mentions else self.message(i) for i in passage.items])
        return passage if items == passage.items else replace(passage, items=items)
