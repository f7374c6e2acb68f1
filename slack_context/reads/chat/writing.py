"""Writes a conversation as alternating turns. All that is quoted goes through the frame."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from ...formats.frame import Frame, speaker
from ...formats.mentions import ToldIds
from ...model import Gap, LeftOut, Media, Passage, ThreadMessage
from ...model.refs import Ref
from ...model.result import Chat, ChatTurn, Role
from ...payload import parse_ts
from ...select.namesakes import ambiguous_ids, with_people
from .entries import Voice

# Providers want a user's turn first and last.
_OPENING = "[The conversation starts.]"
_NO_QUESTION = "[There are no new words.]"
# An answer that is only a file is still a turn, so that the question before it stays as it was.
_NO_WORDS = "[Posted without words.]"
_ANSWER_LEFT_OUT = "[Answered. The answer is left out.]"
_LABEL_NUMBER = re.compile(r" #\d+$")


class Shown(NamedTuple):
    voice: Voice
    words: str
    """What is said without quotation."""
    message: ThreadMessage
    """Its text is what is quoted."""
    beside: Sequence[Passage]
    """Nearby messages and links."""
    unfollowed_links: int


class Answered:
    """Stands for answers that had no room, so that what they answered is no part of the question."""


class Writer:
    """Writes one chat, from its start. It never looks ahead, so each turn's text is the same next time."""

    def __init__(self, frame: Frame, ref: Ref, asker_names: Mapping[str, str], zones: Sequence[str]) -> None:
        self.size = 0
        """The characters written."""
        self.sizes: list[float] = []
        """About how many of them each item took."""
        self._frame, self._ref = frame, ref
        self._namesakes = with_people({}, asker_names.items())
        self._has_other_speakers = False
        self._untold_zones = "\n".join(zones)
        self._labels: set[str] = set()
        self._told_ids = ToldIds()
        self._run: list[tuple[int, ThreadMessage | Gap]] = []
        """What waits to be quoted in one frame, each with its place in `sizes`."""
        self._turns: list[tuple[Role, list[str | Media]]] = []
        self._messages: list[ThreadMessage] = []
        self._left_out: list[LeftOut] = []

    def write(self, items: Iterable[Shown | Gap | Answered]) -> Self:
        for item in items:
            self.sizes.append(0)
            if isinstance(item, Answered):
                self._end_run()
                self.sizes[-1] += self._add("assistant", _ANSWER_LEFT_OUT)
            elif isinstance(item, Gap):
                self._run.append((len(self.sizes) - 1, item))
            else:
                self._write_message(item)
        self._end_run()
        if not self._turns or self._turns[-1][0] != "user":
            self._add("user", _NO_QUESTION)
        return self

    def chat(self) -> Chat:
        turns = tuple(ChatTurn(role, tuple(parts)) for role, parts in self._turns)
        return Chat(turns, tuple(self._messages), tuple(self._left_out))

    def _write_message(self, shown: Shown) -> None:
        beside = [
            replace(p, items=tuple(i if isinstance(i, Gap) else self._disambiguated(i) for i in p.items))
            for p in shown.beside
        ]
        message, place = self._disambiguated(shown.message), len(self.sizes) - 1
        shown = shown._replace(words=self._told_ids.text(shown.words, message.mentions))
        self._messages += [m for passage in beside for m in passage.messages]
        self._messages.append(replace(message, text="\n".join(filter(None, [shown.words, message.text]))))
        if shown.voice == "quoted":
            self._quote_later(place, message)
            return
        has_more = self._has_more_than_words(message)
        if shown.voice == "assistant":
            self._end_run()
            self.sizes[place] += self._add("assistant", self._frame.escape(shown.words or _NO_WORDS))
            if has_more:
                self._quote_later(place, message)
            return

        # A person's words come after all that they refer to, so that the question is last.
        self._end_run(asked_at=parse_ts(message.ts) if shown.voice == "asker" else 0)
        attached: list[ThreadMessage | Gap] = [message] if has_more else []
        if shown.unfollowed_links:
            attached.append(Gap("links", shown.unfollowed_links))
        if attached:
            beside.append(Passage("trigger" if shown.words else "thread", self._ref, tuple(attached)))
        if shown.voice == "asker" and self._untold_zones:
            self.sizes[place] += self._add("user", self._frame.escape(self._untold_zones))
            self._untold_zones = ""
        self.sizes[place] += self._add_frame(beside)
        self._has_other_speakers |= shown.voice == "trusted"
        if shown.words:
            words = f"{speaker(message)}: {shown.words}" if self._has_other_speakers else shown.words
            self.sizes[place] += self._add("user", self._frame.escape(words))

    def _has_more_than_words(self, message: ThreadMessage) -> bool:
        has_replies = not self._ref.thread_ts and message.raw.get("reply_count")
        return any(
            [message.text, message.cut, message.files, message.unlisted_files, message.reactions, has_replies]
        )

    def _disambiguated(self, message: ThreadMessage) -> ThreadMessage:
        """With its author's id if an earlier person had that name, and labels that no earlier file has."""
        if not message.is_app:
            self._namesakes = with_people(self._namesakes, [(message.author_id, message.author)])
        message = self._told_ids.message(message)
        files = tuple(replace(file, media=tuple(map(self._labelled, file.media))) for file in message.files)
        return replace(message, has_namesake=message.author_id in ambiguous_ids(self._namesakes), files=files)

    def _labelled(self, media: Media) -> Media:
        name, number = media.label, 1
        while name in self._labels:
            number += 1
            name = f"{_LABEL_NUMBER.sub('', media.label)} #{number}"
        self._labels.add(name)
        return replace(media, label=name)

    def _quote_later(self, place: int, message: ThreadMessage) -> None:
        self._run.append((place, message))
        # The frame ends here, so that the message's images and PDFs come right after it.
        if any(media.pages or not media.is_text for file in message.files for media in file.media):
            self._end_run()

    def _end_run(self, asked_at: int = 0) -> None:
        if not self._run:
            return
        run, self._run = self._run, []
        passage = Passage("thread", self._ref, tuple(item for _, item in run))
        size = self._add_frame([passage], asked_at)
        alone = [self._frame.size(replace(passage, items=(item,))) for _, item in run]
        for (place, _), its_size in zip(run, alone, strict=True):
            self.sizes[place] += its_size
        self.sizes[run[0][0]] += max(size - sum(alone), 0)

    def _add_frame(self, passages: Sequence[Passage], asked_at: int = 0) -> int:
        if not any(passage.items for passage in passages):
            return 0
        text, left_out, last_time = replace(self._frame, asked_at=asked_at).write(passages)
        if any(passage.kind != "thread" for passage in passages):
            last_time = self._frame.last_stated_time
        self._frame = replace(self._frame, has_seen_quoting_notice=True, last_stated_time=last_time)
        self._left_out += left_out
        files = [file for passage in passages for message in passage.messages for file in message.files]
        return self._add("user", text, *(media for file in files for media in file.media))

    def _add(self, role: Role, text: str, *media: Media) -> int:
        if not self._turns and role == "assistant":
            self._add("user", _OPENING)
        if not self._turns or self._turns[-1][0] != role:
            self._turns.append((role, []))
        self._turns[-1][1].extend([text, *media])
        self.size += len(text)
        return len(text)
