"""Renders the selected messages, and folds repeats."""

import itertools
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from ..formats.mentions import ToldIds, as_typed
from ..formats.quoting import clean
from ..payload import Node, is_pinned, parse_ts, string
from ..render import RENDERERS, RenderContext, render_message
from ..settings import Settings
from . import shares
from .authors import Author, Roster
from .fingerprint import BODY_KEYS
from .updates import Update

FOLD_FROM = 3
# The least that a message costs beyond its words: a short name, and a quotation mark.
OVERHEAD = 6
# The frame gives these in its own lines, outside the quotation.
_FRAMED_KEYS = frozenset({"reactions", "edited"})


class Post(NamedTuple):
    """A message that is ready to be shown."""

    update: Update
    author: Author
    text: str
    mentioned: Sequence[str]
    media: Sequence[Node]
    repeats: tuple[Update, ...] = ()
    """Identical earlier posts that were folded into this one, oldest first."""
    cut: int = 0
    """How many characters were taken from its text before any fitting."""

    @property
    def message(self) -> Node:
        return self.update.message

    @property
    def ts(self) -> str:
        return string(self.update.message.get("ts"))

    @property
    def time(self) -> int:
        return parse_ts(self.update.message.get("ts"))

    @property
    def is_pinned(self) -> bool:
        return is_pinned(self.message)


def author_of(update: Update, roster: Roster) -> Author:
    author = roster.author(update.message)
    # Of a deleted message only an id is left, which may be an app's, and there are no words to distrust.
    return author._replace(is_unverified=False) if update.change == "deleted" else author


def render_post(update: Update, roster: Roster, settings: Settings, attached: Container[str] = ()) -> Post:
    """`attached` holds the ids of files that get a line of their own, and so need none in the text."""
    message, author = update.message, author_of(update, roster)
    if update.change in ("deleted", "reactions"):
        return Post(update, author, "", (), ())
    dropped = _FRAMED_KEYS if settings.include_attachments else _FRAMED_KEYS | {"attachments"}
    # When a preview or transcript arrives under someone's words, the agent still has the words.
    if update.has_same_words and not author.is_app:
        dropped = dropped.union(BODY_KEYS)
    if not dropped.isdisjoint(message):
        message = {key: value for key, value in message.items() if key not in dropped}
    context = RenderContext(RENDERERS, roster.names)
    context.described = attached
    context.write_mention = as_typed if author.is_own else roster.write_mention
    text = render_message(message, context)
    if len(context.mentioned) > 1:
        # Done now, so that repeated ids take no room in the budget.
        text = ToldIds().text(text, roster.names_of(context.mentioned))
    return Post(
        update, author, "" if update.change == "files" else clean(text), context.mentioned, context.media
    )


def render_posts(updates: Iterable[Update], roster: Roster, settings: Settings) -> list[Post]:
    """A new message with nothing in it is left for a later read, by which time it may be filled in."""
    posts = (render_post(update, roster, settings) for update in updates)
    return [post for post in posts if post.text or not _needs_text(post.update)]


def _needs_text(update: Update) -> bool:
    return update.change == "new" or (update.change == "edited" and update.has_same_words)


def size_of(posts: Iterable[Post], limit: int) -> int:
    """The least room that these take, if each is cut to `limit`."""
    return sum(min(len(post.text), limit) + OVERHEAD for post in posts)


def fold(posts: Sequence[Post], leads: Container[str], room: int) -> list[Post]:
    """Fold runs of identical app posts. If there is still too little room, fold older repeats too."""
    folded: list[tuple[object, Post]] = []
    for key, group in itertools.groupby(posts, lambda post: _identity(post, leads)):
        run = list(group)
        if key and len(run) >= FOLD_FROM:
            run = [run[-1]._replace(repeats=tuple(post.update for post in run[:-1]))]
        folded += [(key, post) for post in run]
    # A heading with an app's name and time is about as long as a short alert.
    size = sum(len(post.text) + 5 * OVERHEAD for _, post in folded)
    return (
        _fold_oldest(folded, size - shares.AFTER_FOLDING.of(room))
        if size > room
        else [post for _, post in folded]
    )


def _fold_oldest(posts: list[tuple[object, Post]], excess: int) -> list[Post]:
    """Fold each of the oldest posts into its next twin, so that the newest stay in their order."""
    last_of: Mapping[object, Post] = dict(posts)
    waiting: dict[object, list[Update]] = {}
    kept = []
    for key, post in posts:
        if key and excess > 0 and post is not last_of[key]:
            waiting.setdefault(key, []).extend([*post.repeats, post.update])
            excess -= len(post.text) + 5 * OVERHEAD
        else:
            kept.append(post._replace(repeats=(*waiting.pop(key, ()), *post.repeats)))
    return kept


def _identity(post: Post, leads: Container[str]) -> object:
    """Equal for posts that may be folded together, and None for one that must stand alone."""
    stands_out = post.is_pinned or any(map(post.message.get, ("reactions", "edited", "reply_count")))
    if not post.author.is_app or post.update.change != "new" or post.ts in leads or stands_out:
        return None
    # Files with one name may still differ.
    files = [
        string(record.get("id") or record.get("image_url") or record.get("url_private"))
        for record in post.media
    ]
    return post.author, post.text, *files
