"""How the room of a result is shared out."""

from typing import NamedTuple


class Share(NamedTuple):
    parts: int
    out_of: int

    def of(self, room: int) -> int:
        return room * self.parts // self.out_of


# In a frame
MESSAGE = Share(1, 6)
"""What one message is sure of. It gets more if the others leave room."""
LEAD = Share(2, 1)
"""What the root or a linked message gets, of another message's limit."""
MESSAGE_WITH_FILES = Share(3, 2)
"""Of that message's limit."""
PINNED_AND_FIRST = Share(1, 4)
QUESTION_FILES = Share(1, 3)
NEARBY = Share(1, 4)
LINKS = Share(1, 2)
"""Of what the question's files leave."""
AFTER_FOLDING = Share(1, 2)
"""If posts do not fit, older repeats are folded until the posts take this much."""

# In a chat
CHAT_WORDS = Share(1, 2)
CHAT_QUOTED = Share(1, 3)
CHAT_BESIDE = Share(1, 4)
"""For one message's links and nearby messages."""
CHAT_HEAD = Share(1, 2)
"""For the first messages, once later ones are left out."""
CHAT_PINNED = Share(1, 4)
CHAT_RETRY = Share(3, 4)
"""Of the room that was tried, if the chat came out too long."""

# In the tool's results
LONG_MESSAGE = Share(1, 4)
"""A message that is longer is read a page at a time."""
PAGE = Share(2, 3)
CATCH_UP_WHOLE = Share(1, 2)
"""If a channel's messages outside threads take more, its apps' posts are counted by heading."""
CATCH_UP_OPENING = Share(1, 6)
"""For the first of those messages, which are shown all the same."""
CATCH_UP_GROUPS = Share(1, 4)
CATCH_UP_THREADS = Share(2, 3)
"""What threads are sure of. They get more if the other messages leave room."""
BOOKMARKS = Share(1, 8)
