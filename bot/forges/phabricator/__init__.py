"""Phabricator and Phorge. A revision's link names no repository."""

from bot.forges.kind import SEGMENT, Connector, Kind, ReviewShape, Setting

# Owners and repositories have names like d3 too. So the D is a capital, no other page follows,
# and below the top of a site only an anchor or a query makes it a revision.
_REVISION = rf"(?:/{SEGMENT}(?=/D\d+/?[?#]))?/(?-i:D)(?P<number>\d+)(?=(?:/|/new/)?(?:$|[?#]))"

KIND = Kind(
    reviews=[ReviewShape(_REVISION, sign="D", repository=None, is_vague=True)],
    connector=Connector(
        forge=f"{__name__}.forge:Phabricator",
        group=f"{__name__}.forge:PhabricatorGroup",
        products=("Phabricator", "Phorge"),
        url_setting="PHABRICATOR_URL",
        credentials={"token": Setting("PHABRICATOR_TOKEN")},
    ),
    own_anchor=r"(#inline-\d+)",
)
