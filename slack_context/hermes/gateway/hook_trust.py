"""How far the runner's hook is relied on to give a turn its context.

That hook is the best moment to add context, since only then is the session's real history known. But a new
Hermes may stop calling it, so it is relied on only where it has been seen to work in this process. A message
that waits behind a running turn takes another path to it, which has to prove itself too.
"""

from enum import Enum, auto


class HookTrust(Enum):
    UNPROVEN = auto()
    """Our context goes on the event as it arrives."""
    WHEN_IDLE = auto()
    """A message behind a running turn carries Hermes's own history, until the hook replaces it."""
    WHEN_BUSY = auto()
    """The same holds for a message that starts a turn at once."""
    ALWAYS = auto()
    BROKEN = auto()
    """A turn has passed the hook by. This is like UNPROVEN, but lasts until a restart."""

    @property
    def briefs_early(self) -> bool:
        return self in (HookTrust.UNPROVEN, HookTrust.BROKEN)

    def covers(self, is_busy: bool) -> bool:
        """True if the hook is known to work for a message that came while a turn ran, or while none did."""
        return self in (HookTrust.ALWAYS, _proven_for(is_busy))

    def after_success(self, is_busy: bool) -> "HookTrust":
        if self is HookTrust.BROKEN or self.covers(is_busy):
            return self
        return _proven_for(is_busy) if self is HookTrust.UNPROVEN else HookTrust.ALWAYS

    def after_doubt(self) -> "HookTrust":
        """The state after a message that the hook never saw, and that may have had no turn."""
        return self if self is HookTrust.BROKEN else HookTrust.UNPROVEN


def _proven_for(is_busy: bool) -> HookTrust:
    return HookTrust.WHEN_BUSY if is_busy else HookTrust.WHEN_IDLE
