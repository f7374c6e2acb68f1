"""The order in which a read's files claim the limits."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..model.refs import Ref
from ..select import shares
from ..select.draft import Draft, Drafts
from ..select.posts import Post
from ..settings import Settings
from .wanted import WantedFile, files_of

_MAX_IMAGES_OF_MESSAGE = 16


def wanted_files(drafts: Drafts, links: Sequence[Ref] = ()) -> list[WantedFile]:
    """The question's files and those that it `links` to, each conversation's first, and then the rest."""
    files = []
    if question := drafts.question:
        files += _of_posts(question.posts, question.settings)
        files += [WantedFile.asked_for(link.file, question.posts[-1].ts) for link in links if link.file]
    of_main, of_others = _of_draft(drafts.main) if drafts.main else [], list(map(_of_draft, drafts.others))
    files += [file for group in (*of_others, of_main) for file in group[:1]]
    files += [file for group in (of_main, *of_others) for file in group]
    return listed_last(files)


def listed_last(files: Iterable[WantedFile]) -> list[WantedFile]:
    """A file may be wanted twice, and the first claim counts. So those that are only listed come last."""
    return sorted(files, key=lambda file: file.skip_download)


def lead_first(lead: Sequence[WantedFile], others: Sequence[WantedFile]) -> list[WantedFile]:
    """The root's files, then the replies' from the newest. The newest image and document come second."""
    firsts = {file.is_image: file for file in reversed(others)}
    return [*lead[:1], *firsts.values(), *lead[1:], *others]


def with_all_images_of(ts: str, files: Sequence[WantedFile], settings: Settings) -> list[WantedFile]:
    """An alert's graphs have no ids, so asking for their message is the only way to those over the limit."""
    images = [file for file in files if file.is_image and file.message["ts"] == ts]
    if not 0 < settings.max_images < len({file.key for file in images}):
        return list(files)
    return [*(replace(file, skips_limit=True) for file in images[:_MAX_IMAGES_OF_MESSAGE]), *files]


def _of_draft(draft: Draft) -> list[WantedFile]:
    if draft.role == "nearby":
        return _of_nearby(draft)
    posts = draft.shortlist(draft.settings.max_chars)
    leads = [post for post in posts if post.ts in draft.leads]
    others = sorted(posts[len(leads) :], key=lambda post: post.time, reverse=draft.side == "newest")
    return lead_first(_of_posts(leads, draft.settings), _of_posts(others, draft.settings))


def _of_nearby(draft: Draft) -> list[WantedFile]:
    """The newest alert's graph, and the files of the message just above. The others are only listed."""
    settings = draft.settings
    posts = draft.shortlist(shares.NEARBY.of(settings.max_chars))
    alerts = [p for p in posts if p.author.is_app and any(file.is_image for file in _of_posts([p], settings))]
    chosen = [*sorted(alerts, key=lambda post: post.time)[-1:], *posts[:1]]
    return _of_posts(chosen, settings) + only_listed(_of_posts(posts, settings))


def only_listed(files: Iterable[WantedFile]) -> list[WantedFile]:
    return [replace(file, skip_download=True) for file in files]


def _of_posts(posts: Iterable[Post], settings: Settings) -> list[WantedFile]:
    return [file for post in posts for file in files_of(post.message, post.media, settings)]
