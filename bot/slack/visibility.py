"""Says which of the knowledge base's projects a reply may draw on."""

from bot.errors import UsageError
from bot.precedent import Precedent
from bot.slack.access import Access, projects_open_in
from bot.slack.delivery import ReplyTarget

_EXTERNAL = "I don't share here: this channel is shared with another organisation."
_UNKNOWN_READERS = (
    "I can't see who reads this conversation, so I don't share here. "
    "In a private channel, invite me first: /invite @Precedent"
)


class Visibility:
    """Applies the projects' restrictions, as they are now, to people and channels."""

    def __init__(self, precedent: Precedent, access: Access) -> None:
        self._precedent = precedent
        self._access = access

    def projects_of(self, user: str) -> set[str]:
        """Returns the projects that this person may see."""
        self._precedent.check_file()
        return self._access.projects_for(user, self._precedent.restrictions())

    def projects(self, target: ReplyTarget, *, is_open: bool) -> set[str]:
        """Returns the asker's projects, and if `is_open` only those that the channel may see."""
        projects = self.projects_of(target.user)
        if is_open:
            projects &= projects_open_in({target.channel}, self._precedent.restrictions())
        return projects

    def may_answer_openly(self, target: ReplyTarget) -> bool:
        """Tells whether this is a channel that no other organisation reads."""
        return not target.is_direct and self._access.channel_sharing(target.channel) == "internal"

    def check_readers(self, target: ReplyTarget) -> None:
        """Raises UsageError unless Slack confirms that no other organisation reads here."""
        sharing = self._access.channel_sharing(target.channel)
        if sharing == "external":
            raise UsageError(_EXTERNAL)
        if sharing == "unknown" and not target.can_share:
            raise UsageError("I can't see who reads a direct message, so I don't share here.")
        if sharing == "unknown":
            raise UsageError(_UNKNOWN_READERS)
