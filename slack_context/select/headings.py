"""Groups an app's posts by their headings, so that hundreds of alarms can be counted in a few lines."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ..payload import parse_ts
from .posts import Post

_LONGEST = 200
_COLOUR = re.compile(r"\A(\((?:red|orange|yellow|green)\))\n")
_LINK = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*+\])*+)\]\(\S*\)")
# A version, a count or a time. The digits inside a name, as in db-2-cpu, tell two alarms apart.
_NUMBER = re.compile(r"(?<![\w.-])v?\d[\w.:%-]*+")


@dataclass
class Group:
    heading: str
    newest: Post
    times: list[int] = field(default_factory=list)


def heading_of(text: str) -> str:
    """The first line of a rendered post, with its state's colour and without addresses."""
    return next(iter(_top_lines(text)), "")


def grouped(posts: Iterable[Post], most: int) -> list[Group]:
    """The largest group first. If there are more than `most`, headings that differ in a number are joined."""
    by_app = defaultdict(list)
    for post in posts:
        by_app[post.author.id, post.author.name].append(post)
    groups = [group for of_app in by_app.values() for group in _groups(of_app, joins_numbers=False)]
    if len(groups) > most:
        groups = [group for of_app in by_app.values() for group in _groups(of_app, joins_numbers=True)]
    return sorted(groups, key=lambda group: -len(group.times))


def _groups(posts: Sequence[Post], *, joins_numbers: bool) -> Iterable[Group]:
    tops = [_top_lines(post.text) for post in posts]
    # Some apps give every post one title, and say in the next line which alarm it is.
    has_one_title = len({tuple(top[:1]) for top in tops}) == 1
    depth = 2 if has_one_title and len({tuple(top) for top in tops}) <= len(posts) / 2 else 1
    groups: dict[str, Group] = {}
    for post, top in zip(posts, tops, strict=True):
        heading = " ".join(top[:depth])
        heading = _NUMBER.sub("…", heading) if joins_numbers else heading
        group = groups.setdefault(heading, Group(heading, post))
        group.newest = post
        group.times += [*(parse_ts(repeat.message["ts"]) for repeat in post.repeats), post.time]
    return groups.values()


def _top_lines(text: str) -> list[str]:
    lines = filter(str.strip, _COLOUR.sub(r"\1 ", text[: 20 * _LONGEST]).split("\n", 4))
    return [_LINK.sub(r"\1", line).replace("*", "").strip("# ")[:_LONGEST] for line in list(lines)[:2]]
