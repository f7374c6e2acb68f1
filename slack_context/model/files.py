"""The frozen values that describe a message's files."""

from dataclasses import dataclass, field

from .unlisted import unlisted


@unlisted("data")
@dataclass(frozen=True)
class Media:
    """A downloaded file, or one strip of a tall image. `path` is set if the reader has a `save`."""

    name: str
    mime_type: str
    data: bytes = field(repr=False)
    message_ts: str
    path: str | None = None
    label: str = ""
    """What the text calls it. No two in one result are the same."""
    is_text: bool = False
    """True if its content is given in the text. A PDF can have both this and `pages`."""
    pages: int = 0
    """For a PDF that opens without a password."""
    problem: str = ""
    """Why a PDF has no `pages`, and so cannot be sent to a provider."""
    file_id: str = ""
    """That of its `ThreadFile`."""

    @property
    def is_image(self) -> bool:
        return self.mime_type.startswith("image/")


@dataclass(frozen=True)
class ThreadFile:
    """A file of a message, and what became of it."""

    id: str
    """Empty for an image that is hosted outside Slack. An email's second attachment is `F0123ABCD/2`."""
    name: str
    media: tuple[Media, ...] = ()
    text: str = ""
    """As much of its content as was shown."""
    cut: int = 0
    """How many characters of its content were not shown."""
    problem: str = ""
    """Why it was not attached."""
    caveat: str = ""
    """What is missing or doubtful in a file that was attached, such as the text of a scan."""
    is_fetchable: bool = False
    """True if asking the tool for this file alone may get past its `problem` or `caveat`."""
