"""The order in which a read's files claim the limits."""

from collections.abc import Sequence

from .wanted import WantedFile


def in_order_of_claim(lead: Sequence[WantedFile], others: Sequence[WantedFile]) -> list[WantedFile]:
    """The root's files, then the replies' from the newest. The newest image and document come second."""
    firsts = {file.is_image: file for file in reversed(others)}
    return [*lead[:1], *firsts.values(), *lead[1:], *others]
