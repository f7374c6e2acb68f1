"""Who added or removed which reaction."""

from collections.abc import Container

from ..formats.quoting import label
from ..model import Reaction
from ..settings import Settings
from .authors import Roster
from .updates import Update, reactions_of

MAX_NAMED = 5


def reactors(update: Update, roster: Roster) -> list[str]:
    """The ids of those whose reactions changed."""
    return [user for _, users, _, _ in _differences(update, roster) for user in users]


def reactions_to_tell(
    update: Update, roster: Roster, settings: Settings, namesakes: Container[str] = ()
) -> tuple[Reaction, ...]:
    reactions = []
    for emoji, users, count, is_removed in _differences(update, roster):
        visible = [user for user in users if not (settings.hide_unverified and user in roster.untrusted)]
        names = tuple(_name(user, roster, namesakes) for user in visible[:MAX_NAMED])
        is_marked = any(user in roster.untrusted for user in visible[:MAX_NAMED])
        reactions.append(Reaction(label(emoji, 60), names, count - len(names), is_removed, is_marked))
    return tuple(reactions)


def _name(user: str, roster: Roster, namesakes: Container[str]) -> str:
    name = label(roster.names.get(user) or user, 80)
    name = f"{name} ({label(user)})" if user in namesakes else name
    return f"{name} [unverified]" if user in roster.untrusted else name


def _differences(update: Update, roster: Roster) -> list[tuple[str, list[str], int, bool]]:
    """For each emoji: who is known to have changed, how many did in all, and whether they removed it."""
    if update.change == "deleted" or not update.may_tell_reactions:
        return []
    before, now = update.before.reactions if update.before else {}, reactions_of(update.message, roster.me)
    found = []
    for gained, lost, is_removed in ((now, before, False), (before, now, True)):
        for emoji, (count, users) in gained.items():
            other_count, other_users = lost.get(emoji, (0, ()))
            changed = [user for user in users if user not in other_users]
            # On a popular reaction Slack names only some of the people.
            unnamed = max((count - len(users)) - (other_count - len(other_users)), 0)
            if changed or unnamed:
                found.append((emoji, changed, len(changed) + unnamed, is_removed))
    return found
