"""The Slack links in the message being answered."""

from collections.abc import Iterable, Sequence

from ..model.refs import Ref
from ..payload import Node, nodes, string
from ..render import extract_text
from .posts import Post


def links_in(messages: Iterable[Node]) -> list[Ref]:
    """Only in the senders' own words. A link in a preview or a forward is one hop too far."""
    texts = (extract_text({key: m.get(key) for key in ("text", "blocks", "client_msg_id")}) for m in messages)
    return Ref.links_in("\n".join(texts))


def previewed_in(messages: Iterable[Node], posts: Sequence[Post]) -> set[str]:
    """The ts of each post whose every line Slack has already previewed in one of `messages`."""
    previews = {
        string(attachment.get("ts")): extract_text({"attachments": [attachment]})
        for message in messages
        for attachment in nodes(message.get("attachments"))
        if attachment.get("is_msg_unfurl")
    }
    return {
        post.ts
        for post in posts
        if post.ts in previews and all(line in previews[post.ts] for line in post.text.splitlines())
    }
