"""Phabricator and Phorge. Their links are understood, and name no repository."""

from bot.forges.kind import SEGMENT, Kind, ReviewShape

# Owners and repositories have names like d3 too. So the D is a capital, no other page follows,
# and below the top of a site only an anchor or a query makes it a revision.
_REVISION = rf"(?:/{SEGMENT}(?=/D\d+/?[?#]))?/(?-i:D)(?P<number>\d+)(?=(?:/|/new/)?(?:$|[?#]))"

KIND = Kind(reviews=[ReviewShape(_REVISION, sign="D", repository=None, is_vague=True)])
